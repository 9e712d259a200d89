"""Rows of different linked tables that come from one encounter, such as a test and a diagnosis.

A table's own course says roughly when a row is. It is then drawn whether the row belongs to the
nearest row of an earlier table, and if so, how long before or after that it is.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from causynth.data.relations import Values
from causynth.data.schema import Schema
from causynth.records import Array
from causynth.synthesis.nested.helpers import helper_name

PARENT = helper_name("parent")
OFFSET = helper_name("time from the encounter")
NEAR_SHARE = 0.05
"""Of the usual time between encounters. By chance, a tenth of all times are so near to one."""
MIN_MEETING_SHARE = 0.2
"""Of a table's rows. Twice as many as chance puts there."""


@dataclass(frozen=True)
class Encounters:
    """The times of the tables so far, with the parent row that each belongs to."""

    times: pd.DataFrame | None = None

    def adding(self, table: Schema, values: Values, parents: Array) -> Self:
        time = table.nesting.time
        if time is None or table.named[time].span is None:
            return self
        own = pd.DataFrame({"parent": parents.astype(int), "time": values[time].astype(float)})
        return replace(self, times=pd.concat([self.times, own.dropna()]).sort_values("time"))

    def nearest(self, parents: Array, times: Array) -> Array:
        """NaN if the parent has none."""
        found = np.full(len(times), np.nan)
        if self.times is not None:
            asked = pd.DataFrame({"parent": parents.astype(int), "asked": times.astype(float)})
            asked = asked.dropna().sort_values("asked")
            found[asked.index] = pd.merge_asof(
                asked, self.times, None, "asked", "time", by="parent", direction="nearest"
            )["time"]
        return found

    def offsets(self, parents: Array, times: Array, reach: float) -> Array:
        """NaN for a time that is beyond the reach of any."""
        offsets = times - self.nearest(parents, times)
        return np.where(np.abs(offsets) <= reach, offsets, np.nan)

    def reach_for(self, table: Schema, values: Values, parents: Array) -> float | None:
        """How far a row may be from its encounter. None if this table's rows keep to none."""
        time = table.nesting.time
        if self.times is None or time is None or table.nesting.schedule is not None:
            return None
        gaps = self.times.groupby("parent")["time"].diff()
        reach = NEAR_SHARE * np.nan_to_num(gaps[gaps > 0].median())
        is_near = ~np.isnan(self.offsets(parents, values[time], reach))
        return float(reach) if is_near.mean() >= MIN_MEETING_SHARE else None
