"""Finding what every unit's rows keep together, and clearly would not by chance."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product

import numpy as np

from causynth.arrays import count_true, frequent_levels
from causynth.data.columns import Column
from causynth.data.compositions import Composition, Numbering, Once, Quota, Spell, Switch
from causynth.data.nesting import Nesting, first_rows, occasions_of
from causynth.data.relations import Values
from causynth.logic.evidence import most_slips
from causynth.logic.units import beats_chance, count_units_with, rows_of_first_units
from causynth.records import Array, Name

MAX_SEARCHED_ROWS = 5_000
"""What they show is then checked in all."""
MAX_STARTS = 4
"""The first so many dates. Each is tried with every number."""
MAX_SEARCHED_LEVELS = 6
"""Of a column, the commonest. A level that most units have is among them."""


def find_compositions(
    columns: Mapping[Name, Column], values: Values, nesting: Nesting, units: Array
) -> list[Composition]:
    """`units` numbers each row's person if people have several rows, and else its cluster."""
    if nesting.is_flat:
        return []
    own = [columns[name] for name in nesting.of_members(columns)]
    rows = rows_of_first_units(units, MAX_SEARCHED_ROWS)
    if nesting.time is not None:
        rows = rows[~np.isnan(values[nesting.time][rows])]
        rows = rows[first_rows(occasions_of(units[rows], values[nesting.time][rows]))]
    search = _Search({column.name: values[column.name][rows] for column in own}, units[rows])

    def holds_in_all(composition: Composition) -> bool:
        slips = count_units_with(composition.broken(values, units), units)
        return slips <= 2 * most_slips(units.max() + 1)

    if nesting.time is None:
        return list(filter(holds_in_all, search.compositions(own)))
    spells: list[Composition] = [
        spell.model_copy(update={"repeats": repeats})
        for spell in search.spells(own, nesting)
        for repeats in (False, True)
    ]
    return list(islice(filter(holds_in_all, spells), 1))


