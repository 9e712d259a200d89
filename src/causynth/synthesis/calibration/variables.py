"""Which variables stand for a table's columns, and which of them may depend on which."""

from collections.abc import Callable

import numpy as np

from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.data.schema import Schema
from causynth.graph.design import CausalDesign
from causynth.records import Array, Name
from causynth.synthesis.calibration.targets import Variable
from causynth.synthesis.plans import Plan

MAX_INDICATORS = 3
"""Of one category. Each costs as much of the budget as a column, and rarer levels decide few
answers."""
MIN_VARIED_PEOPLE = 5
"""Off a variable's commonest value. The statistics of fewer would describe those people."""


def variables_of(dataset: Dataset, columns: list[Column]) -> list[Variable]:
    """Standardised on these rows, in the order of the columns."""
    variables = []
    for column in columns:
        cells = dataset.values[column.name]
        for variable in _candidates(column, cells):
            raw = variable.standard_scores(dataset.values)
            is_counted = ~np.isnan(cells) | (variable.reads != "number")
            if _varied_people(raw[is_counted], dataset.people[is_counted]) < MIN_VARIED_PEOPLE:
                continue
            mean = raw[is_counted].mean()
            spread = np.sqrt(np.square(raw[is_counted] - mean).sum() / dataset.n_rows)
            variables.append(variable.model_copy(update={"mean": mean, "spread": spread}))
    return variables


def in_order_of(plan: Plan, schema: Schema, columns: list[Column]) -> list[Column]:
    """A derived column follows the last of its sources."""
    place = {name: index for index, name in enumerate(plan.order)}

    def turn(column: Column) -> tuple[int, bool]:
        last_source = max((place[node] for node in schema.sources[column.name]), default=0)
        return last_source, column.name not in place

    return sorted(columns, key=turn)


def links_of(variables: list[Variable], plan: Plan, schema: Schema, design: CausalDesign) -> Array:
    """Variables × variables: whether the first may be regressed on the second, an earlier one.

    It may not if a graph, a forbidden edge or randomisation says that they are unrelated.
    """
    may_depend = _dependence(plan, design)

    def may_regress(column: Name, earlier: Name) -> bool:
        return column != earlier and all(
            any(may_depend(node, other) for node in schema.sources[column])
            for other in schema.sources[earlier]
        )

    links = np.zeros((len(variables), len(variables)), dtype=bool)
    for position, variable in enumerate(variables):
        for earlier in range(position):
            links[position, earlier] = may_regress(variable.column, variables[earlier].column)
    return links


def from_the_outcome_on(plan: Plan, design: CausalDesign) -> set[Name]:
    """With the nodes that may be regressed on it, but not it on them."""
    may_depend = _dependence(plan, design)
    late: set[Name] = set()
    for node in plan.order:
        must_wait = any(may_depend(node, each) and not may_depend(each, node) for each in late)
        if must_wait or node in design.outcome:
            late.add(node)
    return late


def _dependence(plan: Plan, design: CausalDesign) -> Callable[[Name, Name], bool]:
    inputs = {name: step.inputs_of(name) for step in plan.steps for name in step.columns}

    def may_depend(node: Name, other: Name) -> bool:
        if node == other or other in inputs[node]:
            return True
        return node not in design.roots and design.leaves_open(other, node)

    return may_depend


def _candidates(column: Column, cells: Array) -> list[Variable]:
    """A scale of a few numbers counts as a number, as it does in an analyst's regression."""
    gap = Variable(column=column.name, reads="gap")
    if column.span is not None or (column.is_numeric and len(column.points) > 2):
        return [gap, Variable(column=column.name, reads="number")]
    levels, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    commonest_first = levels[np.argsort(-counts, kind="stable")]
    # A rare level is held far better by its own indicator than as the rest of the others.
    chosen = commonest_first[:MAX_INDICATORS]
    if len(levels) <= MAX_INDICATORS + 1:
        chosen = commonest_first[1:]
    indicators = [Variable(column=column.name, reads="level", level=level) for level in chosen]
    return [gap, *indicators]


def _varied_people(values: Array, people: Array) -> int:
    if not len(values):
        return 0
    distinct, counts = np.unique(values, return_counts=True)
    return len(np.unique(people[values != distinct[counts.argmax()]]))
