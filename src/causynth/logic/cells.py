"""Categories that two columns settle together, as a state and a year do whether a law holds."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from causynth.arrays import codes_of
from causynth.data.rules import Among
from causynth.logic.evidence import Evidence
from causynth.logic.groups import MIN_ROWS_PER_GROUP, constant_within
from causynth.logic.recodings import is_one_label
from causynth.records import Array, Name

MAX_SEARCHED_ROWS = 20_000
MAX_KEYS = 20
"""Those with the most values. Each pair of them takes a sort of the rows."""
MAX_KEY_VALUES = 300
MAX_SETTLED_LEVELS = 12
"""The rule lists each cell with each level that it lacks."""
MIN_COVERED_SHARE = 0.5
"""Of the rows, in cells that enough people share. A rule on fewer would not keep the pattern."""


def settled_by_pairs(real: Evidence, is_sought: Callable[[Sequence[Name]], bool]) -> list[Among]:
    """At most one rule for each category, which is its last column."""
    sample = real.take(slice(MAX_SEARCHED_ROWS))
    sizes = {name: codes.max() + 1 for name, codes in sample.codes.items()}
    keys = [name for name, size in sizes.items() if size <= MAX_KEY_VALUES]
    keys = sorted(keys, key=lambda name: -sizes[name])[:MAX_KEYS]
    categories = [
        name
        for name, column in real.columns.items()
        if column.span is None and column.n_states <= MAX_SETTLED_LEVELS
    ]
    if not categories:
        return []
    codes = np.array([sample.codes[name] for name in categories])
    rules: dict[Name, Among] = {}
    for pair in combinations(keys, 2):
        cells, rows = _cells(sample, pair)
        if len(rows) < MIN_ROWS_PER_GROUP * (cells.max() + 1):
            continue
        for name in (categories[place] for place in constant_within(cells, rows, codes)):
            is_new = name not in pair and rules.keys().isdisjoint([name, *pair])
            is_found = is_new and is_sought([*pair, name]) and _is_clear(sample, pair, name)
            if is_found and (rule := _rule(real, pair, name)):
                rules[name] = rule
    return list(rules.values())


def _cells(real: Evidence, names: Sequence[Name]) -> tuple[Array, Array]:
    """Each row's combination, and the rows in which no value is pooled or empty."""
    cells = np.zeros(real.rows, dtype=int)
    is_known = np.ones(real.rows, dtype=bool)
    for name in names:
        cells = codes_of(cells * real.rows + real.codes[name])
        is_known &= is_one_label(real.columns[name], real.values[name])
    return cells, np.flatnonzero(is_known)


def _is_clear(real: Evidence, pair: Sequence[Name], name: Name) -> bool:
    """Chance is how often the cells' rows would differ if either column alone were to decide."""
    of_pair, _ = _differing(real, pair, name)
    expected = min(of_pair * _differing(real, [key], name)[1] for key in pair)
    return bool(real.is_clear(0, expected))


def _differing(real: Evidence, keys: Sequence[Name], name: Name) -> tuple[int, float]:
    """How many rows follow another of their cell, and the share of them that differ from it."""
    cells, rows = _cells(real, keys)
    rows = rows[np.argsort(cells[rows], kind="stable")]
    differs = np.diff(real.codes[name][rows])[np.diff(cells[rows]) == 0] != 0
    return len(differs), float(differs.mean()) if len(differs) else 0.0


def _rule(real: Evidence, pair: Sequence[Name], name: Name) -> Among | None:
    """On the cells that enough people share, all with one level."""
    names = (*pair, name)
    cells, rows = _cells(real, pair)
    with_level, _ = _cells(real, names)
    sizes = np.bincount(cells)[cells]
    people = pd.Series(real.people).groupby(cells).transform("nunique").to_numpy()
    is_settled = (people >= real.min_people) & (np.bincount(with_level)[with_level] == sizes)
    rows = rows[is_settled[rows]]
    if len(rows) < MIN_COVERED_SHARE * real.rows:
        return None
    heads = rows[np.unique(cells[rows], return_index=True)[1]]
    levels = [np.unique(real.values[key][heads]) for key in pair]
    levels.append(np.unique(real.values[name]))
    places = [
        np.searchsorted(own, real.values[key][heads])
        for key, own in zip(names, levels, strict=True)
    ]
    never = [
        (first, second, other)
        for first, second, level in zip(*places, strict=True)
        for other in range(len(levels[-1]))
        if other != level
    ]
    return Among(columns=names, levels=levels, combinations=never, negated=True, observed=True)
