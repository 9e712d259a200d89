"""Whether the declarations place a node, so that it can be set by intervention.

Setting a node is right only if its causes come before it in the plan, and its effects after.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import networkx as nx

from causynth.errors import InputError
from causynth.graph.graph import CausalGraph, Edge, Pair
from causynth.records import Name
from causynth.text import quoted


class PlacedBy(Enum):
    """The declaration that says where a node stands."""

    RANDOMIZATION = auto()
    COVARIATES = auto()
    EDGES = auto()
    TIER = auto()


@dataclass(frozen=True)
class Placements:
    """What the user vouches for. Edges that discovery found, even in a given graph, are not."""

    placed_by: Mapping[Name, PlacedBy]
    """A node that is absent has no declared place."""
    order: nx.DiGraph
    """Transitively closed: a → b if a is declared to come before b."""
    undirected: frozenset[Pair]
    graph_nodes: frozenset[Name]

    def check(self, column: Name, node: Name, fitted: CausalGraph) -> list[str]:
        """Refuse to set a node that is not placed, or else say what the answer takes on trust.

        `column` is the user's name for the node: itself, or one of its recodings.
        """
        placed_by = self.placed_by.get(node)
        if placed_by is None:
            raise InputError(
                f'do: the data alone cannot say what causes "{column}" and what it affects. '
                'Declare its place: in a graph, in a tier of its own, or as the "treatment" '
                'that is "randomized" or has "covariates".'
            )
        if placed_by is PlacedBy.RANDOMIZATION:
            return []
        if placed_by is PlacedBy.COVARIATES:
            return [f'The intervention takes the covariates as all the causes of "{column}".']

        neighbours = self._unordered_neighbours(node, fitted)
        if placed_by is PlacedBy.TIER:
            _refuse_open_directions(column, list(neighbours))
            return []
        left_out = [
            other
            for other, edge in neighbours.items()
            if not edge.directed and other not in self.graph_nodes
        ]
        _refuse_open_directions(column, self._past_undirected_edges(node) + left_out)
        if not neighbours:
            return []
        return [
            f'The graph does not say whether "{column}" affects {quoted(neighbours)} or the '
            "reverse. The intervention follows what the data suggests, which may be wrong."
        ]

    def is_followed_by(self, order: Sequence[Name]) -> bool:
        """Whether this order of the nodes contradicts no declaration."""
        position = {node: index for index, node in enumerate(order)}
        return all(position[earlier] < position[later] for earlier, later in self.order.edges)

    def _unordered_neighbours(self, node: Name, fitted: CausalGraph) -> dict[Name, Edge]:
        """The nodes joined to this one that no declaration puts before or after it."""
        ordered = set(nx.all_neighbors(self.order, node))
        neighbours = {}
        for edge in fitted.edges:
            if node in edge.ends:
                (other,) = edge.ends - {node}
                if other not in ordered:
                    neighbours[other] = edge
        return neighbours

    def _past_undirected_edges(self, node: Name) -> list[Name]:
        """The nodes that setting this one reaches or not, as the undirected edges turn out."""
        reached = {node, *self.order.successors(node)}
        settled = {*reached, *self.order.predecessors(node)}
        both_ways = [*self.undirected, *((b, a) for a, b in self.undirected)]
        return [far for near, far in both_ways if near in reached and far not in settled]


def _refuse_open_directions(column: Name, others: list[Name]) -> None:
    if others:
        raise InputError(
            f'do: it is not declared whether "{column}" affects {quoted(dict.fromkeys(others))} '
            "or the reverse. Give the direction in the graph, or add a tier."
        )
