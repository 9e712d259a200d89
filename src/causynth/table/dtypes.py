"""A column's pandas type, and the conversion of numbers, booleans and times to floats and back."""

import datetime
import decimal
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types
from pandas.tseries.api import guess_datetime_format

from causynth.errors import InputError
from causynth.records import Array, Record

Family: TypeAlias = Literal["text", "number", "boolean", "datetime", "date", "duration", "fixed"]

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
    "timedelta64": "duration",
    "timedelta": "duration",
}
_DATE_TEXT = r"\d{4}([-/.])\d\d\1\d\d.*|\d\d([-/.])\d\d\2\d{4}.*"


class Dtype(Record):
    """Times count in days since 1970 (UTC), so that rules can mix them with numbers of days."""

    name: str
    family: Family
    zone: str | None = None
    spelling: str | None = None
    """The strftime format of dates that the table holds as text."""
    places: int = 0
    """The decimal places of `decimal.Decimal` values."""
    categories: list[Any] | None = None
    ordered: bool = False

    @classmethod
    def of(cls, series: pd.Series) -> Self:
        if isinstance(series.dtype, pd.CategoricalDtype):
            levels = series.cat.categories
            inner = cls.of(pd.Series(levels, name=series.name))
            stored = levels.astype(str) if inner.family == "text" else inner.to_numbers(pd.Series(levels))
            return inner.model_copy(update={"categories": stored.tolist(), "ordered": series.cat.ordered})
        name, present = str(series.dtype), series.dropna()
        family = _FAMILIES.get(types.infer_dtype(present), "text")
        if family == "datetime":
            zone = pd.to_datetime(present.head(1)).dt.tz
            return cls(name=name, family=family, zone=None if zone is None else str(zone))
        if family == "fixed":
            places = max(-int(value.as_tuple().exponent) for value in present.head(10_000))
            return cls(name="object", family=family, places=max(places, 0))
        if family == "text" and (spelling := _date_spelling(present)):
            return cls(name=name, family="datetime", spelling=spelling)
        return cls(name="object" if name.startswith("interval") else name, family=family)

    @property
    def is_time(self) -> bool:
        return self.family in ("datetime", "date")

    def to_numbers(self, series: pd.Series) -> Array:
        if isinstance(series.dtype, pd.CategoricalDtype):
            series = series.astype(object)
        if self.is_time:
            series = pd.to_datetime(series, format=self.spelling, utc=True).dt.tz_localize(None)
            series = series.dt.as_unit("ms") - pd.Timestamp(0).as_unit("ms")
        if self.is_time or self.family == "duration":
            series = pd.to_timedelta(series) / pd.Timedelta(1, "ms") / DAY_MS
        return series.to_numpy(dtype=float, na_value=np.nan)

    def days(self, moment: Any) -> float:
        """A date or time that a user wrote, in the column's own zone unless it names one."""
        stamp = pd.Timestamp(moment if isinstance(moment, datetime.date) else datetime.datetime.fromisoformat(moment))
        return (stamp if stamp.tz else stamp.tz_localize(self.zone or "UTC")).timestamp() * 1_000 / DAY_MS

    def from_numbers(self, values: Array) -> pd.Series:
        series = pd.Series(values)
        if self.is_time or self.family == "duration":
            ticks = np.round(values * DAY_MS)
            series = pd.Series(ticks.astype("datetime64[ms]" if self.is_time else "timedelta64[ms]"))
        if self.zone or "%z" in (self.spelling or ""):
            series = series.dt.tz_localize("UTC").dt.tz_convert(self.zone or "UTC")
        if self.spelling:
            series = series.dt.strftime(self.spelling)
        elif self.family == "date":
            series = series.dt.date.astype(object).where(series.notna(), None)
        elif self.family == "boolean":
            series = series.astype("boolean")
        elif self.family == "fixed":
            series = series.map(lambda x: None if np.isnan(x) else decimal.Decimal(f"{x:.{self.places}f}"))
        return self.cast(series)

    def cast(self, series: pd.Series) -> pd.Series:
        series = series.astype(self.name)
        if self.categories is None:
            return series
        levels = pd.Series(self.categories, dtype=self.name if self.family == "text" else float)
        if self.family != "text":
            levels = self.model_copy(update={"categories": None}).from_numbers(levels.to_numpy())
        return series.astype(pd.CategoricalDtype(levels, self.ordered))

    def with_gaps(self) -> Self:
        """The nearest type that can hold a missing value."""
        nullable = self.name.replace("uint", "UInt").replace("int", "Int").replace("bool", "boolean")
        plain = isinstance(types.pandas_dtype(self.name), np.dtype)
        return self.model_copy(update={"name": nullable}) if plain else self


def _date_spelling(text: pd.Series) -> str | None:
    """The format that reads every value as a date, if there is one."""
    head = text.head(100).astype(str)
    if head.empty or not head.str.fullmatch(_DATE_TEXT).all():
        return None
    first, values = head.iloc[0], text.drop_duplicates().astype(str)
    if first[:4].isdigit():
        guesses = [guess_datetime_format(first)]
    else:
        clock = guess_datetime_format(f"2000-01-13{first[10:]}") or ""
        guesses = [first[2].join(order) + clock[8:] for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))]
    fits = [g for g in guesses if g and pd.to_datetime(values, format=g, errors="coerce", utc=True).notna().all()]
    if len(fits) > 1:
        raise InputError(
            f'Column "{text.name}" holds dates as text that read both day first and month first. '
            "Convert it to dates first."
        )
    return fits[0] if fits else None
