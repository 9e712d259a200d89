"""Interventions and conditions: what they mean for encoded values."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causynth.data.columns import Column
from causynth.data.relations import Lookup, Values
from causynth.data.schema import Schema
from causynth.errors import InputError, find_column
from causynth.records import Array, Name
from causynth.synthesis.model import Model
from causynth.synthesis.placement import check_placed
from causynth.text import quoted

Fixed = Mapping[Name, Array]
"""For each node that is set, the values it may take: one, or the levels that give a recoding its value."""


@dataclass(frozen=True)
class Condition:
    column: Name
    among: Array | None = None
    low: float = -np.inf
    high: float = np.inf

    def holds(self, values: Values) -> Array:
        cells = values[self.column]
        if self.among is None:
            return (cells >= self.low) & (cells <= self.high)
        return np.any(
            np.isclose(cells[:, None], self.among, rtol=1e-12, atol=1e-9, equal_nan=True), axis=1
        )


def intervention(model: Model[Any, Any], do: Mapping[Name, Any]) -> Fixed:
    """The nodes to set, once the declarations are seen to allow it."""
    for name, value in do.items():
        column = _column(model.table, name, "do")
        node, _ = _on_node(model.table, column, _encoded(column, value, "do"))
        if node != column.name and node in (model.recipe.covariates or ()):
            raise InputError(
                f'do: "{column.name}" follows exactly from the covariate "{node}", so the data cannot tell their '
                "effects apart. Leave that covariate out."
            )
        check_placed(model, column.name, node)
    return fixed_nodes(model.table, do)


def fixed_nodes(schema: Schema, do: Mapping[Name, Any]) -> Fixed:
    fixed: dict[Name, Array] = {}
    for name, value in do.items():
        column = _column(schema, name, "do")
        node, values = _on_node(schema, column, _encoded(column, value, "do"))
        fixed[node] = np.intersect1d(fixed[node], values) if node in fixed else values
        if not len(fixed[node]):
            raise InputError(f'do: no level of "{node}" gives the values asked for.')
    return fixed


def assumptions(model: Model[Any, Any], do: Mapping[Name, Any]) -> list[str]:
    """What an intervention takes on trust, in words that quote no value."""
    said = []
    for name, value in do.items():
        column = _column(model.table, name, "do")
        code = _encoded(column, value, "do")
        said += check_placed(model, column.name, _on_node(model.table, column, code)[0])
        if (
            column.span
            and code not in column.points
            and (code < column.span.low or code > column.span.high)
        ):
            said.append(
                f'"{column.name}" is set outside its real range, where no data bears on the answer.'
            )
    return said


def conditions(schema: Schema, given: Mapping[Name, Any]) -> list[Condition]:
    """A value, a list of values, or a range `{"min": …, "max": …}`."""
    found = []
    for name, wanted in given.items():
        column = _column(schema, name, "given")
        if isinstance(wanted, Mapping):
            if not column.is_numeric or not wanted or not set(wanted) <= {"min", "max"}:
                raise InputError(
                    f'given: a range has "min" or "max", and "{column.name}" must hold numbers or dates.'
                )
            low, high = (
                _number(column, wanted[key], "given") if key in wanted else end
                for key, end in (("min", -np.inf), ("max", np.inf))
            )
            found.append(Condition(column.name, low=low, high=high))
        else:
            values = wanted if isinstance(wanted, list | tuple | set) else [wanted]
            found.append(
                Condition(
                    column.name, np.array([_encoded(column, value, "given") for value in values])
                )
            )
    return found


def with_known_levels(schema: Schema, given: Mapping[Name, Any]) -> dict[Name, Any]:
    """The conditions, without those listed values that are too rare to be levels of this schema."""

    def is_known(name: Name, value: Any) -> bool:
        with suppress(InputError):
            return bool(conditions(schema, {name: value}))
        return False

    return {
        name: [value for value in wanted if is_known(name, value)]
        if isinstance(wanted, list)
        else wanted
        for name, wanted in given.items()
    }


def _column(schema: Schema, name: Name, where: str) -> Column:
    column = schema.named[find_column(name, schema.named, where)]
    if column.is_replaced or column.is_constant:
        raise InputError(
            f'{where}: "{column.name}" is an id, free text or constant, so nothing was learned about it.'
        )
    return column


def _on_node(schema: Schema, column: Column, value: float) -> tuple[Name, Array]:
    relation = next(
        (each for each in schema.relations if each.column == column.name and each.total), None
    )
    if relation is None:
        return column.name, np.array([value])
    if not isinstance(relation, Lookup) or relation.sources[0] not in schema.nodes:
        raise InputError(
            f'do: "{column.name}" is computed from {quoted(relation.sources)}. Set those instead.'
        )
    return relation.sources[0], relation.keys[
        np.isclose(relation.results, value, rtol=0, equal_nan=True)
    ]


def _encoded(column: Column, value: Any, where: str) -> float:
    if pd.api.types.is_scalar(value) and pd.isna(value) and column.gaps:
        return np.nan
    if column.labels is not None:
        spelled = (
            {True: ("true", "yes"), False: ("false", "no")}[value]
            if isinstance(value, bool)
            else (str(value).casefold(),)
        )
        matches = [i for i, label in enumerate(column.labels) if label == str(value)]
        matches = matches or [
            i for i, label in enumerate(column.labels) if label.casefold() in spelled
        ]
        if len(matches) == 1:
            return float(matches[0])
    elif column.span:
        number = _number(column, value, where)
        if column.kind == "integer" and not number.is_integer():
            raise InputError(f'{where}: "{column.name}" needs a whole number.')
        if column.dtype.holds(number):
            return number
    elif np.isclose(column.points, _number(column, value, where), rtol=1e-7, atol=0).any():
        return float(column.points[np.abs(column.points - _number(column, value, where)).argmin()])
    raise InputError(
        f'{where}: "{column.name}" has no such level, or too few people have it. Spell it as in the table.'
    )


def _number(column: Column, value: Any, where: str) -> float:
    """Values may come as text from a command line."""
    try:
        if column.dtype.is_time or column.dtype.family == "duration":
            number = column.dtype.days(value)
        else:
            number = float({"true": 1, "false": 0}.get(str(value).casefold(), value))
    except (TypeError, ValueError):
        number = np.nan
    if not np.isfinite(number):
        raise InputError(
            f'{where}: "{column.name}" needs a {"date" if column.dtype.is_time else "number"}.'
        )
    return number