@dataclass(frozen=True)
class _Search:
    values: Values
    units: Array

    def compositions(self, columns: list[Column]) -> Iterator[Composition]:
        """Without those that follow from others, as one head does from the first line."""
        numbering = list(islice(self._numberings(columns), 1))
        yield from numbering
        settling = [each.column for each in numbering]
        numbers = [column for column in columns if column.is_quantity and not column.gaps]
        for column in columns:
            if column.span is not None or column.name in settling:
                continue
            levels = [each for each in _levels(column) if not self._follows(column, each, settling)]
            quotas = list(self._quotas(column, levels))
            if quotas:
                settling.append(column.name)
            others = [level for level in levels if level not in {each.level for each in quotas}]
            found: list[Composition] = [*quotas, *self._levels_that_come_once(column, others)]
            if not found and len(levels) == column.n_states == 2:
                found += islice(self._switches(column, numbers), 1)
            yield from found

    def spells(self, columns: list[Column], nesting: Nesting) -> Iterator[Spell]:
        """Only the tightest, of those that start at a date, or start or end at the time."""
        numbers = [each for each in columns if each.span]
        numbers = [each for each in numbers if not np.isnan(self.values[each.name]).any()]
        times = [each for each in numbers if each.name == nesting.time]
        starts = [each for each in numbers if each.name == nesting.time or each.dtype.is_time]
        if nesting.schedule is not None:
            starts = [each for each in starts if each.name != nesting.time]
        candidates = [
            spell
            for start, end in product(starts[:MAX_STARTS], columns)
            for spell in _possible_spells(start, end)
        ]
        candidates += [
            Spell(start=start.name, column=end.name)
            for start, end in product(numbers, times)
            if start is not end and not (start.dtype.is_time or end.dtype.is_time)
        ]
        clear = list(filter(self._is_clear_spell, candidates))
        if clear:
            yield max(clear, key=lambda spell: np.nanmean(self._lengths(spell)))

    def _is_clear_spell(self, spell: Spell) -> bool:
        """Chance is what it gives once the lengths are shuffled.

        An end that always lies before the next start needs less: that chance would ever pass it.
        """
        lengths = self._lengths(spell)
        if count_true(lengths < 0) > most_slips(len(lengths)):
            return False
        moved = {spell.column: self.values[spell.column] + lengths[self._shuffle] - lengths}
        if not (spell.is_length or self._broken_units(spell, self.values)):
            return self._broken_units(spell, {**self.values, **moved}) > 0
        return self._is_clear(spell, moved)

    def _lengths(self, spell: Spell) -> Array:
        return spell.ends(self.values) - self.values[spell.start]

    def _numberings(self, columns: list[Column]) -> Iterator[Numbering]:
        for column, first in product(columns, (0, 1)):
            candidate = Numbering(column=column.name, first=first)
            if column.is_numeric and self._is_clear(candidate):
                yield candidate

    def _quotas(self, column: Column, levels: list[float]) -> Iterator[Quota]:
        """Of two levels, one fixes the other."""
        cells = self.values[column.name]
        common = frequent_levels(cells[np.isin(cells, levels)], MAX_SEARCHED_LEVELS)
        for level in common[::-1]:
            count = int(np.median(np.bincount(self.units, cells == level)))
            candidate = Quota(column=column.name, level=level, count=count)
            if count and self._is_clear(candidate):
                yield candidate
                if column.n_states == 2:
                    return

    def _levels_that_come_once(self, column: Column, levels: list[float]) -> Iterator[Once]:
        """All the levels, or else those for which it is clear one by one."""
        cells = self.values[column.name]
        whole = Once(column=column.name, levels=levels)
        if self._is_clear(whole):
            yield whole
            return
        common = frequent_levels(cells[np.isin(cells, levels)], MAX_SEARCHED_LEVELS)
        once = [each for each in common if self._is_clear(Once(column=column.name, levels=[each]))]
        if once:
            yield Once(column=column.name, levels=once)

    def _switches(self, column: Column, numbers: list[Column]) -> Iterator[Switch]:
        """A point that is the same for all units is an ordinary rule."""
        as_one_unit = np.zeros_like(self.units)
        for number in numbers:
            for level in column.points:
                candidate = Switch(column=column.name, level=level, along=number.name)
                if not self._is_clear(candidate):
                    continue
                slips = count_true(candidate.broken(self.values, as_one_unit))
                if slips > most_slips(len(self.units)):
                    yield candidate

    def _follows(self, column: Column, level: float, others: list[Name]) -> bool:
        """Whether the level goes with just one value of another column."""
        has_level = self.values[column.name] == level
        return any(len(np.unique(self.values[name][has_level])) == 1 for name in others)

    def _is_clear(self, candidate: Composition, shuffled: Values | None = None) -> bool:
        """Chance is what it gives with these cells, or else with its last column shuffled."""
        count = self.units.max() + 1
        slips = self._broken_units(candidate, self.values)
        if slips > most_slips(count):
            return False
        name = candidate.columns[-1]
        shuffled = shuffled or {name: self.values[name][self._shuffle]}
        by_chance = self._broken_units(candidate, {**self.values, **shuffled})
        return beats_chance(slips, by_chance, count)

    def _broken_units(self, candidate: Composition, values: Values) -> int:
        return count_units_with(candidate.broken(values, self.units), self.units)

    @cached_property
    def _shuffle(self) -> Array:
        return np.random.default_rng(0).permutation(len(self.units))


def _possible_spells(start: Column, end: Column) -> Iterator[Spell]:
    if end is start or not end.is_quantity:
        return
    if end.dtype.is_time == start.dtype.is_time:
        yield Spell(start=start.name, column=end.name)
    if not end.dtype.is_time:
        for plus in (0, -1):
            yield Spell(start=start.name, column=end.name, is_length=True, plus=plus)


def _levels(column: Column) -> list[float]:
    """Not that which pools the rare ones."""
    return [level for state, level in enumerate(column.points) if state not in column.pooled_states]
