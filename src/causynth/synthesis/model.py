"""A fitted model: a schema, a weighted set of plans, and mechanisms for their steps."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from causynth.arrays import stack
from causynth.data.relations import Bands, Values
from causynth.data.schema import Schema
from causynth.discovery.problem import Problem
from causynth.graph.graph import CausalGraph
from causynth.records import Array, Name, Record
from causynth.synthesis.engines import engine_options, load_engine
from causynth.synthesis.engines.base import (
    CategoryMechanism,
    FitRequest,
    NumberMechanism,
    Role,
    Variable,
)
from causynth.synthesis.engines.choice import choose_engine, choose_model
from causynth.synthesis.plans import Step
from causynth.synthesis.recipe import Recipe
from causynth.synthesis.structure import Structure

MAX_TRAINING_ROWS = 200_000
N = TypeVar("N", bound=NumberMechanism)
C = TypeVar("C", bound=CategoryMechanism)


class Node(Record, Generic[N, C]):
    step: Step
    state: C | None = None
    number: N | None = None


class Model(Record, Generic[N, C]):
    recipe: Recipe
    given: CausalGraph | None
    table: Schema
    structure: Structure
    engine: str
    rows: int
    people: int
    """Of the real table."""
    nodes: list[Node[N, C]]

    @cached_property
    def node_of(self) -> dict[Step, Node[N, C]]:
        return {node.step: node for node in self.nodes}


def model_type(engine: str) -> type[Model[Any, Any]]:
    module = load_engine(engine)
    return Model[module.Number, module.Category]  # type: ignore[name-defined]


def variables(schema: Schema, name: Name, values: Values) -> list[Variable]:
    """What a node tells its children. Bands cut from it are included, since effects may jump at the cuts."""
    found = [Variable(name, *feature) for feature in schema.named[name].features(values[name])]
    for bands in schema.relations:
        if isinstance(bands, Bands) and bands.total and bands.sources == [name]:
            features = schema.named[bands.column].features(bands.compute(values))
            found += [Variable(bands.column, *feature) for feature in features]
    return found


def parent_matrix(schema: Schema, parents: Sequence[Name], values: Values, rows: int) -> Array:
    return stack(
        [each.values for name in parents for each in variables(schema, name, values)], rows
    )


def train(
    problem: Problem,
    structure: Structure,
    recipe: Recipe,
    given: CausalGraph | None,
    people: Array,
    rng: np.random.Generator,
) -> Model[Any, Any]:
    """`people` numbers each row's person."""
    name = (
        choose_engine(problem.schema, problem.n_rows)[0]
        if recipe.engine == "auto"
        else recipe.engine
    )
    engine, options = load_engine(name), engine_options(name, recipe.engine_options)
    kept = np.arange(problem.n_rows)
    if problem.n_rows > MAX_TRAINING_ROWS:
        kept = rng.choice(problem.n_rows, MAX_TRAINING_ROWS, replace=False)
    tasks = _tasks(problem.take(kept), people[kept], structure, name, rng)
    mechanisms = dict(zip(tasks, engine.fit(list(tasks.values()), options), strict=True))
    nodes = [
        {
            "step": step,
            "state": mechanisms.get((step, "state")),
            "number": mechanisms.get((step, "number")),
        }
        for step in structure.steps
    ]
    return model_type(name)(
        recipe=recipe,
        given=given,
        table=problem.schema,
        structure=structure,
        engine=name,
        rows=problem.n_rows,
        people=int(people.max()) + 1,
        nodes=nodes,
    )


def _tasks(
    problem: Problem, people: Array, structure: Structure, engine: str, rng: np.random.Generator
) -> dict[tuple[Step, str], FitRequest]:
    schema, constraints = problem.schema, problem.constraints
    told = {name: variables(schema, name, problem.values) for name in problem.nodes}

    def role(parent: Name, step: Step) -> Role:
        if parent in constraints.treatment and step.column in constraints.outcome:
            return Role.TREATMENT
        if parent in step.doubtful:
            return Role.POSSIBLE
        return Role.TREATMENT if parent in constraints.treatment else Role.LIKELY

    tasks, everyone = {}, np.arange(problem.n_rows)
    caused = {edge.target for edge in structure.graph.edges if edge.declared and edge.directed}
    for step in structure.steps:
        column, values = schema.named[step.column], problem.values[step.column]
        parents = [
            Variable(each.column, each.values, each.levels, role(name, step))
            for name in step.parents
            for each in told[name]
        ]
        states, is_declared = column.states(values), step.column in caused
        if column.n_states > 1:
            target = Variable(column.name, states, column.n_states)
            tasks[step, "state"] = FitRequest(
                target, parents, everyone, np.empty(0), int(rng.integers(2**31)), is_declared
            )
        if column.span:
            rows = np.flatnonzero(column.in_span(states))
            target = Variable(column.name, values, 0)
            tasks[step, "number"] = FitRequest(
                target, parents, rows, column.span.shared, int(rng.integers(2**31)), is_declared
            )
    return {
        key: choose_model(replace(task, people=people), engine)
        for key, task in tasks.items()
        if len(task.rows) > 1
    }
