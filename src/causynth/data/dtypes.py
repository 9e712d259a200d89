"""A column's pandas type, and the conversion of numbers, booleans and times to floats and back."""

import datetime
import decimal
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types

from causynth.data.dates import spelling_of
from causynth.data.settings import Kind
from causynth.errors import InputError
from causynth.records import Array, Record

Family: TypeAlias = Literal[
    "text", "number", "boolean", "datetime", "date", "time", "duration", "fixed"
]

DAY_MS = 86_400_000

_FAMILIES: dict[str, Family] = {
    "integer": "number",
    "floating": "number",
    "mixed-integer-float": "number",
    "decimal": "fixed",
    "boolean": "boolean",
    "datetime64": "datetime",
    "datetime": "datetime",
    "date": "date",
    "time": "time",
    "timedelta64": "duration",
    "timedelta": "duration",
}


class Dtype(Record):
    """Times count in days since 1970, so that rules can mix them with numbers of days."""

    name: str
    family: Family
    zone: str | None = None
    local_dates: bool = False
    """Whether the times are all midnights in their zone. Those count on the local clock, and others in UTC."""
    spelling: str | None = None
    """The strftime format of times that the table holds as text or as digits."""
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
            dtype = cls._of(series, declared)
            head = series.dropna().head(3)
            dtype.cast(head.astype(str)) if dtype.family == "text" else dtype.from_numbers(
                dtype.to_numbers(head)
            )
            if not dtype.name.startswith(("period", "Sparse", "complex")):
                return dtype
        except InputError:
            raise
        except (TypeError, ValueError, KeyError, NotImplementedError):
            pass
        raise InputError(
            f'Column "{series.name}" has the type {series.dtype}. Convert it to plain numbers, dates or text.'
        )

    @classmethod
    def _of(cls, series: pd.Series, declared: Kind | None) -> Self:
        if isinstance(series.dtype, pd.CategoricalDtype):
            levels = series.cat.categories
            inner = cls._of(pd.Series(levels, name=series.name), declared)
            stored = (
                levels.astype(str)
                if inner.family == "text"
                else inner.to_numbers(pd.Series(levels))
            )
            update = {"categories": stored.tolist(), "ordered": series.cat.ordered}
            if isinstance(levels, pd.IntervalIndex) and types.is_numeric_dtype(levels.left):
                update["intervals"] = (
                    list(zip(levels.left.tolist(), levels.right.tolist(), strict=True)),
                    levels.closed,
                )
            return inner.model_copy(update=update)
        name, present = str(series.dtype), series.dropna()
        family = _FAMILIES.get(types.infer_dtype(present), "text")
        if family == "datetime" and (zone := pd.to_datetime(present.head(1)).dt.tz):
            local = pd.to_datetime(present, utc=True).dt.tz_convert(zone).dt.tz_localize(None)
            return cls(
                name=name,
                family=family,
                zone=str(zone),
                local_dates=(local == local.dt.normalize()).all(),
            )
        if family == "fixed":
            places = max(-int(value.as_tuple().exponent) for value in present.head(10_000))
            return cls(name="object", family=family, places=max(places, 0))
        may_be_times = family == "text" or types.is_integer_dtype(series)
        if (
            may_be_times
            and declared not in ("id", "text", "integer", "decimal")
            and (spelling := spelling_of(present))
        ):
            return cls(name=name, family="datetime", spelling=spelling)
        if family == "text" and _holds_numbers(present, declared):
            return cls(name=name, family="number")
        return cls(name="object" if name.startswith("interval") else name, family=family)

    @property
    def is_time(self) -> bool:
        return self.family in ("datetime", "date")

    def holds(self, number: float) -> bool:
        low, high = self.limits()
        return low <= number <= high

    def limits(self) -> tuple[float, float]:
        if self.is_time or not types.is_integer_dtype(self.name):
            return -np.inf, np.inf
        limits = np.iinfo(self.name.lower().removesuffix("[pyarrow]"))
        return float(limits.min), float(limits.max)

    def to_numbers(self, series: pd.Series) -> Array:
        if isinstance(series.dtype, pd.CategoricalDtype):
            series = series.astype(object)
        if self.family == "time" or (self.spelling and not types.is_datetime64_any_dtype(series)):
            series = series.convert_dtypes().astype(str)
        if self.is_time:
            series = pd.to_datetime(series, format=self.spelling, utc=True)
            series = series.dt.tz_convert(self.zone if self.local_dates else "UTC").dt.tz_localize(
                None
            )
            series = series.dt.as_unit("ms") - pd.Timestamp(0).as_unit("ms")
        if self.is_time or self.family in ("duration", "time"):
            series = pd.to_timedelta(series) / pd.Timedelta(1, "ms") / DAY_MS
        return series.to_numpy(dtype=float, na_value=np.nan)

    def days(self, moment: Any) -> float:
        """A time or a duration that a user wrote, in the column's own zone unless it names one."""
        if self.family == "duration":
            return pd.Timedelta(moment) / pd.Timedelta(days=1)
        stamp = pd.Timestamp(
            datetime.datetime.fromisoformat(moment) if isinstance(moment, str) else moment
        )
        return float(
            self.to_numbers(
                pd.Series([stamp if stamp.tz else stamp.tz_localize(self.zone or "UTC")])
            )[0]
        )

    def from_numbers(self, values: Array) -> pd.Series:
        series = pd.Series(values)
        if self.is_time or self.family in ("duration", "time"):
            unit = "timedelta64[ms]" if self.family == "duration" else "datetime64[ms]"
            series = pd.Series(np.round(values * DAY_MS).astype(unit))
        if self.local_dates:
            series = series.dt.tz_localize(self.zone, ambiguous=True, nonexistent="shift_forward")
        elif self.zone or "%z" in (self.spelling or ""):
            series = series.dt.tz_localize("UTC").dt.tz_convert(self.zone or "UTC")
        if self.spelling:
            series = series.dt.strftime(self.spelling)
        elif self.family in ("date", "time"):
            series = getattr(series.dt, self.family).astype(object).where(series.notna(), None)
        elif self.family == "boolean":
            series = series.astype("boolean")
        elif self.family == "fixed":
            series = series.map(
                lambda x: None if np.isnan(x) else decimal.Decimal(f"{x:.{self.places}f}")
            )
        elif self.family == "number" and not types.is_numeric_dtype(self.name):
            series = series.convert_dtypes()
        return self.cast(series)

    def cast(self, series: pd.Series) -> pd.Series:
        series = series.astype(self.name)
        if self.categories is None:
            return series
        levels = pd.Series(self.categories, dtype=self.name if self.family == "text" else float)
        if self.family != "text":
            levels = self.model_copy(update={"categories": None}).from_numbers(levels.to_numpy())
        codes = pd.Index(levels).get_indexer(series)
        levels = pd.IntervalIndex.from_tuples(*self.intervals) if self.intervals else levels
        return pd.Series(pd.Categorical.from_codes(codes, levels, self.ordered), index=series.index)

    def with_gaps(self) -> Self:
        """The nearest type that can hold a missing value."""
        nullable = (
            self.name.replace("uint", "UInt").replace("int", "Int").replace("bool", "boolean")
        )
        plain = isinstance(types.pandas_dtype(self.name), np.dtype)
        return self.model_copy(update={"name": nullable}) if plain else self


def _holds_numbers(text: pd.Series, declared: Kind | None) -> bool:
    """Text counts as numbers if it is declared so, or if it is many decimals. Digits alone may be codes."""
    is_declared = declared in ("integer", "decimal")
    if not is_declared and (
        declared or not text.head(100).astype(str).str.fullmatch(r"-?\d+\.\d+").any()
    ):
        return False
    return bool(
        pd.to_numeric(text, errors="coerce").notna().all() and (is_declared or text.nunique() > 12)
    )
