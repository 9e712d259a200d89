"""Gower distances between rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from causynth.records import Array

MAX_BLOCK_DISTANCES = 4_000_000
"""Distances are computed a block of rows at a time. This holds a block to 32 MB."""
SCALE_IN_DEVIATIONS = 3
"""`by_spread` takes this many standard deviations for a number's scale. Few pairs of normal values
lie further apart, so a number weighs about as much as a category at most."""
GAP_DISTANCE = 0.5
"""What a gap adds to a number's distance from a present value. It lies midway between agreement
and a full mismatch, since the missing value could be either."""


@dataclass(frozen=True)
class Gower:
    """The mean over columns of a distance: for a category 1 if the levels differ, and for a number
    |a − b| / scale.

    A missing number counts as the column's centre, at a further `GAP_DISTANCE`.
    """

    categorical: Array
    """A flag for each column."""
    centre: Array
    """One for each numeric column, like `scale`."""
    scale: Array

    @classmethod
    def by_range(cls, rows: Array, categorical: Array) -> Self:
        """Each number is scaled by its range, as usual."""
        numbers = pd.DataFrame(rows[:, ~categorical])
        return cls._scaled_by(numbers.max() - numbers.min(), numbers, categorical)

    @classmethod
    def by_spread(cls, rows: Array, categorical: Array) -> Self:
        """Scaled by standard deviations, so that one outlier does not hide its column."""
        numbers = pd.DataFrame(rows[:, ~categorical])
        return cls._scaled_by(SCALE_IN_DEVIATIONS * numbers.std(), numbers, categorical)

    @classmethod
    def _scaled_by(cls, scale: pd.Series, numbers: pd.DataFrame, categorical: Array) -> Self:
        """An empty column is centred on 0, and one that does not vary has a scale of 1."""
        centre = numbers.median().fillna(0)
        scale = scale.where(scale > 0, 1)
        return cls(categorical, centre.to_numpy(), scale.to_numpy())

    def blocks(self, a: Array, b: Array) -> Iterator[tuple[slice, Array]]:
        """The distances from the rows of `a` to those of `b`, a few rows of `a` at a time."""
        gap_counts = np.isnan(a).sum(axis=0) + np.isnan(b).sum(axis=0)
        has_gaps = gap_counts > 0
        numbers_a = self._coordinates(a, has_gaps)
        numbers_b = self._coordinates(b, has_gaps)
        levels_a = np.ascontiguousarray(a[:, self.categorical])
        levels_b = np.ascontiguousarray(b[:, self.categorical])
        n_categories = levels_a.shape[1]
        n_columns = max(len(self.categorical), 1)

        for rows in _row_blocks(len(a), row_length=len(b)):
            totals = cdist(numbers_a[rows], numbers_b, "cityblock")
            if n_categories:
                # scipy's Hamming distance is the share of the columns that differ.
                totals += cdist(levels_a[rows], levels_b, "hamming") * n_categories
            yield rows, totals / n_columns

    def nearest(self, a: Array, b: Array | None = None) -> Array:
        """Each row's distance to the nearest row of `b`, or else to the nearest other of `a`."""
        candidates = a if b is None else b
        least = np.empty(len(a))
        for rows, distances in self.blocks(a, candidates):
            if b is None:
                np.fill_diagonal(distances[:, rows], np.inf)
            least[rows] = distances.min(axis=1)
        return least

    def _coordinates(self, rows: Array, has_gaps: Array) -> Array:
        """The numbers as points whose city-block distance is the sum of their Gower distances."""
        is_number = ~self.categorical
        scaled = (rows[:, is_number] - self.centre) / self.scale
        is_missing = np.isnan(scaled[:, has_gaps[is_number]])
        gap_marks = np.where(is_missing, GAP_DISTANCE, 0.0)
        coordinates = np.hstack([np.nan_to_num(scaled), gap_marks])
        return np.ascontiguousarray(coordinates)


def _row_blocks(n_rows: int, row_length: int) -> Iterator[slice]:
    rows_that_fit = MAX_BLOCK_DISTANCES // max(row_length, 1)
    block_rows = max(rows_that_fit, 1)
    for start in range(0, n_rows, block_rows):
        yield slice(start, start + block_rows)
