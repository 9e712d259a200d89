"""Causal answers on the outcomes and confounders of health data, under both built-in engines."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit

from causynth import Synthesizer

N = 3_000
REPEATS = 6
COVARIATES = ["severity", "diabetes", "region"]
ONE_ENGINE = pytest.mark.parametrize("fit", ["boosted"], indirect=True)
"""For the longest tests. It hands the outcome to the other engine, so both take part."""


@pytest.fixture(params=["smooth", "boosted"])
def fit(request):
    def fit(frame, covariates=COVARIATES, **settings):
        question = {"treatment": "t", "outcome": "y", "covariates": covariates}
        return Synthesizer(engine=request.param, **question, **settings).fit(frame)

    return fit


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def patients(rng):
    """The ill are treated more often."""
    severity = rng.normal(size=N)
    diabetes = rng.binomial(1, 0.2, N)
    region = rng.choice(list("abcd"), N)
    treated = rng.binomial(1, expit(2 * severity + diabetes))
    frame = pd.DataFrame({"severity": severity, "diabetes": diabetes, "region": region})
    return frame.assign(t=treated)


@pytest.fixture
def people(rng):
    return patients(rng)


def effect(model, high=1, low=0):
    at_high = model.sample(10_000, do={"t": high})
    at_low = model.sample(10_000, do={"t": low})
    return at_high["y"].mean() - at_low["y"].mean()


@pytest.mark.parametrize("spelling", ["numbers", "text"])
def test_a_confounder_with_many_levels(fit, people, rng, spelling):
    codes = rng.integers(100, size=N)
    quality = rng.normal(size=100)[codes]
    if spelling == "numbers":
        people["grp"] = codes + 101
    else:
        people["grp"] = [f"H{code}" for code in codes]
    people["t"] = rng.binomial(1, expit(1.5 * quality))
    people["y"] = 2 * quality + 3 * people["severity"] - 2 * people["t"] + rng.normal(0, 6, N)
    real = smf.ols("y ~ t + C(grp) + severity", people).fit()
    model = fit(people, [*COVARIATES, "grp"])
    # Taking the codes for a measurement would be three standard errors off.
    errors = {"text": 0.5, "numbers": 1}[spelling]
    assert effect(model) == pytest.approx(real.params["t"], abs=errors * real.bse["t"])


def test_a_cluster_trial_with_a_trait_of_the_clusters(fit, people, rng):
    clinic = rng.integers(40, size=N)
    beds = rng.choice(900, 40, replace=False) + 20
    quality = rng.normal(0, 0.5, 40)
    people["beds"] = beds[clinic]
    people["t"] = clinic % 2
    people["y"] = quality[clinic] - 4 * people["t"] + people["severity"] + rng.normal(size=N)
    model = fit(people, [*COVARIATES, "beds"], randomized=True)
    assert effect(model) == pytest.approx(-4, abs=0.5)


@pytest.mark.slow
@ONE_ENGINE
def test_an_effect_that_differs_between_groups(fit, rng):
    """One table's modifier may stray by a standard error, so the bias is taken over several."""
    errors = []
    for _ in range(REPEATS):
        people = patients(rng)
        benefit = people["t"] * (2 + 8 * people["diabetes"])
        people["y"] = 8 * people["severity"] - benefit + rng.normal(0, 10, N)
        formula = "y ~ t * diabetes + severity"
        real = smf.ols(formula, people).fit()
        fake = smf.ols(formula, fit(people).sample(N)).fit()
        gap = fake.params["t:diabetes"] - real.params["t:diabetes"]
        errors.append(gap / real.bse["t:diabetes"])
    assert abs(np.mean(errors)) < 1


@pytest.mark.slow
@ONE_ENGINE
def test_a_confounded_dose(fit, rng):
    """The real table's own estimate has a standard error of 0.26."""
    effects = []
    for _ in range(REPEATS):
        people = patients(rng)
        people["t"] = 40 + 15 * people["severity"] + rng.normal(0, 7, N)
        people["y"] = 10 * people["severity"] - 0.3 * people["t"] + rng.normal(0, 5, N)
        effects.append(effect(fit(people), 50, 30))
    assert np.mean(effects) == pytest.approx(-6, abs=0.5)


