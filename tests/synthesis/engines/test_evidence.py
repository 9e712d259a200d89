"""Unshrunk groups give the textbook fits, and the evidence tells a real group from noise."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from causynth.synthesis.engines.smooth.evidence import UNSHRUNK, fit_groups
from causynth.synthesis.engines.smooth.priors import POSSIBLE_MAIN

ROWS = 500
TRUE_WEIGHTS = np.array([0.2, 0.6, -0.4, 0.0])


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def design(rng):
    return sm.add_constant(rng.normal(size=(ROWS, 3)))


def fit_unshrunk(design, y, family, precision=None):
    return fit_groups(design, np.array([0, 1, 1, 2]), [UNSHRUNK] * 3, y, family, precision)


def respond(family, predictor, rng):
    if family == "logit":
        return rng.binomial(1, expit(predictor)).astype(float)
    if family == "count":
        return rng.poisson(np.exp(predictor)).astype(float)
    return rng.normal(predictor)


def test_a_mean_is_ordinary_least_squares(design, rng):
    y = respond("mean", design @ TRUE_WEIGHTS, rng)
    weights, leverage = fit_unshrunk(design, y, "mean")
    known = sm.OLS(y, design).fit()
    assert weights == pytest.approx(known.params, abs=1e-5)
    assert leverage == pytest.approx(known.get_influence().hat_matrix_diag, rel=1e-4)


def test_a_mean_with_precisions_is_weighted_least_squares(design, rng):
    precision = rng.uniform(0.2, 5, ROWS)
    y = rng.normal(design @ TRUE_WEIGHTS, precision**-0.5)
    weights, leverage = fit_unshrunk(design, y, "mean", precision)
    known = sm.WLS(y, design, weights=precision)
    whitened = sm.OLS(known.wendog, known.wexog).fit()
    assert weights == pytest.approx(known.fit().params, abs=1e-5)
    assert leverage == pytest.approx(whitened.get_influence().hat_matrix_diag, rel=1e-4)


@pytest.mark.parametrize(
    ("family", "distribution"), [("logit", sm.families.Binomial), ("count", sm.families.Poisson)]
)
def test_logistic_and_poisson_fits_are_maximum_likelihood(design, rng, family, distribution):
    y = respond(family, design @ TRUE_WEIGHTS, rng)
    weights, leverage = fit_unshrunk(design, y, family)
    known = sm.GLM(y, design, family=distribution()).fit()
    assert weights == pytest.approx(known.params, abs=1e-4)
    # The rows' weights are those from before the last small step.
    assert leverage == pytest.approx(known.get_hat_matrix_diag(), rel=0.05)


def test_a_scale_is_a_gamma_regression(design, rng):
    y = np.exp(design @ TRUE_WEIGHTS) * np.abs(rng.normal(size=ROWS))
    weights, _ = fit_unshrunk(design, y, "scale")
    known = sm.GLM(y, design, family=sm.families.Gamma(sm.families.links.Log())).fit()
    assert weights == pytest.approx(known.params, abs=2e-3)


@pytest.mark.parametrize("family", ["mean", "logit", "count"])
def test_noise_is_shrunk_away_and_a_real_group_is_kept(rng, family):
    groups = np.repeat([0, 1, 2], [1, 3, 40])
    design = sm.add_constant(rng.normal(size=(2_000, 43)))
    y = respond(family, design[:, groups == 1] @ [0.6, -0.6, 0.6], rng)
    free, _ = fit_groups(design, groups, [UNSHRUNK] * 3, y, family)
    shrunk, _ = fit_groups(design, groups, [UNSHRUNK, POSSIBLE_MAIN, POSSIBLE_MAIN], y, family)

    def kept_share(group):
        return np.linalg.norm(shrunk[groups == group]) / np.linalg.norm(free[groups == group])

    assert kept_share(1) == pytest.approx(1, abs=0.1)
    assert kept_share(2) < 0.55


def test_a_parent_that_decides_the_response_gives_a_finite_fit(design):
    y = (design[:, 1] > 0).astype(float)
    weights, _ = fit_unshrunk(design, y, "logit")
    assert np.isfinite(weights).all()
    assert np.mean((design @ weights > 0) == y) > 0.98
