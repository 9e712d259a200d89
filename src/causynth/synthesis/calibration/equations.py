"""The targets as features of rows. In a table that meets them, each feature sums to 0."""

from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from causynth.arrays import stack
from causynth.records import Array
from causynth.synthesis.calibration.targets import Calibration, Contrast, Line
from causynth.synthesis.calibration.tilting import whitening

MAX_UNRELATED_PAIRS = 300
"""They are every pair of 25 variables. More would slow the choice of rows, and blunt it."""
MIN_REACHED_VARIANCE = 0.1
"""Of a line's residuals. No choice among a few times as many rows makes up for less."""


@dataclass(frozen=True)
class Equations:
    calibration: Calibration
    bases: list[Array]
    """For each line, the weights that make its inputs uncorrelated. They only ease the solving."""

    @classmethod
    def of(cls, calibration: Calibration, z: Array) -> Self:
        """`z` has the variables of some plain rows of the model."""
        lines = [_within_reach(line, z[:, own], z) for own, line in enumerate(calibration.lines)]
        reachable = calibration.model_copy(update={"lines": lines})
        return cls(reachable, [_basis(line, z) for line in lines])

    def features(self, z: Array) -> Array:
        """Rows × equations, in the order of `owners`."""
        lines = self.calibration.lines
        residuals = residuals_of(lines, z)
        blocks = []
        for line, basis, residual in zip(lines, self.bases, residuals.T, strict=True):
            margins = np.column_stack([residual, np.square(residual) - 1])
            blocks.append(margins[:, : line.margins])
            blocks.append(residual[:, None] * (z[:, line.inputs] @ basis))
        blocks += [
            (contrast_values(contrast, z, residuals) - contrast.target)[:, None]
            for contrast in self.calibration.contrasts
        ]
        # Where the declarations relate two variables by no edge, they stay as the model has them.
        centred = residuals - residuals.mean(axis=0)
        for position, other in self._unrelated_pairs():
            products = centred[:, position] * (z[:, other] - z[:, other].mean())
            blocks.append((products - products.mean())[:, None])
        return np.hstack([np.empty((len(z), 0)), *blocks])

    @property
    def of_contrasts(self) -> slice:
        """Their places among the equations."""
        of_lines = zip(self.calibration.lines, self.bases, strict=True)
        first = sum(line.margins + basis.shape[1] for line, basis in of_lines)
        return slice(first, first + len(self.calibration.contrasts))

    @property
    def owners(self) -> list[tuple[int, ...]]:
        """For each equation, the variables that it is about. It steers the first of them."""
        owners: list[tuple[int, ...]] = []
        for position, line in enumerate(self.calibration.lines):
            owners += [(position,)] * (line.margins + self.bases[position].shape[1])
        for contrast in self.calibration.contrasts:
            owners.append(tuple(sorted([contrast.split, *contrast.factors], reverse=True)))
        return owners + self._unrelated_pairs()

    def _unrelated_pairs(self) -> list[tuple[int, ...]]:
        pairs = (
            (position, other)
            for position, line in enumerate(self.calibration.lines)
            for other in line.unrelated
        )
        return list(islice(pairs, MAX_UNRELATED_PAIRS))


def _within_reach(line: Line, variable: Array, z: Array) -> Line:
    """The line, or one that steers nothing if the model's rules all but fix the variable.

    Its real residuals are then typing errors. Steering to those would bend its inputs instead.
    """
    inputs = np.column_stack([np.ones(len(z)), z[:, line.inputs]])
    residuals = variable - inputs @ np.linalg.lstsq(inputs, variable)[0]
    if residuals.var() >= MIN_REACHED_VARIANCE * line.spread**2:
        return line
    return line.unsteered()


def _basis(line: Line, z: Array) -> Array:
    """Inputs × equations: the steered inputs, less what the free ones explain, and uncorrelated."""
    inputs = z[:, line.inputs]
    free, steered = np.split(inputs - inputs.mean(axis=0), [line.free_inputs], axis=1)
    explained = np.linalg.lstsq(free, steered)[0]
    weights = np.vstack([-explained, np.eye(steered.shape[1])])
    return weights @ whitening(inputs @ weights)


def residuals_of(lines: list[Line], z: Array) -> Array:
    """Rows × variables. In a table that has these lines, each has mean 0 and variance 1."""
    residuals = [
        (z[:, position] - line.intercept - z[:, line.inputs] @ line.slopes) / line.spread
        for position, line in enumerate(lines)
    ]
    return stack(residuals, len(z))


def contrast_values(contrast: Contrast, z: Array, residuals: Array) -> Array:
    side = (z[:, contrast.split] > contrast.cut) - contrast.share
    return side * residuals[:, contrast.factors].prod(axis=1)
