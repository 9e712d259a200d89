"""A column's pandas type, and the conversion of numbers, booleans and times to floats and back."""

import datetime
import decimal
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types

from causynth.data.dates import spelled, times_in
from causynth.data.families import CellFamily, describe_cells
from causynth.data.notation import Durations, Readings
from causynth.data.settings import Kind
from causynth.errors import InputError
from causynth.records import Array, Record

DAY_MS = 86_400_000
"""The milliseconds of a day. Times are kept to the millisecond."""
ROUND_TRIP_CELLS = 3
"""Converted there and back to try a type. It is the type that fails, so a few cells show it."""

_REFUSED_TYPES = ("period", "Sparse", "complex")


class Dtype(Record):
    """Times count in days since 1970, so that rules can mix them with numbers of days."""

    name: str
    family: CellFamily
    zone: str | None = None
    local_dates: bool = False
    """Whether the times are all midnights in their zone. Those count on the local clock, and
    others in UTC."""
    spelling: str | None = None
    """The strftime format of times that the table holds as text or as digits."""
    notation: Readings | Durations | None = None
    """How numbers that the table holds as text are written."""
    places: int = 0
    """The decimal places of `decimal.Decimal` values."""
    categories: list[Any] | None = None
    ordered: bool = False
    intervals: tuple[list[tuple[int | float, int | float]], str] | None = None
    """The ends of categories that are intervals, and their closed side."""

    @classmethod
    def of(cls, series: pd.Series, declared: Kind | None = None) -> Self:
        """Refuses a type that could not be given back."""
        try:
            dtype = cls._describing(series, declared)
            dtype._round_trip(series.dropna().head(ROUND_TRIP_CELLS))
            if not dtype.name.startswith(_REFUSED_TYPES):
                return dtype
        except InputError:  # It is a ValueError too, but already says what to do.
            raise
        except (TypeError, ValueError, KeyError, NotImplementedError):
            pass
        raise InputError(
            f'Column "{series.name}" has the type {series.dtype}. '
            "Convert it to plain numbers, dates or text."
        )

    @classmethod
    def _describing(cls, series: pd.Series, declared: Kind | None) -> Self:
        """A categorical column has the type of its levels, with the levels added."""
        if not isinstance(series.dtype, pd.CategoricalDtype):
            return cls(**describe_cells(series, declared))
        levels = series.cat.categories
        of_levels = cls._describing(pd.Series(levels, name=series.name), declared)
        if of_levels.family == "text":
            categories = levels.astype(str).tolist()
        else:
            categories = of_levels.to_numbers(pd.Series(levels)).tolist()
        update = {"categories": categories, "ordered": series.cat.ordered}
        if isinstance(levels, pd.IntervalIndex) and types.is_numeric_dtype(levels.left):
            ends = zip(levels.left.tolist(), levels.right.tolist(), strict=True)
            update["intervals"] = (list(ends), levels.closed)
        return of_levels.model_copy(update=update)

    def _round_trip(self, cells: pd.Series) -> pd.Series:
        if self.family == "text":
            return self.cast(cells.astype(str))
        return self.from_numbers(self.to_numbers(cells))

    @property
    def is_time(self) -> bool:
        """Whether the cells are points on the calendar. Durations and times of day are not."""
        return self.family in ("datetime", "date")

    @property
    def _counts_days(self) -> bool:
        return self.is_time or self.family in ("duration", "time")

    @property
    def unit(self) -> str:
        """If the cells tell it."""
        if isinstance(self.notation, Readings):
            return self.notation.unit.strip()
        return "days" if self._counts_days else ""

    @property
    def stand_ins(self) -> list[float]:
        """The numbers that stand for readings beyond a limit of detection."""
        limits = self.notation.limits if isinstance(self.notation, Readings) else []
        return [limit.number for limit in limits]

    def holds(self, number: float) -> bool:
        low, high = self.limits()
        return low <= number <= high

    def limits(self) -> tuple[float, float]:
        """The least and the greatest number that the type can hold."""
        if isinstance(self.notation, Readings):
            return self.notation.low, self.notation.high
        if self.is_time or not types.is_integer_dtype(self.name):
            return -np.inf, np.inf
        numpy_name = self.name.lower().removesuffix("[pyarrow]")
        limits = np.iinfo(numpy_name)
        return float(limits.min), float(limits.max)

    def to_numbers(self, series: pd.Series) -> Array:
        """Floats, with NaN for a gap."""
        if isinstance(series.dtype, pd.CategoricalDtype):
            series = series.astype(object)
        if self.notation and types.is_string_dtype(series.dropna()):
            return self.notation.numbers(series)
        is_spelled_out = self.spelling and not types.is_datetime64_any_dtype(series)
        if is_spelled_out or self.family == "time":
            series = series.convert_dtypes().astype(str)
        if self.is_time:
            series = self._since_1970(series)
        if self._counts_days:
            milliseconds = pd.to_timedelta(series) / pd.Timedelta(1, "ms")
            series = milliseconds / DAY_MS
        return series.to_numpy(dtype=float, na_value=np.nan)

    def _since_1970(self, series: pd.Series) -> pd.Series:
        if self.spelling and not types.is_datetime64_any_dtype(series):
            times = times_in(series.reset_index(drop=True), self.spelling)
            if times.count() < series.count():
                raise ValueError("not a time")
        else:
            times = pd.to_datetime(series, utc=True)
        zone = self.zone if self.local_dates else "UTC"
        clock = times.dt.tz_convert(zone).dt.tz_localize(None)
        return clock.dt.as_unit("ms") - pd.Timestamp(0).as_unit("ms")

    def days(self, moment: Any) -> float:
        """A time or a duration that a user wrote, in the column's own zone unless it names one."""
        if self.family == "duration":
            return pd.Timedelta(moment) / pd.Timedelta(days=1)
        if isinstance(moment, str):
            moment = datetime.datetime.fromisoformat(moment)
        stamp = pd.Timestamp(moment)
        if stamp.tz is None:
            stamp = stamp.tz_localize(self.zone or "UTC")
        (days,) = self.to_numbers(pd.Series([stamp]))
        return float(days)

    def from_numbers(self, values: Array) -> pd.Series:
        """The inverse of `to_numbers`."""
        if self.notation:
            return self.cast(self.notation.text(values))
        if self._counts_days:
            return self.cast(self._from_days(values))
        series = pd.Series(values)
        if self.family == "boolean":
            series = series.astype("boolean")
        elif self.family == "fixed":
            series = series.map(self._to_decimal)
        elif self.family == "number" and not types.is_numeric_dtype(self.name):
            series = series.convert_dtypes()  # As text or objects, whole numbers get no ".0".
        return self.cast(series)

    def _from_days(self, days: Array) -> pd.Series:
        unit = "timedelta64[ms]" if self.family == "duration" else "datetime64[ms]"
        times = pd.Series(np.round(days * DAY_MS).astype(unit))
        has_offset = "%z" in (self.spelling or "")
        if self.local_dates:
            times = times.dt.tz_localize(self.zone, ambiguous=True, nonexistent="shift_forward")
        elif self.zone or has_offset:
            times = times.dt.tz_localize("UTC").dt.tz_convert(self.zone or "UTC")

        if self.spelling:
            return spelled(times, self.spelling)
        if self.family in ("date", "time"):
            parts = times.dt.date if self.family == "date" else times.dt.time
            return parts.astype(object).where(times.notna(), None)
        return times

    def _to_decimal(self, number: float) -> decimal.Decimal | None:
        if np.isnan(number):
            return None
        return decimal.Decimal(f"{number:.{self.places}f}")

    def cast(self, series: pd.Series) -> pd.Series:
        """Cells of this family, in this very type."""
        series = series.astype(self.name)
        if self.categories is None:
            return series
        levels = self._levels()
        codes = pd.Index(levels).get_indexer(series)
        if self.intervals:
            levels = pd.IntervalIndex.from_tuples(*self.intervals)
        categorical = pd.Categorical.from_codes(codes, levels, self.ordered)
        return pd.Series(categorical, index=series.index)

    def _levels(self) -> pd.Series:
        """The stored `categories`, as cells."""
        if self.family == "text":
            return pd.Series(self.categories, dtype=self.name)
        of_levels = self.model_copy(update={"categories": None})
        return of_levels.from_numbers(np.array(self.categories, dtype=float))

    def with_gaps(self) -> Self:
        """The nearest type that can hold a missing value."""
        if not isinstance(types.pandas_dtype(self.name), np.dtype):
            return self
        nullable = self.name.replace("uint", "UInt").replace("int", "Int")
        nullable = nullable.replace("bool", "boolean")
        return self.model_copy(update={"name": nullable})
