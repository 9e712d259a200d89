"""Pairs of columns that read as one key, as a first and a last name do."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from causynth.profiling.forms import INSPECTED_LEVELS, MIN_FORM_SHARE
from causynth.profiling.keys import Key
from causynth.records import Array

MAX_PAIRED_COLUMNS = 12
"""Of the columns of single words. The work grows with the square of their number."""
CLEARLY_FEWER_RATIO = 0.8
"""Of one count of levels to another. Nearer to 1, slips and chance would decide."""
MAX_SHARED_LABELS = 0.5
"""Two columns that share more of their labels are of one thing, as this year's team and last's."""


def split_names(keys: Sequence[Key]) -> Iterator[Key]:
    """Pairs of columns that read as one name, and in which a few of all possible pairings recur."""
    words = [key for key in keys if _holds_single_words(key)]
    for first, last in combinations(words[:MAX_PAIRED_COLUMNS], 2):
        both = (first.codes >= 0) & (last.codes >= 0)
        if _read_as_one(first, last, both):
            yield _paired(first, last, both)


def joined(parts: Sequence[pd.Series]) -> pd.Series:
    """The text of a key's columns, row by row."""
    first, *others = [part.astype(str).reset_index(drop=True) for part in parts]
    return first.str.cat(others, sep=" ") if others else first


def _holds_single_words(key: Key) -> bool:
    if not key.is_text or key.form is not None or not key.has_many_levels:
        return False
    is_word = key.levels.head(INSPECTED_LEVELS).map(str.isalpha)
    return is_word.mean() >= MIN_FORM_SHARE


def _read_as_one(first: Key, last: Key, rows: Array) -> bool:
    first_codes, last_codes = first.codes[rows], last.codes[rows]
    shuffled = np.random.default_rng(0).permutation(last_codes)
    pairings = len(np.unique(_pair_codes(first_codes, last_codes, last.n_levels)))
    by_chance = len(np.unique(_pair_codes(first_codes, shuffled, last.n_levels)))
    if pairings >= CLEARLY_FEWER_RATIO * by_chance:
        return False
    # If one column settles the other, as a model does its maker, the pair adds nothing.
    if max(first.n_levels, last.n_levels) >= CLEARLY_FEWER_RATIO * pairings:
        return False
    return first.levels.isin(last.levels).mean() < MAX_SHARED_LABELS


def _paired(first: Key, last: Key, rows: Array) -> Key:
    pairs = _pair_codes(first.codes[rows], last.codes[rows], last.n_levels)
    pairings, pairing_of_row = np.unique(pairs, return_inverse=True)
    codes = np.full(len(rows), -1, dtype=np.int32)
    codes[rows] = pairing_of_row
    in_first, in_last = np.divmod(pairings, last.n_levels)
    first_labels = first.levels.iloc[in_first]
    last_labels = last.levels.iloc[in_last]
    levels = joined([first_labels, last_labels])
    return Key((first.name, last.name), codes, levels, is_text=True)


def _pair_codes(first: Array, last: Array, last_levels: int) -> Array:
    """One number for each pairing of two codes."""
    return first.astype(np.int64) * last_levels + last
