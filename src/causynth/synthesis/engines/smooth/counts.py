"""A count as a negative binomial whose log mean is smooth in the parents."""

from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import nbinom

from causynth.records import Array
from causynth.synthesis.engines.calibrated import EVEN_NOISE, Calibrated
from causynth.synthesis.engines.smooth.regression import (
    Fit,
    Regression,
    Regressor,
    describe_terms,
)
from causynth.synthesis.engines.smooth.selection import select_and_fit

MIN_DISPERSION = 0.7
"""A number that varies less than this share of a Poisson's variance is not a count of events, and
a negative binomial would draw it too wide."""
MAX_ERROR_RATIO = 1.05
"""How much larger than an additive model's its error may be. It wins a near tie, since its noise
has a count's shape."""
MEAN_PADDING = 0.1
"""Errors are divided by their row's mean plus this share of the overall mean, so that rows with a
mean near 0 do not decide the contest."""

LOG_SIZE_BOUNDS = (-4, 10)
"""From a count that is nearly always 0 to one that is as good as Poisson."""
LOG_MEAN_MARGIN = 2
"""How far a drawn row's log mean may pass the fitted ones. Without a limit, an unusual mix of
parents would give an absurd count."""
MEAN_GRID_POINTS = 40
"""The locations at which the expected count is computed. More would cost time for little."""

MIN_MEAN = 1e-9
MIN_TAIL_CHANCE = 1e-9
"""They keep the distribution defined, and its quantiles finite."""
MAX_FRACTION = 0.499
"""Just under a half, so that a spread count rounds back to itself."""


class Count(Calibrated):
    logged: bool = True
    least: int
    """1 if the zeros are a spike, which is modelled apart."""
    log_mean: Regression
    log_range: tuple[float, float]
    size: float
    """The variance is mean + mean² / size."""

    @classmethod
    def fit(cls, y: Array, regressor: Regressor) -> Self | None:
        """None if the fit shows that the number does not behave like a count."""
        least = y.min()
        counts = y - least
        poisson = select_and_fit(regressor, counts, "count")
        if not _behaves_like_count(counts, poisson, regressor):
            return None
        log_means = poisson.predictor
        return cls(
            least=least,
            log_mean=poisson.regression,
            log_range=(log_means.min() - LOG_MEAN_MARGIN, log_means.max() + LOG_MEAN_MARGIN),
            size=_likeliest_size(counts, np.exp(log_means)),
        )

    def describe(self) -> list[str]:
        kind = "Smooth negative binomial regression, in which parents multiply the count."
        return [kind, describe_terms(self.log_mean.terms), *super().describe()]

    def unwarped(self, x: Array, noise: Array) -> Array:
        return self._quantile(self._location(x), noise)

    def expected(self, x: Array) -> Array:
        """Interpolated, since quantiles of counts are slow and depend on the location alone."""
        location = self._location(x)
        grid = np.linspace(location.min(), location.max(), MEAN_GRID_POINTS)
        draws = self.warped(self._quantile(grid, EVEN_NOISE))
        means = draws.round().mean(axis=0)
        return np.interp(location, grid, means)

    def _location(self, x: Array) -> Array:
        log_mean = self.log_mean.predict(x).clip(*self.log_range)
        return log_mean + self.shift(x)

    def _quantile(self, location: Array, noise: Array) -> Array:
        """Each count is spread over the numbers that round to it, so that a warp can divide it."""
        distribution = _negative_binomial(np.exp(location), self.size)
        noise = noise.clip(MIN_TAIL_CHANCE, 1 - MIN_TAIL_CHANCE)
        count = distribution.ppf(noise)
        share_above = (distribution.cdf(count) - noise) / distribution.pmf(count)
        fraction = np.clip(0.5 - share_above, -MAX_FRACTION, MAX_FRACTION)
        return self.least + count + fraction


def _behaves_like_count(counts: Array, poisson: Fit, regressor: Regressor) -> bool:
    """Whether it is dispersed enough, and predicted about as well as by parents that add."""
    means = np.exp(poisson.predictor)
    dispersion = _dispersion(poisson.held_out_residuals, means, counts.mean())
    if dispersion < MIN_DISPERSION:
        return False
    standard = (counts - counts.mean()) / counts.std()
    additive = select_and_fit(regressor, standard, "mean")
    additive_residuals = counts.std() * additive.held_out_residuals
    additive_dispersion = _dispersion(additive_residuals, means, counts.mean())
    return dispersion <= MAX_ERROR_RATIO * additive_dispersion


def _dispersion(residuals: Array, means: Array, overall_mean: float) -> float:
    """Pearson's χ², over what a Poisson with these means would give."""
    variances = means + MEAN_PADDING * overall_mean
    observed = np.sum(residuals**2 / variances)
    expected = np.sum(means / variances)
    return float(observed / expected)


def _likeliest_size(counts: Array, means: Array) -> float:
    def loss(log_size: float) -> float:
        distribution = _negative_binomial(means, np.exp(log_size))
        return -distribution.logpmf(counts).sum()

    best = minimize_scalar(loss, bounds=LOG_SIZE_BOUNDS, method="bounded")
    return np.exp(best.x)


def _negative_binomial(mean: Array, size: float) -> nbinom:
    success_chance = size / (size + mean.clip(MIN_MEAN))
    return nbinom(size, success_chance)
