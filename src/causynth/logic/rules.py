"""Rules and formulas: those that a user declared, and those that computed columns need."""

from collections.abc import Mapping
from typing import Literal

import networkx as nx
import numpy as np

from causynth.data.columns import Column
from causynth.data.relations import Arithmetic, Ordered, Rule, Values, Within
from causynth.data.settings import Bounds, Formula, Inequality, Limit, Rules
from causynth.errors import InputError, find_column
from causynth.records import Array, Name
from causynth.text import quoted

MAX_ROUNDING_STEPS = 0.501
"""A rounded cell lies within half a step of its formula. The rest is for an exact tie, which
floating point may put just over."""
MAX_RELATIVE_ERROR = 1e-6
"""Of a cell from its formula, beyond rounding. It allows for a column in single precision."""


def declared_rules(rules: Rules, columns: Mapping[Name, Column]) -> list[Rule]:
    """The bounds and inequalities."""
    within = [_within(name, bounds, columns) for name, bounds in rules.bounds.items()]
    ordered = [_ordered(inequality, columns) for inequality in rules.inequalities]
    return [*within, *ordered]


def refuse_broken_rules(rules: list[Rule], numbers: Values) -> None:
    for rule in rules:
        _refuse_broken(rule.broken(numbers), f"the rule on {quoted(rule.columns)}")


def _within(name: Name, bounds: Bounds, columns: Mapping[Name, Column]) -> Within:
    column = _numeric_column(name, columns, "rules.bounds")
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


def _ordered(inequality: Inequality, columns: Mapping[Name, Column]) -> Ordered:
    left = _numeric_column(inequality.left, columns, "rules.inequalities")
    right = _numeric_column(inequality.right, columns, "rules.inequalities")
    if left.dtype.is_time != right.dtype.is_time:
        raise InputError(
            f"rules.inequalities: {quoted([left.name, right.name])} mix dates and numbers."
        )
    is_strict = inequality.op in ("<", ">")
    if inequality.op in ("<", "<="):
        return Ordered(columns=(left.name, right.name), strict=is_strict)
    return Ordered(columns=(right.name, left.name), strict=is_strict)


def declared_formulas(
    rules: Rules, columns: Mapping[Name, Column], numbers: Values
) -> list[Arithmetic]:
    """The derived columns, each after those it is computed from."""
    relations = {}
    for name, formula in rules.derived.items():
        column = _numeric_column(name, columns, "rules.derived")
        relation = _arithmetic(column.name, formula, columns)
        relations[column.name] = _checked_formula(relation, column, numbers)
    return _in_computing_order(relations)


def _arithmetic(name: Name, formula: Formula, columns: Mapping[Name, Column]) -> Arithmetic:
    form, terms = _form_and_terms(formula)
    return Arithmetic(
        form=form,
        column=name,
        sources=[_numeric_column(term, columns, "rules.derived").name for term in terms],
        weights=list(terms.values()),
        times=formula.times,
        plus=formula.plus,
    )


def _form_and_terms(formula: Formula) -> tuple[Literal["sum", "product", "log"], dict[Name, float]]:
    if formula.sum:
        return "sum", formula.sum
    if formula.product:
        return "product", formula.product
    return "log", formula.log


def _checked_formula(relation: Arithmetic, column: Column, numbers: Values) -> Arithmetic:
    """Refuses a formula that misses a real cell. One that gives the gaps too is total."""
    computed = relation.compute(numbers)
    real = numbers[column.name]
    step = column.span.step if column.span else 1.0
    tolerance = MAX_ROUNDING_STEPS * step + MAX_RELATIVE_ERROR * np.abs(real)
    is_missed = np.abs(computed - real) > tolerance
    _refuse_broken(is_missed, f'the formula of "{column.name}"')
    has_same_gaps = np.array_equal(np.isnan(computed), np.isnan(real))
    return relation.model_copy(update={"total": has_same_gaps})


def _in_computing_order(relations: Mapping[Name, Arithmetic]) -> list[Arithmetic]:
    feeds = nx.DiGraph()
    for name, relation in relations.items():
        feeds.add_edges_from((source, name) for source in relation.sources)
    if not nx.is_directed_acyclic_graph(feeds):
        circle = [source for source, _ in nx.find_cycle(feeds)]
        raise InputError(f"rules.derived: {quoted(circle)} are defined in a circle.")
    return [relations[name] for name in nx.topological_sort(feeds) if name in relations]


def computed_ranges(relation: Arithmetic, column: Column, real: Array) -> list[Rule]:
    """Keep a computed column where the real one lies, and under an intervention to its sign.

    A logarithm follows the range of its source, which must only stay where it is defined.
    """
    if relation.form == "log":
        shifts = zip(relation.sources, relation.weights, strict=True)
        return [_strictly_above(-shift, source) for source, shift in shifts]

    if column.span:
        ends = [*column.points, column.span.low, column.span.high]
        low = min(ends)
        high = max(ends)
        floor = min(column.span.floor, low)
        ceiling = max(column.span.ceiling, high)
    else:
        present = real[~np.isnan(real)]
        low = min(present, default=-np.inf)
        high = max(present, default=np.inf)
        floor = 0 if low >= 0 else -np.inf
        ceiling = np.inf
    return [
        Within(columns=(column.name,), low=low, high=high, observed=True),
        Within(columns=(column.name,), low=floor, high=ceiling),
    ]


def _strictly_above(bound: float, name: Name) -> Within:
    return Within(columns=(name,), low=np.nextafter(bound, np.inf))


def _numeric_column(name: Name, columns: Mapping[Name, Column], where: str) -> Column:
    column = columns[find_column(name, columns, where)]
    if not column.is_numeric:
        raise InputError(f'{where}: column "{column.name}" holds neither numbers nor dates.')
    return column


def _refuse_broken(is_broken: Array, what: str) -> None:
    if is_broken.any():
        raise InputError(
            f"{np.count_nonzero(is_broken)} of the table's rows break {what}, "
            f"first in data row {is_broken.argmax() + 1}. "
            "Correct the rows or the rule, or declare the offending values as missing marks."
        )
