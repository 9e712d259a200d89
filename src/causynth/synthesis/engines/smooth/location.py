"""A number, its logarithm or its normal score, as a smooth mean plus noise of a learned shape."""

from dataclasses import replace
from typing import Self

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from causynth.records import Array
from causynth.synthesis.engines.base import FitRequest
from causynth.synthesis.engines.calibrated import Calibrated
from causynth.synthesis.engines.shapes import NORMAL_SCORES, efficient, entropy, noise_shape
from causynth.synthesis.engines.signs import softness_of
from causynth.synthesis.engines.smooth.regression import (
    Fit,
    Regression,
    Regressor,
    describe_terms,
)
from causynth.synthesis.engines.smooth.selection import select_and_fit, select_terms

MIN_SCALE_VARIATION = 0.05
"""Where the noise's relative scale has a smaller standard deviation, weighting the rows by it
would hardly move the mean, and is not worth a fit."""
EFFICIENT_STEPS = 2
"""Each is a Newton step towards the mean that the noise's density makes likeliest, and costs a
fit. Least squares starts near it."""
MAX_ERRORS_FROM_LEAST_SQUARES = 2
"""Standard errors of least squares. A better estimate of the same mean is seldom further off."""
MIN_DESCRIBED_SCALE_RATIO = 1.2
"""The report mentions a changing spread if the widest is this many times the narrowest."""

MIN_RESIDUAL_SIZE = 1e-9
MIN_NOISE_WIDTH = 1e-300
"""They keep the logarithms finite after an exact fit."""
MAX_DRAWN_LOG = 200.0
"""It keeps a draw, and its square, finite."""


class LocationScale(Calibrated):
    """y, or log y, = centre + spread × (mean + scale × residual)."""

    softness: float | None = None
    """If the number may be 0 or less, its logarithm is asinh(number / softness)."""
    centre: float
    spread: float
    mean: Regression
    log_scale: Regression
    scale_range: tuple[float, float]
    """That of the real rows. No drawn row's scale leaves it."""
    residuals: Array
    """The residual at each normal score in `NORMAL_SCORES`."""

    @classmethod
    def fit(cls, request: FitRequest, regressor: Regressor, logged: bool) -> tuple[Self, float]:
        """The mechanism, and the entropy that it leaves in a row. The lower is the better model."""
        softness = softness_of(request.y) if logged and request.y.min() <= 0 else None
        y = request.y
        log_slope = 0.0  # The mean log Jacobian, which puts the entropy on the number's own scale.
        if softness:
            y = np.arcsinh(y / softness)
            log_slope = np.log(np.hypot(request.y, softness)).mean()
        elif logged:
            y = np.log(y)
            log_slope = y.mean()
        centre = y.mean()
        spread = y.std() or 1.0
        standard = (y - centre) / spread

        mean, log_scale = _fit_mean_and_scale(
            standard, regressor, logged, request.choice.uses_noise_shape
        )
        scale = np.exp(log_scale.predictor)
        noise = mean.held_out_residuals / scale
        shape = noise_shape(noise)
        noise_variance = _variance_left(mean) / np.mean(scale**2)
        mechanism = cls(
            logged=logged,
            softness=softness,
            centre=centre + spread * mean.residuals.mean(),
            spread=spread,
            mean=mean.regression,
            log_scale=log_scale.regression,
            scale_range=(scale.min(), scale.max()),
            residuals=shape * np.sqrt(noise_variance),
        )

        widths = spread * scale * noise.std() + MIN_NOISE_WIDTH
        row_entropy = entropy(shape) + np.log(widths).mean() + log_slope
        return mechanism, float(row_entropy)

    @classmethod
    def of_normal_scores(cls, request: FitRequest, regressor: Regressor) -> tuple[Self, float]:
        """The same for a Gaussian copula. Its warp leads back to the number.

        Parents that moved an abrupt end would leave only one group there, and so inflate effects.
        """
        y = request.y
        scores = ndtri((rankdata(y) - 0.5) / len(y))
        scores = y.mean() + y.std() * (scores - scores.mean()) / scores.std()
        values = request.target.values.copy()
        values[request.rows] = scores
        of_scores = replace(request, target=replace(request.target, values=values))
        mechanism, row_entropy = cls.fit(of_scores, regressor, logged=False)
        log_slope = entropy(noise_shape(y)) - entropy(noise_shape(scores))
        return mechanism.model_copy(update={"is_ranked": True}), row_entropy + log_slope

    def describe(self) -> list[str]:
        if not self.mean.scales:
            return ["Its own distribution, smoothed.", *super().describe()]
        notes = ["Smooth regression with a learned noise shape."]
        if self.logged:
            notes.append("Its logarithm fitted better, so parents multiply it.")
        notes.append(describe_terms(self.mean.terms))
        narrowest, widest = self.scale_range
        if widest >= MIN_DESCRIBED_SCALE_RATIO * narrowest:
            notes.append("Its spread changes with its parents.")
        return notes + super().describe()

    def unwarped(self, x: Array, noise: Array) -> Array:
        log_scale_range = np.log(self.scale_range)
        log_scale = self.log_scale.predict(x).clip(*log_scale_range)
        scale = np.exp(log_scale)
        residual = np.interp(ndtri(noise), NORMAL_SCORES, self.residuals)
        standard = self.mean.predict(x) + scale * residual
        y = self.centre + self.spread * standard + self.shift(x)
        if self.softness:
            return self.softness * np.sinh(y.clip(-MAX_DRAWN_LOG, MAX_DRAWN_LOG))
        if self.logged:
            return np.exp(np.minimum(y, MAX_DRAWN_LOG))
        return y


