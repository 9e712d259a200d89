"""The causal design: everything that the declarations settle, whichever way they were made."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Self

import networkx as nx

from causynth.graph.declarations import EventSetting, Level
from causynth.graph.graph import CausalGraph, Edge, Pair
from causynth.graph.placement import Placements
from causynth.records import Name


@dataclass(frozen=True)
class StudiedEffect:
    """The effect of one column on another, under the names of the table's columns."""

    treatment: Name
    outcome: Name
    adjustment: list[Name] | None
    """The columns to adjust for. None if the declarations do not say what causes the treatment,
    so that only an association can be estimated."""
    event: EventSetting | None = None
    control: Level | None = None


@dataclass(frozen=True)
class CausalDesign:
    """Made by `resolve_design`. Discovery, plans, interventions and estimators all ask it.

    It speaks of nodes, the columns that have a mechanism of their own. A recoding counts as its
    source, and a sum as its terms, so even the treatment may be several nodes.
    """

    nodes: list[Name]
    graph: CausalGraph
    """The edges that every fitted graph has."""
    graph_nodes: frozenset[Name]
    """The nodes of the user's graph. Between two of these, the lack of an edge is a claim too."""
    precedence: nx.DiGraph
    """Transitively closed: a → b if a must come before b."""
    forbidden: frozenset[Pair]
    treatment: list[Name]
    outcome: list[Name]
    randomized: bool
    covariates: list[Name]
    """The table's columns that are named as such, or that are in a tier before a treatment that
    is not randomized."""
    has_named_baseline: bool
    """Whether covariates or tiers say which columns come before the treatment."""
    effect: StudiedEffect | None
    placements: Placements
    """Which nodes may be set by intervention."""
    causes: Mapping[Name, list[Name]]
    """For each node, the table's columns that are declared to cause it or to be in an earlier
    tier. A model that cannot learn one of them cannot answer for setting that node."""

    @property
    def confounders(self) -> list[Name]:
        """The columns whose loss would bias the treatment's effect."""
        columns = [column for node in self.treatment for column in self.causes[node]]
        return list(dict.fromkeys(columns))

    @property
    def ties(self) -> list[Pair]:
        """A censored time means nothing without its event, so each is drawn given the other, even
        where the two cannot share a step."""
        is_censored = self.effect is not None and self.effect.event is not None
        return list(combinations(self.outcome, 2)) if is_censored else []

    @property
    def roots(self) -> list[Name]:
        """The nodes that nothing causes."""
        return self.treatment if self.randomized else []

    @property
    def declared_effects(self) -> frozenset[Name]:
        """The nodes of which a cause is declared."""
        edges = self.graph.edges
        return frozenset(edge.target for edge in edges if edge.declared and edge.directed)

    @property
    def followers(self) -> frozenset[Name]:
        """The nodes that come after the treatment, and of which nothing more is declared."""
        if not (self.randomized or self.has_named_baseline):
            return frozenset()  # The treatment's own place is open: any node may confound it.
        unplaced = set(self.nodes) - {*self.graph_nodes, *self.treatment, *self.outcome}
        return frozenset(
            node
            for node in unplaced
            if all(self.precedence.has_edge(treatment, node) for treatment in self.treatment)
        )

    def allows(self, cause: Name, effect: Name) -> bool:
        """Whether the edge contradicts no declaration."""
        is_backwards = self.precedence.has_edge(effect, cause)
        return not is_backwards and (cause, effect) not in self.forbidden

    def leaves_open(self, cause: Name, effect: Name) -> bool:
        """Whether the edge may be added on a guess. The user's graph is taken at its word."""
        return self.allows(cause, effect) and not {cause, effect} <= self.graph_nodes

    def forbidding(self, edges: Iterable[Pair]) -> Self:
        return replace(self, forbidden=self.forbidden.union(edges))

    def taking(self, graph: CausalGraph) -> Self:
        """As if the user had given this graph of all nodes, which must respect the design."""
        precedence = nx.transitive_closure_dag(nx.compose(self.precedence, graph.arrows()))
        return replace(self, graph=graph, graph_nodes=frozenset(self.nodes), precedence=precedence)

    def preferring(self, pairs: Iterable[Pair]) -> Self:
        """With the first node of each pair before the second, where that is still open."""
        precedence = self.precedence.copy()
        for earlier, later in pairs:
            if not nx.has_path(precedence, later, earlier):
                precedence.add_edge(earlier, later)
        return replace(self, precedence=nx.transitive_closure_dag(precedence))

    def pairing(self, pair: Pair) -> Self:
        """With whatever must precede or follow one of the pair doing so for both.

        No node may be bound to come between them.
        """
        before = [node for end in pair for node in self.precedence.predecessors(end)]
        after = [node for end in pair for node in self.precedence.successors(end)]
        preferred = [*product(before, pair), *product(pair, after)]
        return self.preferring(edge for edge in preferred if not set(edge) <= set(pair))

    def side_by_side(self, pair: Pair, order: Sequence[Name]) -> Self:
        """With no node between the pair. Those that are in `order` move after it, if they may."""
        earlier = order[: min(map(order.index, pair))]
        design = self.preferring(product(earlier, pair)).pairing(pair)
        return design.preferring(product(pair, [node for node in order if node not in pair]))

    def sorted(self, preferred: Sequence[Name], graph: CausalGraph) -> list[Name]:
        """The preferred order, with each node's predecessors and parents moved ahead of it."""
        arrows = nx.compose(self.precedence, graph.arrows())
        position = {node: index for index, node in enumerate(preferred)}
        # A node is due as soon as any node that waits for it is.
        due = dict(position)
        for node in reversed(list(nx.topological_sort(arrows))):
            for waiting in arrows.successors(node):
                due[node] = min(due[node], due[waiting])
        urgency = {node: (due[node], position[node]) for node in position}
        return list(nx.lexicographical_topological_sort(arrows, key=urgency.__getitem__))

    def imposed_on(self, found: Iterable[Edge]) -> CausalGraph:
        """The design's own edges, and the found ones turned or dropped as it demands."""
        edges = list(self.graph.edges)
        joined = {edge.ends for edge in edges}
        order = self.precedence.copy()
        for edge in found:
            directions = self._open_directions(edge, order)
            if edge.ends in joined or not directions:
                continue
            source, target = directions[0]
            is_directed = edge.directed or len(directions) == 1
            update = {"source": source, "target": target, "directed": is_directed}
            edges.append(edge.model_copy(update=update))
            if is_directed:
                order.add_edge(source, target)
        return CausalGraph.of(edges, self.nodes)

    def _open_directions(self, edge: Edge, order: nx.DiGraph) -> list[Pair]:
        """The ways that the edge may point without closing a cycle, its own way first."""
        both = [(edge.source, edge.target), (edge.target, edge.source)]
        return [
            (cause, effect)
            for cause, effect in both
            if self.allows(cause, effect) and not nx.has_path(order, effect, cause)
        ]
