"""The declarations as plain facts about nodes: edges, tiers and what precedes what.

Covariates, tiers, required edges and a graph all end up here, so that one fact counts the same
whichever of them stated it.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, product

import networkx as nx

from causynth.graph.declarations import Declarations
from causynth.graph.graph import CausalGraph, Edge, Pair, refuse_cycle
from causynth.records import Name


@dataclass(frozen=True)
class Facts:
    declarations: Declarations
    user_graph: CausalGraph
    sources: Mapping[Name, list[Name]]
    """For each column, the nodes that it is or is computed from. An id or a constant has none."""

    def nodes_of(self, columns: Iterable[Name | None]) -> list[Name]:
        named = [column for column in columns if column is not None]
        return list(dict.fromkeys(node for column in named for node in self.sources[column]))

    @cached_property
    def nodes(self) -> list[Name]:
        return [column for column, sources in self.sources.items() if sources == [column]]

    @cached_property
    def graph_nodes(self) -> frozenset[Name]:
        return frozenset(self.nodes_of(self.user_graph.nodes))

    @cached_property
    def treatment(self) -> list[Name]:
        return self.nodes_of([self.declarations.treatment])

    @cached_property
    def outcome(self) -> list[Name]:
        columns = [self.declarations.outcome, self.declarations.event_column]
        return _without(self.nodes_of(columns), self.treatment)

    @property
    def lists_all_causes(self) -> bool:
        """Whether the treatment has no causes but the declared ones."""
        return self.declarations.randomized or self.declarations.covariates is not None

    @cached_property
    def tiers(self) -> list[list[Name]]:
        """A node that stands in several, through its recodings, counts in the first."""
        tiers: list[list[Name]] = []
        seen: set[Name] = set()
        for columns in self.declarations.tiers:
            tiers.append(_without(self.nodes_of(columns), seen))
            seen.update(tiers[-1])
        return tiers

    def columns_in_earlier_tiers(self, node: Name) -> list[Name]:
        """The treatment counts where it is named, even if its node is behind an earlier column."""
        named_tiers = self.declarations.tiers
        places = [index for index, tier in enumerate(self.tiers) if node in tier]
        if node in self.treatment:
            treatment = self.declarations.treatment
            places += [index for index, tier in enumerate(named_tiers) if treatment in tier]
        return list(chain.from_iterable(named_tiers[: max(places, default=0)]))

    @cached_property
    def columns_before_treatment(self) -> list[Name]:
        """By the tiers alone."""
        # Of a sum's terms, the earliest decides: a later tier may follow from that one.
        return min(map(self.columns_in_earlier_tiers, self.treatment), key=len, default=[])

    @cached_property
    def stated_edges(self) -> list[Edge]:
        """The required edges and the graph's, between columns as the user named them."""
        required = [Edge(source=a, target=b) for a, b in self.declarations.required]
        return [*required, *self.user_graph.edges]

    @cached_property
    def forbidden(self) -> frozenset[Pair]:
        pairs: set[Pair] = set()
        for cause, effect in self.declarations.forbidden:
            pairs.update(product(self.sources[cause], self.sources[effect]))
        if self.declarations.randomized:
            pairs.update(product(_without(self.nodes, self.treatment), self.treatment))
        return frozenset(pairs)

    @cached_property
    def graph(self) -> CausalGraph:
        """The stated edges, and those that the treatment, the outcome and the baseline imply.

        An edge of a derived column moves to its sources, unless that alone would close a cycle.
        """
        nodes = set(self.nodes)
        edges = [Edge(source=a, target=b) for a, b in self._implied_pairs()]
        edges += [edge for edge in self.stated_edges if edge.ends <= nodes]
        where = "The graph, with the edges that the treatment, outcome and covariates imply,"
        arrows = CausalGraph.of(edges, self.nodes, where).arrows()
        for edge in self.stated_edges:
            if edge.ends <= nodes:
                continue
            for source, target in product(self.sources[edge.source], self.sources[edge.target]):
                closes_cycle = edge.directed and nx.has_path(arrows, target, source)
                if source == target or closes_cycle:
                    continue
                edges.append(edge.between(source, target))
                if edge.directed:
                    arrows.add_edge(source, target)
        return CausalGraph.of(edges, self.nodes)

    @cached_property
    def precedence(self) -> nx.DiGraph:
        """Transitively closed: a → b if a must come before b."""
        order = self.graph.arrows()
        order.add_edges_from(product(self._covariates, self.treatment))
        filled_tiers = [tier for tier in self.tiers if tier]
        for earlier, later in pairwise(filled_tiers):
            order.add_edges_from(product(earlier, later))
        refuse_cycle(order, "The order set by the graph, tiers, covariates, treatment and outcome")
        if self.lists_all_causes:
            # Whatever is not declared to come before the treatment may be its effect.
            before = {node for part in self.treatment for node in nx.ancestors(order, part)}
            after = _without(self.nodes, {*before, *self.treatment})
            order.add_edges_from(product(self.treatment, after))
        return nx.transitive_closure_dag(order)

    @cached_property
    def _covariates(self) -> list[Name]:
        nodes = self.nodes_of(self.declarations.covariates or ())
        return _without(nodes, self.treatment + self.outcome)

    def _implied_pairs(self) -> list[Pair]:
        """The treatment causes the outcome, and what was measured before it may cause both.

        An earlier tier counts as covariates do, except where the user has ruled the edge out.
        """
        confounded = [] if self.declarations.randomized else self.treatment
        pairs = [
            *product(self._covariates + self.treatment, self.outcome),
            *product(self._covariates, confounded),
        ]
        studied = self.treatment + self.outcome
        earlier = _without(self.nodes_of(self.columns_before_treatment), studied)
        for pair in product(earlier, self.outcome + confounded):
            is_ruled_out = pair in self.forbidden or self.graph_nodes.issuperset(pair)
            if not is_ruled_out:
                pairs.append(pair)
        return pairs


def _without(names: Iterable[Name], unwanted: Collection[Name]) -> list[Name]:
    return [name for name in names if name not in unwanted]