def _fit_mean_and_scale(
    y: Array, regressor: Regressor, logged: bool, uses_noise_shape: bool
) -> tuple[Fit, Fit]:
    """Least squares, then the log scale of its residuals, then the mean again in their light."""
    terms = select_terms(regressor, y, "mean", logged)
    mean = regressor.fit(y, "mean", terms)

    sizes = np.abs(mean.held_out_residuals) + MIN_RESIDUAL_SIZE
    log_scale = select_and_fit(regressor, sizes / sizes.mean(), "scale")
    scale = np.exp(log_scale.predictor)
    precision = scale**-2 / np.mean(scale**-2)
    if scale.std() > MIN_SCALE_VARIATION:
        mean = regressor.fit(y, "mean", terms, precision)

    if uses_noise_shape:
        shaped = mean
        for _ in range(EFFICIENT_STEPS):
            residuals = shaped.held_out_residuals
            working = y - residuals + efficient(residuals / scale) * scale
            step = regressor.fit(working, "mean", terms, precision)
            shaped = Fit(step.regression, step.predictor, y - step.predictor, mean.leverage)
        if _estimates_the_same(shaped, mean):
            mean = shaped
    return mean, log_scale


def _estimates_the_same(shaped: Fit, least_squares: Fit) -> bool:
    """Hausman's (1978) test, along the fitted mean.

    The noise's shape leads to the mean only if it is the same in all rows. Near a floor or a
    ceiling it is not, and the fit then comes out too flat.
    """
    direction = least_squares.predictor - least_squares.predictor.mean()
    gap = direction @ (shaped.predictor - least_squares.predictor)
    error = np.linalg.norm(direction * least_squares.held_out_residuals)
    return bool(abs(gap) <= MAX_ERRORS_FROM_LEAST_SQUARES * error)


def _variance_left(mean: Fit) -> float:
    """What the noise must add for a standardised number to have a variance of 1.

    It is kept between the fitted error, which is too small, and the held-out one.
    """
    fitted_error = mean.residuals.var()
    held_out_error = max(mean.held_out_residuals.var(), fitted_error)
    return np.clip(1 - mean.predictor.var(), fitted_error, held_out_error)
