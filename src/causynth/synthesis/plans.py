"""Plans: an order of steps and, for each, the columns that it is conditioned on."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Self

import networkx as nx

from causynth.errors import InputError
from causynth.graph.graph import CausalGraph, Pair
from causynth.records import Name, Record


class Step(Record):
    columns: tuple[Name, ...]
    """Drawn together, by one mechanism."""
    parents: tuple[Name, ...] = ()
    doubtful: tuple[Name, ...] = ()
    """The parents that no edge vouches for. An engine may shrink them away."""

    def inputs_of(self, column: Name) -> tuple[Name, ...]:
        """What a column is conditioned on: the parents, and the step's columns before it."""
        return self.parents + self.columns[: self.columns.index(column)]


class Plan(Record):
    steps: tuple[Step, ...]

    @property
    def order(self) -> list[Name]:
        return [column for step in self.steps for column in step.columns]

    def tied(self, pairs: Iterable[Pair], roots: Collection[Name] = ()) -> Self:
        """With the earlier column of each pair as a sure parent of the later one.

        The steps of `roots` lose all their parents.
        """
        joined = {frozenset(pair) for pair in pairs}
        earlier: list[Name] = []
        steps = []
        for step in self.steps:
            if any(column in roots for column in step.columns):
                steps.append(Step(columns=step.columns))
            else:
                steps.append(_with_sure_parents(step, _partners(step, earlier, joined)))
            earlier += step.columns
        return type(self)(steps=tuple(steps))

    def with_before(self, column: Name, other: Name, roots: Collection[Name]) -> Self:
        """With the column just before the other. Parents that it passes become its children."""
        own = next(step for step in self.steps if column in step.columns)
        if len(own.columns) > 1:
            return self
        steps = [step for step in self.steps if step is not own]
        place = next(place for place, step in enumerate(steps) if other in step.columns)
        passed = {name for step in steps[place:] for name in step.columns}
        moved = Step(
            columns=own.columns,
            parents=tuple(name for name in own.parents if name not in passed),
            doubtful=tuple(name for name in own.doubtful if name not in passed),
        )
        steps.insert(place, moved)
        pairs = [(column, name) for name in own.parents if name in passed]
        return type(self)(steps=tuple(steps)).tied(pairs, roots)

    def joining(self, columns: Collection[Name]) -> Self:
        """With these columns, whose steps are side by side, in one step that has all their parents.

        A parent that is sure for one of them is sure for all.
        """
        places = [i for i, step in enumerate(self.steps) if set(step.columns) <= set(columns)]
        first, last = places[0], places[-1] + 1
        joined = self.steps[first:last]
        names = tuple(name for step in joined for name in step.columns)
        inputs = dict.fromkeys(parent for step in joined for parent in step.parents)
        parents = tuple(parent for parent in inputs if parent not in names)
        sure = {parent for step in joined for parent in step.parents if parent not in step.doubtful}
        doubtful = tuple(parent for parent in parents if parent not in sure)
        step = Step(columns=names, parents=parents, doubtful=doubtful)
        return type(self)(steps=(*self.steps[:first], step, *self.steps[last:]))

    def without_doubtful(self, is_dropped: Callable[[Name, Name], bool]) -> Self:
        """Less each doubtful parent that is dropped for all its step's columns."""
        steps = []
        for step in self.steps:
            dropped = [
                parent
                for parent in step.doubtful
                if all(is_dropped(parent, column) for column in step.columns)
            ]
            parents = tuple(parent for parent in step.parents if parent not in dropped)
            doubtful = tuple(parent for parent in step.doubtful if parent not in dropped)
            steps.append(Step(columns=step.columns, parents=parents, doubtful=doubtful))
        return type(self)(steps=tuple(steps))

    def downstream(self, columns: Iterable[Name]) -> set[Name]:
        """These columns, and all whose draws depend on them."""
        reached = set(columns)
        for step in self.steps:
            for column in step.columns:
                if reached.intersection(step.inputs_of(column)):
                    reached.add(column)
        return reached


def _partners(step: Step, earlier: list[Name], joined: set[frozenset[Name]]) -> list[Name]:
    return [
        other
        for other in earlier
        if any(frozenset((other, column)) in joined for column in step.columns)
    ]


def _with_sure_parents(step: Step, sure: list[Name]) -> Step:
    parents = tuple(dict.fromkeys([*step.parents, *sure]))
    doubtful = tuple(parent for parent in step.doubtful if parent not in sure)
    return Step(columns=step.columns, parents=parents, doubtful=doubtful)


def sequential_plan(order: Sequence[Name]) -> Plan:
    """Equation 1 of the paper: each column depends on all before it."""
    return Plan(steps=tuple(_on_all_before(column, order) for column in order))


def dag_plan(graph: CausalGraph, order: Sequence[Name]) -> Plan:
    """Equation 2: each column depends on its parents. `order` is topological."""
    if graph.undirected:
        a, b = min(graph.undirected, key=str)
        raise InputError(
            f'The strategy "dag" needs every edge directed, and {a} -- {b} is not. Use "cpdag".'
        )
    arrows = graph.arrows()
    return Plan(steps=tuple(_on_parents(column, arrows) for column in order))


def cpdag_order(graph: CausalGraph) -> list[Name]:
    """The ends of directed edges, causes first, and then the rest in column order."""
    arrows = graph.arrows()
    effects = [name for name in graph.topological_order() if arrows.in_degree(name)]
    causes = [name for name in graph.nodes if arrows.out_degree(name) and name not in effects]
    return [*causes, *effects, *nx.isolates(arrows)]


def cpdag_plan(graph: CausalGraph, order: Sequence[Name]) -> Plan:
    """Equation 3: a column with only directed edges depends on its parents, any other on all
    the columns before it."""
    arrows = graph.arrows()
    unsure = {name for pair in graph.undirected for name in pair}
    steps = []
    for column in order:
        if arrows.degree(column) and column not in unsure:
            steps.append(_on_parents(column, arrows))
        else:
            steps.append(_on_all_before(column, order))
    return Plan(steps=tuple(steps))


def _on_parents(column: Name, arrows: nx.DiGraph) -> Step:
    return Step(columns=(column,), parents=tuple(arrows.predecessors(column)))


def _on_all_before(column: Name, order: Sequence[Name]) -> Step:
    before = tuple(order[: order.index(column)])
    return Step(columns=(column,), parents=before, doubtful=before)
