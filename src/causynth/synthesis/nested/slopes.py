"""The inputs along which groups may differ by a slope: a few levels, or a number."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from causynth.data.relations import Fraction, Polynomial
from causynth.records import Array, Name
from causynth.synthesis.rows import Rows

MAX_ARMS = 4
"""Each further arm adds a row to the covariance of the effects, which few groups cannot fill."""


@dataclass(frozen=True)
class Slopes:
    """Polynomials in one column, which are standardised in the real rows."""

    along: Name
    coefficients: Array
    """Powers × slopes, from the constant up."""

    @classmethod
    def of_number(cls, name: Name, cells: Array) -> "Slopes":
        return cls(name, np.array([[-cells.mean()], [1]]) / cells.std())

    @classmethod
    def of_arms(cls, name: Name, cells: Array) -> "Slopes":
        """One for each arm but the first. It passes through that arm's indicator."""
        arms, counts = np.unique(cells, return_counts=True)
        shares = counts / len(cells)
        indicators = (np.eye(len(arms)) - shares) / np.sqrt(shares * (1 - shares))
        return cls(name, np.linalg.solve(np.vander(arms, increasing=True), indicators[:, 1:]))

    def regressors(self, cells: Array) -> Array:
        return np.vander(cells, len(self.coefficients), increasing=True) @ self.coefficients

    def rise(self, name: Name, slopes: list[Name]) -> Fraction:
        """What a group's slopes add to a row."""
        terms = list(np.ndindex(self.coefficients.shape))
        powers = [[*np.eye(len(slopes))[slope], power] for power, slope in terms]
        return Fraction(
            column=name,
            sources=[*slopes, self.along],
            dividend=Polynomial(powers=powers, weights=self.coefficients.ravel()),
            divisor=Polynomial(powers=[[0] * (len(slopes) + 1)], weights=[1]),
        )


def likely_slopes(
    numbers: Array, inputs: list[Name], treatment: list[Name], rows: Rows
) -> Iterator[Slopes]:
    """The treatment's, and then the most related other input's. `inputs` vary within groups."""
    of_others = []
    for name in inputs:
        column, cells = rows.schema.named[name], rows.values[name]
        if column.gaps or not np.ptp(cells) or (not column.span and len(column.points) > MAX_ARMS):
            continue
        slopes = Slopes.of_number(name, cells) if column.span else Slopes.of_arms(name, cells)
        if name in treatment:
            yield slopes
        else:
            of_others.append(slopes)
    if of_others:
        yield max(
            of_others, key=lambda each: _strength(each.regressors(rows.values[each.along]), numbers)
        )


def _strength(regressors: Array, numbers: Array) -> float:
    """The largest covariance. The regressors are standardised."""
    return float(np.abs(np.nan_to_num(numbers - np.nanmean(numbers)) @ regressors).max())
