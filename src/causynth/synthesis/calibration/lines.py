"""Each variable's real regression on earlier ones, as separate statistics that can be blurred."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from causynth.arrays import count_true
from causynth.records import Array
from causynth.synthesis.calibration.secret import SecretNoise
from causynth.synthesis.calibration.targets import Blur, Line

MIN_NEW_VARIANCE = 1e-6
"""Of a standardised variable. With less left beside others, it is their sum."""
ODD_SHARE = 0.01
"""Of the rows. If only so few are off such a sum, steering to them would bend all the others."""
MARGINS = 2
"""The residuals' mean and variance."""


@dataclass(frozen=True)
class RealVariables:
    z: Array
    """Rows × variables, standardised."""
    people: Array
    is_treatment: Array
    most_inputs: int
    """Of one line."""

    @cached_property
    def covariance(self) -> Array:
        return self.z.T @ self.z / len(self.z)


@dataclass(frozen=True)
class RealLine:
    """The inputs are the treatment and then the strongest, each less what those before it explain.

    So the slopes are uncorrelated, and most of them are near 0. Errors are clustered by person.
    """

    inputs: list[int]
    is_spared: Array
    """For each input. A difference between the arms may be blurred, but is never set to none."""
    directions: Array
    """Variables × inputs: the weights that give each input's new part, with a variance of 1."""
    slopes: Array
    slope_errors: Array
    residual: Array
    """The weights that give it."""
    mean_error: float
    variance: float
    variance_error: float | None
    """None for a variable of two values."""
    is_identity: bool

    @classmethod
    def of(cls, position: int, candidates: Array, among: RealVariables) -> Self:
        z = among.z
        covariance = among.covariance
        inputs, directions = _strongest_inputs(position, candidates, among)
        slopes = covariance[position] @ directions
        residual = -directions @ slopes
        residual[position] += 1
        residuals = z[:, position] - z[:, inputs] @ (directions[inputs] @ slopes)
        new_parts = z[:, inputs] @ directions[inputs]
        # Fitted residuals are smaller than the true ones.
        widening = np.sqrt(len(z) / (len(z) - len(inputs) - 1))

        def error_of_mean(values: Array) -> float:
            sums = np.bincount(among.people, values - values.mean())
            return float(widening * np.linalg.norm(sums) / len(z))

        has_two_values = len(np.unique(z[:, position])) <= 2
        return cls(
            inputs=inputs,
            is_spared=among.is_treatment[inputs],
            directions=directions,
            slopes=slopes,
            slope_errors=np.array([error_of_mean(residuals * part) for part in new_parts.T]),
            residual=residual,
            mean_error=error_of_mean(residuals),
            variance=float(residuals.var()),
            variance_error=None if has_two_values else error_of_mean(residuals**2),
            is_identity=_follows_from_inputs(z[:, position], residuals),
        )

    @property
    def margins(self) -> int:
        """How many equations it has beside those of the slopes."""
        return 1 if self.variance_error is None else 2

    @property
    def statistics(self) -> int:
        """Without those to which everyone adds the same, as under a fixed round of visits."""
        errors = [self.mean_error, self.variance_error or 0, *self.slope_errors]
        return count_true(np.array(errors) > MIN_NEW_VARIANCE)

    @property
    def effects(self) -> int:
        """How many of those are slopes on the treatment."""
        return count_true(self.is_spared & (self.slope_errors > MIN_NEW_VARIANCE))

    @property
    def may_be_dropped(self) -> Array:
        """For each slope."""
        return ~self.is_spared & (self.slope_errors > MIN_NEW_VARIANCE)

    @property
    def scores(self) -> Array:
        """The slopes, in standard errors."""
        return self.slopes / self.slope_errors.clip(MIN_NEW_VARIANCE)

    def noise_from(self, secret: SecretNoise) -> Array:
        """In standard errors: that of the residuals' mean, of their variance, and of each slope."""
        margins = [secret.mean(self.residual), secret.variance(self.residual)]
        return np.append(margins, secret.covariances(self.residual, self.directions))

    def influences(self, z: Array) -> Array:
        """Rows × the same statistics: what each row adds to them."""
        residuals = (z @ self.residual)[:, None]
        squares = np.square(residuals) * (self.variance_error is not None)
        return np.hstack([residuals, squares, residuals * (z @ self.directions)])

    def blurred_scores(self, blur: Blur, noise: Array) -> Array:
        scores = self.scores + noise[MARGINS:]
        return np.where(self.may_be_dropped & (np.abs(scores) < blur.threshold), 0, scores)

    def blurred(self, blur: Blur, noise: Array, unrelated: list[int]) -> Line:
        of_mean, of_variance = noise[:MARGINS]
        scores = self.blurred_scores(blur, noise)
        slopes = np.where(scores == 0, 0, self.slopes + noise[MARGINS:] * self.slope_errors)
        relative_error = (self.variance_error or 0) / self.variance
        variance = self.variance * np.exp(relative_error * of_variance)
        # What a dropped slope explained becomes noise, so that the variable keeps its spread.
        variance += np.square(self.slopes[scores == 0]).sum()
        return Line(
            inputs=self.inputs,
            slopes=self.directions[self.inputs] @ slopes,
            intercept=self.mean_error * of_mean,
            spread=np.sqrt(variance),
            margins=self.margins,
            unrelated=unrelated,
        )


def _follows_from_inputs(variable: Array, residuals: Array) -> bool:
    """Whether it does in all but the oddest rows. A rare level lies in just those."""
    sizes = np.abs(residuals)
    is_ordinary = sizes <= np.quantile(sizes, 1 - ODD_SHARE)
    is_exact_in_most = residuals[is_ordinary].var() < MIN_NEW_VARIANCE * variable[is_ordinary].var()
    return bool(is_exact_in_most or residuals.var() < MIN_NEW_VARIANCE)


def _strongest_inputs(
    position: int, candidates: Array, among: RealVariables
) -> tuple[list[int], Array]:
    """Forward selection, by Gram and Schmidt's method."""
    covariance = among.covariance
    remaining = np.eye(len(covariance))[:, candidates]
    variances = covariance.diagonal()[candidates]
    inputs: list[int] = []
    directions = np.empty((len(covariance), 0))
    while len(inputs) < among.most_inputs and (variances > MIN_NEW_VARIANCE).any():
        explained = np.square(covariance[position] @ remaining) / variances.clip(MIN_NEW_VARIANCE)
        priority = explained + among.is_treatment[candidates]  # No share explained is over 1.
        best = np.where(variances > MIN_NEW_VARIANCE, priority, -1).argmax()
        direction = remaining[:, best] / np.sqrt(variances[best])
        shared = direction @ covariance @ remaining
        remaining = remaining - np.outer(direction, shared)
        variances = variances - np.square(shared)
        inputs.append(int(candidates[best]))
        directions = np.column_stack([directions, direction])
    return inputs, directions
