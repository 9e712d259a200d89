import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from causynth import CausalGraph, Synthesizer, read_table
from causynth.analyses.effects import TreatmentEffect
from causynth.data.dataset import Dataset


def observed(seed, confounding=1.0, rows=3_000):
    """The average effect on "y" is 1, and on "cured" 0.2."""
    rng = np.random.default_rng(seed)
    c = rng.normal(size=rows)
    sex = rng.choice(["f", "m"], rows)
    t = rng.random(rows) < expit(confounding * c)
    y = t * np.where(sex == "f", 1.5, 0.5) + 2 * c + np.sin(2 * c) + rng.normal(size=rows)
    cured = rng.random(rows) < 0.3 + 0.2 * t
    return pd.DataFrame({"c": c, "sex": sex, "t": t, "y": y, "cured": cured})


def effects(real, subgroups=(), **declarations):
    declared = Synthesizer(**{"treatment": "t", "outcome": "y"} | declarations)
    dataset = Dataset.of(real, declared.describe(real))
    analysis = TreatmentEffect.of(dataset.schema, declared.design(dataset.schema))
    return analysis.compare(dataset, dataset, subgroups)


def width(effect):
    return effect.real.high - effect.real.low


def test_confounding_is_removed_only_if_it_is_declared():
    real = observed(0)
    graph = CausalGraph.from_edges([("c", "t"), ("c", "y"), ("t", "y"), ("y", "cured")])
    (plain,) = effects(real)
    (named,) = effects(real, covariates=["c"])
    (drawn,) = effects(real, graph=graph)
    assert (plain.method, named.method) == ("association", "doubly robust")
    assert plain.real.low > 2
    assert named.real.value == pytest.approx(1, abs=0.2)
    assert drawn == named


def test_covariates_narrow_a_trials_interval():
    real = observed(1, confounding=0)
    (raw,) = effects(real, randomized=True)
    (adjusted,) = effects(real, randomized=True, covariates=["c"])
    assert (raw.method, adjusted.method) == ("difference", "adjusted difference")
    assert raw.real.value == pytest.approx(np.diff(real.groupby("t")["y"].mean())[0])
    assert width(adjusted) < 0.6 * width(raw)


def test_binary_outcomes_and_subgroups():
    real = observed(2, confounding=0)
    (on_share,) = effects(real, outcome="cured", randomized=True)
    assert on_share.real.value == pytest.approx(0.2, abs=0.06)
    found = effects(real, subgroups=["sex"], randomized=True, covariates=["c"])
    by_subgroup = {effect.subgroup: effect.real.value for effect in found}
    assert by_subgroup == pytest.approx({None: 1, "sex = f": 1.5, "sex = m": 0.5}, abs=0.22)


def grouped(groups, rows_of_each, label):
    """Whole groups are treated, and their rows are alike."""
    rng = np.random.default_rng(3)
    group = np.repeat(np.arange(groups), rows_of_each)
    y = rng.normal(size=groups)[group] + rng.normal(size=len(group))
    return pd.DataFrame({label: group, "t": group % 2, "y": y})


@pytest.mark.parametrize(
    ("label", "groups", "declarations"),
    [("who", 100, {"person": "who"}), ("patient_id", 100, {}), ("practice_id", 30, {})],
)
def test_the_interval_is_that_of_the_groups_means(label, groups, declarations):
    real = grouped(groups, 10, label)
    (of_rows,) = effects(real, randomized=True, **declarations)
    (of_means,) = effects(real.groupby(label).mean().reset_index(drop=True), randomized=True)
    assert of_rows.clustered_by == [label]
    assert width(of_rows) == pytest.approx(width(of_means), rel=0.03)


def test_the_arms_of_a_factorial_trial_are_no_clusters():
    (effect,) = effects(grouped(4, 50, "regimen"), randomized=True)
    assert effect.clustered_by == []


def test_many_rows_of_few_people_give_no_estimate():
    assert effects(grouped(6, 50, "who"), randomized=True, person="who") == []


def test_the_public_cluster_trial(shared):
    real = read_table(shared / "faults" / "cluster_trial.csv")
    question = {"treatment": "arm", "outcome": "sbp", "randomized": True}
    (clustered,) = effects(real, **question)
    (by_row,) = effects(real.drop(columns="practice_id"), **question)
    assert width(clustered) / width(by_row) == pytest.approx(2.5, abs=0.3)


def test_a_scale_that_the_treatment_is_cut_from_is_no_cluster():
    real = grouped(12, 50, "grade")
    (effect,) = effects(real.assign(t=real["grade"] > 5), categorical=["grade"], covariates=[])
    assert effect.clustered_by == []


def test_groups_widen_the_interval_but_not_the_gate():
    real = grouped(30, 40, "practice_id")
    real.loc[0, "t"] = 1  # One patient crossed over.
    (clustered,) = effects(real, randomized=True)
    (by_row,) = effects(real.drop(columns="practice_id"), randomized=True)
    assert clustered.real.margin > 3 * by_row.real.margin
    assert clustered.tolerance == pytest.approx(by_row.real.margin)


def test_an_arm_in_a_single_group_is_still_compared():
    real = grouped(11, 30, "site")
    real["t"] = np.where(real["site"] == 10, 2, real["t"])
    found = effects(real, randomized=True, categorical=["site"])
    assert [effect.clustered_by for effect in found] == [["site"], [], []]


def test_weeks_do_not_replace_the_people_who_cross_them():
    rng = np.random.default_rng(4)
    who, week = np.divmod(np.arange(720), 12)
    treated = week >= 6
    y = treated * rng.normal(0, 3, 60)[who] + rng.normal(size=720)
    real = pd.DataFrame({"who": who, "week": week, "t": treated, "y": y})
    (effect,) = effects(real, randomized=True, person="who", categorical=["week"])
    assert effect.clustered_by == ["who"]


@pytest.mark.parametrize("seed", range(3))
def test_under_a_cut_off_the_effect_is_a_regressions_and_the_sample_keeps_it(seed):
    rng = np.random.default_rng(seed)
    real = pd.DataFrame({"c": rng.uniform(-1, 1, 1_500).round(4)}).eval("t = c < 0")
    real["y"] = real.t + real.c + rng.normal(size=1_500)
    (effect,) = effects(real, covariates=["c"])
    assert (effect.method, effect.extrapolates) == ("adjusted difference", True)
    assert effect.real.value == pytest.approx(1, abs=0.35)

    made = Synthesizer(treatment="t", outcome="y", covariates=["c"]).fit(real).sample(1_500)
    assert made.t.mean() == pytest.approx(real.t.mean(), abs=0.02)
    assert effects(made, covariates=["c"])[0].real.value == pytest.approx(effect.real.value, 0.02)


def test_a_rare_treatment_is_still_weighted():
    real = observed(0, rows=6_000)
    real["t"] &= np.random.default_rng(1).random(6_000) < 0.03
    assert effects(real, covariates=["c"])[0].method == "doubly robust"
