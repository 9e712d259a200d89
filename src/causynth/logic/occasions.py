"""What a person's rows at one time keep together: one ward for a stay, and no code twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from causynth.data.columns import Column
from causynth.data.compositions import Once
from causynth.data.relations import Values
from causynth.logic.evidence import most_slips
from causynth.logic.units import beats_chance, count_units_with, shuffled_around_gaps
from causynth.records import Array, Name

MAX_SEARCHED_LEVELS = 12
"""Of a label of which some levels do repeat, the commonest."""


@dataclass(frozen=True)
class Shared:
    """A unit's rows have one value, where they have any."""

    column: Name

    def broken(self, values: Values, units: Array) -> Array:
        cells = pd.Series(values[self.column])
        return np.asarray(cells.notna() & (cells != cells.groupby(units).transform("first")))


def find_within_occasions(
    columns: Sequence[Column], values: Values, occasions: Array
) -> list[Shared | Once]:
    search = _Search.of(columns, values, occasions)
    if not len(search.occasions):
        return []
    return [rule for column in columns for rule in search.rules_on(column)]


@dataclass(frozen=True)
class _Search:
    values: Values
    occasions: Array

    @classmethod
    def of(cls, columns: Sequence[Column], values: Values, occasions: Array) -> Self:
        """Among those of several rows."""
        rows = np.bincount(occasions)[occasions] > 1
        own = {column.name: values[column.name][rows] for column in columns}
        return cls(own, np.unique(occasions[rows], return_inverse=True)[1])

    def rules_on(self, column: Column) -> Iterator[Shared | Once]:
        name = column.name
        if self._is_clear(Shared(name)):
            yield Shared(name)
            return
        if column.span is not None:
            return
        cells = self.values[name]
        pooled = column.points[list(column.pooled_states)]
        levels = pd.Series(cells[~np.isin(cells, pooled)]).value_counts().index  # Commonest first.
        once = list(levels)
        if not self._is_clear(Once(column=name, levels=once)):
            common = levels[:MAX_SEARCHED_LEVELS]
            once = [each for each in common if self._is_clear(Once(column=name, levels=[each]))]
        if once:
            yield Once(column=name, levels=once)

    def _is_clear(self, rule: Shared | Once) -> bool:
        """Chance is what shuffled cells give."""
        count = self.occasions.max() + 1
        slips = self._broken_occasions(rule, self.values[rule.column])
        if slips > most_slips(count):
            return False
        shuffled = shuffled_around_gaps(self.values[rule.column])
        return beats_chance(slips, self._broken_occasions(rule, shuffled), count)

    def _broken_occasions(self, rule: Shared | Once, cells: Array) -> int:
        is_broken = rule.broken({rule.column: cells}, self.occasions)
        return count_units_with(is_broken, self.occasions)
