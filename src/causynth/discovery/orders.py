"""The method "auto": a search over orders of the nodes, each node taking its best parents among those before it.

It moves one node at a time to its best place, as BOSS does (Andrews et al. 2023), and shakes the order
when no move helps.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from causynth.data.dataset import Dataset
from causynth.discovery.score import GraphScore, members
from causynth.graph.design import CausalDesign
from causynth.graph.distances import cpdag
from causynth.graph.graph import CausalGraph, Edge, Pair
from causynth.records import Name
from causynth.settings import Settings

MAX_ROWS = 5_000
MAX_CELLS = 300_000
BUDGET = 8_000
"""Evaluations of the score after which the search settles. A count, not a time, keeps results reproducible."""
MAX_SWEEPS = 8
PATIENCE_TIMES_NODES = 200
CLEAR_DIRECTION = 2.5
"""An edge is directed if turning it round costs as much as this many parameters."""


class Options(Settings):
    pass


def find(
    dataset: Dataset, design: CausalDesign, options: Options, rng: np.random.Generator
) -> CausalGraph:
    search = OrderSearch(dataset, design, rng)
    search.improve()
    return search.graph()


class OrderSearch:
    def __init__(
        self,
        dataset: Dataset,
        design: CausalDesign,
        rng: np.random.Generator,
        start: Sequence[Name] | None = None,
    ) -> None:
        self.design, self.rng = design, rng
        self.score = GraphScore(
            dataset.sample(min(MAX_ROWS, max(MAX_CELLS // len(design.nodes), 1_000)), rng)
        )
        names, given = self.score.names, self.design.graph
        self.patience = int(np.clip(PATIENCE_TIMES_NODES // len(names), 2, 8))
        self.index = {name: i for i, name in enumerate(names)}
        joined = given.to_networkx()
        self.required = [self.mask(joined.predecessors(name)) for name in names]
        self.forbidden = [0] * len(names)
        self.forbid(self.design.forbidden)
        self.order: list[int] = []
        self._start_from(start or names)

    @property
    def names_in_order(self) -> list[Name]:
        return [self.score.names[node] for node in self.order]

    def mask(self, names: Iterable[Name]) -> int:
        return sum(1 << self.index[name] for name in names)

    def walk(self) -> Iterator[tuple[int, int]]:
        """Each node in order, with the set of those before it."""
        before = 0
        for node in self.order:
            yield node, before
            before |= 1 << node

    def improve(self) -> None:
        """Climb, and then spend as much again on shakes."""
        self._climb(range(len(self.order)))
        best, least = list(self.order), self._total()
        limit = min(self.score.evaluations * 2, BUDGET)
        for _ in range(2 * len(self.order)):
            if self.score.evaluations > limit:
                break
            self._climb(self._shake())
            if (total := self._total()) < least:
                best, least = list(self.order), total
            self.order = list(best)

    def forbid(self, pairs: Iterable[Pair]) -> None:
        for cause, effect in pairs:
            self.forbidden[self.index[effect]] |= 1 << self.index[cause]

    def prefer(self, pairs: Iterable[Pair]) -> None:
        """Search on with the first node of each pair before the second, as far as the declarations allow."""
        before = self.names_in_order
        self.design = self.design.preferring(pairs)
        self._start_from(before)
        self._climb(range(len(before)) if self.names_in_order != before else ())

    def _start_from(self, preferred: Sequence[Name]) -> None:
        precedence = self.design.precedence
        self.earlier = [self.mask(precedence.predecessors(name)) for name in self.score.names]
        self.later = [self.mask(precedence.successors(name)) for name in self.score.names]
        self.order = [self.index[name] for name in self.design.sorted(preferred, self.design.graph)]

    def polish(self) -> None:
        """One round of short moves, for an order that is already good."""
        for node in self.rng.permutation(len(self.order)).tolist():
            self._move(node, patience=1)

    def parents(self) -> dict[int, int]:
        """Each node's parents, without those that gain next to nothing for each row.

        In a long table such edges only patch up the shape of the score's model. An edge between two
        columns of the user's graph must be clearer still.
        """
        found, mentioned = {}, self.mask(self.design.graph_nodes)
        for node, before in self.walk():
            required, margin = self.required[node] & before, self.score.least_gain
            parents = self.score.shrunk(node, self._parents(node, before), required, margin)
            if mentioned >> node & 1:
                parents = self.score.shrunk(
                    node, parents, required | ~mentioned, margin + 2 * self.score.charge
                )
            found[node] = parents
        return found

    def graph(self) -> CausalGraph:
        """The edges that the data and the declarations orient are directed, and the others undirected."""
        names, parents = self.score.names, self.parents()
        pairs = [(parent, node) for node in self.order for parent in members(parents[node])]
        known = frozenset(
            (names[a], names[b])
            for a, b in pairs
            if self._is_oriented(a, b, parents[a] & parents[b])
        )
        dag = CausalGraph.of(
            [Edge(source=names[a], target=names[b], declared=False) for a, b in pairs], names
        )
        return self.design.imposed_on(cpdag(dag, known).edges)

    def _is_oriented(self, cause: int, effect: int, common: int) -> bool:
        if not self.design.allows(self.score.names[effect], self.score.names[cause]):
            return True
        cost = self.score.cost
        forward = cost(cause, common) + cost(effect, common | 1 << cause)
        backward = cost(effect, common) + cost(cause, common | 1 << effect)
        return backward - forward > CLEAR_DIRECTION * self.score.charge

    def _climb(self, nodes: Iterable[int]) -> None:
        """Move these nodes, and then the neighbours of those that moved, until none gains."""
        waiting = set(nodes)
        for sweep in range(MAX_SWEEPS):
            if not waiting or (sweep > 1 and self.score.evaluations > 2 * BUDGET):
                return
            moved = [
                node
                for node in self.rng.permutation(sorted(waiting)).tolist()
                if self._move(node, self.patience)
            ]
            waiting = self._neighbours(moved) if moved else set()

    def _move(self, node: int, patience: int) -> bool:
        """Slide the node both ways, each until `patience` nodes that matter have been passed without gain."""
        place = self.order.index(node)
        others = self.order[:place] + self.order[place + 1 :]
        first, last = self._room(node, others)
        best, least = place, -1e-6
        for way, passing in ((1, range(place, last)), (-1, range(place - 1, first - 1, -1))):
            before, change, idle = sum(1 << other for other in others[:place]), 0.0, 0
            for i in passing:
                other, both = others[i], before & ~(1 << others[i])
                swap = self._cost(other, both) + self._cost(node, both | 1 << other)
                swap -= self._cost(node, both) + self._cost(other, both | 1 << node)
                before, change, idle = (
                    before ^ 1 << other,
                    change + way * swap,
                    idle + (abs(swap) > 1e-6),
                )
                if change < least:
                    best, least, idle = i + (way > 0), change, 0
                if idle >= patience:
                    break
        self.order = [*others[:best], node, *others[best:]]
        return best != place

    def _shake(self) -> set[int]:
        """Put a random node and its neighbours in random places among themselves."""
        nodes = self._neighbours([int(self.rng.integers(len(self.order)))])
        places = [place for place, node in enumerate(self.order) if node in nodes]
        for node in self.rng.permutation(sorted(nodes)).tolist():
            self.order.remove(node)
            self.order.insert(
                int(np.clip(self.rng.choice(places), *self._room(node, self.order))), node
            )
        return nodes

    def _room(self, node: int, others: list[int]) -> tuple[int, int]:
        """The first and the last place that the declarations allow."""
        first = max(
            (i + 1 for i, other in enumerate(others) if self.earlier[node] >> other & 1), default=0
        )
        return first, min(
            (i for i, other in enumerate(others) if self.later[node] >> other & 1),
            default=len(others),
        )

    def _neighbours(self, nodes: list[int]) -> set[int]:
        found = chosen = sum(1 << node for node in nodes)
        for node, before in self.walk():
            parents = self._parents(node, before)
            found |= parents if chosen >> node & 1 else bool(parents & chosen) << node
        return set(members(found))

    def _total(self) -> float:
        return sum(self._cost(node, before) for node, before in self.walk())

    def _parents(self, node: int, before: int) -> int:
        allowed = before & ~self.forbidden[node]
        return self.score.best_parents(node, allowed, self.required[node] & allowed)

    def _cost(self, node: int, before: int) -> float:
        return self.score.cost(node, self._parents(node, before))
