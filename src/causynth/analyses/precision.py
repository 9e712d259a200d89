"""Standard errors as statistics to keep. An estimate with another error is another finding.

The sandwich variance of one estimate is S / H², where S sums the squares of the units' scores and
H sums the rows' information, both less what the other terms explain (Frisch and Waugh).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from causynth.arrays import inverse_lengths, unit_sums
from causynth.data.nesting import first_rows
from causynth.records import Array

MAX_VARIANCE_RATIO = 3
"""Between the chosen rows and their pool. An error that is further off rests on a few extreme
people, and only odd rows could stand in for them."""


@dataclass(frozen=True)
class Precision:
    """Both arrays are rows × estimates."""

    squares: Array
    """Of each unit's summed scores, in its first row."""
    information: Array

    @classmethod
    def of(cls, scores: Array, information: Array, units: Array) -> Self:
        squares = np.zeros_like(scores)
        squares[first_rows(units)] = np.square(unit_sums(scores, units)[np.unique(units)])
        return cls(squares, information)

    @property
    def variances(self) -> Array:
        """Times the number of rows, so that tables of any length compare. NaN if there is none."""
        with np.errstate(divide="ignore", invalid="ignore"):
            variances = self.squares.mean(axis=0) / np.square(self.information.mean(axis=0))
        return np.where(np.isfinite(variances) & (variances > 0), variances, np.nan)

    def features(self, targets: Array, reference: Self) -> Array:
        """In rows that are like the `reference`, these sum to 0 if the variances are the targets.

        They are the first-order change of log S − 2 log H. A target of NaN steers nothing.
        """
        own = self.variances
        reachable = targets.clip(own / MAX_VARIANCE_RATIO, own * MAX_VARIANCE_RATIO)
        with np.errstate(divide="ignore", invalid="ignore"):
            of_squares = self.squares / reference.squares.mean(axis=0) - 1
            of_information = self.information / reference.information.mean(axis=0) - 1
        gaps = np.log(reachable / reference.variances)
        return np.where(np.isnan(gaps), 0, of_squares - 2 * of_information - gaps)


def partialling(regressors: Array) -> Array:
    """Multiplied by this, each of the `regressors` loses what the others explain of it."""
    scales = inverse_lengths(regressors)
    scaled = regressors * scales
    inverse = np.linalg.pinv(scaled.T @ scaled)
    diagonal = inverse.diagonal() * scales
    return scales[:, None] * inverse / np.where(diagonal > 0, diagonal, np.inf)
