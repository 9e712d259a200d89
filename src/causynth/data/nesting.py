"""How a table's rows nest: people in clusters, and visits in people."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from causynth.records import Array, Name, Record

OF_CLUSTER, OF_PERSON, OF_ROW = range(3)
"""The depths of columns."""

UNIT = "⟨unit⟩"
PERSON = "⟨person⟩"
"""Beside encoded columns, these number each row's outermost unit and its person, from 0. In a
linked table, the parent row stands for the person."""


class Nesting(Record):
    cluster: Name | None = None
    of_clusters: list[Name] = []
    """The columns that are the same throughout a cluster."""
    has_visits: bool = False
    """Whether people have several rows."""
    traits: list[Name] = []
    """The other columns that are the same in all of a person's rows."""
    time: Name | None = None
    """Without it, a person's rows have no order. It may be empty in a person's only row."""
    of_occasions: list[Name] = []
    """The replaced columns that a person's rows at one time share, such as a stay's id."""
    schedule: Array | None = None
    """The encoded times in their order, if visits keep to a few that everyone shares."""
    series: dict[Name, Name] = {}
    """For a number that measures different things in turn, the category that says which."""

    @property
    def is_flat(self) -> bool:
        return self.cluster is None and not self.has_visits

    def depth(self, name: Name) -> int:
        if name in self.of_clusters:
            return OF_CLUSTER
        return OF_ROW if self.has_visits and name not in self.traits else OF_PERSON

    def innermost(self, clusters: Array, people: Array) -> Array:
        """The units whose members are rows: people if they have several, and else clusters."""
        return people if self.has_visits else clusters

    def of_members(self, names: Iterable[Name]) -> list[Name]:
        """Those that differ within the innermost units. A series' cells are of unlike things."""
        depth = OF_ROW if self.has_visits else OF_PERSON
        return [name for name in names if self.depth(name) == depth and name not in self.series]

    def moments(self, times: Array) -> Array:
        """Encoded times on the scale of their gaps: as they are, or as places in the schedule."""
        if self.schedule is None:
            return times
        places = pd.Index(self.schedule).get_indexer(times)
        is_off = places < 0
        places[is_off] = np.abs(times[is_off, None] - self.schedule).argmin(axis=1)
        return np.where(np.isnan(times), np.nan, places)


def first_rows(units: Array) -> Array:
    """Of each unit, in the order of their numbers."""
    return np.unique(units, return_index=True)[1]


def occasions_of(people: Array, times: Array) -> Array:
    """A number from 0 for each person and time."""
    return pd.Series(times).groupby([people, times], dropna=False).ngroup().to_numpy()


def first_of_units_with(is_marked: Array, units: Array) -> Array:
    """A mask that has one row of each unit in which any row is marked."""
    is_first = np.zeros(len(units), dtype=bool)
    is_first[first_rows(units)] = True
    return is_first & np.isin(units, units[is_marked])


def places_within(units: Array) -> Array:
    """How many rows of its unit come before each row."""
    return pd.Series(units).groupby(units).cumcount().to_numpy()
