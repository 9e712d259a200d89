"""The graph type."""

from collections.abc import Iterable
from typing import Any, Self

import networkx as nx

from causynth.errors import InputError, find_column, refuse_unknown_columns
from causynth.records import Name, Record

Pair = tuple[Name, Name]


class Edge(Record):
    source: Name
    target: Name
    directed: bool = True
    declared: bool = True
    """Whether the user stated the edge. Otherwise it was found in the data."""
    stability: float | None = None
    """The share of resamples in which discovery joined the two columns."""

    @property
    def pair(self) -> Pair:
        return self.source, self.target

    @property
    def ends(self) -> frozenset[Name]:
        """The two columns, in no order."""
        return frozenset(self.pair)

    def between(self, source: Name, target: Name) -> Self:
        """The same edge with other ends."""
        return self.model_copy(update={"source": source, "target": target})


class CausalGraph(Record):
    """A graph of columns with directed and undirected edges, and no directed cycle."""

    nodes: tuple[Name, ...] = ()
    edges: tuple[Edge, ...] = ()

    @classmethod
    def from_edges(
        cls,
        directed: Iterable[Pair] = (),
        undirected: Iterable[Pair] = (),
        nodes: Iterable[Name] = (),
        declared: bool = True,
    ) -> Self:
        edges = [Edge(source=a, target=b, declared=declared) for a, b in directed]
        for a, b in undirected:
            edges.append(Edge(source=a, target=b, declared=declared, directed=False))
        return cls.of(edges, nodes)

    @classmethod
    def of(
        cls, edges: Iterable[Edge], nodes: Iterable[Name] = (), where: str = "The graph"
    ) -> Self:
        """Of two edges between the same columns, a directed one wins, and then the first."""
        edges = list(edges)
        arrows = [edge.pair for edge in edges if edge.directed or edge.source == edge.target]
        refuse_cycle(nx.DiGraph(arrows), where)
        kept: dict[frozenset[Name], Edge] = {}
        for edge in sorted(edges, key=lambda edge: not edge.directed):
            kept.setdefault(edge.ends, edge)
        joined = [name for edge in edges for name in edge.pair]
        names = dict.fromkeys([*nodes, *joined])
        return cls(nodes=tuple(names), edges=tuple(kept.values()))

    @classmethod
    def from_networkx(cls, graph: nx.Graph) -> Self:
        """A pair of opposite arcs is one undirected edge."""
        edges = [
            Edge(source=a, target=b, directed=not graph.has_edge(b, a), **_edge_attributes(data))
            for a, b, data in graph.edges(data=True)
        ]
        return cls.of(edges, graph.nodes)

    def to_networkx(self) -> nx.DiGraph:
        graph = nx.DiGraph()
        graph.add_nodes_from(self.nodes)
        for edge in self.edges:
            arcs = [edge.pair] if edge.directed else [edge.pair, edge.pair[::-1]]
            graph.add_edges_from(arcs, **_edge_attributes(dict(edge)))
        return graph

    @property
    def directed(self) -> frozenset[Pair]:
        return frozenset(edge.pair for edge in self.edges if edge.directed)

    @property
    def undirected(self) -> frozenset[Pair]:
        return frozenset(edge.pair for edge in self.edges if not edge.directed)

    def arrows(self) -> nx.DiGraph:
        """All nodes and the directed edges."""
        graph = nx.DiGraph()
        graph.add_nodes_from(self.nodes)
        graph.add_edges_from(edge.pair for edge in self.edges if edge.directed)
        return graph

    def order_along_edges(self) -> list[Name]:
        """Undirected edges too run from source to target in it, as far as no cycle arises.

        In a graph that was found by the search over orders, those are the search's directions.
        """
        arrows = self.arrows()
        for edge in self.edges:
            if not nx.has_path(arrows, edge.target, edge.source):
                arrows.add_edge(*edge.pair)
        return list(nx.lexicographical_topological_sort(arrows, key=self.nodes.index))

    def topological_order(self) -> list[Name]:
        position = {name: i for i, name in enumerate(self.nodes)}
        return list(nx.lexicographical_topological_sort(self.arrows(), key=position.__getitem__))

    def on_columns(self, columns: Iterable[Name], where: str = "graph") -> Self:
        """The graph under the table's own spelling of its names."""
        columns = list(columns)
        refuse_unknown_columns([(where, name) for name in self.nodes], columns)
        names = {name: find_column(name, columns, where) for name in self.nodes}
        edges = [edge.between(names[edge.source], names[edge.target]) for edge in self.edges]
        return self.of(edges, names.values(), where)


def refuse_cycle(arrows: nx.DiGraph, where: str) -> None:
    if not nx.is_directed_acyclic_graph(arrows):
        cycle = [str(a) for a, _ in nx.find_cycle(arrows)]
        raise InputError(
            f"{where} has a cycle: {' -> '.join([*cycle, cycle[0]])}. Remove or reverse an edge."
        )


def _edge_attributes(data: dict[str, Any]) -> dict[str, Any]:
    return {key: data[key] for key in ("declared", "stability") if key in data}
