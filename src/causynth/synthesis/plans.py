"""Plans: an order of columns and, for each, the columns that it is conditioned on."""

from collections.abc import Collection, Iterable, Sequence
from typing import Self

import networkx as nx

from causynth.errors import InputError
from causynth.graph.graph import CausalGraph, Pair
from causynth.records import Name, Record


class Step(Record):
    column: Name
    parents: tuple[Name, ...] = ()
    doubtful: tuple[Name, ...] = ()
    """The parents that no edge vouches for. An engine may shrink them away."""


class Plan(Record):
    steps: tuple[Step, ...]
    weight: float = 1.0

    @property
    def order(self) -> list[Name]:
        return [step.column for step in self.steps]

    def tied(self, pairs: Iterable[Pair], roots: Collection[Name] = ()) -> Self:
        """Make the earlier column of each pair a sure parent of the later one, and give `roots` no parents."""
        joined, order, steps = {frozenset(pair) for pair in pairs}, self.order, []
        for i, step in enumerate(self.steps):
            sure = [name for name in order[:i] if frozenset((name, step.column)) in joined]
            parents = () if step.column in roots else tuple(dict.fromkeys([*step.parents, *sure]))
            doubtful = tuple(name for name in step.doubtful if name in parents and name not in sure)
            steps.append(Step(column=step.column, parents=parents, doubtful=doubtful))
        return self.model_copy(update={"steps": tuple(steps)})

    def downstream(self, names: Iterable[Name]) -> set[Name]:
        reached = set(names)
        for step in self.steps:
            if reached.intersection(step.parents):
                reached.add(step.column)
        return reached


def sequential_plan(order: Sequence[Name]) -> Plan:
    """Equation 1 of the paper: each column depends on all before it."""
    return Plan(
        steps=tuple(
            Step(column=name, parents=tuple(order[:i]), doubtful=tuple(order[:i]))
            for i, name in enumerate(order)
        )
    )


def dag_plan(graph: CausalGraph, order: Sequence[Name]) -> Plan:
    """Equation 2: each column depends on its parents. `order` is topological."""
    if graph.undirected:
        a, b = min(graph.undirected, key=str)
        raise InputError(
            f'The strategy "dag" needs every edge directed, and {a} -- {b} is not. Use "cpdag".'
        )
    arrows = graph.arrows()
    return Plan(
        steps=tuple(Step(column=name, parents=tuple(arrows.predecessors(name))) for name in order)
    )


def cpdag_order(graph: CausalGraph) -> list[Name]:
    """The ends of directed edges, causes first, and then the rest in column order."""
    arrows = graph.arrows()
    causes = [
        name for name in graph.nodes if arrows.out_degree(name) and not arrows.in_degree(name)
    ]
    effects = [name for name in graph.topological_order() if arrows.in_degree(name)]
    return [*causes, *effects, *nx.isolates(arrows)]


def cpdag_plan(graph: CausalGraph, order: Sequence[Name]) -> Plan:
    """Equation 3: a column whose edges are all directed depends on its parents, others on all before."""
    arrows, unsure = graph.arrows(), {name for pair in graph.undirected for name in pair}
    steps = [
        Step(column=step.column, parents=tuple(arrows.predecessors(step.column)))
        if arrows.degree(step.column) and step.column not in unsure
        else step
        for step in sequential_plan(order).steps
    ]
    return Plan(steps=tuple(steps))
