"""Interventions, conditions and counterfactuals, on simulations whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from causynth import CausalGraph, InputError, Synthesizer, discover, read_table
from causynth.analyses.estimators import adjusted_difference
from causynth.studies.trial import COVARIATES, simulate_trial
from causynth.synthesis.interventions import assumptions

GRAPH = CausalGraph.from_edges([("ill", "drug"), ("ill", "y"), ("drug", "y"), ("y", "well")])
EFFECT = 1.0


@pytest.fixture(scope="module")
def real():
    """Simpson's paradox: the drug helps, but goes to the ill."""
    rng = np.random.default_rng(0)
    ill = rng.normal(size=2_000)
    drug = (rng.random(2_000) < expit(1.5 * ill)).astype(int)
    y = EFFECT * drug - 2 * ill + rng.normal(0, 0.5, 2_000)
    well = rng.random(2_000) < expit(y)
    return pd.DataFrame({"id": range(2_000), "y": y, "drug": drug, "ill": ill, "well": well})


@pytest.fixture(scope="module", params=["smooth", "boosted"])
def model(request, real):
    return Synthesizer(GRAPH, engine=request.param, treatment="drug", outcome="y").fit(real)


def effect(model, how, column="drug", outcome="y"):
    """The mean outcome at level 1 of the column less that at 0. `how` is "do" or "given"."""
    treated = model.sample(3_000, **{how: {column: 1}})
    control = model.sample(3_000, **{how: {column: 0}})
    return treated[outcome].mean() - control[outcome].mean()


def difference_in_means(frame, treatment, outcome):
    means = frame.groupby(treatment)[outcome].mean()
    return means.loc[1] - means.loc[0]


def fit_trial(frame, **settings):
    """A model of a trial that randomized "t" and measured "y"."""
    return Synthesizer(treatment="t", outcome="y", randomized=True, **settings).fit(frame)


def test_doing_differs_from_seeing(model, real):
    assert effect(model, "do") == pytest.approx(EFFECT, abs=0.15)
    seen = effect(model, "given")
    assert seen == pytest.approx(difference_in_means(real, "drug", "y"), abs=0.2)
    assert seen < 0


def test_an_intervention_leaves_its_causes_alone(model):
    fake = model.sample(3_000, do={"y": 4.0})
    assert set(fake["y"]) == {4.0}
    assert fake["ill"].mean() == pytest.approx(0, abs=0.1)
    assert fake["well"].mean() > 0.85


def test_conditions_on_ranges_and_effects(model):
    fake = model.sample(500, given={"ill": {"min": 1}, "well": [True]})
    assert len(fake) == 500
    assert fake["ill"].min() >= 1
    assert fake["well"].all()
    for rare in ({"ill": {"min": 3.4}}, {"ill": 0.123}):
        with pytest.raises(InputError, match="too rare"):
            model.sample(10, given=rare)


def test_counterfactuals_keep_each_rows_noise(model, real):
    rows = real[real["drug"] == 0].head(300)
    changed = model.counterfactual(rows, do={"drug": 1})
    pd.testing.assert_frame_equal(changed[["id", "ill"]], rows[["id", "ill"]])
    assert changed.dtypes.equals(rows.dtypes)
    assert (changed["y"] - rows["y"] - EFFECT).abs().median() < 0.2
    assert changed["well"].sum() > rows["well"].sum()
    assert (changed["well"] >= rows["well"]).mean() > 0.98
    pd.testing.assert_frame_equal(model.counterfactual(rows, do={"drug": 0}), rows)


