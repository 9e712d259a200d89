"""Finding the columns that sum up a cluster's rows, a person's, or a parent's children."""

from collections.abc import Iterator, Mapping

import numpy as np

from causynth.arrays import count_true
from causynth.data.columns import Column
from causynth.data.nesting import OF_PERSON, OF_ROW, Nesting, first_rows
from causynth.data.relations import Values
from causynth.data.span import COMPUTING_ERROR
from causynth.data.summaries import Statistic, Summary
from causynth.logic.chance import MAX_LOG_CHANCE
from causynth.logic.evidence import most_slips
from causynth.logic.units import MIN_SEARCHED_UNITS, beats_chance, rows_of_first_units
from causynth.records import Array, Name

MAX_SEARCHED_ROWS = 20_000
STATISTICS: tuple[Statistic, ...] = ("sum", "mean", "min", "max", "median", "var", "std")


def find_summaries(
    columns: Mapping[Name, Column], numbers: Values, nesting: Nesting, units: Mapping[int, Array]
) -> list[Summary]:
    """`units` numbers each row's cluster and its person from 0, under their depths."""
    summaries: dict[Name, Summary] = {}
    varying = [name for name in numbers if columns[name].varies]
    for depth, all_owners in units.items():
        shared = [name for name in varying if nesting.depth(name) == depth]
        if not shared or (depth == OF_PERSON and not nesting.has_visits):
            continue
        rows = rows_of_first_units(all_owners, MAX_SEARCHED_ROWS)
        owners = all_owners[rows]
        values = {name: numbers[name][rows] for name in varying}
        # A single row is its own sum, mean and maximum, and so bears out none of them.
        heads = first_rows(owners)[np.bincount(owners) > 1]
        cells = np.array([values[name][heads] for name in shared])
        steps = np.array([columns[name].step for name in shared])
        for candidate in _candidates(varying, nesting, depth):
            computed = candidate.compute(values, owners)[heads]
            for place in _likely(cells, steps, computed):
                name = shared[place]
                plus = _constant_gap(columns[name], cells[place], computed)
                if plus is not None and name not in summaries:
                    summaries[name] = candidate.model_copy(update={"column": name, "plus": plus})
    return list(summaries.values())


def missed(column: Column, cells: Array, computed: Array) -> Array:
    """Which cells are further from their statistic than rounding explains."""
    rounding = column.span.step / 2 if column.span else 0  # Too much rounds to a few levels.
    return np.abs(cells - computed) > rounding + COMPUTING_ERROR * np.abs(cells)


def _candidates(names: list[Name], nesting: Nesting, depth: int) -> Iterator[Summary]:
    """Their own column is left open."""
    yield Summary(column="", statistic="count")
    for source in names:
        if nesting.depth(source) <= depth:
            continue
        for statistic in STATISTICS:
            yield Summary(column="", statistic=statistic, source=source)
        if depth == OF_PERSON and nesting.depth(source) == OF_ROW and nesting.time in names:
            yield Summary(column="", statistic="last", source=source, time=nesting.time)


def _likely(cells: Array, steps: Array, computed: Array) -> Array:
    """The columns that mostly change between units as the statistic does. It only saves time."""
    cells = cells[:, :MIN_SEARCHED_UNITS]
    changes = np.abs(np.diff(cells - computed[:MIN_SEARCHED_UNITS], axis=1))
    allowed = steps[:, None] + 4 * COMPUTING_ERROR * np.abs(cells[:, 1:])
    return np.flatnonzero(np.count_nonzero(changes > allowed, axis=1) <= cells.shape[1] / 2)


def _constant_gap(column: Column, cells: Array, computed: Array) -> float | None:
    """What the cells add to the statistic, if they clearly follow it. It is 0 if that will do."""
    is_present = ~np.isnan(cells + computed)
    cells = cells[is_present]
    computed = computed[is_present]
    if len(cells) < -MAX_LOG_CHANCE:
        return None
    for plus in (0.0, float(np.median(cells - computed))):
        slips = count_true(missed(column, cells, computed + plus))
        if slips > most_slips(len(cells)):
            continue
        shuffled = np.random.default_rng(0).permutation(computed)
        by_chance = count_true(missed(column, cells, shuffled + plus))
        if beats_chance(slips, by_chance, len(cells)):
            return plus
    return None
