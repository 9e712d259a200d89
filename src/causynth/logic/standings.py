"""Finding the columns that give a row's share of its unit or its rank, or mark the first."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from causynth.arrays import count_true
from causynth.data.columns import Column
from causynth.data.relations import Values
from causynth.data.span import COMPUTING_ERROR
from causynth.data.standings import Standing
from causynth.logic.chance import MAX_LOG_CHANCE
from causynth.logic.evidence import MAX_SLIPS_PER_EXPECTED, most_slips
from causynth.logic.summaries import missed
from causynth.records import Array, Name

SCREENED_UNITS = 60
"""They rule out nearly all candidates."""
MAX_SOURCES = 30
"""The first so many numbers. Each is tried with every column that could follow from it."""
SHARE_SCALES = (1, 100)
SIGNS = (-1, 1)


def find_standings(columns: list[Column], numbers: Values, units: Array) -> list[Standing]:
    """Of numeric columns that vary within the units, which are numbered from 0."""
    is_screened = units < SCREENED_UNITS
    screened = {column.name: numbers[column.name][is_screened] for column in columns}
    sources = [column.name for column in columns if column.span][:MAX_SOURCES]
    found: dict[Name, Standing] = {}
    for column in columns:
        for candidate in _candidates(column, sources, screened[column.name], units[is_screened]):
            slips = _misses(candidate, column, screened, units[is_screened])
            if slips <= most_slips(0) and _is_clear(candidate, column, numbers, units):
                found[column.name] = candidate
                break
    # A rank by a share is one by that share's own source too.
    return [
        each.model_copy(update={"source": found[each.source].source})
        if each.source in found
        else each
        for each in found.values()
    ]


def _candidates(
    column: Column, sources: list[Name], cells: Array, units: Array
) -> Iterator[Standing]:
    """Each measure has the same sum, or the same least value, in most units."""
    name = column.name
    others = [source for source in sources if source != name]
    totals = np.bincount(units, np.nan_to_num(cells))
    sizes = np.bincount(units)
    total = float(np.median(totals))
    if column.span is None and set(column.points) == {0, 1}:
        for source, sign in product(others if total == 1 else (), SIGNS):
            yield Standing(column=name, measure="first", source=source, scale=sign)
    elif np.mean(totals == sizes * (sizes + 1) / 2) > 1 / 2:
        for source, sign in product(others, SIGNS):
            yield Standing(column=name, measure="rank", source=source, scale=sign)
    elif column.span and column.is_from_zero_up and total > 0:
        rounding = sizes * column.step / 2 + COMPUTING_ERROR * total
        if np.mean(np.abs(totals - total) <= rounding) > 1 / 2:
            for source, scale in product(others, SHARE_SCALES):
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


def _is_clear(candidate: Standing, column: Column, numbers: Values, units: Array) -> bool:
    slips = _misses(candidate, column, numbers, units)
    shuffled = np.random.default_rng(0).permutation(numbers[candidate.source])
    by_chance = _misses(candidate, column, {**numbers, candidate.source: shuffled}, units)
    is_rare = slips <= min(most_slips(units.max() + 1), MAX_SLIPS_PER_EXPECTED * by_chance)
    return is_rare and by_chance > -MAX_LOG_CHANCE


def _misses(candidate: Standing, column: Column, numbers: Values, units: Array) -> int:
    """In units."""
    is_missed = missed(column, numbers[column.name], candidate.compute(numbers, units))
    return count_true(np.bincount(units, is_missed) > 0)
