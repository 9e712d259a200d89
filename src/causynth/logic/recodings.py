"""Finding recodings and bands that are too exact to be chance."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from causynth.arrays import codes_of
from causynth.data.columns import OTHER, Column
from causynth.data.relations import Bands, Lookup, Relation, Values
from causynth.logic.chance import (
    MAX_LOG_CHANCE,
    log_chance_of_function,
    log_chance_of_runs,
)
from causynth.logic.edges import cuts_between
from causynth.logic.formulas import closes_circle
from causynth.records import Array, Name

SCREENED_ROWS = 500
"""A pattern is tried on so many rows first, which rules most pairs out. No result rests on it."""
MIN_SHARED_SHARE = 0.5
"""Of a number's rows. With fewer on shared values, a recoding of those would settle little."""
MIN_BANDED_ROWS = 50
MAX_BANDS_LOG_CHANCE = 2 * MAX_LOG_CHANCE
"""Bands need more evidence than other patterns. In few rows, a category that merely depends
strongly on a number may split it cleanly, which shuffling does not allow for."""


def find_lookups(
    columns: Sequence[Column], values: Values, taken: Collection[Name]
) -> list[Lookup]:
    """The columns that a category settles. `taken` ones are derived already.

    Finer categories are tried as sources first. Among equals, the order of `columns` decides.
    """
    free = [column for column in columns if column.name not in taken and column.varies]
    targets = {column.name: codes_of(values[column.name]) for column in free}
    categories = [column for column in free if column.span is None]
    found = []
    for source in sorted(categories, key=lambda column: -column.n_states):
        if source.name not in targets:  # It is a recoding of an earlier source.
            continue
        keys = targets.pop(source.name)
        is_labelled = is_one_label(source, values[source.name])
        for name in _settled_by(keys, targets, np.flatnonzero(is_labelled)):
            is_total = is_function(keys, targets.pop(name))
            rows = slice(None) if is_total else is_labelled
            levels, first_rows = np.unique(values[source.name][rows], return_index=True)
            results = values[name][rows][first_rows]
            lookup = Lookup(
                column=name, sources=[source.name], keys=levels, results=results, total=is_total
            )
            found.append(lookup)
    return found


def find_lookups_by_number(
    columns: Sequence[Column], values: Values, known: Sequence[Relation]
) -> list[Lookup]:
    """The columns that a number's shared values settle, as a region's price does its tax.

    Nobody has said that the number tells groups apart, so only shared values are repeated.
    """
    derived = {relation.column for relation in known}
    free = [column for column in columns if column.name not in derived and column.varies]
    named = {column.name: column for column in free}
    codes = {name: codes_of(values[name]) for name in named}
    found: list[Lookup] = []
    for source in sorted(free, key=lambda column: -codes[column.name].max()):
        if source.name in derived or source.span is None:
            continue
        rows = np.flatnonzero(np.isin(values[source.name], _repeatable(source)))
        if len(rows) < MIN_SHARED_SHARE * np.count_nonzero(~np.isnan(values[source.name])):
            continue
        targets = {name: codes[name] for name in codes if name not in {source.name, *derived}}
        levels, first_rows = np.unique(values[source.name][rows], return_index=True)
        for name in _settled_by(codes[source.name], targets, rows):
            results = values[name][rows][first_rows]
            is_kept = np.isin(results, _repeatable(named[name]))
            lookup = Lookup(
                column=name,
                sources=[source.name],
                keys=levels[is_kept],
                results=results[is_kept],
                total=False,
            )
            if is_kept.any() and not closes_circle(lookup, [*known, *found]):
                found.append(lookup)
                derived.add(name)
    return found


def _repeatable(column: Column) -> Array:
    return np.append(column.points, column.span.shared if column.span else [])


def is_one_label(column: Column, cells: Array) -> Array:
    """Pooled and missing cells stand for many labels, so they need not agree with each other."""
    is_present = ~np.isnan(cells)
    if column.pooled and column.labels:
        return is_present & (cells != column.labels.index(OTHER))
    return is_present


def find_bands(columns: Sequence[Column], values: Values, taken: Collection[Name]) -> list[Bands]:
    """The categories that are a number cut into bands, as an age group is."""
    free = [column for column in columns if column.name not in taken]
    categories = [column for column in free if column.span is None and column.varies]
    targets = {column.name: codes_of(values[column.name]) for column in categories}
    found = []
    for source in [column.name for column in free if column.span]:
        number = values[source]
        present = np.count_nonzero(~np.isnan(number))
        if not targets or present < MIN_BANDED_ROWS:
            continue
        order = np.argsort(number)  # Gaps come last.
        rising, gaps = np.split(order, [present])
        for name, codes in list(targets.items()):
            last_of_bands = _band_ends(number, codes, rising, gaps)
            if last_of_bands is None:
                continue
            below_cuts = last_of_bands[:-1]
            cuts = cuts_between(number[rising[below_cuts]], number[rising[below_cuts + 1]])
            # The very last row gives the result for a gap, or the top band's if there is no gap.
            examples = np.append(rising[last_of_bands], order[-1])
            results = values[name][examples]
            found.append(Bands(column=name, sources=[source], cuts=cuts, results=results))
            del targets[name]
    return found


def _band_ends(number: Array, codes: Array, rising: Array, gaps: Array) -> Array | None:
    """The place in `rising` of each band's last row, or None if the codes are not bands.

    `rising` are the rows that have the number, in its order, and `gaps` are the others.
    """
    max_cuts = codes.max()
    screened = rising[:: max(len(rising) // SCREENED_ROWS, 1)]
    if np.count_nonzero(np.diff(codes[screened])) > max_cuts:
        return None
    changes = np.flatnonzero(np.diff(codes[rising]))
    if len(changes) > max_cuts or len(np.unique(codes[gaps])) > 1:
        return None

    starts = np.append(0, changes + 1)
    ends = np.append(changes, len(rising) - 1)
    if log_chance_of_runs(ends - starts + 1) >= MAX_BANDS_LOG_CHANCE:
        return None
    return ends if _adjoin(lows=number[rising[starts]], highs=number[rising[ends]]) else None


def _adjoin(lows: Array, highs: Array) -> bool:
    """Whether bands share no value, and lie no further apart than they are wide.

    Clusters far apart are made by the category, not cut from the number.
    """
    distances = lows[1:] - highs[:-1]
    widths = highs - lows
    narrower = np.minimum(widths[1:], widths[:-1])
    are_disjoint = distances > 0
    are_far_apart = (narrower > 0) & (distances > narrower)
    return bool(are_disjoint.all() and not are_far_apart.any())


def _settled_by(keys: Array, targets: Mapping[Name, Array], rows: Array) -> list[Name]:
    """The targets that are constant within each key in these rows, as shuffled ones hardly are."""
    screened = rows[:SCREENED_ROWS]
    settled = []
    for name, target in targets.items():
        if not is_function(keys[screened], target[screened]):
            continue
        if not is_function(keys[rows], target[rows]):
            continue
        if log_chance_of_function(keys[rows], target[rows]) < MAX_LOG_CHANCE:
            settled.append(name)
    return settled


def is_function(keys: Array, results: Array) -> bool:
    """Whether rows with the same key have the same result."""
    result_of_key = np.zeros(keys.max(initial=0) + 1, dtype=results.dtype)
    result_of_key[keys] = results
    return bool((result_of_key[keys] == results).all())
