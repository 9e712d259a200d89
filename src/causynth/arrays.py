"""Small operations on encoded columns and rows."""

from collections.abc import Sequence

import numpy as np

from causynth.records import Array


def stack(columns: Sequence[Array], rows: int) -> Array:
    return np.column_stack(columns) if columns else np.empty((rows, 0))


def indicators(codes: Array, levels: Array) -> Array:
    return (codes[:, None] == levels).astype(float)


def frequent_levels(codes: Array, most: int) -> Array:
    levels, counts = np.unique(codes, return_counts=True)
    return np.sort(levels[np.argsort(-counts, kind="stable")[:most]])


def frequent_codes(states: Array, most: int) -> Array:
    """Codes from the commonest state down; the rarest share the last one."""
    _, index, counts = np.unique(states, return_inverse=True, return_counts=True)
    return np.minimum(np.argsort(np.argsort(-counts, kind="stable"))[index], most - 1)


def some_rows(rows: Array, most: int, rng: np.random.Generator) -> Array:
    return rows if len(rows) <= most else rows[np.sort(rng.choice(len(rows), most, replace=False))]


def count_true(mask: Array) -> int:
    return int(np.count_nonzero(mask))
