"""The gate holds identifying values although the inference took them for labels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted import IDENTIFIERS, names, planted_table, words

from causynth import Synthesizer, audit
from causynth.checks.assessing import compare
from causynth.checks.comparison import Origin
from causynth.checks.gate import run_gate
from causynth.checks.privacy.pointing import Pointing
from causynth.checks.settings import GateSettings
from causynth.data.people import People
from causynth.profiling import tables
from causynth.profiling.people.identities import Identities
from causynth.profiling.schema import infer_schema
from causynth.report.page import ReportContext, render_report
from causynth.synthesis.recipe import Recipe

DETAILED = [kind for kind in IDENTIFIERS if kind not in ("surname", "short number")]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def broken_inference(monkeypatch):
    """No people are found, and every column is a category."""
    monkeypatch.setattr(tables, "find_identities", lambda *_: Identities(People(), {}))
    monkeypatch.setattr(tables, "infer_kind", lambda *_: "category")
    monkeypatch.setattr("causynth.profiling.columns.EMAIL", "(?!)")


def judged(real, synthetic, schema=None, **declared):
    schema = schema or infer_schema(real, Recipe(person=[]))
    return Pointing.of(real, schema.columns, Recipe(**declared)).judge_table([synthetic])


@pytest.mark.parametrize("kind", DETAILED)
def test_each_identifier_is_caught_alone(rng, broken_inference, kind):
    real, headers = planted_table(rng, [kind], people=40)
    model = Synthesizer(strategy="sequential").fit(real)
    finding = judged(real, model.sample(240), model.model.table_schema)
    assert finding.verdict == "fail"
    assert f'"{headers[kind]}"' in finding.detail
    assert not any(str(value) in finding.detail for value in real[headers[kind]])


@pytest.mark.parametrize("seed", range(3))
def test_other_peoples_values_pass(seed):
    kinds = [kind for kind in DETAILED if kind != "serial"]
    real, headers = planted_table(np.random.default_rng(seed), kinds)
    others, their_headers = planted_table(np.random.default_rng(seed + 10), kinds)
    fresh = real.assign(**{headers[kind]: others[their_headers[kind]] for kind in kinds})
    assert judged(real, fresh.drop_duplicates(headers["uuid"])).verdict == "pass"


def test_a_name_in_two_columns_is_caught(rng):
    first_names = rng.choice(words(rng, 18), 60)
    surnames = rng.choice(words(rng, 25), 60)
    people = pd.DataFrame({"a": first_names, "b": surnames})
    real = people.loc[people.index.repeat(10)].reset_index(drop=True)
    assert '"a", "b"' in judged(real, real.sample(100, random_state=0)).detail


def test_declared_groups_pass_but_a_whole_record_does_not(rng):
    real, headers = planted_table(rng, ["name", "latitude"])
    assert judged(real, real, kinds={headers["name"]: "category"}).verdict == "pass"
    real, headers = planted_table(rng, ["name", "phone", "birth date"])
    assert judged(real, real, kinds=dict.fromkeys(real, "category")).verdict == "fail"


def test_a_name_that_many_people_share_passes(rng):
    real = pd.DataFrame({"patient_id": range(600), "gp": rng.choice(names(rng, 20), 600)})
    assert judged(real, real.assign(patient_id=0)).verdict == "pass"


def test_the_logarithm_of_a_round_number_passes(rng):
    real = pd.DataFrame({"wage": rng.choice(rng.integers(100, 5_000, 50), 600)})
    real["log"] = np.log(real["wage"])
    assert judged(real, real).verdict == "pass"


def test_another_tools_table_with_real_phones_fails_the_audit(rng):
    def table():
        phones = IDENTIFIERS["phone number"](rng, 300)
        return pd.DataFrame({"tfn": phones, "x": rng.normal(size=300).round(1)})

    train = table()
    holdout = table()
    fresh = table()
    reusing = fresh.assign(tfn=np.concatenate([train["tfn"][:30], fresh["tfn"][30:]]))
    assert audit(train, fresh, holdout).finding("identifying_values").verdict == "pass"
    assert audit(train, reusing, holdout).finding("identifying_values").verdict == "fail"


def test_a_value_that_only_the_report_shows_is_caught(rng, broken_inference):
    real, headers = planted_table(rng, ["e-mail"], people=40)
    emptied = real.assign(**{headers["e-mail"]: None})
    comparison = compare(real, {"": emptied}, None, Synthesizer(), GateSettings())
    comparison = replace(comparison, origin=Origin(plain=real))
    before = run_gate(comparison)
    after = render_report(comparison, before, ReportContext(synthetic_rows=1)).assessment
    assert before.finding("identifying_values").verdict == "pass"
    assert after.finding("identifying_values").verdict == "fail"
    assert "in the report" in after.finding("identifying_values").detail
