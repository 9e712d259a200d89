"""Columns that say how a row stands among its unit's, such as its share or its rank."""

from typing import Literal

import numpy as np
import pandas as pd

from causynth.data.nesting import Nesting, places_within
from causynth.data.relations import Values
from causynth.records import Array, Name, Record


class Standing(Record):
    """It is kept and checked as a `Summary` is."""

    column: Name
    measure: Literal["share", "rank", "first", "change", "deviation"]
    """A "first" marks the row of rank 1, a change is since the row before, and a deviation is
    from the unit's mean."""
    source: Name
    """A share or a rank may be its own source. Then it only has to add up, or to count the rows."""
    scale: float = 1.0
    """What the shares add up to. It is 1 if ranks count from the least number, and else −1."""
    time: Name | None = None
    """What says which row comes before."""
    step: float = 0.0
    slack: float = 0.0
    """Of a share that is its own source: its grid, and by how much rounding lets a sum miss."""

    def compute(self, values: Values, units: Array) -> Array:
        cells = values[self.source]
        if self.measure == "share":
            return self._shares(cells, units)
        if self.measure == "deviation":
            return np.asarray(cells - pd.Series(cells).groupby(units).transform("mean"))
        if self.time is not None:
            in_order = pd.Series(cells).iloc[np.argsort(values[self.time], kind="stable")]
            return in_order.groupby(units[in_order.index]).diff().sort_index().to_numpy()
        # Ties go as the column has them.
        is_rank = self.measure == "rank"
        order = np.lexsort(
            (values[self.column] * (1 if is_rank else -1), self.scale * cells, units)
        )
        places = np.empty(len(units))
        places[order] = places_within(units[order])
        return np.where(np.isnan(cells), np.nan, places + 1 if is_rank else places == 0)

    def units(self, nesting: Nesting, clusters: Array, people: Array) -> Array:
        return nesting.innermost(clusters, people)

    @property
    def columns(self) -> tuple[Name, ...]:
        return tuple(dict.fromkeys([self.column, self.source]))

    def _shares(self, cells: Array, units: Array) -> Array:
        totals = pd.Series(cells).groupby(units).transform("sum").to_numpy()
        shares = self.scale * cells / np.where(totals, totals, np.nan)
        if self.source != self.column:
            return np.asarray(shares)
        if self.step:  # The running sums are rounded, so that the last is exact.
            ends = pd.Series(shares).groupby(units).cumsum().to_numpy() / self.step
            shares = self.step * (ends.round() - (ends - shares / self.step).round())
        return np.where(np.abs(totals - self.scale) <= self.slack, cells, shares)
