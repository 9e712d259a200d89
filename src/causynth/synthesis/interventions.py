"""`do`: which nodes to set, whether the model may answer, and what the answer takes on trust."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from causynth.data.cells import encoded_value, learned_column
from causynth.data.columns import Column
from causynth.data.limits import MAX_CAUSE_LEVELS
from causynth.data.relations import Lookup
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.records import Array, Name
from causynth.synthesis.mechanism import Intervention
from causynth.synthesis.model import Model
from causynth.text import quoted


@dataclass(frozen=True)
class Assignment:
    """One `column: value` of `do`, and what it means for the node behind that column."""

    column: Column
    value: float
    node: Name
    node_values: Array

    @classmethod
    def of(cls, schema: Schema, name: Name, cell: Any) -> Self:
        column = learned_column(schema, name, "do")
        value = encoded_value(column, cell, "do")
        relation = schema.derivations.get(column.name)
        if relation is None:
            return cls(column, value, column.name, np.array([value]))
        if not isinstance(relation, Lookup) or relation.sources[0] not in schema.nodes:
            raise InputError(
                f'do: "{column.name}" is computed from {quoted(relation.sources)}. '
                "Set those instead."
            )
        gives_value = np.isclose(relation.results, value, rtol=0, equal_nan=True)
        return cls(column, value, relation.sources[0], relation.keys[gives_value])

    @property
    def is_outside_real_range(self) -> bool:
        span = self.column.span
        if span is None or self.value in self.column.points:
            return False
        return self.value < span.low or self.value > span.high


def intervention_of(schema: Schema, do: Mapping[Name, Any]) -> Intervention:
    """The nodes to set, whether or not the declarations allow it."""
    allowed: dict[Name, Array] = {}
    for name, cell in do.items():
        assignment = Assignment.of(schema, name, cell)
        values = assignment.node_values
        if assignment.node in allowed:
            values = np.intersect1d(allowed[assignment.node], values)
        if not len(values):
            raise InputError(f'do: no level of "{assignment.node}" gives the values asked for.')
        allowed[assignment.node] = values
    return allowed


def checked_intervention(model: Model, do: Mapping[Name, Any]) -> Intervention:
    """The nodes to set, once the design is seen to allow it."""
    assumptions(model, do)
    return intervention_of(model.table_schema, do)


def assumptions(model: Model, do: Mapping[Name, Any]) -> list[str]:
    """What an intervention takes on trust, in words that quote no value.

    One that the model cannot answer is refused.
    """
    sentences = []
    for name, cell in do.items():
        assignment = Assignment.of(model.table_schema, name, cell)
        column = assignment.column.name
        sentences += model.design.placements.check(column, assignment.node, model.structure.graph)
        _refuse_confounded(model, assignment)
        _refuse_plan_against_causes(model)
        _refuse_nesting_against_causes(model, assignment)
        if assignment.is_outside_real_range:
            sentences.append(
                f'"{column}" is set outside its real range, where no data bears on the answer.'
            )
    return sentences


def refuse_unlearned_causes(schema: Schema, causes: Iterable[Name]) -> None:
    """A declared cause that no model could hold would go on confounding."""
    for name in causes:
        column = schema.named[name]
        if column.is_replaced:
            raise InputError(
                f'The covariate "{name}" is read as {column.kind}, which is never learned. '
                'Declare it a category under "kinds", or leave it out.'
            )
        if len(column.points) > MAX_CAUSE_LEVELS:
            raise InputError(
                f'The covariate "{name}" has over {MAX_CAUSE_LEVELS} levels. Group them.'
            )


def _refuse_confounded(model: Model, assignment: Assignment) -> None:
    column = assignment.column.name
    node = assignment.node
    if node != column and node in model.design.treatment and node in model.design.covariates:
        raise InputError(
            f'do: "{column}" follows exactly from the covariate "{node}", so the data cannot '
            "tell their effects apart. Leave that covariate out."
        )
    schema = model.table_schema
    causes = model.design.causes[node]
    others = [cause for cause in causes if cause not in (node, column)]
    siblings = [cause for cause in others if node in schema.sources[cause]]
    if node != column and siblings:
        raise InputError(
            f'do: "{column}" and its cause "{siblings[0]}" both follow exactly from "{node}", so '
            f'one cannot be set without the other. Leave "{node}" out of the table.'
        )
    refuse_unlearned_causes(schema, causes)


def _refuse_plan_against_causes(model: Model) -> None:
    if model.recipe.strategy != "sequential":
        return
    is_causal_order = model.design.placements.is_followed_by(model.structure.plan.order)
    if model.recipe.order is None or not is_causal_order:
        raise InputError(
            "do: a sequential plan follows the columns, not their causes. "
            'Use the strategy "auto", or a causal "order".'
        )


def _refuse_nesting_against_causes(model: Model, assignment: Assignment) -> None:
    """What a group shares is drawn before its members, so it cannot follow from them."""
    if model.hierarchy is None:
        return
    schema = model.table_schema
    design = model.design
    node = assignment.node
    column = assignment.column.name
    if node == schema.nesting.time:
        raise InputError(f'do: "{column}" orders the visits. To pick some of them, use "given".')
    if any(series.whole.name == node for series in model.hierarchy.series):
        raise InputError(f'do: "{column}" measures different things in turn, so it cannot be set.')
    if node not in schema.nodes:
        return
    time = schema.nesting.time
    if time and schema.named[time].gaps and node in schema.nesting.of_members([node]):
        raise InputError(
            f'do: "{column}" belongs to events, but rows without a "{time}" stand for people who '
            "have none. Leave those rows out of the input."
        )
    turn_of = model.hierarchy.turn_of
    causes = [] if node in design.roots else design.causes[node]
    later = [
        each for each in causes if any(turn_of(n) > turn_of(node) for n in schema.sources[each])
    ]
    if later:
        raise InputError(
            f'do: "{column}" is shared by a cluster or a person, but its cause "{later[0]}" '
            "differs between their rows. Give the cause as its mean or its first value."
        )
    if node in design.treatment and any(turn_of(each) < turn_of(node) for each in design.outcome):
        raise InputError(
            f'do: "{column}" differs between rows that share one outcome. Set "time", or give '
            "the treatment as its mean."
        )
