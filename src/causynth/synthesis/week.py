"""A clock on which the week runs evenly, so that engines need not learn weekdays and hours."""

from typing import Self

import numpy as np
import pandas as pd

from causynth.data.calendar import on_the_clock
from causynth.logic.holes import DAY_HOURS, WEEK_DAYS, slots_of, week_phases
from causynth.records import Array, Record
from causynth.synthesis.engines.marginal import Marginal

MIN_OPEN_SHARE = 0.95
"""Of the people. If more are at hours that few share, the table is too small to close those."""


class Week(Record):
    phases: Marginal
    """Of the real moments within their weeks."""
    zone: str | None = None
    """Whose clock people keep to, if the moments are in UTC."""
    open_hours: Array | None = None
    """Those of the day that many have. A stray moment at night hides its hole in `phases`."""

    @classmethod
    def fit(cls, days: Array, people: Array, min_people: int, zone: str | None) -> Self:
        phases = week_phases(on_the_clock(days, zone))
        held = np.unique(np.column_stack([phases, people]), axis=0)[:, 0]
        distinct, holders = np.unique(held, return_counts=True)
        people_by_hour = pd.Series(people).groupby(slots_of(phases)[1]).nunique()
        hours = people_by_hour.index[people_by_hour >= min_people].to_numpy()
        are_most = people_by_hour[hours].sum() >= MIN_OPEN_SHARE * people_by_hour.sum()
        return cls(
            phases=Marginal.fit(phases, shared=distinct[holders >= min_people]),
            zone=zone,
            open_hours=hours if len(hours) > 1 and are_most else None,
        )

    def evened(self, days: Array, within: Array | float) -> Array:
        """A moment that many share becomes a stretch, and `within` picks a place in that."""
        days = on_the_clock(days, self.zone)
        with np.errstate(invalid="ignore"):
            phases = week_phases(days)
            start, end = self.phases.share_range(phases)
            evened = days - phases + WEEK_DAYS * (start + within * (end - start))
        return np.where(np.isinf(days), days, evened)

    def nearest_open(self, days: Array) -> Array:
        """Each moment, or if no real one is at that time of the week, the nearest that is."""
        phases = week_phases(on_the_clock(days, self.zone))
        values = self.phases.values
        ends = np.r_[values[-1] - WEEK_DAYS, values, values[0] + WEEK_DAYS]
        is_hole = np.r_[True, np.diff(self.phases.shares) == 0, True]
        stretch = (np.searchsorted(ends, phases) - 1).clip(0, len(is_hole) - 1)
        back = ends[stretch] - phases
        forward = ends[stretch + 1] - phases
        moves = np.where(is_hole[stretch], np.where(forward < -back, forward, back), 0)
        return days + moves + self._to_open_hour(phases + moves)

    def _to_open_hour(self, phases: Array) -> Array | float:
        """In days. It is the least number of whole hours."""
        if self.open_hours is None:
            return 0.0
        hours = np.nan_to_num(slots_of(phases)[1])
        half_a_day = DAY_HOURS / 2
        moves = (self.open_hours - np.arange(DAY_HOURS)[:, None] + half_a_day) % DAY_HOURS
        moves -= half_a_day
        shortest = moves[np.arange(DAY_HOURS), np.abs(moves).argmin(axis=1)]
        return shortest[hours.astype(int)] / DAY_HOURS

    def restored(self, evened: Array) -> Array:
        weeks, shares = np.divmod(evened / WEEK_DAYS, 1)
        phases = self.phases.quantile(shares)
        local = WEEK_DAYS * weeks + phases + self._to_open_hour(phases)
        nearly = local - (on_the_clock(local, self.zone) - local)
        return local - (on_the_clock(nearly, self.zone) - nearly)
