"""A number's quantile function that replays shared values and no others."""

from typing import Self

import numpy as np

from causynth.records import Array, Record

MIN_RUN = 5
"""Knots are at least this many records apart, so that draws do not cluster around any one of them."""


class Marginal(Record):
    shares: Array
    values: Array

    @classmethod
    def fit(cls, y: Array, shared: Array) -> Self:
        ranked, n = np.sort(y), len(y)
        starts = _record_starts(ranked, shared)
        records = len(starts)
        # Runs are short in the tails, where a long one would distort the mean.
        from_end = np.unique(np.round(np.arange(0, 200) ** 1.6 * MIN_RUN).astype(int))
        from_end = from_end[(from_end > 0) & (from_end <= records / 2)]
        ranks = starts[np.unique(np.r_[from_end, records - from_end])]
        values, first = np.unique(
            np.r_[ranked[0], (ranked[ranks - 1] + ranked[ranks]) / 2, ranked[-1]], True
        )
        ranks, fresh = np.r_[0, ranks, n][first], ~np.isin(values, shared)
        ranks[-1] = n
        atoms = shared[np.isin(shared, ranked)]
        ends = [
            np.searchsorted(ranked, atoms, side="left"),
            np.searchsorted(ranked, atoms, side="right"),
        ]
        ranks, values = np.concatenate([ranks[fresh], *ends]), np.r_[values[fresh], atoms, atoms]
        order = np.lexsort((ranks, values))
        return cls(shares=ranks[order] / n, values=values[order])

    def quantile(self, shares: Array) -> Array:
        return np.interp(shares, self.shares, self.values)


def _record_starts(ranked: Array, shared: Array) -> Array:
    """The rank at which each record begins. If a value fills a run without being shared, people have several
    rows, and each such value is one record."""
    _, first, counts = np.unique(ranked, return_index=True, return_counts=True)
    is_shared = np.isin(ranked, shared)
    if not (counts[~is_shared[first]] >= MIN_RUN).any():
        return np.arange(len(ranked))
    return np.union1d(first, np.flatnonzero(is_shared))
