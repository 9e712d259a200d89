"""Rules on the rows of one unit together: a household, a ward, or a person's stays.

Each takes the rows' units, numbered from 0, and says which rows show a break.
"""

from typing import Annotated, Literal, TypeAlias

import numpy as np
import pandas as pd
from pydantic import Field

from causynth.data.relations import Values
from causynth.data.rules import SUM_ERROR
from causynth.records import Array, Name, Record


class _Composition(Record):
    column: Name

    @property
    def columns(self) -> tuple[Name, ...]:
        return (self.column,)


class Numbering(_Composition):
    """The column counts a unit's rows from `first` on, as a household's line number does."""

    form: Literal["numbering"] = "numbering"
    first: float

    def broken(self, values: Values, units: Array) -> Array:
        cells = values[self.column]
        places = pd.Series(cells).groupby(units).rank(method="first").to_numpy() - 1
        return np.asarray(cells != self.first + places)


class Quota(_Composition):
    """Just so many of a unit's rows have the level: one head, or one case in a matched set."""

    form: Literal["quota"] = "quota"
    level: float
    count: int

    def broken(self, values: Values, units: Array) -> Array:
        return np.asarray(
            np.bincount(units, values[self.column] == self.level)[units] != self.count
        )


class Once(_Composition):
    """No unit has one of these levels twice: a spouse, or a diagnosis."""

    form: Literal["once"] = "once"
    levels: Array

    def broken(self, values: Values, units: Array) -> Array:
        """The repeats, and not the first rows."""
        cells = values[self.column]
        is_repeat = pd.DataFrame({"unit": units, "cell": cells}).duplicated().to_numpy()
        return is_repeat & np.isin(cells, self.levels)


class Switch(_Composition):
    """Each unit takes on the level at its own point of a number, as in a stepped-wedge trial."""

    form: Literal["switch"] = "switch"
    level: float
    along: Name

    def points(self, values: Values, units: Array) -> Array:
        """Of each unit, the least number that has the level. It is infinite if none has."""
        with_level = np.where(values[self.column] == self.level, values[self.along], np.inf)
        points = np.full(units.max(initial=-1) + 1, np.inf)
        np.fmin.at(points, units, with_level)
        return points

    def broken(self, values: Values, units: Array) -> Array:
        is_past = values[self.along] >= self.points(values, units)[units]
        return is_past & (values[self.column] != self.level)

    @property
    def columns(self) -> tuple[Name, ...]:
        return (self.column, self.along)


class Spell(_Composition):
    """Each row is over before the next begins. The column is its end, or else its length."""

    form: Literal["spell"] = "spell"
    start: Name
    is_length: bool = False
    plus: float = 0.0
    """A length that counts both the first and the last day is one too long."""
    repeats: bool = False
    """Whether it may take several rows, as a stay does that has one for each diagnosis."""

    def ends(self, values: Values) -> Array:
        return values[self.column] + (values[self.start] + self.plus if self.is_length else 0)

    def broken(self, values: Values, units: Array) -> Array:
        """The rows that begin too early."""
        starts, ends = values[self.start], self.ends(values)
        order = np.lexsort((ends, starts, units))
        earlier, later = order[:-1], order[1:]
        overlaps = ends[earlier] - starts[later] > SUM_ERROR * np.abs(starts[later])
        if self.repeats:
            overlaps &= (starts[earlier] != starts[later]) | (ends[earlier] != ends[later])
        is_broken = np.zeros(len(units), dtype=bool)
        is_broken[later] = overlaps & (units[earlier] == units[later])
        return is_broken

    @property
    def columns(self) -> tuple[Name, ...]:
        return (self.start, self.column)


Composition: TypeAlias = Annotated[
    Numbering | Quota | Once | Switch | Spell, Field(discriminator="form")
]
