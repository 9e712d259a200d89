"""A trial's other endpoints: the blur spares them, and the gate sees a clear one change."""

import numpy as np
import pandas as pd
import pytest

from causynth import Synthesizer, assess
from causynth.synthesis.calibration.budget import Allowance, Claim

PEOPLE = 320
TRIAL = {"treatment": "arm", "outcome": "y", "randomized": True}
ENDPOINTS = [f"e{number}" for number in range(9)]
ERROR = 2 / np.sqrt(PEOPLE)
"""Of a difference between the arms."""


def trial(seed, effect=0.0):
    """The arms differ in "e0" by just so many standard errors, and in the other endpoints by 0."""
    rng = np.random.default_rng(seed)
    arm = np.repeat([0, 1], PEOPLE // 2)
    frailty = rng.normal(size=(PEOPLE, 1))
    noise = pd.DataFrame(0.6 * frailty + 0.8 * rng.normal(size=(PEOPLE, 10)))
    table = (noise - noise.groupby(arm).transform("mean")).set_axis([*ENDPOINTS, "y"], axis=1)
    return table.assign(arm=arm, e0=table.e0 + effect * ERROR * arm)


def finding(real, synthetic):
    columns = ["arm", "y", "e0", "e1"]
    return assess(real[columns], synthetic[columns], **TRIAL).finding("other_effects")


@pytest.mark.parametrize(
    ("real", "synthetic", "verdict", "words"),
    [
        (5, 1, "fail", '"e0" only in the real table'),
        (5, -3, "fail", '"e0" only in the real table'),
        (0, -5, "fail", '"e0" only in the synthetic table'),
        (5, 3, "pass", "No clear difference"),
        (3, 0, "pass", "No clear difference"),
    ],
)
def test_only_a_clear_effect_must_be_in_both_tables(real, synthetic, verdict, words):
    result = finding(trial(0, real), trial(1, synthetic))
    assert result.verdict == verdict
    assert words in result.detail


def test_no_events_in_a_small_arm_are_no_clear_effect():
    real, synthetic = (trial(seed).iloc[140:].assign(e1=0) for seed in range(2))
    real.loc[200:225, "e1"] = 1
    synthetic.loc[[*range(150, 153), *range(200, 223)], "e1"] = 1
    assert finding(real, synthetic).verdict == "pass"


def test_dropping_out_is_an_effect_too():
    real, synthetic = trial(0), trial(1)
    real.loc[: PEOPLE // 4, "e1"] = np.nan
    synthetic.loc[::4, "e1"] = np.nan
    assert '"e1" only in the real table' in finding(real, synthetic).detail


@pytest.mark.parametrize("seed", range(2))
def test_the_blur_spares_the_effects_on_other_columns(seed):
    model = Synthesizer(**TRIAL).fit(trial(seed))
    means = model.sample(PEOPLE).groupby("arm")[ENDPOINTS].mean()
    made_up = (means.loc[1] - means.loc[0]) / ERROR
    assert np.sqrt(np.square(made_up).mean()) < 0.6 * model.model.calibration.blur.noise


def test_a_declared_effect_holds_under_any_blur():
    real = trial(0, effect=5).iloc[::3]
    analysis = {"model": "linear", "formula": "e0 ~ arm"}
    synthetic = Synthesizer(**TRIAL, analyses=[analysis]).fit(real).sample(len(real))
    truth, found = (table.groupby("arm").e0.mean().diff()[1] for table in (real, synthetic))
    assert found == pytest.approx(truth, abs=0.3 * ERROR)


@pytest.mark.parametrize(("clear_slopes", "is_spared"), [(16, True), (2, False)])
def test_some_of_many_clear_slopes_give_way_to_many_effects(clear_slopes, is_spared):
    allowance = Allowance(people=235, per_person=0.11, statistics=25, exposed_share=1)
    slopes = np.append(np.linspace(5, 9, clear_slopes), np.zeros(100))
    ordinary = Claim(slopes, always_kept=60 - clear_slopes)

    def noise_of(effects):
        favoured = Claim(np.empty(0), always_kept=17, effects=effects)
        return allowance.blurs_sparing_the_outcome(ordinary, favoured, 0)[1].noise

    assert (noise_of(effects=17) < noise_of(effects=0)) == is_spared
