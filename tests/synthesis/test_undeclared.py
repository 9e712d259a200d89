"""Answers that nobody declared hold too, as far as the budget of disclosure allows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from causynth import CausalGraph, Synthesizer
from causynth.data.dataset import Dataset
from causynth.synthesis import sampling
from causynth.synthesis.calibration.budget import Allowance, Claim
from causynth.synthesis.calibration.secret import SecretNoise
from causynth.synthesis.calibration.targets import Blur, Precedent, Variable

FORMULAS = ["y ~ x + z + flag + group", "x ~ y + group", "z ~ x + y + flag"]


def weakly_related(rows, seed=0):
    """Most slopes are two or three standard errors, which the model alone would shrink."""
    rng = np.random.default_rng(seed)
    weak = 2.5 / np.sqrt(rows)
    group = rng.choice(["a", "b", "c"], rows)
    x = rng.normal(size=rows) + 2 * weak * (group == "b")
    flag = rng.binomial(1, expit(2 * weak * x))
    z = rng.gamma(4, size=rows) + x
    y = weak * (x + 2 * flag) + 0.5 * z + rng.normal(size=rows)
    return pd.DataFrame({"x": x, "group": group, "flag": flag, "z": z, "y": y})


def noise_table(rows, columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    return pd.DataFrame(values).add_prefix("c")


def errors_off(real, synthetic, formula):
    truth, found = (smf.ols(formula, table).fit() for table in (real, synthetic))
    return ((found.params - truth.params) / truth.bse).drop("Intercept").abs()


@pytest.mark.parametrize("engine", ["smooth", "boosted"])
def test_every_linear_regression_is_kept(engine):
    real = weakly_related(800)
    model = Synthesizer(engine=engine).fit(real)
    synthetic = model.sample(len(real))
    assert all(errors_off(real, synthetic, formula).max() < 0.3 for formula in FORMULAS)
    assert model.real_rows(undeclared=True) == len(real)


def test_parts_of_a_loaded_model_keep_them_too(tmp_path, monkeypatch):
    real = weakly_related(600, seed=1)
    Synthesizer().fit(real).save(tmp_path)
    monkeypatch.setattr(sampling, "MAX_PART_ROWS", 2_000)
    synthetic = Synthesizer.load(tmp_path).sample(4_100)
    assert all(errors_off(real, synthetic, formula).max() < 0.3 for formula in FORMULAS)


def test_a_slope_that_differs_between_subgroups_is_kept():
    rng = np.random.default_rng(0)
    x, age, noise = rng.normal(size=(3, 1_500))
    real = pd.DataFrame({"x": x, "age": age, "y": 0.08 * np.sign(age) * x + noise})
    synthetic = Synthesizer().fit(real).sample(len(real))
    older = [table[table["age"] > 0] for table in (real, synthetic)]
    assert errors_off(*older, "y ~ x").max() < 0.8


def test_a_graphs_independences_hold_where_the_real_table_strays():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 400))
    b += (0.1 - np.corrcoef(a, b)[0, 1]) * a
    real = pd.DataFrame({"a": a, "b": b, "c": a + 0.1 * b + noise})
    synthetic = (
        Synthesizer(CausalGraph.from_edges([("a", "c"), ("b", "c")])).fit(real).sample(4_000)
    )
    assert abs(synthetic["a"].corr(synthetic["b"])) < 0.02
    assert errors_off(real, synthetic, "c ~ a + b").max() < 0.2


@pytest.mark.parametrize("randomized", [True, False])
def test_do_gives_the_released_effect_and_leaves_the_baseline(randomized):
    rng = np.random.default_rng(0)
    x, noise, other = rng.normal(size=(3, 500))
    t = rng.binomial(1, 0.5 if randomized else expit(x), 500)
    real = pd.DataFrame({"x": x, "t": t, "y": x + 0.2 * t + noise, "side": 0.2 * t + other})
    model = Synthesizer(treatment="t", outcome="y", covariates=["x"], randomized=randomized)
    model.fit(real)
    change = model.sample(5_000, do={"t": 1}).mean() - model.sample(5_000, do={"t": 0}).mean()
    assert change["x"] == pytest.approx(0, abs=0.01)
    for outcome in ("y", "side"):
        fit = smf.ols(f"{outcome} ~ t + x", real).fit()
        assert change[outcome] == pytest.approx(fit.params["t"], abs=0.4 * fit.bse["t"])


@pytest.mark.slow
@pytest.mark.parametrize("randomized", [True, False])
def test_do_does_not_inflate_the_effect_on_a_cost(randomized):
    misses = []
    for seed in range(4):
        real = noise_table(250, 6, seed).assign(t=np.arange(250) % 2)
        real["cost"] = np.exp(6 + 1.3 * (real["c0"] + real.pop("c1") + 0.3 * real["t"])).round()
        declared = {"treatment": "t", "outcome": "cost", "randomized": randomized}
        model = Synthesizer(**declared, covariates=["c2"]).fit(real)
        treated, untreated = (model.sample(2_000, do={"t": arm})["cost"] for arm in (1, 0))
        fit = smf.ols("cost ~ t + c2", real).fit()
        misses.append(abs(treated.mean() - untreated.mean() - fit.params["t"]) / fit.bse["t"])
    assert np.median(misses) < (0.2 if randomized else 1)


def test_given_keeps_the_effect_where_the_blur_moves_the_gaps():
    misses = []
    for seed in range(5):
        real = noise_table(80, 7, seed).assign(t=np.arange(80) % 2)
        real.loc[:39, "c0"] = np.nan
        model = Synthesizer(treatment="t", outcome="c0", randomized=True).fit(real)
        treated, untreated = (model.sample(500, given={"t": arm})["c0"] for arm in (1, 0))
        fit = smf.ols("c0 ~ t", real).fit()
        misses.append(abs(treated.mean() - untreated.mean() - fit.params["t"]) / fit.bse["t"])
    assert np.median(misses) < 0.2


@pytest.mark.slow
def test_a_few_rows_vary_as_much_as_many():
    model = Synthesizer().fit(noise_table(1_000, 6))
    rows = pd.concat(model.sample(8, seed) for seed in range(8))
    assert rows.stack().std() == pytest.approx(1, abs=0.15)


def test_a_small_trial_keeps_its_effect_and_blurs_the_rest():
    real = noise_table(100, 8).assign(t=np.arange(100) % 2)
    model = Synthesizer(treatment="t", outcome="c0", randomized=True).fit(real)
    synthetic = model.sample(100)
    assert errors_off(real, synthetic, "c0 ~ t").max() < 0.1
    gaps = (synthetic.mean() - real.mean()) / real.sem()
    assert np.sqrt(np.square(gaps.drop("t")).mean()) > 0.5
    assert model.real_rows(undeclared=True) < 0.6 * model.real_rows()


def test_reruns_do_not_average_the_blur_away():
    real = noise_table(100, 8)
    gaps = []
    for seed in range(3):
        shuffled = real.sample(frac=1, random_state=seed)[real.columns[:: (-1) ** seed]]
        synthetic = Synthesizer(seed=seed).fit(shuffled).sample(500)
        gaps.append((synthetic.mean() - real.mean()) / real.sem())
    gaps = pd.DataFrame(gaps)
    # Fresh noise each time would give a third. Another order of columns may add a little noise.
    assert np.square(gaps.mean()).mean() > 2 * gaps.var().mean()


def test_a_larger_budget_blurs_nothing():
    real = noise_table(100, 8)
    synthetic = Synthesizer(disclosure_budget=1).fit(real).sample(300)
    assert errors_off(real, synthetic, "c0 ~ c1 + c2 + c3").max() < 0.3


def test_another_cohort_gets_other_noise():
    real = noise_table(101, 8)
    keys = {Synthesizer().fit(rows).model.calibration.key for rows in (real, real[1:], real[::-1])}
    assert len(keys) == 2


def test_a_release_that_follows_a_close_one_is_blurred():
    real = noise_table(400, 6)
    model = Synthesizer().fit(real)
    assert model.model.calibration.blur.is_exact
    dataset = Dataset.of(real, model.model.table_schema)
    model.train(dataset, model.model.structure, Precedent(changed_people=20))
    assert model.model.calibration.blur.noise >= 0.4


def test_more_noise_adds_to_less_and_cannot_cancel_it():
    variables = [Variable(column=index, reads="number") for index in range(60)]
    less, more = (
        SecretNoise.of("key", variables, np.eye(60), Blur(noise=size)).of_pairs[
            np.tri(60, k=-1) > 0
        ]
        for size in (1, 2)
    )
    assert [less.std(), more.std()] == pytest.approx([1, 2], rel=0.1)
    assert np.corrcoef(less, more - less)[0, 1] == pytest.approx(0, abs=0.1)


@given(people=st.integers(50, 5_000), margins=st.integers(2, 40), strong=st.integers(0, 200))
@settings(max_examples=20)
def test_the_blur_is_the_least_that_meets_the_budget(people, margins, strong):
    claims = Claim(np.full(strong, 50), margins), Claim(np.empty(0), 0)
    blurs = Allowance.of(people, 0.11, Precedent()).least_harmful_blurs(*claims, 4, 0)
    needed = np.sqrt(max((margins + strong) / (0.11 * people) - 1, 0))
    if needed > 4:
        assert blurs is None
    else:
        assert needed - 1e-9 <= blurs[0].noise <= needed + 0.05


@given(people=st.integers(100, 400), of_traits=st.integers(30, 80), of_visits=st.integers(5, 30))
@settings(max_examples=20)
def test_what_changes_is_blurred_less_than_the_traits_within_one_budget(
    people, of_traits, of_visits
):
    claims = Claim(np.empty(0), of_traits), Claim(np.empty(0), of_visits)
    blurs = Allowance.of(people, 0.11, Precedent()).least_harmful_blurs(*claims, 4, 0)
    traits, visits = (blur.noise for blur in blurs)
    assert of_traits / (1 + traits**2) + of_visits / (1 + visits**2) <= 0.11 * people + 1e-9
    assert visits < traits or not traits


def test_a_table_beyond_any_blur_says_so():
    calibration = Synthesizer().fit(noise_table(20, 25)).model.calibration
    assert not calibration.is_within_budget
    assert not calibration.lines


@pytest.mark.parametrize("seed", range(2))
def test_a_blurred_table_keeps_the_regression_on_the_treatment_and_its_covariates(seed):
    real = weakly_related(300, seed).join(noise_table(300, 8, seed + 10))
    model = Synthesizer(treatment="flag", outcome="y", covariates=["x", "z", "c0"]).fit(real)
    assert model.model.calibration.blur.noise > 0
    assert errors_off(real, model.sample(len(real)), "y ~ flag + x + z + c0").max() < 0.25


def test_that_regression_is_not_kept_if_a_weight_would_be_one_persons():
    real = weakly_related(300, 0).join(noise_table(300, 8, 10))
    real["site"] = ["remote", *np.resize(["a", "b", "c"], 299)]
    model = Synthesizer(treatment="flag", outcome="y", covariates=["x", "site"]).fit(real)
    assert not any("adjusted regression" in title for title in model.model.calibration.declared)


@pytest.mark.parametrize("seed", range(3))
def test_a_small_trial_keeps_the_sizes_of_its_arms(seed):
    real = noise_table(66, 5, seed).assign(arm=np.resize(["a", "b", "c"], 66))
    model = Synthesizer(treatment="arm", outcome="c0", randomized=True).fit(real)
    assert model.model.calibration.blur.noise > 1
    assert [line.intercept for line in model.model.calibration.lines[:2]] == pytest.approx([0, 0])
    # The other targets pull on the arms, but no further than a coin's tosses might.
    shares = model.sample(660).arm.value_counts(normalize=True)
    assert shares.tolist() == pytest.approx([1 / 3] * 3, abs=0.15)


@pytest.mark.parametrize("seed", range(2))
def test_the_blur_spares_the_relations_of_the_outcome(seed):
    real = weakly_related(400, seed).join(noise_table(400, 8, seed + 10))
    model = Synthesizer(treatment="flag", outcome="y").fit(real)
    assert model.model.calibration.blur.noise > 0
    assert errors_off(real, model.sample(len(real)), "y ~ x + z + c0 + c1").max() < 0.6
