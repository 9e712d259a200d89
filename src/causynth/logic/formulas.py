"""The formulas that a user declared, and the rules that computed columns need."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeVar

import networkx as nx
import numpy as np

from causynth.data.columns import Column
from causynth.data.relations import Arithmetic, Calculation, Relation, Values
from causynth.data.rules import Among, Rule, Within
from causynth.data.settings import Formula, Rules
from causynth.data.span import COMPUTING_ERROR
from causynth.errors import InputError
from causynth.logic.declared import numeric_column, refuse_broken
from causynth.records import Array, Name
from causynth.text import quoted

MAX_ROUNDING_STEPS = 0.501
"""A rounded cell lies within half a step of its formula. The rest is for an exact tie, which
floating point may put just over."""

R = TypeVar("R", bound=Relation)


def declared_formulas(
    rules: Rules, columns: Mapping[Name, Column], numbers: Values
) -> list[Arithmetic]:
    """The derived columns, each after those it is computed from."""
    relations = {}
    for name, formula in rules.derived.items():
        column = numeric_column(name, columns, "rules.derived")
        relation = _arithmetic(column.name, formula, columns)
        relations[column.name] = _checked_formula(relation, column, numbers)
    return in_computing_order(list(relations.values()))


def _arithmetic(name: Name, formula: Formula, columns: Mapping[Name, Column]) -> Arithmetic:
    form, terms = _form_and_terms(formula)
    return Arithmetic(
        form=form,
        column=name,
        sources=[numeric_column(term, columns, "rules.derived").name for term in terms],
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
    tolerance = MAX_ROUNDING_STEPS * step + COMPUTING_ERROR * np.abs(real)
    is_missed = np.abs(computed - real) > tolerance
    refuse_broken(is_missed, f'the formula of "{column.name}"')
    has_same_gaps = np.array_equal(np.isnan(computed), np.isnan(real))
    return relation.model_copy(update={"total": has_same_gaps})


def in_computing_order(relations: Sequence[R]) -> list[R]:
    """Each after those that give its sources, and otherwise as they are."""
    feeds = feeding(relations)
    if not nx.is_directed_acyclic_graph(feeds):
        circle = [source for source, _ in nx.find_cycle(feeds)]
        raise InputError(f"rules.derived: {quoted(circle)} are defined in a circle.")
    generations = enumerate(nx.topological_generations(feeds))
    depth = {name: number for number, names in generations for name in names}
    return sorted(relations, key=lambda relation: depth[relation.column])


def closes_circle(relation: Relation, others: Sequence[Relation]) -> bool:
    return not nx.is_directed_acyclic_graph(feeding([*others, relation]))


def feeding(relations: Sequence[Relation]) -> nx.DiGraph:
    """An edge from each source to its result."""
    return nx.DiGraph((source, each.column) for each in relations for source in each.sources)


def may_be_computed(name: Name, sources: Sequence[Name], rank: Mapping[Name, int]) -> bool:
    """`rank` is a column's declared place in the causal order, from 1, or negative if studied."""
    place = rank.get(name, 0)
    precedes_a_source = any(0 < place < rank.get(source, 0) for source in sources)
    is_studied = place < 0
    return not (precedes_a_source or (is_studied and len(sources) == 1))


def computed_ranges(relation: Calculation, column: Column, real: Array) -> list[Rule]:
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
    rules: list[Rule] = [
        Within(columns=(column.name,), low=low, high=high, observed=True),
        Within(columns=(column.name,), low=floor, high=ceiling),
    ]
    if relation.divides and not column.gaps:
        rules.append(Among.values_of(column.name, np.array([np.nan]), negated=True))
    return rules


def _strictly_above(bound: float, name: Name) -> Within:
    return Within(columns=(name,), low=np.nextafter(bound, np.inf))
