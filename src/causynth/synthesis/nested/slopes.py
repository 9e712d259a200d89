"""The inputs along which groups may differ by a slope: a treatment's arms, or a number."""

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
    """The treatment's arms, and then the most related number. `inputs` vary within groups."""
    is_present = ~np.isnan(numbers)
    strengths = {}
    for name in inputs:
        column, cells = rows.schema.named[name], rows.values[name]
        if column.gaps or not np.ptp(cells):
            continue
        if column.span:
            with np.errstate(all="ignore"):
                related = np.corrcoef(numbers[is_present], cells[is_present])[0, 1]
            strengths[name] = np.nan_to_num(abs(related))
        elif name in treatment and len(column.points) <= MAX_ARMS:
            yield Slopes.of_arms(name, cells)
    if strengths:
        strongest = max(strengths, key=strengths.__getitem__)
        yield Slopes.of_number(strongest, rows.values[strongest])
