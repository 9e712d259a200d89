"""Columns that sum up several rows: a school's mean score, or a patient's number of visits."""

from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from causynth.data.nesting import OF_CLUSTER, Nesting
from causynth.data.relations import Values
from causynth.records import Array, Name, Record

Statistic: TypeAlias = Literal["count", "sum", "mean", "median", "var", "std", "min", "max", "last"]


class Summary(Record):
    """A cluster's, a person's or a parent's column: a statistic of its rows, plus a constant."""

    column: Name
    statistic: Statistic
    source: Name | None = None
    """Its gaps are left out. A count of all rows has none."""
    time: Name | None = None
    """What says which row is the last."""
    plus: float = 0.0
    counted: tuple[float, float] | None = None
    """A range. The statistic is then that of 1 for each row whose source is in it, and else 0."""

    def compute(self, values: Values, units: Array) -> Array:
        """For each row, the statistic of its unit."""
        cells = pd.Series(np.ones(len(units)) if self.source is None else values[self.source])
        if self.counted is not None:
            cells = cells.between(*self.counted).astype(float)
        if self.time is not None:
            cells = cells.iloc[np.argsort(values[self.time], kind="stable")]
        of_rows = cells.groupby(units[cells.index]).transform(self.statistic).sort_index()
        return of_rows.to_numpy(dtype=float) + self.plus

    def units(self, nesting: Nesting, clusters: Array, people: Array) -> Array:
        """Those of the two whose rows it sums up."""
        return clusters if nesting.depth(self.column) == OF_CLUSTER else people

    @property
    def columns(self) -> tuple[Name, ...]:
        return (self.column,) if self.source is None else (self.column, self.source)
