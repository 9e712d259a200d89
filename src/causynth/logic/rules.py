"""Rules and formulas on encoded values: those that a user declared, and those that computed columns need."""

from collections.abc import Mapping

import networkx as nx
import numpy as np

from causynth.data.columns import Column
from causynth.data.relations import Arithmetic, Ordered, Rule, Values, Within
from causynth.data.settings import Limit, Rules
from causynth.errors import InputError, find_column
from causynth.records import Array, Name
from causynth.text import quoted


def declared_rules(rules: Rules, columns: Mapping[Name, Column], numbers: Values) -> list[Rule]:
    """The bounds and inequalities, once the real rows are known to keep them."""
    found: list[Rule] = []
    for name, bounds in rules.bounds.items():
        column = _numeric(name, columns, "rules.bounds")
        limits = {
            key: _number(x, column)
            for key, x in (("low", bounds.min), ("high", bounds.max))
            if x is not None
        }
        found.append(Within(columns=(column.name,), **limits))
    for rule in rules.inequalities:
        left, right = (
            _numeric(name, columns, "rules.inequalities") for name in (rule.left, rule.right)
        )
        if left.dtype.is_time != right.dtype.is_time:
            raise InputError(
                f"rules.inequalities: {quoted([left.name, right.name])} mix dates and numbers."
            )
        pair = (left.name, right.name) if "<" in rule.op else (right.name, left.name)
        found.append(Ordered(columns=pair, strict="=" not in rule.op))
    for each in found:
        _refuse_broken(each.broken(numbers), f"the rule on {quoted(each.columns)}")
    return found


def declared_formulas(
    rules: Rules, columns: Mapping[Name, Column], numbers: Values
) -> list[Arithmetic]:
    """The derived columns, each after those it is computed from."""
    found = {}
    for name, formula in rules.derived.items():
        column, terms = (
            _numeric(name, columns, "rules.derived"),
            formula.sum or formula.product or formula.log,
        )
        relation = Arithmetic(
            form="sum" if formula.sum else "product" if formula.product else "log",
            column=column.name,
            sources=[_numeric(term, columns, "rules.derived").name for term in terms],
            weights=list(terms.values()),
            times=formula.times,
            plus=formula.plus,
        )
        computed, real = relation.compute(numbers), numbers[column.name]
        rounding = (column.span.step if column.span else 1.0) * 0.501 + 1e-6 * np.abs(real)
        _refuse_broken(np.abs(computed - real) > rounding, f'the formula of "{column.name}"')
        found[column.name] = relation.model_copy(
            update={"total": (np.isnan(computed) == np.isnan(real)).all().item()}
        )
    uses = nx.DiGraph(
        (source, name) for name, relation in found.items() for source in relation.sources
    )
    if not nx.is_directed_acyclic_graph(uses):
        raise InputError(
            f"rules.derived: {quoted(a for a, _ in nx.find_cycle(uses))} are defined in a circle."
        )
    return [found[name] for name in nx.topological_sort(uses) if name in found]


def computed_ranges(relation: Arithmetic, column: Column, real: Array) -> list[Rule]:
    """Keep a computed column where the real one lies, and under an intervention at least to its sign.

    A logarithm follows the range of its source, which must only stay where it is defined.
    """
    if relation.form == "log":
        shifts = zip(relation.sources, relation.weights, strict=True)
        return [Within(columns=(name,), low=np.nextafter(-shift, np.inf)) for name, shift in shifts]
    span, names = column.span, (column.name,)
    ends = [*column.points, span.low, span.high] if span else real[~np.isnan(real)]
    low, high = min(ends, default=-np.inf), max(ends, default=np.inf)
    floor, ceiling = (span.floor, span.ceiling) if span else (0 if low >= 0 else -np.inf, np.inf)
    return [
        Within(columns=names, low=low, high=high, observed=True),
        Within(columns=names, low=min(floor, low), high=max(ceiling, high)),
    ]


def _numeric(name: Name, columns: Mapping[Name, Column], where: str) -> Column:
    column = columns[find_column(name, columns, where)]
    if not column.is_numeric:
        raise InputError(f'{where}: column "{column.name}" holds neither numbers nor dates.')
    return column


def _number(limit: Limit, column: Column) -> float:
    if isinstance(limit, float) == column.dtype.is_time:
        needed = "dates" if column.dtype.is_time else "numbers"
        raise InputError(f'rules.bounds: the bounds of "{column.name}" must be {needed}.')
    return limit if isinstance(limit, float) else column.dtype.days(limit)


def _refuse_broken(broken: Array, what: str) -> None:
    if broken.any():
        raise InputError(
            f"{broken.sum()} of the table's rows break {what}, first in data row {broken.argmax() + 1}. "
            "Correct the rows or the rule, or declare the offending values as missing marks."
        )
