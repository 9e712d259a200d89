"""Rules between two linked tables of one parent are kept, and the gate checks them."""

import numpy as np
import pandas as pd
import pytest

from causynth import Synthesizer, assess
from causynth.data.dataset import Dataset
from causynth.data.milestones import Milestone
from causynth.logic.siblings import find_sibling_rules

PEOPLE = 400


def records(rng):
    """Insulin follows a diagnosis of diabetes, and no diagnosis follows a death."""
    main = pd.DataFrame({"id": np.arange(PEOPLE), "age": rng.integers(20, 90, PEOPLE)})
    ends = rng.integers(200, 2_000, PEOPLE)
    ids = np.repeat(main.id, rng.poisson(2, PEOPLE)).to_numpy()
    days = (rng.random(len(ids)) * ends[ids]).round()
    codes = rng.choice(["diabetes", "asthma", "flu"], len(ids))
    diagnoses = pd.DataFrame({"id": ids, "day": days, "code": codes}).sort_values(["id", "day"])
    onsets = onsets_of_diabetes(diagnoses).sample(frac=0.7, random_state=rng)
    insulin = (onsets + rng.integers(0, 90, len(onsets))).reset_index().assign(drug="insulin")
    statins = pd.DataFrame({"id": rng.choice(PEOPLE, 200), "day": rng.integers(0, 2_000, 200)})
    drugs = pd.concat([insulin, statins.assign(drug="statin")]).sort_values(["id", "day"])
    deaths = pd.DataFrame({"id": main.id, "died": ends}).sample(frac=0.4, random_state=rng)
    return main, {"drugs": drugs, "diagnoses": diagnoses, "deaths": deaths}


def onsets_of_diabetes(diagnoses):
    return diagnoses[diagnoses.code == "diabetes"].groupby("id").day.min()


def links(**of_drugs):
    timed = {"key": "id", "time": "day"}
    return {"drugs": timed | of_drugs, "diagnoses": timed, "deaths": {"key": "id"}}


@pytest.fixture(scope="module")
def fitted():
    main, real = records(np.random.default_rng(0))
    return main, real, Synthesizer(linked=links()).fit(main, real)


def test_a_drug_follows_its_diagnosis_and_nothing_follows_a_death(fitted, tmp_path):
    _, real, model = fitted
    model.save(tmp_path / "model")
    made = Synthesizer.load(tmp_path / "model").sample_tables(people=PEOPLE)
    assert list(made) == ["synthetic", *links()]
    diagnoses = made["diagnoses"]
    insulin = made["drugs"].query("drug == 'insulin'")
    assert (insulin.day >= insulin.id.map(onsets_of_diabetes(diagnoses))).all()
    assert not (diagnoses.day > diagnoses.id.map(made["deaths"].groupby("id").died.min())).any()
    assert len(insulin) == pytest.approx((real["drugs"].drug == "insulin").sum(), rel=0.2)
    assert len(diagnoses) == pytest.approx(len(real["diagnoses"]), rel=0.1)


def test_the_gate_holds_drugs_that_come_too_early(fitted):
    main, real, model = fitted
    made = model.sample_tables(people=PEOPLE)
    made["drugs"]["day"] = (made["drugs"].day - 60).clip(lower=0)
    audit = assess({"main": main, **real}, made, linked=links())
    (finding,) = [each for each in audit.findings if each.id == "impossible_rows"]
    assert finding.verdict == "fail"
    assert '"code", "day" of "diagnoses" and the rows of "drugs"' in finding.detail


def test_a_rule_can_be_struck_out(fitted):
    main, real, model = fitted
    dataset = Dataset.of(main, model.model.table_schema, real)
    declared = Synthesizer(linked=links(rules={"ignore": [["drug", "day"]]})).recipe
    rules = find_sibling_rules(dataset, declared)
    assert {each.table for rule in rules for each in (rule.first, rule.second)} == {
        "diagnoses",
        "deaths",
    }


@pytest.mark.parametrize("seed", range(5))
def test_tables_of_unrelated_people_show_no_rule(fitted, seed):
    main, real, model = fitted
    rng = np.random.default_rng(seed)
    mixed = {name: each.assign(id=rng.permutation(PEOPLE)[each.id]) for name, each in real.items()}
    dataset = Dataset.of(main, model.model.table_schema, mixed)
    assert find_sibling_rules(dataset, model.recipe) == []


def test_a_milestone_is_empty_for_a_parent_without_such_rows():
    values = {"day": np.array([5.0, 2, 9, 4]), "code": np.array([1.0, 1, 0, 0])}
    parents = np.array([0, 0, 0, 2])
    first = Milestone(table="visits", time="day", category="code", level=1)
    last = Milestone(table="visits", time="day", is_last=True)
    np.testing.assert_array_equal(first.compute(values, parents, 3), [2, np.nan, np.nan])
    np.testing.assert_array_equal(last.compute(values, parents, 3), [9, np.nan, 4])


def test_long_codes_have_milestones_of_their_own():
    first, second = (Milestone(table="t", category="c", level=each) for each in (4193702, 4193704))
    assert first.name != second.name


def test_an_arm_without_effect_leaves_the_drugs_that_a_diagnosis_needs():
    rng = np.random.default_rng(0)
    main, real = records(rng)
    main = main.assign(arm=rng.integers(2, size=PEOPLE), y=rng.normal(size=PEOPLE).round(2))
    onsets = onsets_of_diabetes(real["diagnoses"])
    insulin = (onsets + rng.integers(1, 90, len(onsets))).reset_index().assign(drug="insulin")
    drugs = pd.concat([insulin, real["drugs"].query("drug == 'statin'")])
    tables = {"diagnoses": real["diagnoses"], "drugs": drugs}
    linked = {name: {"key": "id", "time": "day"} for name in tables}
    model = Synthesizer(linked=linked, treatment="arm", outcome="y", randomized=True)
    made = model.fit(main, tables).sample_tables(people=PEOPLE, do={"arm": 1})
    on_insulin = made["drugs"].query("drug == 'insulin'").id
    assert onsets_of_diabetes(made["diagnoses"]).index.isin(on_insulin).mean() > 0.95
