"""Linked tables give the real answers, within the budget that they share with the main one."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from causynth import InputError, Synthesizer, assess
from causynth.checks.privacy.splits import TRACING, Targets
from causynth.checks.settings import GateSettings
from causynth.data.dataset import Dataset
from causynth.synthesis.calibration.budget import shares_of_tables

LINKS = {"labs": {"key": "id", "time": "day"}}
TRIAL = {"linked": LINKS, "treatment": "arm", "randomized": True}
CURVED = {"model": "linear", "formula": "log(value) ~ parent.arm * dose", "table": "labs"}


def trial(rng, people):
    """Its dependence is so weak that a model would shrink it away."""
    main = pd.DataFrame({"id": np.arange(people), "arm": rng.integers(0, 2, people)})
    main["age"] = rng.integers(30, 80, people)
    owner = np.repeat(main.index, rng.poisson(2.5 + 0.15 * main.arm))
    labs = pd.DataFrame({"id": owner, "day": rng.integers(0, 900, len(owner))})
    labs["dose"] = rng.normal(10, 2, len(owner)).round(1)
    level = 50 + 0.25 * main.arm.to_numpy() + rng.normal(0, 2, people)
    labs["value"] = rng.normal(level[owner] + 0.05 * labs.dose, 3).round(1)
    return {"synthetic": main, "labs": labs}


def fitted(real, **settings):
    return Synthesizer(**TRIAL, **settings).fit(real["synthetic"], {"labs": real["labs"]})


def joined(tables):
    return tables["labs"].merge(tables["synthetic"])


def counted(tables):
    main = tables["synthetic"]
    return main.assign(rows=main.id.map(tables["labs"].id.value_counts()).fillna(0))


def errors_off(formula, real, made):
    truth = smf.ols(formula, real).fit(cov_type="cluster", cov_kwds={"groups": real.id})
    return ((smf.ols(formula, made).fit().params - truth.params).abs() / truth.bse).max()


@pytest.fixture(scope="module")
def real():
    return trial(np.random.default_rng(0), 1_500)


@pytest.fixture(scope="module")
def model(real):
    return fitted(real, analyses=[CURVED])


@pytest.fixture(scope="module")
def made(model):
    return model.sample_tables(people=1_500)


def test_regressions_of_rows_and_of_their_number_are_kept(real, made):
    assert errors_off("value ~ arm + age + dose + day", joined(real), joined(made)) < 0.4
    assert errors_off("rows ~ arm + age", counted(real), counted(made)) < 0.4


def test_a_declared_analysis_is_kept_and_checked(real, made):
    assert errors_off("np.log(value) ~ arm * dose", joined(real), joined(made)) < 0.1
    result = assess(real, made, analyses=[CURVED], **TRIAL)
    assert result.finding("analyses").verdict == "pass"
    truth = smf.ols("np.log(value) ~ arm * dose", joined(real)).fit().params
    assert [each.real.value for each in result.analyses[0].coefficients] == pytest.approx(truth)

    shifted = made | {"labs": made["labs"].assign(value=made["labs"].value + 2)}
    assert assess(real, shifted, analyses=[CURVED], **TRIAL).finding("analyses").verdict == "fail"


def test_children_under_do_agree_with_plain_ones(real, model):
    arms = [joined(model.sample_tables(people=3_000, do={"arm": arm})) for arm in (0, 1)]
    assert errors_off("value ~ arm", joined(real), pd.concat(arms)) < 0.6


def test_an_analysis_names_a_table_that_is_linked():
    with pytest.raises(InputError, match='no table "lab" under "linked"'):
        Synthesizer(linked=LINKS, analyses=[CURVED | {"table": "lab"}])


def test_the_tables_share_one_budget():
    assert shares_of_tables(np.array([0.3, 0.1]), 0.11) == pytest.approx([0.75, 0.25])
    of_main, _ = shares_of_tables(np.array([0.005, 2.0]), 0.11)
    assert of_main * 0.11 > 0.005


def test_tracing_sees_what_only_a_linked_table_gives_away():
    rng = np.random.default_rng(0)
    real = trial(rng, 300)
    real["labs"][[f"x{each}" for each in range(14)]] = rng.normal(size=(len(real["labs"]), 14))
    linked = {"labs": real["labs"]}
    schema = Synthesizer(**TRIAL).describe(real["synthetic"], linked=linked)
    everyone = Dataset.of(real["synthetic"], schema, linked)
    is_member = everyone.people % 2 == 0
    strangers = trial(rng, 300)["synthetic"]
    labs_alone = Dataset.of(strangers[is_member], schema, linked)
    scores = Targets(everyone, GateSettings()).attack(is_member, labs_alone, rng).scores[TRACING]
    assert np.mean(scores[is_member, None] > scores[~is_member]) > 0.65
