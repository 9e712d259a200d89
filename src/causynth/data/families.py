"""What a column's cells are, whichever pandas type holds them."""

from typing import Any, Literal, TypeAlias

import pandas as pd
from pandas.api import types

from causynth.data.dates import spelling_of
from causynth.data.notation import Durations, Readings
from causynth.data.numerals import MAX_LISTED_VALUES, are_codes
from causynth.data.settings import Kind

CellFamily: TypeAlias = Literal[
    "text", "number", "boolean", "datetime", "date", "time", "duration", "fixed"
]
"""A "time" is one of day, and a "fixed" number is a `decimal.Decimal`."""

MAX_MEASURED_DECIMALS = 10_000
"""Their places are counted one by one, which is slow. A database gives all of a column the same."""
CELLS_SCREENED_FOR_DECIMALS = 100
"""Text is tried as numbers only if a decimal is among so many cells. Trying all is slow."""

_FAMILIES: dict[str, CellFamily] = {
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
"""By the answer of pandas' `infer_dtype`. Anything else is text."""


def describe_cells(series: pd.Series, declared: Kind | None) -> dict[str, Any]:
    """The fields of the `Dtype` of a column that is not categorical."""
    name = str(series.dtype)
    present = series.dropna()
    family = _FAMILIES.get(types.infer_dtype(present), "text")

    if family == "datetime":
        return {"name": name, "family": family, **_zone_fields(present)}
    if family == "fixed":
        return {"name": "object", "family": family, "places": _decimal_places(present)}
    is_text_or_digits = family == "text" or types.is_integer_dtype(series)
    if is_text_or_digits and declared not in ("id", "text", "integer", "decimal"):
        spelling = spelling_of(present)
        if spelling:
            return {"name": name, "family": "datetime", "spelling": spelling}
    may_be_measured = family == "text" and declared in (None, "integer", "decimal")
    if may_be_measured and (notation := Readings.of(present) or Durations.of(present)):
        family = "number" if isinstance(notation, Readings) else "duration"
        return {"name": name, "family": family, "notation": notation}
    if family == "text" and _spells_numbers(present, declared):
        return {"name": name, "family": "number"}
    if name.startswith("interval"):
        return {"name": "object", "family": family}
    return {"name": name, "family": family}


def _zone_fields(times: pd.Series) -> dict[str, Any]:
    zone = pd.to_datetime(times.head(1)).dt.tz
    if not zone:
        return {}
    in_zone = pd.to_datetime(times, utc=True).dt.tz_convert(zone)
    local_clock = in_zone.dt.tz_localize(None)
    is_midnight = local_clock == local_clock.dt.normalize()
    return {"zone": str(zone), "local_dates": is_midnight.all()}


def _decimal_places(decimals: pd.Series) -> int:
    exponents = [int(value.as_tuple().exponent) for value in decimals.head(MAX_MEASURED_DECIMALS)]
    return max(-min(exponents), 0)


def _spells_numbers(text: pd.Series, declared: Kind | None) -> bool:
    """Text is numbers if it is declared so, or is many decimals. Digits alone may be codes."""
    if declared is not None:
        return declared in ("integer", "decimal") and _are_all_numbers(text)
    is_decimal = text.head(CELLS_SCREENED_FOR_DECIMALS).astype(str).str.fullmatch(r"-?\d+\.\d+")
    if not is_decimal.any():
        return False
    are_many = text.nunique() > MAX_LISTED_VALUES
    return are_many and _are_all_numbers(text) and not are_codes(text.astype(str))


def _are_all_numbers(text: pd.Series) -> bool:
    return bool(pd.to_numeric(text, errors="coerce").notna().all())
