"""`given`: which rows to keep."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from causynth.data.cells import as_number, encoded_value, learned_column
from causynth.data.columns import Column
from causynth.data.relations import Values
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.records import Array, Name

RELATIVE_ROUNDING = 1e-12
ABSOLUTE_ROUNDING = 1e-9
"""A drawn value is put on its column's grid by arithmetic, and so may miss a typed one by these."""


@dataclass(frozen=True)
class Condition:
    """A column has one of some encoded values, or else lies within a range."""

    column: Name
    among: Array | None = None
    low: float = -np.inf
    high: float = np.inf

    def holds(self, values: Values) -> Array:
        cells = values[self.column]
        if self.among is None:
            return (cells >= self.low) & (cells <= self.high)
        matches = np.isclose(
            cells[:, None], self.among, RELATIVE_ROUNDING, ABSOLUTE_ROUNDING, equal_nan=True
        )
        return np.any(matches, axis=1)


def meets_all(conditions: Iterable[Condition], values: Values, rows: int) -> Array:
    meets = np.ones(rows, dtype=bool)
    for condition in conditions:
        meets &= condition.holds(values)
    return meets


def conditions_of(schema: Schema, given: Mapping[Name, Any]) -> list[Condition]:
    """Each column is given a value, a list of values, or a range `{"min": …, "max": …}`."""
    conditions = []
    for name, wanted in given.items():
        column = learned_column(schema, name, "given")
        if isinstance(wanted, Mapping):
            conditions.append(_range(column, wanted))
            continue
        values = wanted if isinstance(wanted, list | tuple | set) else [wanted]
        encoded = [encoded_value(column, value, "given") for value in values]
        conditions.append(Condition(column.name, among=np.array(encoded)))
    return conditions


def with_known_levels(schema: Schema, given: Mapping[Name, Any]) -> dict[Name, Any]:
    """The conditions, without the listed values that are too rare to be levels of this schema."""
    known = dict(given)
    for name, wanted in given.items():
        if isinstance(wanted, list):
            known[name] = [value for value in wanted if _is_known(schema, name, value)]
    return known


def _range(column: Column, ends: Mapping[str, Any]) -> Condition:
    if not (column.is_numeric and ends and set(ends) <= {"min", "max"}):
        raise InputError(
            f'given: a range has "min" or "max", and "{column.name}" must hold numbers or dates.'
        )
    numbers = {end: as_number(column, value, "given") for end, value in ends.items()}
    return Condition(column.name, low=numbers.get("min", -np.inf), high=numbers.get("max", np.inf))


def _is_known(schema: Schema, name: Name, value: Any) -> bool:
    try:
        conditions_of(schema, {name: value})
    except InputError:
        return False
    return True
