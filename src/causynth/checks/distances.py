"""Gower distances between rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from causynth.records import Array

BLOCK_CELLS = 4_000_000


@dataclass(frozen=True)
class Gower:
    """The mean over columns of a mismatch of categories, or of a difference of numbers over their scale.

    A missing number counts as the middle value, at a further half a scale.
    """

    categorical: Array
    centre: Array
    scale: Array

    @classmethod
    def by_range(cls, rows: Array, categorical: Array) -> Self:
        numbers = pd.DataFrame(rows[:, ~categorical])
        return cls._of(categorical, numbers.median(), numbers.max() - numbers.min())

    @classmethod
    def by_spread(cls, rows: Array, categorical: Array) -> Self:
        """Scaled by three standard deviations, so that one outlier does not hide its column."""
        numbers = pd.DataFrame(rows[:, ~categorical])
        return cls._of(categorical, numbers.median(), 3 * numbers.std())

    @classmethod
    def _of(cls, categorical: Array, centre: pd.Series, scale: pd.Series) -> Self:
        return cls(categorical, centre.fillna(0).to_numpy(), scale.where(scale > 0, 1).to_numpy())

    def blocks(self, a: Array, b: Array) -> Iterator[tuple[slice, Array]]:
        """The distances from the rows of `a` to those of `b`, a few rows at a time."""
        gaps = (np.isnan(a).sum(axis=0) + np.isnan(b).sum(axis=0))[~self.categorical] > 0
        numbers_a, numbers_b = self._embedded(a, gaps), self._embedded(b, gaps)
        labels_a, labels_b = (np.ascontiguousarray(rows[:, self.categorical]) for rows in (a, b))
        size = max(BLOCK_CELLS // max(len(b), 1), 1)
        for start in range(0, len(a), size):
            rows = slice(start, start + size)
            distances = cdist(numbers_a[rows], numbers_b, "cityblock")
            if labels_a.shape[1]:
                distances += cdist(labels_a[rows], labels_b, "hamming") * labels_a.shape[1]
            yield rows, distances / max(len(self.categorical), 1)

    def nearest(self, a: Array, b: Array | None = None) -> Array:
        """Each row's distance to the nearest row of `b`, or without `b` to the nearest other row of `a`."""
        result = np.empty(len(a))
        for rows, distances in self.blocks(a, a if b is None else b):
            if b is None:
                np.fill_diagonal(distances[:, rows], np.inf)
            result[rows] = distances.min(axis=1)
        return result

    def _embedded(self, rows: Array, gaps: Array) -> Array:
        scaled = (rows[:, ~self.categorical] - self.centre) / self.scale
        return np.ascontiguousarray(
            np.hstack([np.nan_to_num(scaled), np.isnan(scaled[:, gaps]) / 2])
        )
