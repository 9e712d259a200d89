"""The columns and values that a user names in a setting, in encoded form."""

from typing import Any

import numpy as np
import pandas as pd

from causynth.data.columns import Column
from causynth.data.schema import Schema
from causynth.errors import InputError, find_column
from causynth.records import Name

SINGLE_PRECISION = 1e-7
"""A level that is stored as a 32-bit float differs from the typed one by up to this share."""

_SPELLINGS = {True: ("true", "yes"), False: ("false", "no")}
_TRUTH_VALUES = {"true": 1, "false": 0}


def learned_column(schema: Schema, name: Name, setting: str) -> Column:
    column = schema.named[find_column(name, schema.named, setting)]
    if column.is_replaced or column.is_constant:
        raise InputError(
            f'{setting}: "{column.name}" is an id, free text or constant, so nothing was learned '
            "about it."
        )
    return column


def encoded_value(column: Column, value: Any, setting: str) -> float:
    if pd.api.types.is_scalar(value) and pd.isna(value) and column.gaps:
        return np.nan
    if column.labels is not None:
        encoded = _label_index(column.labels, value)
    elif column.span:
        encoded = _number_in_span(column, value, setting)
    else:
        encoded = _numeric_level(column, as_number(column, value, setting))
    if encoded is None:
        raise InputError(
            f'{setting}: "{column.name}" has no such level, or too few people have it. '
            "Spell it as in the table."
        )
    return encoded


def as_number(column: Column, value: Any, setting: str) -> float:
    """Values may come as text from a command line. A date counts in days."""
    try:
        if column.dtype.is_time or column.dtype.family == "duration":
            number = column.dtype.days(value)
        elif column.dtype.notation and isinstance(value, str):
            (number,) = column.dtype.to_numbers(pd.Series([value]))
        else:
            number = float(_TRUTH_VALUES.get(str(value).casefold(), value))
    except (TypeError, ValueError):
        number = np.nan
    if not np.isfinite(number):
        needed = "date" if column.dtype.is_time else "number"
        raise InputError(f'{setting}: "{column.name}" needs a {needed}.')
    return number


def _label_index(labels: list[str], value: Any) -> float | None:
    """Another letter case is taken too, if that leaves one label."""
    if str(value) in labels:
        return float(labels.index(str(value)))
    # YAML reads a bare yes or no as a truth value.
    spellings = _SPELLINGS[value] if isinstance(value, bool) else (str(value).casefold(),)
    matches = [index for index, label in enumerate(labels) if label.casefold() in spellings]
    return float(matches[0]) if len(matches) == 1 else None


def _number_in_span(column: Column, value: Any, setting: str) -> float | None:
    number = as_number(column, value, setting)
    if column.kind == "integer" and not number.is_integer():
        raise InputError(f'{setting}: "{column.name}" needs a whole number.')
    return number if column.dtype.holds(number) else None


def _numeric_level(column: Column, number: float) -> float | None:
    if not np.isclose(column.points, number, rtol=SINGLE_PRECISION, atol=0).any():
        return None
    nearest = np.abs(column.points - number).argmin()
    return float(column.points[nearest])
