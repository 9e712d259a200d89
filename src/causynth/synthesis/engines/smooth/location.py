"""A number, or its logarithm, as a smooth mean plus noise of a learned scale and shape."""

from typing import Self

import numpy as np
from scipy.special import ndtri

from causynth.records import Array
from causynth.synthesis.engines.base import FitRequest, Role
from causynth.synthesis.engines.shapes import SCORES, efficient, entropy, noise_shape
from causynth.synthesis.engines.smooth.calibration import Calibrated
from causynth.synthesis.engines.smooth.regression import Regression, Regressor, held_out

MIN_SHAPE_ROWS = 60
"""Fewer residuals say too little about their density to weight rows by it."""
MAX_LOG = 200.0


class LocationScale(Calibrated):
    centre: float
    spread: float
    mean: Regression
    log_scale: Regression
    scale_range: tuple[float, float]
    residuals: Array
    """The residual at each normal score in `SCORES`."""

    @classmethod
    def fit(cls, request: FitRequest, regressor: Regressor, logged: bool) -> tuple[Self, float]:
        """The mechanism, and the entropy that it leaves in a row. The lower one is the better model."""
        x, y = request.x, np.log(request.y) if logged else request.y
        centre, spread = y.mean(), y.std() or 1.0
        standard = (y - centre) / spread
        terms = regressor.select(standard, "mean")
        mean, leverage = regressor.fit(standard, "mean", terms)
        size = np.abs(held_out(standard - mean.predict(x), leverage)) + 1e-9
        size /= size.mean()
        log_scale = regressor.fit(size, "scale", regressor.select(size, "scale"))[0]
        scale = np.exp(log_scale.predict(x))
        precision = scale**-2 / np.mean(scale**-2)
        if scale.std() > 0.05:
            mean, leverage = regressor.fit(standard, "mean", terms, precision)
        # An outcome keeps least squares, because an effect is a difference of means.
        for _ in range(
            2
            if request.parents and len(y) >= MIN_SHAPE_ROWS and Role.TREATMENT not in request.roles
            else 0
        ):
            held = held_out(standard - mean.predict(x), leverage)
            mean = regressor.fit(
                standard - held + efficient(held / scale) * scale, "mean", terms, precision
            )[0]
        rest = standard - mean.predict(x)
        residuals = held_out(rest, leverage)
        shape = noise_shape(residuals / scale)
        # The noise makes up the variance that the mean leaves, which lies between the fitted and the held-out error.
        left = np.clip(1 - np.var(standard - rest), rest.var(), max(residuals.var(), rest.var()))
        mechanism = cls(
            logged=logged,
            centre=centre + spread * rest.mean(),
            spread=spread,
            mean=mean,
            log_scale=log_scale,
            scale_range=(scale.min(), scale.max()),
            residuals=shape * np.sqrt(left / np.mean(scale**2)),
        )
        widths = spread * scale * np.std(residuals / scale) + 1e-300
        return mechanism, float(entropy(shape) + np.log(widths).mean() + logged * centre)

    def unwarped(self, x: Array, noise: Array) -> Array:
        scale = np.exp(self.log_scale.predict(x).clip(*np.log(self.scale_range)))
        y = self.centre + self.spread * (
            self.mean.predict(x) + scale * np.interp(ndtri(noise), SCORES, self.residuals)
        )
        y = y + self.shift(x)
        return np.exp(np.minimum(y, MAX_LOG)) if self.logged else y
