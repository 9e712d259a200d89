"""Graphs in Graphviz's DOT language. `dir=none` marks an undirected edge."""

import contextlib
import io
import re
from collections.abc import Iterator
from typing import Any

import pydot

from causynth.errors import InputError
from causynth.graph.graph import CausalGraph, Edge

_DEFAULT_STATEMENTS = ("node", "edge", "graph")
"""pydot lists a statement such as `node [shape=box]` among the nodes."""


def to_dot(graph: CausalGraph) -> str:
    nodes = [f"  {_quoted(name)};" for name in graph.nodes]
    edges = [f"  {_edge_statement(edge)};" for edge in graph.edges]
    return "\n".join(["digraph {", *nodes, *edges, "}\n"])


def _edge_statement(edge: Edge) -> str:
    attributes = []
    if not edge.directed:
        attributes.append("dir=none")
    if not edge.declared:
        attributes += ["origin=discovered", "style=dashed"]
    if edge.stability is not None:
        attributes.append(f"stability={edge.stability:.2f}")
    return f"{_quoted(edge.source)} -> {_quoted(edge.target)} [{', '.join(attributes)}]"


def from_dot(text: str, where: str) -> CausalGraph:
    """The first graph in the text, with its subgraphs."""
    with contextlib.redirect_stdout(io.StringIO()):  # pydot prints its parser's errors.
        graphs = pydot.graph_from_dot_data(text)
    if not graphs:
        raise InputError(
            f'{where} is not valid DOT. It should look like: digraph {{ "age" -> "treat"; }}'
        )
    is_digraph = graphs[0].get_type() == "digraph"
    nodes = []
    edges = []
    for part in _with_subgraphs(graphs[0]):
        names = [node.get_name() for node in part.get_nodes()]
        nodes += [_unquoted(name) for name in names if name not in _DEFAULT_STATEMENTS]
        edges += [_edge(edge, is_digraph, where) for edge in part.get_edges()]
    return CausalGraph.of(edges, nodes, where)


def _edge(edge: Any, in_digraph: bool, where: str) -> Edge:
    source = edge.get_source()
    target = edge.get_destination()
    if not (isinstance(source, str) and isinstance(target, str)):
        raise InputError(f"{where}: write each edge on its own, not as a -> {{b c}}.")
    attributes = {key: _unquoted(value) for key, value in edge.get_attributes().items()}
    direction = attributes.get("dir")
    if direction == "back":
        source, target = target, source
    stability = attributes.get("stability", "")
    is_number = re.fullmatch(r"\d*\.?\d+", stability)
    return Edge(
        source=_unquoted(source),
        target=_unquoted(target),
        directed=in_digraph and direction not in ("none", "both"),
        declared=attributes.get("origin") != "discovered",
        stability=float(stability) if is_number else None,
    )


def _with_subgraphs(graph: Any) -> Iterator[Any]:
    yield graph
    for part in graph.get_subgraphs():
        yield from _with_subgraphs(part)


def _quoted(name: object) -> str:
    escaped = re.sub(r'(["\\])', r"\\\1", str(name))
    return f'"{escaped}"'


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    return re.sub(r'\\(["\\])', r"\1", name[1:-1])
