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
    return pd.DataFrame(
        {"id": range(2_000), "y": y, "drug": drug, "ill": ill, "well": rng.random(2_000) < expit(y)}
    )


@pytest.fixture(scope="module", params=["smooth", "boosted"])
def model(request, real):
    return Synthesizer(GRAPH, engine=request.param, treatment="drug", outcome="y").fit(real)


def effect(model, how, column="drug", outcome="y"):
    treated, control = (
        model.sample(3_000, **{how: {column: level}})[outcome].mean() for level in (1, 0)
    )
    return treated - control


def test_doing_differs_from_seeing(model, real):
    assert effect(model, "do") == pytest.approx(EFFECT, abs=0.15)
    assert effect(model, "given") == pytest.approx(
        np.diff(real.groupby("drug")["y"].mean())[0], abs=0.2
    )
    assert effect(model, "given") < 0


def test_an_intervention_leaves_its_causes_alone(model):
    fake = model.sample(3_000, do={"y": 4.0})
    assert set(fake["y"]) == {4.0}
    assert fake["ill"].mean() == pytest.approx(0, abs=0.1)
    assert fake["well"].mean() > 0.85


def test_conditions_on_ranges_and_effects(model):
    fake = model.sample(500, given={"ill": {"min": 1}, "well": [True]})
    assert (len(fake), fake["ill"].min() >= 1, fake["well"].all()) == (500, True, True)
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
    assert effect(Synthesizer(**settings).fit(real), "do") == pytest.approx(EFFECT, abs=0.15)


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
    with pytest.raises(InputError, match="Declare its place"):
        Synthesizer(discover(real[:500], stability_seconds=0)).fit(real[:500]).sample(
            5, do={"drug": 1}
        )


@pytest.mark.parametrize(
    ("do", "message"),
    [({"drug": 2}, "no such level"), ({"y": "high"}, "needs a number"), ({"id": 1}, "is an id")],
)
def test_impossible_interventions(model, do, message):
    with pytest.raises(InputError, match=message):
        model.sample(5, do=do)


def test_rules_hold_under_an_intervention():
    trial = simulate_trial(500, np.random.default_rng(1))
    model = Synthesizer(
        treatment="treated", outcome="sbp_12_weeks", covariates=COVARIATES, randomized=True
    ).fit(trial)
    assert model.sample(500, do={"treated": 1})["dose_mg"].notna().all()
    untreated = model.counterfactual(trial, do={"treated": 0})
    assert untreated["dose_mg"].isna().all()
    pd.testing.assert_frame_equal(untreated[COVARIATES], trial[COVARIATES])


def test_a_sum_neither_limits_nor_blocks_an_intervention():
    rng = np.random.default_rng(4)
    frame = pd.DataFrame(
        {
            "a": rng.poisson(3, 300),
            "b": rng.poisson(2, 300),
            "pre": rng.normal(size=300),
            "t": rng.uniform(-2, 2, 300),
        }
    )
    frame = frame.assign(
        total=frame["a"] + frame["b"], y=frame["pre"] + 5 * frame["t"] + rng.normal(size=300)
    )
    frame = frame.assign(
        change=frame["y"] - frame["pre"],
        band=pd.Categorical(np.where(frame["y"] + rng.normal(size=300) > 0, "up", "down")),
    )
    model = Synthesizer(
        treatment="t", outcome="y", covariates=["a", "b", "pre"], randomized=True
    ).fit(frame)
    assert model.sample(1_000, do={"t": 3})["change"].mean() == pytest.approx(15, abs=0.7)
    changed = model.counterfactual(frame, do={"t": 1})
    assert changed["total"].equals(frame["total"])
    assert (changed["band"] == "up").mean() > 0.9


def test_a_treatment_that_its_covariate_fixes_cannot_be_set():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(
        {"site": list("abcd") * 50, "t": [0, 0, 1, 1] * 50, "y": rng.normal(size=200)}
    )
    with pytest.raises(InputError, match='follows exactly from the covariate "site"'):
        Synthesizer(treatment="t", outcome="y", covariates=["site"]).fit(frame).sample(
            5, do={"t": 1}
        )


