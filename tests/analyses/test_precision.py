"""Declared answers keep their standard errors, and the gate sees when they do not."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from causynth import Synthesizer, assess

PEOPLE = 600
TRIAL = {"treatment": "t", "outcome": "y", "randomized": True}


def unevenly_noisy(seed):
    """The noise is large only where two columns are both far out, which no model here learns."""
    rng = np.random.default_rng(seed)
    x, w = rng.normal(size=(2, PEOPLE))
    t = rng.integers(2, size=PEOPLE)
    noise = rng.normal(size=PEOPLE) * np.where(x * w > 0.8, 3, 1)
    return pd.DataFrame({"x": x, "w": w, "t": t, "y": x + 0.3 * t + noise})


@pytest.mark.parametrize("seed", range(2))
def test_a_regression_keeps_its_robust_errors(seed):
    real = unevenly_noisy(seed)
    formula = "y ~ t + x * w"
    model = Synthesizer(analyses=[{"model": "linear", "formula": formula}], seed=seed).fit(real)
    truth, found = (
        smf.ols(formula, table).fit(cov_type="HC1") for table in (real, model.sample(PEOPLE))
    )
    assert ((found.params - truth.params).abs() < 0.1 * truth.bse).all()
    assert found.bse.to_numpy()[1:] == pytest.approx(truth.bse.to_numpy()[1:], rel=0.05)


def test_an_effect_keeps_its_error_beside_one_extreme_person():
    real = unevenly_noisy(2)
    real.loc[0, "y"] = 35
    synthetic = Synthesizer(**TRIAL).fit(real).sample(PEOPLE)
    truth, found = (smf.ols("y ~ t", table).fit(cov_type="HC1") for table in (real, synthetic))
    assert found.bse["t"] == pytest.approx(truth.bse["t"], rel=0.05)


def trial(effect, spread, people=PEOPLE):
    """Its estimate is exactly `effect`, with a standard error of 2 `spread` / √`people`."""
    t = np.repeat([0, 1], people // 2)
    noise = pd.Series(np.random.default_rng(0).normal(size=people)).groupby(t)
    standard = noise.transform(lambda arm: (arm - arm.mean()) / arm.std())
    return pd.DataFrame({"t": t, "y": effect * t + spread * standard})


@pytest.mark.parametrize(
    "declared", [TRIAL, {"analyses": [{"model": "linear", "formula": "y ~ t"}]}]
)
@pytest.mark.parametrize(
    ("effect", "spread", "people", "verdict", "ending"),
    [
        (0.12, 0.5, PEOPLE, "fail", "only in the synthetic table."),
        (0.25, 2, PEOPLE, "fail", "only in the real table."),
        (0.5, 2, PEOPLE, "pass", "2.00 times as wide as the real one."),
        (0.12, 1, 4 * PEOPLE, "pass", "1.00 times as wide as the real one."),
    ],
)
def test_a_width_fails_if_it_changes_the_conclusion(
    declared, effect, spread, people, verdict, ending
):
    result = assess(trial(effect, 1), trial(effect, spread, people), **declared)
    finding = result.finding("interval_widths")
    assert finding.verdict == verdict
    assert finding.detail.endswith(ending)


def test_more_rows_of_the_same_randomized_regions_are_no_fault():
    rng = np.random.default_rng(0)
    region = np.arange(PEOPLE) % 12
    real = pd.DataFrame({"region": np.take(list("ABCDEFGHIJKL"), region), "t": region % 2})
    real["y"] = 2 * real.t + rng.normal(0, 0.7, 12)[region] + rng.normal(size=PEOPLE)
    longer = pd.concat([real] * 9, ignore_index=True)
    longer["y"] += rng.normal(0, 0.1, len(longer))
    findings = assess(real, longer, **TRIAL).findings
    assert "interval_widths" not in [each.id for each in findings if each.verdict == "fail"]
