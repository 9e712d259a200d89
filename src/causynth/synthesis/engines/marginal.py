"""A number's quantile function that replays shared values and no others."""

from typing import Self

import numpy as np

from causynth.logic.holes import hole_places
from causynth.records import Array, Record

MIN_RUN_RECORDS = 5
"""Knots are at least this many records apart, so that draws do not cluster around any one."""
RUN_GROWTH = 1.6
"""The k-th knot from either end lies `MIN_RUN_RECORDS` × k to this power records from it. So runs
are short in the tails, where a long one would distort the mean, and long in the middle."""
MAX_KNOTS_PER_TAIL = 200
"""It bounds the size of a stored model. These reach about 24,000 records from each end."""


class Marginal(Record):
    """A broken line through knots. It is flat at each shared value, for that value's share,
    and jumps over each hole."""

    shares: Array
    """The share of the rows that lie below each knot."""
    values: Array

    @classmethod
    def fit(cls, y: Array, shared: Array) -> Self:
        ranked = np.sort(y)
        starts = np.append(0, hole_places(ranked))
        of_humps = [_knots(hump, shared) for hump in np.split(ranked, starts[1:])]
        knot_ranks = np.concatenate(
            [start + ranks for start, (ranks, _) in zip(starts, of_humps, strict=True)]
        )
        knots = np.concatenate([knots for _, knots in of_humps])
        atoms = shared[np.isin(shared, ranked)]
        atom_starts = np.searchsorted(ranked, atoms, side="left")
        atom_ends = np.searchsorted(ranked, atoms, side="right")

        ranks = np.concatenate([knot_ranks, atom_starts, atom_ends])
        values = np.concatenate([knots, atoms, atoms])
        order = np.lexsort((ranks, values))
        return cls(shares=ranks[order] / len(y), values=values[order])

    def quantile(self, shares: Array) -> Array:
        return np.interp(shares, self.shares, self.values)

    def share_range(self, values: Array) -> tuple[Array, Array]:
        """The inverse: the least and the greatest share that give each value."""
        greatest = np.interp(values, self.values, self.shares)
        least = np.interp(-values, -self.values[::-1], self.shares[::-1])
        return least, greatest


def _knots(ranked: Array, shared: Array) -> tuple[Array, Array]:
    """The ranks and values of the two ends, and of the midpoints between runs of records.

    Each value comes once, since a flat stretch would replay it. Shared values are left out.
    """
    cuts = _run_starts(ranked, shared)
    midpoints = (ranked[cuts - 1] + ranked[cuts]) / 2
    values = np.r_[ranked[0], midpoints, ranked[-1]]
    ranks = np.r_[0, cuts, len(ranked)]

    values, first = np.unique(values, return_index=True)
    ranks = ranks[first]
    ranks[-1] = len(ranked)
    is_unshared = ~np.isin(values, shared)
    return ranks[is_unshared], values[is_unshared]


def _run_starts(ranked: Array, shared: Array) -> Array:
    """The rank at which each run of records begins, but for the first run."""
    record_starts = _record_starts(ranked, shared)
    n_records = len(record_starts)
    distances = MIN_RUN_RECORDS * np.arange(1, MAX_KNOTS_PER_TAIL) ** RUN_GROWTH
    from_bottom = distances.round().astype(int)
    from_bottom = from_bottom[from_bottom <= n_records / 2]
    from_top = n_records - from_bottom
    return record_starts[np.union1d(from_bottom, from_top)]


def _record_starts(ranked: Array, shared: Array) -> Array:
    """The rank at which each record begins.

    If a value fills a run without being shared, people have several rows, and each value that is
    not shared is one record. Otherwise each row is.
    """
    _, first, counts = np.unique(ranked, return_index=True, return_counts=True)
    is_shared = np.isin(ranked, shared)
    unshared_counts = counts[~is_shared[first]]
    if np.all(unshared_counts < MIN_RUN_RECORDS):
        return np.arange(len(ranked))
    return np.union1d(first, np.flatnonzero(is_shared))
