"""Graphs in Graphviz's DOT language. `dir=none` marks an undirected edge."""

import contextlib
import io
import re
from collections.abc import Iterator
from typing import Any

import pydot

from causynth.errors import InputError
from causynth.graph.graph import CausalGraph, Edge


def to_dot(graph: CausalGraph) -> str:
    lines = [f"  {_quoted(name)};" for name in graph.nodes]
    for edge in graph.edges:
        marks = ["dir=none"] * (not edge.directed) + ["origin=discovered", "style=dashed"] * (
            not edge.declared
        )
        marks += [] if edge.stability is None else [f"stability={edge.stability:.2f}"]
        lines.append(f"  {_quoted(edge.source)} -> {_quoted(edge.target)} [{', '.join(marks)}];")
    return "\n".join(["digraph {", *lines, "}\n"])


def from_dot(text: str, where: str) -> CausalGraph:
    with contextlib.redirect_stdout(io.StringIO()):  # pydot prints its parser's errors.
        parsed = pydot.graph_from_dot_data(text)
    if not parsed:
        raise InputError(
            f'{where} is not valid DOT. It should look like: digraph {{ "age" -> "treat"; }}'
        )
    parts = list(_with_subgraphs(parsed[0]))
    nodes = [node.get_name() for part in parts for node in part.get_nodes()]
    edges = [
        _edge(edge, parsed[0].get_type() == "digraph", where)
        for part in parts
        for edge in part.get_edges()
    ]
    return CausalGraph.of(
        edges, [_plain(name) for name in nodes if name not in ("node", "edge", "graph")], where
    )


def _edge(edge: Any, in_digraph: bool, where: str) -> Edge:
    ends = [edge.get_source(), edge.get_destination()]
    if not all(isinstance(end, str) for end in ends):
        raise InputError(f"{where}: write each edge on its own, not as a -> {{b c}}.")
    marks = {key: _plain(value) for key, value in edge.get_attributes().items()}
    source, target = map(_plain, ends[::-1] if marks.get("dir") == "back" else ends)
    return Edge(
        source=source,
        target=target,
        directed=in_digraph and marks.get("dir") not in ("none", "both"),
        declared=marks.get("origin") != "discovered",
        stability=float(marks["stability"])
        if re.fullmatch(r"\d*\.?\d+", marks.get("stability", ""))
        else None,
    )


def _with_subgraphs(graph: Any) -> Iterator[Any]:
    yield graph
    for part in graph.get_subgraphs():
        yield from _with_subgraphs(part)


def _quoted(name: object) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", str(name)) + '"'


def _plain(name: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", name[1:-1]) if name.startswith('"') else name
