"""Finding the columns that sum up a cluster's rows, a person's, or a parent's children."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from causynth.arrays import count_true
from causynth.data.columns import Column
from causynth.data.nesting import OF_PERSON, Nesting, first_rows
from causynth.data.relations import Values
from causynth.data.span import COMPUTING_ERROR
from causynth.data.summaries import Statistic, Summary
from causynth.logic.chance import MAX_LOG_CHANCE
from causynth.logic.evidence import most_slips
from causynth.logic.tallies import possible_tallies
from causynth.logic.units import MIN_SEARCHED_UNITS, beats_chance, rows_of_first_units
from causynth.records import Array, Name

MAX_SEARCHED_ROWS = 20_000
STATISTICS: tuple[Statistic, ...] = ("sum", "mean", "min", "max", "median", "var", "std")


def find_summaries(
    columns: Mapping[Name, Column], cells: Values, nesting: Nesting, units: Mapping[int, Array]
) -> list[Summary]:
    """`cells` has numbers as they are, and labels encoded.

    `units` numbers each row's cluster and its person from 0, under their depths.
    """
    summaries: dict[Name, Summary] = {}
    varying = [column for column in columns.values() if column.varies]
    for depth, all_owners in units.items():
        shared = [each for each in varying if nesting.depth(each.name) == depth]
        if not shared or (depth == OF_PERSON and not nesting.has_visits):
            continue
        rows = rows_of_first_units(all_owners, MAX_SEARCHED_ROWS)
        values = {each.name: cells[each.name][rows] for each in varying}
        sources = [each for each in varying if nesting.depth(each.name) > depth]
        search = _Search(shared, sources, values, all_owners[rows])
        time = nesting.time if depth == OF_PERSON else None
        for summary in chain(search.of_numbers(time), search.tallies()):
            summaries.setdefault(summary.column, summary)
    return list(summaries.values())


@dataclass(frozen=True)
class _Search:
    shared: list[Column]
    sources: list[Column]
    values: Values
    units: Array

    def of_numbers(self, time: Name | None) -> Iterator[Summary]:
        shared = [each for each in self.shared if each.is_numeric]
        if not shared:
            return
        cells = np.array([self.values[each.name][self._heads] for each in shared])
        steps = np.array([each.step for each in shared])
        for candidate in _candidates([each.name for each in self.sources if each.is_numeric], time):
            computed = candidate.compute(self.values, self.units)[self._heads]
            for place in _likely(cells, steps, computed):
                plus = _constant_gap(shared[place], cells[place], computed)
                if plus is None:
                    continue
                summary = candidate.model_copy(update={"column": shared[place].name, "plus": plus})
                if self._suits_single_rows(summary, shared[place]):
                    yield summary

    def tallies(self) -> Iterator[Summary]:
        """A label is one only if it has two levels, such as no and yes."""
        for target in (each for each in self.shared if each.is_numeric or each.n_states == 2):
            cells = self.values[target.name][self._heads]
            for tally in possible_tallies(target, self.sources, self.values, self.units):
                computed = tally.compute(self.values, self.units)[self._heads]
                if _constant_gap(target, cells, computed) == 0:
                    yield tally

    def _suits_single_rows(self, summary: Summary, column: Column) -> bool:
        """A count of events is 0, not 1, in the empty row that a join leaves."""
        is_single = np.bincount(self.units)[self.units] == 1
        computed = summary.compute(self.values, self.units)[is_single]
        slips = count_true(missed(column, self.values[column.name][is_single], computed))
        return slips <= most_slips(len(computed))

    @cached_property
    def _heads(self) -> Array:
        """A single row is its own sum, mean and maximum, and so bears out none of them."""
        return first_rows(self.units)[np.bincount(self.units) > 1]


def missed(column: Column, cells: Array, computed: Array) -> Array:
    """Which cells are further from their statistic than rounding explains."""
    rounding = column.span.step / 2 if column.span else 0  # Too much rounds to a few levels.
    return np.abs(cells - computed) > rounding + COMPUTING_ERROR * np.abs(cells)


def _candidates(sources: list[Name], time: Name | None) -> Iterator[Summary]:
    """Their own column is left open."""
    yield Summary(column="", statistic="count")
    for source in sources:
        for statistic in STATISTICS:
            yield Summary(column="", statistic=statistic, source=source)
        if time in sources:
            yield Summary(column="", statistic="last", source=source, time=time)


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
