"""95% intervals hold the truth about 95 times in 100. The bounds allow for any seeds."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from causynth import Synthesizer, combine
from causynth.analyses.estimators import adjusted_difference, doubly_robust

EFFECT = 1.0


def confounded_visits(rng, people, visits):
    """Each person has a level of their own, and is treated by a covariate with a curved effect."""
    person = np.repeat(np.arange(people), visits)
    covariate = rng.normal(size=people)
    treated = (rng.random(people) < expit(0.8 * covariate)).astype(float)
    level = EFFECT * treated + covariate + np.sin(2 * covariate) + rng.normal(size=people)
    y = level[person] + rng.normal(size=len(person))
    return y, treated[person], covariate[person, None], person


def standard_scores(estimates_and_errors):
    estimates, errors = np.transpose(estimates_and_errors)
    return (estimates - EFFECT) / errors


@pytest.mark.parametrize(("people", "visits"), [(500, 1), (200, 5)])
@pytest.mark.slow
def test_the_doubly_robust_interval(people, visits):
    rng = np.random.default_rng(0)
    results = []
    for _ in range(80):
        y, treated, covariates, person = confounded_visits(rng, people, visits)
        results.append(doubly_robust(y, treated, covariates, rng, person))
    scores = standard_scores(results)
    assert np.mean(np.abs(scores) < 1.96) >= 0.86
    assert abs(scores.mean()) < 0.4
    assert 0.72 < scores.std() < 1.28


def test_a_trial_of_100_people_with_10_visits():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(100), 10)
    treated = (person % 2).astype(float)
    no_covariates = np.empty((1_000, 0))
    by_person = []
    by_row = []
    for _ in range(400):
        y = EFFECT * treated + rng.normal(size=100)[person] + rng.normal(size=1_000)
        by_person.append(adjusted_difference(y, treated, no_covariates, person))
        by_row.append(adjusted_difference(y, treated, no_covariates))
    assert np.mean(np.abs(standard_scores(by_person)) < 1.98) == pytest.approx(0.95, abs=0.04)
    assert np.mean(np.abs(standard_scores(by_row)) < 1.98) < 0.7


def test_combining_by_hand():
    # Ten times the rows gave a tenth of the variance, so the real table's is 1.
    agreeing = combine([2.0, 2.0], [0.1**0.5] * 2, synthetic_rows=10**7, real_rows=10**6)
    assert (agreeing.low, agreeing.high) == pytest.approx((2 - 1.96, 2 + 1.96), abs=1e-3)
    single = combine([2.0], [1.0], synthetic_rows=10**6, real_rows=10**6)
    assert single.high == pytest.approx(2 + 1.96 * 2**0.5, abs=1e-3)


def subgroup_table(rng, rows=600):
    is_rare = rng.random(rows) < 0.15
    treated = (rng.random(rows) < 0.3).astype(int)
    y = 2 * is_rare + treated + rng.normal(size=rows)
    return pd.DataFrame({"rare": is_rare, "t": treated, "y": y})


def test_real_rows_are_those_that_the_question_is_about():
    real = subgroup_table(np.random.default_rng(0))
    model = Synthesizer(treatment="t", outcome="y", covariates=["rare"], randomized=True).fit(real)
    rare = real["rare"].sum()
    assert model.real_rows() == 600
    assert model.real_rows(given={"rare": True}) == pytest.approx(rare, abs=2)
    both = model.real_rows(given={"rare": True}, do={"t": 1})
    assert both == pytest.approx(rare * real["t"].mean(), abs=2)


def test_real_rows_count_each_person_once():
    real = subgroup_table(np.random.default_rng(0)).assign(who=np.arange(600) // 4)
    assert Synthesizer(person="who").fit(real).real_rows() == 150


@pytest.mark.slow
def test_the_combined_interval_under_a_condition():
    rng = np.random.default_rng(0)
    rare = {"rare": True}
    covered = []
    for _ in range(60):
        model = Synthesizer().fit(subgroup_table(rng))
        tables = [model.sample(600, seed, given=rare)["y"] for seed in range(2)]
        means = [y.mean() for y in tables]
        errors = [y.sem() for y in tables]
        interval = combine(means, errors, 600, model.real_rows(given=rare))
        covered.append(interval.low < 2.3 < interval.high)
    assert np.mean(covered) >= 0.85
