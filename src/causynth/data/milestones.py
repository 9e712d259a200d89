"""What one linked table says of each parent, and the rules between two tables of one parent."""

from collections.abc import Collection
from typing import Literal, TypeAlias

import numpy as np

from causynth.data.relations import Values
from causynth.records import Array, Name, Record

Form: TypeAlias = Literal["needs", "excludes", "precedes"]


class Milestone(Record):
    """The first or the last time among a parent's rows, or among those that have some level."""

    table: str
    time: Name | None = None
    """Without one, it only says whether there are such rows."""
    is_last: bool = False
    category: Name | None = None
    level: float = 0.0

    @property
    def name(self) -> str:
        """Among the values of its parent, or of the other tables' rows."""
        end = "last" if self.is_last else "first"
        which = "" if self.category is None else f" with {self.category} {self.level!r}"
        what = "row" if self.time is None else self.time
        return f"⟨{self.table}: {end} {what} of all{which}⟩"

    @property
    def columns(self) -> tuple[Name, ...]:
        return tuple(name for name in (self.category, self.time) if name is not None)

    def compute(self, values: Values, parents: Array, count: int) -> Array:
        """For each of `count` parents. It is NaN for one without such rows."""
        times = np.zeros(len(parents)) if self.time is None else values[self.time]
        rows = slice(None) if self.category is None else values[self.category] == self.level
        found = np.full(count, np.nan)
        (np.fmax if self.is_last else np.fmin).at(found, parents[rows], times[rows])
        return found


class SiblingRule(Record):
    """So insulin needs a diagnosis of diabetes, which precedes it, and no test follows a death."""

    first: Milestone
    form: Form
    second: Milestone

    def broken(self, of_parents: Values) -> Array:
        return breaks(of_parents[self.first.name], self.form, of_parents[self.second.name])

    def joins(self, table: str, others: Collection[str]) -> bool:
        own, other = self.seen_from(table)
        return own.table == table and other.table in others

    def seen_from(self, table: str) -> tuple[Milestone, Milestone]:
        """That table's milestone, and the other's."""
        return (self.first, self.second) if self.first.table == table else (self.second, self.first)


def breaks(first: Array, form: Form, second: Array) -> Array:
    if form == "precedes":
        return first > second
    return ~np.isnan(first) & (np.isnan(second) == (form == "needs"))