def test_setting_a_recoding_sets_its_source():
    rng = np.random.default_rng(2)
    arms = rng.integers(0, 3, 600)
    frame = pd.DataFrame(
        {"treat": (arms != 0).astype(int), "y": 2.0 * arms + rng.normal(size=600), "arms": arms}
    )
    model = Synthesizer(treatment="treat", outcome="y", randomized=True).fit(frame)
    assert [set(model.sample(200, do={"treat": level})["arms"]) for level in (0, 1)] == [
        {0},
        {1, 2},
    ]
    assert effect(model, "do", "treat") == pytest.approx(3, abs=0.3)


def test_an_effect_through_many_weak_mediators_is_kept():
    rng = np.random.default_rng(3)
    treated, base = rng.permutation(400) % 2, rng.normal(size=400)
    mediators = 0.1 * treated[:, None] + rng.normal(size=(400, 8))
    frame = pd.DataFrame(mediators).assign(
        t=treated, base=base, y=mediators.sum(axis=1) + base + rng.normal(0, 0.3, 400)
    )
    fake = (
        Synthesizer(treatment="t", outcome="y", covariates=["base"], randomized=True)
        .fit(frame)
        .sample(4_000)
    )
    real, synthetic = (
        adjusted_difference(*(each[c].to_numpy() for c in ("y", "t", ["base"])))
        for each in (frame, fake)
    )
    assert synthetic[0] == pytest.approx(real[0], abs=real[1] / 3)


def test_undeclared_baseline_is_adjusted_for_and_a_follow_up_is_not():
    rng = np.random.default_rng(6)
    treated, base = rng.permutation(400) % 2, rng.normal(size=400)
    base += treated * (0.12 - np.diff([base[treated == arm].mean() for arm in (0, 1)]))
    y = 0.3 * treated + 3 * base + rng.normal(0, 0.3, 400)
    frame = pd.DataFrame({"t": treated, "y": y, "base": base})
    assert effect(
        Synthesizer(treatment="t", outcome="y", randomized=True).fit(frame), "do", "t"
    ) == pytest.approx(0.3, abs=0.1)
    frame = pd.DataFrame({"t": treated, "y": base, "later": base + rng.normal(0, 0.1, 400)})
    assert effect(
        Synthesizer(treatment="t", outcome="y", randomized=True).fit(frame), "do", "t"
    ) == pytest.approx(0.12, abs=0.04)


def test_do_on_actg175(shared):
    trial = read_table(shared / "tables" / "actg175.csv")
    model = Synthesizer(treatment="treat", outcome="cd420", randomized=True).fit(trial)
    assert set(model.sample(500, do={"treat": 1})["arms"]) == {1, 2, 3}
    assert effect(model, "do", "treat", "cd420") == pytest.approx(
        np.diff(trial.groupby("treat")["cd420"].mean())[0], abs=5
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_confounder_that_the_graph_leaves_out_is_not_guessed(seed):
    """Linear Gaussian data cannot tell this confounder from a mediator, and the wrong guess turns the sign."""
    z, noise, more_noise = np.random.default_rng(seed).normal(size=(3, 1_000))
    frame = pd.DataFrame(
        {"z": z, "drug": z + noise, "y": EFFECT * (z + noise) - 2 * z + more_noise}
    )
    graph = CausalGraph.from_edges([("drug", "y")])
    with pytest.raises(InputError, match='whether "drug" affects "z"'):
        Synthesizer(graph).fit(frame).sample(5, do={"drug": 1})
    placed = Synthesizer(graph, tiers=[["z"], ["drug"]]).fit(frame)
    assert effect(placed, "do") == pytest.approx(EFFECT, abs=0.15)
    assert assumptions(placed.model, {"drug": 1}) == []


def test_an_answer_that_rests_on_a_found_direction_says_so():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1_000)
    frame = pd.DataFrame(
        {"x": x, "y": x + rng.normal(size=1_000), "square": x**2 + rng.normal(0, 0.3, 1_000)}
    )
    model = Synthesizer(CausalGraph.from_edges([("x", "y")])).fit(frame).model
    (sentence,) = assumptions(model, {"x": 1})
    assert 'whether "x" affects "square"' in sentence
    assert "outside its real range" in assumptions(model, {"x": 70})[1]