@pytest.mark.parametrize(
    "settings",
    [
        {"treatment": "drug", "outcome": "y", "covariates": ["ill"]},
        {"tiers": [["ill"], ["drug"], ["y", "well"]]},
        {"graph": GRAPH, "strategy": "sequential", "order": ["ill", "drug", "y", "well"]},
        {"graph": CausalGraph.from_edges([("ill", "drug"), ("drug", "y")])},
    ],
)
def test_declarations_that_serve_an_intervention(real, settings):
    model = Synthesizer(**settings).fit(real)
    assert effect(model, "do") == pytest.approx(EFFECT, abs=0.15)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "Declare its place"),
        ({"treatment": "drug", "outcome": "y"}, "Declare its place"),
        ({"tiers": [["ill", "drug"], ["y"]]}, "Declare its place"),
        ({"tiers": [["drug"], ["y", "well"]]}, 'affects "ill"'),
        (
            {"graph": CausalGraph.from_edges([("drug", "y")], undirected=[("ill", "drug")])},
            'affects "ill"',
        ),
        ({"graph": GRAPH, "strategy": "sequential"}, "follows the columns"),
    ],
)
def test_declarations_that_do_not(real, settings, message):
    with pytest.raises(InputError, match=message):
        Synthesizer(**settings).fit(real[:600]).sample(5, do={"drug": 1})


def test_a_discovered_graph_is_no_declaration(real):
    graph = discover(real[:500], stability_seconds=0)
    with pytest.raises(InputError, match="Declare its place"):
        Synthesizer(graph).fit(real[:500]).sample(5, do={"drug": 1})


@pytest.mark.parametrize(
    ("do", "message"),
    [({"drug": 2}, "no such level"), ({"y": "high"}, "needs a number"), ({"id": 1}, "is an id")],
)
def test_impossible_interventions(model, do, message):
    with pytest.raises(InputError, match=message):
        model.sample(5, do=do)


def test_rules_hold_under_an_intervention():
    trial = simulate_trial(500, np.random.default_rng(1))
    question = {"treatment": "treated", "outcome": "sbp_12_weeks", "covariates": COVARIATES}
    model = Synthesizer(**question, randomized=True).fit(trial)
    treated = model.sample(500, do={"treated": 1})
    assert treated["dose_mg"].notna().all()
    untreated = model.counterfactual(trial, do={"treated": 0})
    assert untreated["dose_mg"].isna().all()
    pd.testing.assert_frame_equal(untreated[COVARIATES], trial[COVARIATES])


def test_a_sum_neither_limits_nor_blocks_an_intervention():
    rng = np.random.default_rng(4)
    frame = pd.DataFrame({"a": rng.poisson(3, 300), "b": rng.poisson(2, 300)})
    frame["pre"] = rng.normal(size=300)
    frame["t"] = rng.uniform(-2, 2, 300)
    frame["total"] = frame["a"] + frame["b"]
    frame["y"] = frame["pre"] + 5 * frame["t"] + rng.normal(size=300)
    frame["change"] = frame["y"] - frame["pre"]
    is_up = frame["y"] + rng.normal(size=300) > 0
    frame["band"] = pd.Categorical(np.where(is_up, "up", "down"))

    model = fit_trial(frame, covariates=["a", "b", "pre"])
    assert model.sample(1_000, do={"t": 3})["change"].mean() == pytest.approx(15, abs=0.7)
    changed = model.counterfactual(frame, do={"t": 1})
    assert changed["total"].equals(frame["total"])
    assert (changed["band"] == "up").mean() > 0.9


def test_a_treatment_that_its_covariate_fixes_cannot_be_set():
    y = np.random.default_rng(5).normal(size=200)
    frame = pd.DataFrame({"site": list("abcd") * 50, "t": [0, 0, 1, 1] * 50, "y": y})
    model = Synthesizer(treatment="t", outcome="y", covariates=["site"])
    with pytest.raises(InputError, match='follows exactly from the covariate "site"'):
        model.fit(frame).sample(5, do={"t": 1})


def test_setting_a_recoding_sets_its_source():
    rng = np.random.default_rng(2)
    arms = rng.integers(0, 3, 600)
    y = 2.0 * arms + rng.normal(size=600)
    frame = pd.DataFrame({"treat": (arms != 0).astype(int), "y": y, "arms": arms})
    model = Synthesizer(treatment="treat", outcome="y", randomized=True).fit(frame)
    assert set(model.sample(200, do={"treat": 0})["arms"]) == {0}
    shares = model.sample(2_000, do={"treat": 1})["arms"].value_counts(normalize=True)
    real_shares = frame["arms"][arms != 0].value_counts(normalize=True)
    assert shares.to_dict() == pytest.approx(real_shares.to_dict(), abs=0.03)
    assert effect(model, "do", "treat") == pytest.approx(3, abs=0.3)


