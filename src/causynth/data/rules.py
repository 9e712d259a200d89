"""Rules on encoded values. Each says which rows break it, and what room it leaves a number."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import Field

from causynth.data.relations import Values
from causynth.records import Array, Name, Record

SUM_ERROR = 1e-14
"""Of a sum of several columns, relative to its terms. It is that of floating point, with a margin,
and is well under a millisecond between two dates."""


class Room(NamedTuple):
    """For each row, the least and the greatest value that a number may have. It may be empty."""

    low: Array
    high: Array

    @classmethod
    def free(cls, rows: int) -> Self:
        return cls(np.full(rows, -np.inf), np.full(rows, np.inf))

    @classmethod
    def none_where(cls, is_empty: Array) -> Self:
        return cls(np.where(is_empty, np.inf, -np.inf), np.where(is_empty, -np.inf, np.inf))

    def only_where(self, applies: Array) -> "Room":
        return Room(np.where(applies, self.low, -np.inf), np.where(applies, self.high, np.inf))

    def within(self, other: "Room") -> "Room":
        """An end that is NaN, since it comes from an empty cell, limits nothing."""
        return Room(np.fmax(self.low, other.low), np.fmin(self.high, other.high))


class _Rule(Record):
    observed: bool = False
    """It merely describes the real rows. A few of them may break it, and so may an intervention."""

    @property
    def ranges(self) -> "list[Within]":
        """The ranges that are parts of it."""
        return []


class Within(_Rule):
    """A column, or a weighted sum of several, lies from `low` to `high` if all are present."""

    form: Literal["within"] = "within"
    columns: tuple[Name, ...]
    weights: tuple[float, ...] = (1.0,)
    low: float = -np.inf
    high: float = np.inf
    strict: bool = False
    """Whether the ends themselves are left out."""

    @classmethod
    def ordering(cls, first: Name, second: Name, **fields: float | bool) -> Self:
        """About the second less the first."""
        return cls.model_validate({"columns": (first, second), "weights": (-1, 1), **fields})

    def broken(self, values: Values) -> Array:
        terms = list(self._terms(values))
        total = np.sum(terms, axis=0)
        error = SUM_ERROR * np.abs(terms).sum(axis=0) if len(terms) > 1 else 0
        if self.strict:
            return (total <= self.low + error) | (total >= self.high - error)
        return (total < self.low - error) | (total > self.high + error)

    def holds(self, values: Values) -> Array:
        is_present = ~np.isnan(list(self._terms(values))).any(axis=0)
        return is_present & ~self.broken(values)

    def room(self, name: Name, values: Values, nudge: float) -> Room:
        """`values` has a stand-in for the named column. `nudge` steps off a strict end."""
        if name not in self.columns:
            return Room.none_where(self.broken(values))
        weight = self.weights[self.columns.index(name)]
        others = {**values, name: np.zeros_like(values[name])}
        rest = np.sum(list(self._terms(others)), axis=0)
        ends = [(self.low - rest) / weight, (self.high - rest) / weight]
        low, high = ends if weight > 0 else reversed(ends)
        return Room(low + nudge, high - nudge) if self.strict else Room(low, high)

    def opposite(self) -> "Within | None":
        """None if it has two ends, so that its opposite is not one range."""
        if np.isfinite(self.low) == np.isfinite(self.high):
            return None
        ends = {"low": -np.inf, "high": self.low}
        if np.isfinite(self.high):
            ends = {"low": self.high, "high": np.inf}
        return self.model_copy(update=ends | {"strict": not self.strict})

    def _terms(self, values: Values) -> Iterator[Array]:
        for name, weight in zip(self.columns, self.weights, strict=True):
            yield weight * values[name]


class Among(_Rule):
    """The columns' values are one of some combinations or, if `negated`, none of them."""

    form: Literal["among"] = "among"
    columns: tuple[Name, ...]
    levels: list[Array]
    """Of each column, the values that are told apart, sorted. NaN is an empty cell."""
    combinations: Array
    """Combinations × columns: places among the levels. The one past the last is any other value."""
    negated: bool = False
    skips_gaps: bool = False
    """Whether it says nothing of a row in which one of its cells is empty."""

    @classmethod
    def values_of(cls, name: Name, keys: Array, **fields: bool) -> Self:
        levels = np.unique(keys)
        places = np.arange(len(levels))[:, None]
        return cls.model_validate(
            {"columns": (name,), "levels": [levels], "combinations": places, **fields}
        )

    def broken(self, values: Values) -> Array:
        pairs = zip(self.columns, self.levels, strict=True)
        places = tuple(_places(values[name], levels) for name, levels in pairs)
        is_broken = self._is_listed(places) == self.negated
        if self.skips_gaps:
            is_broken &= ~np.isnan([values[name] for name in self.columns]).any(axis=0)
        return is_broken

    def holds(self, values: Values) -> Array:
        return ~self.broken(values)

    def _is_listed(self, places: tuple[Array, ...]) -> Array:
        sizes = [len(levels) + 1 for levels in self.levels]
        listed = tuple(self.combinations.astype(int).reshape(-1, len(sizes)).T)
        if len(sizes) > 2:  # A table of all their cells could be huge.
            return np.isin(np.ravel_multi_index(places, sizes), np.ravel_multi_index(listed, sizes))
        table = np.zeros(sizes, dtype=bool)
        table[listed] = True
        return table[places]

    def room(self, name: Name, values: Values, nudge: float) -> Room:
        return Room.none_where(self.broken(values))


