"""Clocks and calendars, for moments that are encoded as days since 1970."""

from typing import Literal, Self, TypeAlias, get_args

import numpy as np
import pandas as pd

from causynth.data.dtypes import DAY_MS
from causynth.records import Array, Record

CalendarPart: TypeAlias = Literal["day_of_week", "month", "year", "hour", "day", "day_of_year"]
TimeUnit: TypeAlias = Literal[
    "completed years",
    "completed months",
    "new years",
    "new months",
    "midnights",
    "whole days",
    "whole weeks",
    "whole months of 30 days",
    "whole months of 30.44 days",
    "whole years of 365 days",
    "whole years of 365.25 days",
    "nearest weeks",
    "nearest months",
    "nearest years",
]
"""The ways in which people count the time between two dates."""
TIME_UNITS: tuple[TimeUnit, ...] = get_args(TimeUnit)
YEAR_DAYS = 365.25
_WHOLE_UNITS = {
    "whole days": 1,
    "whole weeks": 7,
    "whole months of 30 days": 30,
    "whole months of 30.44 days": YEAR_DAYS / 12,
    "whole years of 365 days": 365,
    "whole years of 365.25 days": YEAR_DAYS,
}
_NEAREST_UNITS = {"nearest weeks": 7, "nearest months": YEAR_DAYS / 12, "nearest years": YEAR_DAYS}
MIN_MONTHLY_DATES = 5
"""So many fall on one day of the month by chance about once in a million tables."""


def on_the_clock(days: Array, zone: str | None) -> Array:
    """Moments in UTC, as a clock in the zone shows them."""
    if zone is None:
        return days
    in_utc = _moments(days)
    offsets = in_utc.tz_localize("UTC").tz_convert(zone).tz_localize(None) - in_utc
    return days + (offsets / pd.Timedelta(days=1)).to_numpy()


def calendar_part(days: Array, part: CalendarPart, zone: str | None) -> Array:
    numbers = getattr(_moments(on_the_clock(days, zone)), part)
    return np.where(np.isfinite(days), numbers, np.nan)


def time_between(start: Array, end: Array, unit: TimeUnit) -> Array:
    """Both are as a clock shows them."""
    days = (end - start).round(9)  # To the millisecond.
    if unit in _WHOLE_UNITS:
        return np.floor(days / _WHOLE_UNITS[unit])
    if unit in _NEAREST_UNITS:
        return np.round(days / _NEAREST_UNITS[unit])
    if unit == "midnights":
        return np.floor(end) - np.floor(start)
    if unit == "new years":
        count = _months(end) // 12 - _months(start) // 12
    else:
        count = _months(end) - _months(start)
    if unit in ("completed years", "completed months"):
        count = count - (_moments(end).day < _moments(start).day)
    if unit == "completed years":
        count = count // 12
    return np.where(np.isnan(days), np.nan, count)


class MonthGrid(Record):
    """One day in every so many months, as when only the month or the year is known."""

    day: int
    """Of the month, or the last one of a shorter month."""
    step: int
    offset: int
    """The months since 1970 leave this remainder, in steps."""

    @classmethod
    def of(cls, distinct_days: Array) -> Self | None:
        """None if these dates lie on no such grid."""
        if len(distinct_days) < MIN_MONTHLY_DATES:
            return None
        months = _months(distinct_days)
        step = max(int(np.gcd.reduce(np.diff(months))), 1)
        day = int(_moments(distinct_days).day.max())
        grid = cls(day=day, step=step, offset=int(months[0] % step))
        return grid if np.array_equal(grid.at_most(distinct_days), distinct_days) else None

    def at_most(self, days: Array) -> Array:
        before, _ = self._around(days)
        return before

    def at_least(self, days: Array) -> Array:
        before, after = self._around(days)
        return np.where(before == days, before, after)

    def nearest(self, days: Array) -> Array:
        before, after = self._around(days)
        with np.errstate(invalid="ignore"):
            return np.where(days - before <= after - days, before, after)

    def _around(self, days: Array) -> tuple[Array, Array]:
        """The grid's last date up to each moment, and the next. What is not finite stays."""
        months = _months(days)
        months = months - (months - self.offset) % self.step
        months = np.where(self._date_in(months) > days, months - self.step, months)
        before, after = self._date_in(months), self._date_in(months + self.step)
        return np.where(np.isfinite(days), before, days), np.where(np.isfinite(days), after, days)

    def _date_in(self, months: Array) -> Array:
        first_day, of_next = (
            np.asarray(each).astype("datetime64[M]").astype("datetime64[D]").astype(float)
            for each in (months, months + 1)
        )
        return np.minimum(first_day + self.day, of_next) - 1


def _months(days: Array) -> Array:
    whole_days = np.floor(np.where(np.isfinite(days), days, 0))
    return np.asarray(whole_days).astype("datetime64[D]").astype("datetime64[M]").astype(int)


def _moments(days: Array) -> pd.DatetimeIndex:
    """1970 stands in for what is not finite."""
    milliseconds = np.round(np.where(np.isfinite(days), days, 0) * DAY_MS)
    return pd.DatetimeIndex(milliseconds.astype("datetime64[ms]"))
