"""The rules that a user declared, on encoded values."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from causynth.data.cells import as_number, encoded_value
from causynth.data.columns import Column
from causynth.data.relations import Values
from causynth.data.rules import Among, Clause, IfThen, Rule, Within
from causynth.data.settings import Bounds, Combinations, Conditional, Inequality, Limit, Rules
from causynth.errors import InputError, find_column
from causynth.records import Array, Name
from causynth.text import quoted

Columns = Mapping[Name, Column]


def declared_rules(rules: Rules, columns: Columns, real: pd.DataFrame) -> list[Rule]:
    """All but the formulas. `real` tells a level that is too rare to release from a misspelling."""
    declared: list[Rule] = [_within(name, bounds, columns) for name, bounds in rules.bounds.items()]
    declared += [_compared(each, columns, "rules.inequalities") for each in rules.inequalities]
    for conditional in rules.if_then:
        declared += _if_then(conditional, columns, real)
    return declared + [_combinations(each, columns, real) for each in rules.combinations]


def struck_out(rules: Rules, columns: Columns) -> set[frozenset[Name]]:
    return {
        frozenset(find_column(name, columns, "rules.ignore") for name in names)
        for names in rules.ignore
    }


def refuse_broken_rules(rules: list[Rule], numbers: Values, encoded: Values) -> None:
    """A range is held against the real `numbers`, and a level against the `encoded` ones."""
    for rule in rules:
        is_broken = rule.broken({**encoded, **numbers})
        if not isinstance(rule, Within):
            is_broken &= rule.broken(encoded)
        refuse_broken(is_broken, f"the rule on {quoted(rule.columns)}")


def refuse_broken(is_broken: Array, what: str) -> None:
    if is_broken.any():
        raise InputError(
            f"{np.count_nonzero(is_broken)} of the table's rows break {what}, "
            f"first in data row {is_broken.argmax() + 1}. "
            "Correct the rows or the rule, or declare the offending values as missing marks."
        )


def numeric_column(name: Name, columns: Columns, where: str) -> Column:
    column = columns[find_column(name, columns, where)]
    if not column.is_numeric:
        raise InputError(f'{where}: column "{column.name}" holds neither numbers nor dates.')
    return column


def _within(name: Name, bounds: Bounds, columns: Columns) -> Within:
    column = numeric_column(name, columns, "rules.bounds")
    low = -np.inf if bounds.min is None else _encoded_bound(bounds.min, column)
    high = np.inf if bounds.max is None else _encoded_bound(bounds.max, column)
    return Within(columns=(column.name,), low=low, high=high)


def _encoded_bound(bound: Limit, column: Column) -> float:
    if column.dtype.is_time and not isinstance(bound, float):
        return column.dtype.days(bound)
    if not column.dtype.is_time and isinstance(bound, float):
        return bound
    needed = "dates" if column.dtype.is_time else "numbers"
    raise InputError(f'rules.bounds: the bounds of "{column.name}" must be {needed}.')


def _compared(inequality: Inequality, columns: Columns, where: str) -> Within:
    left = numeric_column(inequality.left, columns, where)
    right = numeric_column(inequality.right, columns, where)
    if left.dtype.is_time != right.dtype.is_time:
        raise InputError(f"{where}: {quoted([left.name, right.name])} mix dates and numbers.")
    if left is right:
        raise InputError(f'{where}: "{left.name}" is compared with itself.')
    plus = inequality.plus
    is_strict = inequality.op in ("<", ">")
    if inequality.op == "==":
        return Within.ordering(right.name, left.name, low=plus, high=plus)
    if inequality.op in ("<", "<="):
        return Within.ordering(left.name, right.name, low=-plus, strict=is_strict)
    return Within.ordering(right.name, left.name, low=plus, strict=is_strict)


def _if_then(conditional: Conditional, columns: Columns, real: pd.DataFrame) -> Iterator[IfThen]:
    where = "rules.if_then"
    when = [
        _clause(_learned(name, columns, where), wanted, real, is_condition=True)
        for name, wanted in conditional.when.items()
    ]
    for name, wanted in conditional.then.items():
        then = _clause(_learned(name, columns, where), wanted, real, is_condition=False)
        yield IfThen(when=when, then=then)
    if conditional.holds:
        yield IfThen(when=when, then=_compared(conditional.holds, columns, where))


def _clause(column: Column, wanted: Any, real: pd.DataFrame, is_condition: bool) -> Clause:
    """An empty cell meets no condition and breaks no consequence, unless it is named.

    Rare levels are released as one. That meets no condition, and breaks no consequence that any
    of them would keep.
    """
    where = "rules.if_then"
    if isinstance(wanted, Mapping) and set(wanted) != {"not"}:
        if not (column.is_numeric and wanted and set(wanted) <= {"min", "max"}):
            raise InputError(
                f'{where}: give "{column.name}" a value, a list, "not", or for a number '
                '"min" and "max".'
            )
        ends = {end: as_number(column, value, where) for end, value in wanted.items()}
        return Within(
            columns=(column.name,), low=ends.get("min", -np.inf), high=ends.get("max", np.inf)
        )
    negated = isinstance(wanted, Mapping)
    listed = wanted["not"] if negated else wanted
    levels = listed if isinstance(listed, list | tuple) else [listed]
    errs_towards_listing = is_condition == negated
    keys = [np.nan] if errs_towards_listing else []
    for level in levels:
        key, is_released = _key(column, level, real, where)
        if is_released or errs_towards_listing:
            keys.append(key)
    return Among.values_of(column.name, np.array(keys), negated=negated)


def _combinations(declared: Combinations, columns: Columns, real: pd.DataFrame) -> Among:
    where = "rules.combinations"
    named = [_learned(name, columns, where) for name in declared.columns]
    levels = []
    places = []
    for column, cells in zip(named, zip(*declared.allowed, strict=True), strict=True):
        if column.span is not None:
            raise InputError(f'{where}: "{column.name}" is a number. Declare it a category.')
        keys = [_key(column, cell, real, where)[0] for cell in cells]
        distinct, place = np.unique(keys, return_inverse=True)
        levels.append(distinct)
        places.append(place)
    names = tuple(column.name for column in named)
    return Among(columns=names, levels=levels, combinations=np.transpose(places), skips_gaps=True)


def _learned(name: Name, columns: Columns, where: str) -> Column:
    column = columns[find_column(name, columns, where)]
    if column.is_replaced:
        raise InputError(f'{where}: "{column.name}" is an id or free text, which is replaced.')
    return column


def _key(column: Column, level: Any, real: pd.DataFrame, where: str) -> tuple[float, bool]:
    """The encoded level, and whether it is released as itself."""
    if level is None:
        return np.nan, True
    try:
        return encoded_value(column, level, where), True
    except InputError:
        cells = real[column.name]
        rare = cells[cells.isin([level]) | (cells.astype(str) == str(level))]
        if not len(rare):
            raise
        return float(column.encode(rare[:1])[0]), False
