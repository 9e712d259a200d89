"""A count as a negative binomial whose log mean is smooth in the parents."""

from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import nbinom

from causynth.records import Array
from causynth.synthesis.engines.base import FitRequest
from causynth.synthesis.engines.smooth.calibration import QUANTILES, Calibrated
from causynth.synthesis.engines.smooth.regression import Regression, Regressor, held_out

MIN_DISPERSION = 0.7
"""A number that varies less than this share of a Poisson's variance is not a count of events."""
TOLERANCE = 1.05
"""How much larger than an additive model's its error may be."""
MAX_MEAN = 1_000
GRID = 40


class Count(Calibrated):
    logged: bool = True
    least: int
    """1 if the zeros are a spike, which is modelled apart."""
    log_mean: Regression
    log_range: tuple[float, float]
    size: float
    """The variance is mean + mean² / size."""

    @classmethod
    def fit(cls, request: FitRequest, regressor: Regressor) -> Self | None:
        """None if the number does not behave like a count."""
        x, least = request.x, request.y.min()
        if (
            least not in (0, 1)
            or (request.y % 1).any()
            or request.y.mean() > MAX_MEAN
            or least + 1 not in request.y
        ):
            return None
        y = request.y - least
        log_mean, leverage = regressor.fit(y, "count", regressor.select(y, "count"))
        fitted, standard = log_mean.predict(x), (y - y.mean()) / y.std()
        mean = np.exp(fitted)
        additive, additive_leverage = regressor.fit(
            standard, "mean", regressor.select(standard, "mean")
        )
        rests = (
            held_out(y - mean, leverage),
            y.std() * held_out(standard - additive.predict(x), additive_leverage),
        )
        own, other = (
            np.sum(rest**2 / (mean + y.mean() / 10)) / np.sum(mean / (mean + y.mean() / 10))
            for rest in rests
        )
        if own < MIN_DISPERSION or own > TOLERANCE * other:
            return None
        best = minimize_scalar(
            lambda log: -_law(mean, np.exp(log)).logpmf(y).sum(), bounds=(-4, 10), method="bounded"
        )
        return cls(
            least=least,
            log_mean=log_mean,
            log_range=(fitted.min() - 2, fitted.max() + 2),
            size=np.exp(best.x),
        )

    def unwarped(self, x: Array, noise: Array) -> Array:
        return self._quantile(self._location(x), noise)

    def expected(self, x: Array) -> Array:
        """Quantiles of counts are slow, and depend on the parents through the location alone."""
        location = self._location(x)
        grid = np.linspace(location.min(), location.max(), GRID)
        return np.interp(
            location, grid, self.warped(self._quantile(grid, QUANTILES)).round().mean(axis=0)
        )

    def _location(self, x: Array) -> Array:
        return self.log_mean.predict(x).clip(*self.log_range) + self.shift(x)

    def _quantile(self, location: Array, noise: Array) -> Array:
        """Each count is spread over the numbers that round to it, so that a warp can divide it."""
        law, noise = _law(np.exp(location), self.size), noise.clip(1e-9, 1 - 1e-9)
        count = law.ppf(noise)
        return (
            self.least
            + count
            + (0.5 - (law.cdf(count) - noise) / law.pmf(count)).clip(-0.499, 0.499)
        )


def _law(mean: Array, size: float) -> nbinom:
    return nbinom(size, size / (size + mean.clip(1e-9)))
