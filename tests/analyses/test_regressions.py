"""The declared regressions and the survival effect, against statsmodels and known answers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from cohorts import ANALYSES, SURVIVAL, cohort
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.sandbox.regression.gmm import IV2SLS

from causynth import InputError, Synthesizer, assess
from causynth.analyses.hazards import Hazard


@pytest.fixture(scope="module")
def real():
    return cohort(0)


@pytest.fixture(scope="module")
def results(real):
    """By model. The real table is compared with itself."""
    found = assess(real, real, analyses=ANALYSES).analyses
    return {analysis["model"]: result for analysis, result in zip(ANALYSES, found, strict=True)}


def weights(result):
    return sorted(each.linear(each.real).value for each in result.coefficients)


def errors(result):
    return sorted(each.tolerance / 1.963 for each in result.coefficients)


def test_linear_logistic_and_poisson(real, results):
    numeric = real.astype({"responded": int})
    fits = {
        "linear": smf.ols("score ~ arm * sex + np.log(bili)", numeric).fit(cov_type="HC1"),
        "logistic": smf.logit("responded ~ arm + age", numeric).fit(cov_type="HC0", disp=0),
        "poisson": smf.poisson("visits ~ sex + np.sqrt(bili)", numeric).fit(cov_type="HC0", disp=0),
    }
    for model, fit in fits.items():
        assert weights(results[model]) == pytest.approx(sorted(fit.params), abs=1e-6)
        assert errors(results[model]) == pytest.approx(sorted(fit.bse), rel=0.01)


def test_cox(real, results):
    fit = smf.phreg("days ~ arm + age + C(stage)", real, status=real["died"].to_numpy()).fit()
    assert weights(results["cox"]) == pytest.approx(sorted(fit.params), abs=1e-6)
    assert errors(results["cox"]) == pytest.approx(sorted(fit.bse), rel=0.15)


def test_instrumental_variables(real, results):
    x = real[["pills", "age"]].assign(one=1)
    z = pd.get_dummies(real[["age", "arm"]], dtype=float)
    fit = IV2SLS(real["score"], x, z).fit()
    by_term = {each.term: each for each in results["iv"].coefficients}
    assert by_term["pills"].real.value == pytest.approx(fit.params["pills"])
    assert by_term["pills"].tolerance == pytest.approx(1.96 * fit.bse["pills"], rel=0.1)
    assert by_term["arm = placebo, on pills"].real.value == pytest.approx(-5, abs=0.6)


def test_repeated_rows_of_a_person_narrow_no_interval(real, results):
    repeated = real.assign(who=real.index).loc[real.index.repeat(3)]
    found = assess(repeated, real, person="who", analyses=ANALYSES[:4]).analyses
    for result, model in zip(found, results, strict=False):
        assert errors(result) == pytest.approx(errors(results[model]), rel=0.02)


def test_a_lost_estimate_fails(real):
    shuffled = real.assign(score=np.random.default_rng(0).permutation(real["score"]))
    assert assess(real, real, analyses=ANALYSES).finding("analyses").verdict == "pass"
    assert assess(real, shuffled, analyses=ANALYSES).finding("analyses").verdict == "fail"
    shifted = real.assign(score=real["score"] + 3)
    assert assess(real, shifted, analyses=ANALYSES[:1]).finding("analyses").verdict == "fail"
    no_deaths = assess(real, real.assign(died=0), analyses=ANALYSES, **SURVIVAL)
    assert {"analyses", "treatment_effect"} <= {reason.id for reason in no_deaths.reasons}


def test_kaplan_meier_and_the_restricted_mean(real):
    time = real["days"].to_numpy()
    happened = real["died"].to_numpy()
    hazard = Hazard.of(time, happened)
    fit = SurvfuncRight(time, happened)
    np.testing.assert_allclose(hazard.survival(fit.surv_times), fit.surv_prob)
    assert hazard.pseudo_values(time, happened, 700).mean() == pytest.approx(
        hazard.restricted_mean(700)
    )
    # Without censoring, each stand-in is the time itself.
    everyone = np.ones(len(time))
    pseudo_values = Hazard.of(time, everyone).pseudo_values(time, everyone, 700)
    np.testing.assert_allclose(pseudo_values, time.clip(max=700), atol=1e-6)


def test_censoring_that_differs_between_the_arms_is_no_effect():
    rng = np.random.default_rng(1)
    treated = np.arange(4_000) % 2
    lifetime = rng.exponential(100, 4_000)
    followed = rng.exponential(np.where(treated, 120, 1_000))
    real = pd.DataFrame({"arm": treated, "days": np.minimum(lifetime, followed)})
    real["died"] = lifetime < followed
    hazard_ratio, restricted_mean = assess(real, real, **SURVIVAL).effects
    assert hazard_ratio.real.value == pytest.approx(1, abs=0.15)
    assert restricted_mean.real.value == pytest.approx(0, abs=6)

    naive = assess(real, real, **SURVIVAL | {"event": None})
    assert naive.effects[0].real.high < -25
    assert naive.finding("treatment_effect").check == "Difference in recorded times"
    assert 'set "event", perhaps to "died"' in naive.finding("treatment_effect").detail


def test_the_control_arm_and_an_events_level(real):
    def hazard_ratios(table, **declarations):
        effects = assess(table, table, **SURVIVAL | declarations).effects
        return {each.contrast.split(",")[0]: each.real.value for each in effects if each.is_ratio}

    assert len(hazard_ratios(real)) == 3
    against_placebo = hazard_ratios(real, control="Placebo")
    assert list(against_placebo) == ["arm = drug against placebo", "arm = surgery against placebo"]
    assert against_placebo["arm = drug against placebo"] == pytest.approx(np.exp(-0.5), abs=0.2)

    causes = real.assign(died=np.where(real["died"], "cancer", np.where(real.index % 2, "a", "b")))
    assert hazard_ratios(causes, control="placebo", event={"died": "cancer"}) == against_placebo
    with pytest.raises(InputError, match="can name its level"):
        hazard_ratios(causes)
    with pytest.raises(InputError, match='control: "arm" has no such level'):
        hazard_ratios(real, control="sham")


def test_a_rare_cause_is_not_taken_for_the_event(real):
    def hazard_ratio(table, event):
        analysis = {"model": "cox", "formula": "days ~ age", "event": event}
        return assess(table, table, analyses=[analysis]).analyses[0].coefficients[0].real

    with_rare_cause = real.copy()
    with_rare_cause.loc[real.index[real["died"] == 0][:3], "died"] = 2
    assert hazard_ratio(with_rare_cause, {"died": 1}) == hazard_ratio(real, "died")


def test_the_control_arm_is_the_reference_of_a_numeric_treatment(real):
    table = real.assign(on_drug=(real["arm"] == "drug").astype(int)).drop(columns="arm")
    analysis = {"model": "linear", "formula": "pills ~ on_drug"}
    question = {"treatment": "on_drug", "outcome": "pills", "control": 1}
    _, slope = assess(table, table, analyses=[analysis], **question).analyses[0].coefficients
    assert (slope.term, slope.real.value) == ("on_drug = 0", pytest.approx(-5, abs=0.5))


def survey(seed, rows=1_200):
    """The young answer seldom, and so weigh much. Their slope is the steeper."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.integers(18, 90, rows), "income": rng.normal(size=rows)})
    table["weight"] = (200 / table.age * rng.lognormal(0, 0.3, rows)).round(2)
    table["trust"] = table.income * 60 / table.age + table.age / 30 + rng.normal(size=rows)
    return table


