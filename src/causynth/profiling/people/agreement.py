"""Which columns a key settles: those on which rows agree if they share the key.

Agreement is Cohen's κ = 1 − (disagreement within levels) / (disagreement by chance), taken over
random pairs of rows.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from causynth.profiling.keys import Key
from causynth.records import Array

COMPARED_PAIRS = 1_000
"""Of rows that share a key. They estimate an agreement to within 0.03."""
MIN_KAPPA = 0.8
"""Of a column that a key settles. It allows for slips, and for people who move house."""
MIN_CHANCE_DISAGREEMENTS = 8
"""The pairs that would differ by chance. With fewer, agreement shows nothing."""


def settled_by_each(sources: Sequence[Key], keys: Sequence[Key]) -> dict[Key, list[Key]]:
    """For each source that repeats, the keys that are constant within its levels."""
    repeating = [source for source in sources if source.repeats]
    if not repeating:
        return {}
    codes = np.column_stack([key.codes for key in keys])
    settled = {}
    for source in repeating:
        is_constant = _is_constant_within(source, codes)
        settled[source] = list(compress(keys, is_constant))
    return settled


def settled_by(sources: Sequence[Key], keys: Sequence[Key]) -> set[Key]:
    """The keys that are constant within the levels of any of the sources."""
    return set().union(*settled_by_each(sources, keys).values())


def _is_constant_within(key: Key, codes: Array) -> Array:
    """For each column of `codes`, whether rows agree on it if they share the key."""
    rng = np.random.default_rng(0)
    first_rows, second_rows = _pairs_within_levels(key, rng)
    first, second = codes[first_rows], codes[second_rows]
    strangers = rng.permutation(second)

    pairs, within_levels = _disagreement(first, second)
    _, by_chance = _disagreement(first, strangers)
    agrees = within_levels <= (1 - MIN_KAPPA) * by_chance
    is_informative = pairs * by_chance >= MIN_CHANCE_DISAGREEMENTS
    return agrees & is_informative


def _pairs_within_levels(key: Key, rng: np.random.Generator) -> tuple[Array, Array]:
    """Random pairs of rows that share a level. Each gives about as many, so that none decides."""
    repeated = np.flatnonzero(key.sizes > 1)
    chosen = rng.permutation(repeated)[:COMPARED_PAIRS]
    usual_size = np.median(key.sizes[chosen])
    pairs_per_level = min(usual_size, COMPARED_PAIRS // len(chosen))

    # Line the rows up by level, at random within each, and pair each row with the one before.
    rows = np.flatnonzero(np.isin(key.codes, chosen))
    rows = rng.permutation(rows)
    by_level = np.argsort(key.codes[rows], kind="stable")
    rows = rows[by_level]
    levels = key.codes[rows]
    start_of_level = np.searchsorted(levels, levels)
    place_in_level = np.arange(len(rows)) - start_of_level
    ends_a_pair = (place_in_level > 0) & (place_in_level <= pairs_per_level)
    later = np.flatnonzero(ends_a_pair)
    return rows[later - 1], rows[later]


def _disagreement(first: Array, second: Array) -> tuple[Array, Array]:
    """For each column, the pairs with both cells filled, and the share of those that differ."""
    is_filled = (first >= 0) & (second >= 0)
    differs = is_filled & (first != second)
    pairs = is_filled.sum(axis=0)
    return pairs, differs.sum(axis=0) / np.maximum(pairs, 1)
