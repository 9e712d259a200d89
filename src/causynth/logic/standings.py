"""Finding the columns that say how a row stands among its unit's."""

from collections.abc import Iterator
from itertools import chain, product

import numpy as np

from causynth.data.columns import Column
from causynth.data.relations import Values
from causynth.data.schema import Schema
from causynth.data.span import COMPUTING_ERROR
from causynth.data.standings import Standing
from causynth.logic.evidence import most_slips
from causynth.logic.summaries import missed
from causynth.logic.units import beats_chance, count_units_with, shuffled_around_gaps
from causynth.records import Array, Name

SCREENED_UNITS = 60
"""They rule out nearly all candidates."""
MAX_SOURCES = 30
"""The first so many numbers. Each is tried with every column that could follow from it."""
MAX_MISSED_SHARE = 0.1
"""Of the screened rows. It only saves time."""
SHARE_SCALES = (1, 100)
SIGNS = (-1, 1)


def find_standings(schema: Schema, numbers: Values, units: Array) -> list[Standing]:
    """`units` numbers each row's person if people have several rows, and else its cluster."""
    nesting = schema.nesting
    if nesting.is_flat:
        return []
    varying = [name for name in nesting.of_members(numbers) if schema.named[name].varies]
    is_screened = units < SCREENED_UNITS
    screened = {name: numbers[name][is_screened] for name in varying}
    screened_units = units[is_screened]
    numeric = [name for name in varying if schema.named[name].is_quantity]
    changes = _changes(numeric, nesting.time, screened, screened_units)

    found: dict[Name, Standing] = {}
    for name in (each for each in varying if each in schema.nodes and each != nesting.time):
        column = schema.named[name]
        sources = [each for each in numeric if name not in schema.sources[each]]
        candidates = chain(
            _candidates(column, sources[:MAX_SOURCES], screened[name], screened_units),
            _matching_changes(column, screened[name], changes, sources),
        )
        for candidate in candidates:
            slips = _misses(candidate, column, screened, screened_units)
            if slips <= most_slips(0) and _is_clear(candidate, column, numbers, units):
                found[name] = candidate
                break
    return [each for name in found if (each := _from_drawn_source(found[name], found))]


def _from_drawn_source(standing: Standing, found: dict[Name, Standing]) -> Standing | None:
    """All are computed at once. A rank by a share is one by that share's own source too."""
    of_source = found.get(standing.source)
    if of_source is None or of_source.source == of_source.column:
        return standing
    if standing.measure in ("change", "deviation") or of_source.measure != "share":
        return None
    return standing.model_copy(update={"source": of_source.source})


def _changes(
    names: list[Name], time: Name | None, numbers: Values, units: Array
) -> list[tuple[Standing, Array]]:
    """Each number's, with its own column left open."""
    if time not in numbers:
        return []
    changes = [Standing(column="", measure="change", source=name, time=time) for name in names]
    return [(change, change.compute(numbers, units)) for change in changes]


def _matching_changes(
    column: Column, cells: Array, changes: list[tuple[Standing, Array]], sources: list[Name]
) -> Iterator[Standing]:
    for change, computed in changes:
        if change.source in sources and missed(column, cells, computed).mean() < MAX_MISSED_SHARE:
            yield change.model_copy(update={"column": column.name})


def _candidates(
    column: Column, sources: list[Name], cells: Array, units: Array
) -> Iterator[Standing]:
    """Each measure has the same sum, or the same least value, in most units."""
    name = column.name
    totals = np.bincount(units, np.nan_to_num(cells))
    sizes = np.bincount(units)
    total = float(np.median(totals))
    if column.span is None and set(column.points) == {0, 1}:
        for source, sign in product(sources if total == 1 else (), SIGNS):
            yield Standing(column=name, measure="first", source=source, scale=sign)
    elif np.mean(totals == sizes * (sizes + 1) / 2) > 1 / 2:
        for source, sign in product(sources, SIGNS):
            yield Standing(column=name, measure="rank", source=source, scale=sign)
        yield Standing(column=name, measure="rank", source=name)
    elif column.span and np.mean(np.abs(totals) <= sizes * _rounding(column, cells)) > 1 / 2:
        yield from (Standing(column=name, measure="deviation", source=each) for each in sources)
    elif column.span and column.is_from_zero_up and total > 0:
        rounding = sizes * column.step / 2 + COMPUTING_ERROR * total
        if np.mean(np.abs(totals - total) <= rounding) > 1 / 2:
            for source, scale in product(sources, SHARE_SCALES):
                yield Standing(column=name, measure="share", source=source, scale=scale)
            misses = np.abs(totals - total)
            slack = misses[misses <= rounding].max() + COMPUTING_ERROR * total
            yield Standing(
                column=name,
                measure="share",
                source=name,
                scale=total,
                step=column.step,
                slack=slack,
            )


def _rounding(column: Column, cells: Array) -> float:
    return column.step / 2 + COMPUTING_ERROR * float(np.nanmax(np.abs(cells), initial=0))


def _is_clear(candidate: Standing, column: Column, numbers: Values, units: Array) -> bool:
    """Chance is what a shuffled source gives."""
    slips = _misses(candidate, column, numbers, units)
    shuffled = shuffled_around_gaps(numbers[candidate.source])
    by_chance = _misses(candidate, column, {**numbers, candidate.source: shuffled}, units)
    return beats_chance(slips, by_chance, units.max() + 1)


def _misses(candidate: Standing, column: Column, numbers: Values, units: Array) -> int:
    """In units."""
    is_missed = missed(column, numbers[column.name], candidate.compute(numbers, units))
    return count_units_with(is_missed, units)
