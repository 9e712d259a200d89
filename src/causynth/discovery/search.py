"""A search over orders of the nodes, in which each takes its best parents among those before it.

It moves one node at a time to its best place, as BOSS does (Andrews et al. 2023), and shakes the
order when no move helps.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from causynth.discovery.constraints import Constraints
from causynth.discovery.node_sets import (
    EMPTY,
    NodeSet,
    contains,
    difference,
    members,
    set_of,
    with_node,
    without_node,
)
from causynth.discovery.score import GraphScore
from causynth.graph.design import CausalDesign
from causynth.records import Name

MAX_EVALUATIONS_FOR_SHAKES = 8_000
MAX_EVALUATIONS_FOR_SWEEPS = 16_000
"""Past so many evaluations of the score the search settles for the order that it has. A count,
unlike a time, gives the same result on any machine."""
MIN_SWEEPS = 2
MAX_SWEEPS = 8
"""Of one climb. The first are made whatever the budget, since they start from an arbitrary order.
Later ones move fewer and fewer nodes."""
MAX_SHAKES_PER_NODE = 2
"""This ends the shaking in a narrow table, whose few costs are soon all known."""
PATIENCE_TIMES_NODES = 200
PATIENCE_RANGE = (2, 8)
"""A sliding node gives up after passing 200 / nodes related ones in vain. More patience gets over
more local optima, but a wide table cannot afford it."""
NEGLIGIBLE_COST = 1e-6
"""Equivalent orders differ by rounding errors, which must not count as gains."""

Slide = Iterator[tuple[int, float]]
"""The places that a node reaches one by one, each with the change in cost of that step."""


class OrderSearch:
    def __init__(
        self,
        score: GraphScore,
        design: CausalDesign,
        start: Sequence[Name],
        rng: np.random.Generator,
    ) -> None:
        self.score = score
        self.rng = rng
        self.order: list[int] = []
        self._start_from(start, design)
        self.patience = int(np.clip(PATIENCE_TIMES_NODES // len(self.order), *PATIENCE_RANGE))

    @property
    def names_in_order(self) -> list[Name]:
        return [self.score.names[node] for node in self.order]

    def walk(self) -> Iterator[tuple[int, NodeSet]]:
        """Each node in order, with the set of those before it."""
        before = EMPTY
        for node in self.order:
            yield node, before
            before = with_node(before, node)

    def best_parents(self, node: int, before: NodeSet) -> NodeSet:
        allowed = difference(before, self.constraints.forbidden[node])
        required = self.constraints.required[node] & allowed
        return self.score.best_parents(node, allowed, required)

    def improve(self) -> None:
        """Climb, and then spend as many evaluations again on shakes."""
        self._climb(self.order)
        best_order = list(self.order)
        least_cost = self._total_cost()
        max_evaluations = min(2 * self.score.evaluations, MAX_EVALUATIONS_FOR_SHAKES)
        for _ in range(MAX_SHAKES_PER_NODE * len(self.order)):
            if self.score.evaluations > max_evaluations:
                break
            shaken = self._shake()
            self._climb(shaken)
            cost = self._total_cost()
            if cost < least_cost:
                best_order = list(self.order)
                least_cost = cost
            self.order = list(best_order)

    def polish(self) -> None:
        """One sweep of short moves, for an order that is already good."""
        for node in self._shuffled(self.order):
            self._move(node, patience=1)

    def continue_under(self, design: CausalDesign) -> None:
        """Take a stricter design, and climb again if it changes the order."""
        previous = self.names_in_order
        self._start_from(previous, design)
        if self.names_in_order != previous:
            self._climb(self.order)

    def _start_from(self, preferred: Sequence[Name], design: CausalDesign) -> None:
        self.design = design
        self.constraints = Constraints(design, self.score.names)
        names = design.sorted(preferred, design.graph)
        self.order = [self.constraints.number_of[name] for name in names]

    def _climb(self, nodes: Iterable[int]) -> None:
        """Move these nodes, and then those that moved and their neighbours, until none gains."""
        for sweep in range(MAX_SWEEPS):
            if sweep >= MIN_SWEEPS and self.score.evaluations > MAX_EVALUATIONS_FOR_SWEEPS:
                return
            moved = []
            for node in self._shuffled(nodes):
                if self._move(node, self.patience):
                    moved.append(node)
            if not moved:
                return
            nodes = self._with_neighbours(moved)

    def _move(self, node: int, patience: int) -> bool:
        """Put the node in the best place that it can slide to, and say whether it moved.

        A slide ends when `patience` steps have changed the cost without reaching a better place.
        """
        start = self.order.index(node)
        others = self.order[:start] + self.order[start + 1 :]
        first, last = self.constraints.room(node, others)
        later = self._slide_later(node, others, start, last)
        earlier = self._slide_earlier(node, others, start, first)

        best_place = start
        best_change = -NEGLIGIBLE_COST
        for slide in (later, earlier):
            change = 0.0
            vain_steps = 0
            for place, step in slide:
                change += step
                if change < best_change:
                    best_place = place
                    best_change = change
                    vain_steps = 0
                elif abs(step) > NEGLIGIBLE_COST:
                    vain_steps += 1
                if vain_steps >= patience:
                    break
        self.order = [*others[:best_place], node, *others[best_place:]]
        return best_place != start

    def _slide_later(self, node: int, others: list[int], start: int, last: int) -> Slide:
        before = set_of(others[:start])
        for place in range(start, last):
            yield place + 1, self._swap_cost(node, others[place], before)
            before = with_node(before, others[place])

    def _slide_earlier(self, node: int, others: list[int], start: int, first: int) -> Slide:
        before = set_of(others[:start])
        for place in reversed(range(first, start)):
            before = without_node(before, others[place])
            yield place, self._swap_cost(others[place], node, before)

    def _swap_cost(self, first: int, second: int, before: NodeSet) -> float:
        """The change in cost if two adjacent nodes swap places. No other node's cost changes."""
        swapped = self._cost(second, before) + self._cost(first, with_node(before, second))
        unswapped = self._cost(first, before) + self._cost(second, with_node(before, first))
        return swapped - unswapped

    def _shake(self) -> list[int]:
        """Put a random node and its neighbours in random places among themselves, and list them."""
        centre = int(self.rng.integers(len(self.order)))
        nodes = self._with_neighbours([centre])
        places = sorted(self.order.index(node) for node in nodes)
        for node in self._shuffled(nodes):
            self.order.remove(node)
            first, last = self.constraints.room(node, self.order)
            place = int(np.clip(self.rng.choice(places), first, last))
            self.order.insert(place, node)
        return nodes

    def _with_neighbours(self, nodes: list[int]) -> list[int]:
        """These nodes, their parents and their children."""
        chosen = set_of(nodes)
        reached = chosen
        for node, before in self.walk():
            parents = self.best_parents(node, before)
            if contains(chosen, node):
                reached |= parents
            elif parents & chosen:
                reached = with_node(reached, node)
        return members(reached)

    def _shuffled(self, nodes: Iterable[int]) -> list[int]:
        return self.rng.permutation(sorted(nodes)).tolist()

    def _total_cost(self) -> float:
        return sum(self._cost(node, before) for node, before in self.walk())

    def _cost(self, node: int, before: NodeSet) -> float:
        return self.score.cost(node, self.best_parents(node, before))