@pytest.mark.parametrize("formula", ["trust ~ income", "trust ~ 1"])
def test_a_weighted_regression_is_statsmodels_and_is_kept(formula):
    def fit(table):
        return smf.wls(formula, table, weights=table.weight).fit(cov_type="HC1")

    real = survey(0)
    analyses = [{"model": "linear", "formula": formula, "weights": "weight"}]
    made = Synthesizer(analyses=analyses).fit(real).sample(len(real))
    (result,) = assess(real, made, analyses=analyses).analyses
    assert weights(result) == pytest.approx(sorted(fit(real).params))
    assert errors(result) == pytest.approx(sorted(fit(real).bse), rel=0.01)
    assert ((fit(made).params - fit(real).params).abs() < 0.1 * fit(real).bse).all()


@pytest.mark.parametrize(
    ("weight", "cause"), [(-1.0, "numbers from 0 up"), (1e6, "fewer than 5 people")]
)
def test_weights_that_are_negative_or_all_one_persons_are_refused(weight, cause):
    real = survey(0)
    real.loc[: 0 if weight > 0 else 20, "weight"] = weight
    analyses = [{"model": "linear", "formula": "trust ~ 1", "weights": "weight"}]
    with pytest.raises(InputError, match=cause):
        Synthesizer(analyses=analyses).fit(real)


def test_a_covariates_level_without_events_leaves_the_hazard_ratio(real):
    is_spared = (real["died"] == 0) & (real.index % 9 == 0)
    declared = SURVIVAL | {"covariates": ["age", "spared"]}
    table = real.assign(spared=is_spared)
    ratios = [effect for effect in assess(table, table, **declared).effects if effect.is_ratio]
    assert ratios and all(0 < each.real.high - each.real.low < 2 for each in ratios)
