"""Small operations on encoded columns and rows."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from causynth.records import Array

DEMEANING_ROUNDS = 5
"""Taking out one grouping's means disturbs another's a little, unless all cells are alike full."""


def stack(columns: Sequence[Array], rows: int) -> Array:
    """The columns side by side. There may be none."""
    return np.column_stack(columns) if columns else np.empty((rows, 0))


def indicators(codes: Array, levels: Array) -> Array:
    """A column of 0 and 1 for each level."""
    return (codes[:, None] == levels).astype(float)


def frequent_levels(codes: Array, most: int) -> Array:
    """The `most` commonest levels, in rising order. Of two equally common, the lower is taken."""
    levels, counts = np.unique(codes, return_counts=True)
    commonest_first = np.argsort(-counts, kind="stable")
    return np.sort(levels[commonest_first[:most]])


def frequent_codes(states: Array, most: int) -> Array:
    """At most `most` codes, from the commonest state down. The rarest share the last one."""
    _, level_of_row, counts = np.unique(states, return_inverse=True, return_counts=True)
    commonest_first = np.argsort(-counts, kind="stable")
    rank_of_level = np.argsort(commonest_first)
    return np.minimum(rank_of_level[level_of_row], most - 1)


def some_rows(rows: Array, most: int, rng: np.random.Generator) -> Array:
    """All the rows, or a uniform sample of `most` of them, in their order."""
    if len(rows) <= most:
        return rows
    chosen = rng.choice(len(rows), most, replace=False)
    return rows[np.sort(chosen)]


def inverse_lengths(columns: Array) -> Array:
    """What gives each column a length of 1. It is 0 for one of zeros."""
    lengths = np.linalg.norm(columns, axis=0)
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)


def count_true(mask: Array) -> int:
    return int(np.count_nonzero(mask))


def codes_of(values: Array) -> Array:
    """A code from 0 for each distinct value, and one for a gap."""
    codes, _ = pd.factorize(values, use_na_sentinel=False)
    return codes.astype(np.int32)


def unit_sums(rows: Array, units: Array, count: int | None = None) -> Array:
    """Over the first axis. The units are numbered from 0. With a `count`, the last may be empty."""
    shape = (units.max() + 1 if count is None else count, len(units))
    membership = csr_array((np.ones(len(units)), (units, np.arange(len(units)))), shape=shape)
    flat = rows.reshape(len(units), math.prod(rows.shape[1:]))
    return (membership @ flat).reshape(shape[0], *rows.shape[1:])


def less_group_means(rows: Array, groupings: Sequence[Array], fitted: slice = slice(None)) -> Array:
    """What fixed effects for each grouping, of the `fitted` rows, leave of the columns."""
    within = rows.copy()
    for groups in [*groupings] * (1 if len(groupings) == 1 else DEMEANING_ROUNDS):
        means = pd.DataFrame(within[fitted]).groupby(groups[fitted]).mean()
        within -= means.reindex(groups, fill_value=0).to_numpy()
    return within