Clause: TypeAlias = Annotated[Within | Among, Field(discriminator="form")]


class IfThen(_Rule):
    form: Literal["if_then"] = "if_then"
    when: list[Clause]
    then: Clause

    @property
    def columns(self) -> tuple[Name, ...]:
        names = [name for clause in (*self.when, self.then) for name in clause.columns]
        return tuple(dict.fromkeys(names))

    @property
    def ranges(self) -> list[Within]:
        return [clause for clause in (*self.when, self.then) if isinstance(clause, Within)]

    def broken(self, values: Values) -> Array:
        applies = np.all([clause.holds(values) for clause in self.when], axis=0)
        return applies & self.then.broken(values)

    def room(self, name: Name, values: Values, nudge: float) -> Room:
        """Where the room is not one range, it is all left open."""
        free = Room.free(len(values[name]))
        ranges = []
        applies = np.ones(len(values[name]), dtype=bool)
        for clause in self.when:
            if isinstance(clause, Within) and name in clause.columns:
                ranges.append(clause)
            else:
                applies &= clause.holds(values)
        if not ranges:
            return self.then.room(name, values, nudge).only_where(applies)
        outside = ranges[0].opposite()
        if outside is None or len(ranges) > 1 or name in self.then.columns:
            return free
        return outside.room(name, values, nudge).only_where(applies & self.then.broken(values))


class RangeByLevel(_Rule):
    """Each level of the first column gives the second a range."""

    form: Literal["range_by_level"] = "range_by_level"
    columns: tuple[Name, Name]
    levels: Array
    lows: Array
    highs: Array
    """One for each level, and last the one for any other value."""

    @property
    def ranges(self) -> list[Within]:
        ends = dict.fromkeys(zip(self.lows, self.highs, strict=True))
        ends.pop((-np.inf, np.inf), None)
        return [Within(columns=self.columns[1:], low=low, high=high) for low, high in ends]

    def broken(self, values: Values) -> Array:
        low, high = self._room(values)
        number = values[self.columns[1]]
        return (number < low) | (number > high)

    def room(self, name: Name, values: Values, nudge: float) -> Room:
        return (
            self._room(values) if name == self.columns[1] else Room.none_where(self.broken(values))
        )

    def _room(self, values: Values) -> Room:
        places = _places(values[self.columns[0]], self.levels)
        return Room(self.lows[places], self.highs[places])


Rule: TypeAlias = Annotated[Within | Among | IfThen | RangeByLevel, Field(discriminator="form")]


def _places(values: Array, levels: Array) -> Array:
    """Each value's place among the sorted levels, or the one past the last."""
    if len(levels) == 1:  # The commonest case, and many times quicker.
        is_level = np.isnan(values) if np.isnan(levels[0]) else values == levels[0]
        return (~is_level).view(np.int8)
    places = np.searchsorted(levels, values)
    found = np.append(levels, np.inf)[places]
    is_found = (found == values) | (np.isnan(found) & np.isnan(values))
    return np.where(is_found, places, len(levels))
