"""A number's quantile function that replays shared values and no others."""

from typing import Self

import numpy as np

from causynth.records import Array, Record

MIN_RUN = 5
"""Knots are at least this many rows apart, so that draws do not cluster around any one row."""


class Marginal(Record):
    shares: Array
    values: Array

    @classmethod
    def fit(cls, y: Array, shared: Array) -> Self:
        ranked, n = np.sort(y), len(y)
        # Runs are short in the tails, where a long one would distort the mean.
        from_end = np.unique(np.round(np.arange(0, 200) ** 1.6 * MIN_RUN).astype(int))
        from_end = from_end[(from_end > 0) & (from_end <= n / 2)]
        ranks = np.unique(np.r_[from_end, n - from_end])
        values, first = np.unique(np.r_[ranked[0], (ranked[ranks - 1] + ranked[ranks]) / 2, ranked[-1]], True)
        ranks, fresh = np.r_[0, ranks, n][first], ~np.isin(values, shared)
        ranks[-1] = n
        atoms = shared[np.isin(shared, ranked)]
        ends = [np.searchsorted(ranked, atoms, side="left"), np.searchsorted(ranked, atoms, side="right")]
        ranks, values = np.concatenate([ranks[fresh], *ends]), np.r_[values[fresh], atoms, atoms]
        order = np.lexsort((ranks, values))
        return cls(shares=ranks[order] / n, values=values[order])

    def quantile(self, shares: Array) -> Array:
        return np.interp(shares, self.shares, self.values)