@ONE_ENGINE
def test_costs_that_causes_multiply(fit, people, rng):
    untreated = np.exp(8 + 0.8 * people["severity"] + 0.5 * people["diabetes"])
    expected = untreated * np.exp(-0.3 * people["t"])
    people["y"] = (expected * rng.gamma(4, 0.25, N)).round(2)
    true_effect = untreated.mean() * np.expm1(-0.3)
    assert effect(fit(people)) == pytest.approx(true_effect, rel=0.2)


@ONE_ENGINE
def test_rate_ratios_of_a_count_and_their_reload(fit, people, rng, tmp_path):
    people["y"] = rng.poisson(np.exp(0.8 + 0.7 * people["severity"] - 0.4 * people["t"]))
    model = fit(people)
    fake = model.sample(2 * N)
    on_real = smf.glm("y ~ t + severity", people, family=sm.families.Poisson()).fit()
    on_fake = smf.glm("y ~ t + severity", fake, family=sm.families.Poisson()).fit()
    np.testing.assert_allclose(on_fake.params, on_real.params, atol=0.035)
    dispersion = on_fake.pearson_chi2 / len(fake)
    assert dispersion == pytest.approx(1, abs=0.12)

    untreated = model.counterfactual(people, do={"t": 0})
    assert (untreated["y"] >= people["y"]).mean() > 0.97

    model.save(tmp_path)
    pd.testing.assert_frame_equal(Synthesizer.load(tmp_path).sample(2 * N), fake)


def test_a_rare_event_keeps_its_strong_risk_factor(fit, people, rng):
    people["y"] = rng.normal(size=N)
    people["died"] = rng.binomial(1, expit(-4.5 + people["severity"]))
    fake = fit(people).sample(2 * N)
    on_real = smf.logit("died ~ severity", people).fit(disp=0)
    on_fake = smf.logit("died ~ severity", fake).fit(disp=0)
    gap = on_fake.params["severity"] - on_real.params["severity"]
    assert abs(gap) <= on_real.bse["severity"]


@pytest.mark.parametrize("seed", range(3))
def test_an_even_number_drawn_after_its_effect_keeps_that_effect_at_its_ends(seed):
    """If the groups' ranges were shifted apart, the difference would be 0.6."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, 2_000).round(4)
    real = pd.DataFrame({"y": rng.random(2_000) < 0.5 + 0.15 * x, "x": x})
    made = Synthesizer(calibrate=False, strategy="sequential").fit(real).sample(10_000)
    between_ends = made.y[made.x > 0.9].mean() - made.y[made.x < -0.9].mean()
    assert between_ends == pytest.approx(0.285, abs=0.15)


@pytest.mark.parametrize(("seed", "height"), [(0, 0), (1, 1), (2, 1.5)])
def test_a_score_with_a_floor_and_a_ceiling_keeps_its_slope_without_calibration(seed, height):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(2_500, 3))
    score = 25 * stats.norm.cdf(height + 0.3 * x.sum(axis=1) + rng.normal(size=2_500))
    real = pd.DataFrame(x, columns=["a", "b", "c"]).assign(score=score.round(2))
    declared = Synthesizer(calibrate=False, strategy="sequential")
    made = declared.fit(real).sample(20_000)
    slopes = [np.polyfit(table.eval("a + b + c"), table.score, 1)[0] for table in (real, made)]
    assert slopes[1] == pytest.approx(slopes[0], rel=0.05)


@pytest.mark.parametrize("seed", range(2))
def test_having_any_visits_keeps_its_own_causes(seed):
    """Men go less often at all, but more often if they go, so the mean does not show it."""
    rng = np.random.default_rng(seed)
    is_man = rng.random(N) < 0.5
    goes = rng.random(N) < np.where(is_man, 0.7, 0.9)
    visits = goes * (1 + rng.negative_binomial(1, 1 / np.where(is_man, 6, 4.5)))
    real = pd.DataFrame({"is_man": is_man, "age": rng.integers(60, 90, N), "visits": visits})
    made = Synthesizer().fit(real).sample(N)
    shares = [(table.visits > 0).groupby(table.is_man).mean().tolist() for table in (real, made)]
    assert shares[1] == pytest.approx(shares[0], abs=0.025)
