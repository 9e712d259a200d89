"""Declared analyses hold on every sample."""

import numpy as np
import pandas as pd
import pytest
from cohorts import ANALYSES, SURVIVAL, cohort
from hypothesis import given
from hypothesis import strategies as st

from causynth import Synthesizer, assess
from causynth.analyses.hazards import Hazard
from causynth.synthesis import sampling
from causynth.synthesis.calibration.blurring import losing_no_level
from causynth.synthesis.calibration.targets import Line, Variable
from causynth.synthesis.calibration.tilting import (
    chances_of,
    draw_by_chances,
    inverse_spreads,
    swapped_towards,
    tilt,
)

DECLARED = SURVIVAL | {"analyses": ANALYSES}


@pytest.fixture(scope="module")
def real():
    return cohort(0, rows=1_500)


@pytest.fixture(scope="module", params=["smooth", pytest.param("boosted", marks=pytest.mark.slow)])
def model(request, real):
    return Synthesizer(engine=request.param, **DECLARED).fit(real)


def standard_errors_off(real, synthetic):
    results = assess(real, synthetic, analyses=ANALYSES).analyses
    return np.array([1.96 * each.error for result in results for each in result.coefficients])


def curve(table):
    hazard = Hazard.of(table["days"].to_numpy(), table["died"].to_numpy())
    return hazard.survival(np.arange(50, 900, 50))


def test_every_estimate_is_kept(model, real):
    synthetic = model.sample(len(real))
    assert standard_errors_off(real, synthetic).max() < 0.25
    assert len(synthetic.drop_duplicates()) == len(real)
    assert synthetic["age"].mean() == pytest.approx(real["age"].mean(), abs=0.4)


def test_crossing_curves_are_kept(model, real):
    synthetic = model.sample(len(real), seed=1)
    for arm, rows in real.groupby("arm"):
        np.testing.assert_allclose(
            curve(synthetic[synthetic["arm"] == arm]), curve(rows), atol=0.05
        )


@pytest.mark.slow
def test_do_and_given_agree_with_the_released_rows(model, real):
    real_curve = curve(real[real["arm"] == "surgery"])
    for question in ({"do": {"arm": "surgery"}}, {"given": {"arm": "surgery"}}):
        synthetic = model.sample(3_000, **question)
        assert set(synthetic["arm"]) == {"surgery"}
        np.testing.assert_allclose(curve(synthetic), real_curve, atol=0.05)


@pytest.mark.slow
def test_parts_of_a_loaded_model_add_up(model, real, tmp_path, monkeypatch):
    model.save(tmp_path)
    monkeypatch.setattr(sampling, "MAX_PART_ROWS", 1_200)
    synthetic = Synthesizer.load(tmp_path).sample(2_400)
    pd.testing.assert_frame_equal(synthetic, model.sample(2_400))
    assert standard_errors_off(real, synthetic).max() < 0.25


@pytest.mark.parametrize("rows", [0, 1, 7])
def test_tiny_samples(model, real, rows):
    synthetic = model.sample(rows)
    assert len(synthetic) == rows
    assert synthetic.dtypes.equals(real.dtypes)


@pytest.mark.parametrize("settings", [{"calibrate": False}, {"strategy": "sequential"}])
def test_what_stays_uncalibrated(real, settings):
    model = Synthesizer(**DECLARED, **settings).fit(real)
    assert standard_errors_off(real, model.sample(len(real))).mean() > 0.25


@pytest.mark.parametrize("people", [60, 150, 400])
def test_a_small_trial_keeps_fewer_statistics(people):
    kept = Synthesizer(**SURVIVAL).fit(cohort(1, people)).model.calibration.declared
    assert 0 < sum(len(statistics) for statistics in kept.values()) <= people / 16


@given(seed=st.integers(0, 10**6), shift=st.floats(-0.3, 0.3))
def test_chosen_rows_have_the_sums_asked_for(seed, shift):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(2_000, 3)) * [1, 1e3, 1e-3] + [shift, 0, 0]
    scores = np.column_stack([scores, scores[:, 0], np.zeros(2_000)])
    scaled = scores * inverse_spreads(scores)
    chances = chances_of(scaled @ tilt(scaled, 500, np.zeros(2_000)), 500)
    standard = scores[:, :3] / scores[:, :3].std(axis=0)
    assert chances.sum() == pytest.approx(500)
    assert np.abs(chances @ standard).max() < 1
    is_chosen = swapped_towards(draw_by_chances(chances, 500, rng), standard, np.zeros(3), rng)
    assert is_chosen.sum() == 500
    assert np.abs(standard[is_chosen].sum(axis=0)).max() < 0.5


@pytest.mark.slow
def test_a_short_sample_keeps_its_balance(model, real):
    means = [model.sample(100, seed)["age"].mean() for seed in range(4)]
    standard_error = real["age"].std() / np.sqrt(100)
    np.testing.assert_allclose(means, real["age"].mean(), atol=standard_error)


@pytest.mark.parametrize(("shift", "share"), [(-0.15, 0.0206), (0.05, 0.15)])
def test_a_blur_empties_no_level(shift, share):
    """Downwards, the odds of 1 to 9 are multiplied by exp(−0.15 / 0.09)."""
    smoker = Variable(column="smoker", reads="level", level=1, mean=0.1, spread=0.3)
    blurred = Line(inputs=[], slopes=np.empty(0), intercept=shift / 0.3, spread=1, margins=1)
    (line,) = losing_no_level([blurred], [smoker])
    assert 0.1 + 0.3 * line.intercept == pytest.approx(share, abs=1e-4)


def test_a_rare_overlap_of_gaps_does_not_empty_their_level():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"a": rng.choice(list("uvwxyz"), 4_000, p=[0.6, 0.39, *[0.0025] * 4])})
    real["b"] = rng.choice(["f", "m"], 4_000)
    real["c"] = rng.integers(1977, 1983, 4_000).astype(float)
    real.loc[:59, "a"] = real.loc[:6, "b"] = real.loc[[0, 1, 2, 3, *range(50, 72)], "c"] = None
    made = Synthesizer().fit(real).sample(4_000)
    assert made["a"].isna().sum() == pytest.approx(60, abs=12)


def test_computed_columns_take_none_of_a_short_budget():
    real = pd.DataFrame(np.random.default_rng(0).lognormal(size=(200, 5)).round(2)).add_prefix("x")
    real = real.join(np.log(real).add_prefix("log_"))
    calibration = Synthesizer().fit(real[real.columns[:7]]).model.calibration
    assert calibration.leaves_computed
    steered = [
        each
        for each, line in zip(calibration.variables, calibration.lines, strict=True)
        if line.margins
    ]
    assert len([each for each in steered if each.reads == "number"]) == 5