def test_an_effect_through_many_weak_mediators_is_kept():
    def estimate(table):
        covariates = table[["base"]].to_numpy()
        return adjusted_difference(table["y"].to_numpy(), table["t"].to_numpy(), covariates)

    rng = np.random.default_rng(3)
    treated = rng.permutation(400) % 2
    base = rng.normal(size=400)
    mediators = 0.1 * treated[:, None] + rng.normal(size=(400, 8))
    y = mediators.sum(axis=1) + base + rng.normal(0, 0.3, 400)
    frame = pd.DataFrame(mediators).assign(t=treated, base=base, y=y)
    fake = fit_trial(frame, covariates=["base"]).sample(4_000)

    real_effect, standard_error = estimate(frame)
    fake_effect, _ = estimate(fake)
    assert fake_effect == pytest.approx(real_effect, abs=standard_error / 3)


def test_undeclared_baseline_is_adjusted_for_and_a_follow_up_is_not():
    rng = np.random.default_rng(6)
    treated = rng.permutation(400) % 2
    base = rng.normal(size=400)
    # Make the arms differ by exactly 0.12.
    imbalance = base[treated == 1].mean() - base[treated == 0].mean()
    base += treated * (0.12 - imbalance)

    y = 0.3 * treated + 3 * base + rng.normal(0, 0.3, 400)
    with_baseline = pd.DataFrame({"t": treated, "y": y, "base": base})
    assert effect(fit_trial(with_baseline, calibrate=False), "do", "t") == pytest.approx(
        0.3, abs=0.1
    )

    later = base + rng.normal(0, 0.1, 400)
    with_follow_up = pd.DataFrame({"t": treated, "y": base, "later": later})
    assert effect(fit_trial(with_follow_up), "do", "t") == pytest.approx(0.12, abs=0.04)


@pytest.mark.slow
def test_do_on_actg175(shared):
    trial = read_table(shared / "tables" / "actg175.csv")
    model = Synthesizer(treatment="treat", outcome="cd420", randomized=True).fit(trial)
    assert set(model.sample(500, do={"treat": 1})["arms"]) == {1, 2, 3}
    real_effect = difference_in_means(trial, "treat", "cd420")
    assert effect(model, "do", "treat", "cd420") == pytest.approx(real_effect, abs=5)


@pytest.mark.parametrize("seed", range(3))
def test_a_confounder_that_the_graph_leaves_out_is_not_guessed(seed):
    """Linear Gaussian data cannot tell it from a mediator, and the wrong guess turns the sign."""
    z, drug_noise, y_noise = np.random.default_rng(seed).normal(size=(3, 1_000))
    drug = z + drug_noise
    y = EFFECT * drug - 2 * z + y_noise
    frame = pd.DataFrame({"z": z, "drug": drug, "y": y})
    graph = CausalGraph.from_edges([("drug", "y")])
    with pytest.raises(InputError, match='whether "drug" affects "z"'):
        Synthesizer(graph).fit(frame).sample(5, do={"drug": 1})
    placed = Synthesizer(graph, tiers=[["z"], ["drug"]]).fit(frame)
    assert effect(placed, "do") == pytest.approx(EFFECT, abs=0.15)
    assert assumptions(placed.model, {"drug": 1}) == []


def test_an_answer_that_rests_on_a_found_direction_says_so():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1_000)
    y = x + rng.normal(size=1_000)
    square = x**2 + rng.normal(0, 0.3, 1_000)
    frame = pd.DataFrame({"x": x, "y": y, "square": square})
    model = Synthesizer(CausalGraph.from_edges([("x", "y")])).fit(frame).model
    (sentence,) = assumptions(model, {"x": 1})
    assert 'whether "x" affects "square"' in sentence
    assert "outside its real range" in assumptions(model, {"x": 70})[1]
