"""Comparing a found graph with the true one, and the parts of a true graph that data can reveal."""

from itertools import combinations

import networkx as nx

from causynth.graph.graph import CausalGraph, Pair
from causynth.records import Name, Record


class Recovery(Record):
    """A figure is None where its denominator is 0."""

    shd: int
    """Structural Hamming distance: missing, extra and wrongly marked edges, each counting 1."""
    skeleton_recall: float | None
    direction_recall: float | None
    oriented_fraction: float | None
    direction_precision: float | None
    tpr: float | None
    fdr: float | None
    fpr: float | None


def recovery(found: CausalGraph, truth: CausalGraph) -> Recovery:
    """The measures of the paper's Table A2, and those of the thesis."""
    marks, true_marks = _marks(found), _marks(truth)
    right = sum(true_marks.get(ends, "absent") == mark for ends, mark in marks.items())
    rightly_directed = len(found.directed & truth.directed)
    nodes = len({*found.nodes, *truth.nodes})
    return Recovery(
        shd=len(marks.keys() | true_marks.keys()) - right,
        skeleton_recall=_share(len(marks.keys() & true_marks.keys()), len(true_marks)),
        direction_recall=_share(rightly_directed, len(truth.directed)),
        oriented_fraction=_share(len(found.directed), len(marks)),
        direction_precision=_share(rightly_directed, len(found.directed)),
        tpr=_share(right, len(true_marks)),
        fdr=_share(len(marks) - right, len(marks)),
        fpr=_share(len(marks) - right, nodes * (nodes - 1) // 2 - len(true_marks)),
    )


def minimal_cpdag(dag: CausalGraph) -> CausalGraph:
    """The paper's minimal CPDAG: only the edges of v-structures keep their direction."""
    return keep_directions(dag, v_structure_edges(dag))


def cpdag(dag: CausalGraph, known: frozenset[Pair] = frozenset()) -> CausalGraph:
    """The directions that all equivalent DAGs share if they have the `known` edges (Meek 1995)."""
    skeleton, fixed = dag.arrows().to_undirected(), nx.DiGraph(list(v_structure_edges(dag) | known))
    fixed.add_nodes_from(dag.nodes)
    while compelled := [
        pair
        for pair in dag.directed
        if not fixed.has_edge(*pair) and _is_compelled(*pair, skeleton, fixed)
    ]:
        fixed.add_edges_from(compelled)
    return keep_directions(dag, set(fixed.edges))


def v_structure_edges(dag: CausalGraph) -> set[Pair]:
    arrows = dag.arrows()
    return {
        edge
        for a, collider, b in nx.dag.v_structures(arrows)
        for edge in ((a, collider), (b, collider))
    }


def keep_directions(dag: CausalGraph, kept: set[Pair]) -> CausalGraph:
    return CausalGraph.of(
        [edge.model_copy(update={"directed": edge.pair in kept}) for edge in dag.edges], dag.nodes
    )


def _is_compelled(a: object, b: object, skeleton: nx.Graph, fixed: nx.DiGraph) -> bool:
    """Meek's four rules, for an edge that runs from a to b in the DAG."""
    apart = lambda x, y: x != y and not skeleton.has_edge(x, y)  # noqa: E731
    loose = [c for c in skeleton[a] if not fixed.has_edge(a, c) and not fixed.has_edge(c, a)]
    into_b = list(fixed.predecessors(b))
    return (
        any(apart(c, b) for c in fixed.predecessors(a))
        or any(fixed.has_edge(a, c) for c in into_b)
        or any(apart(c, d) for c, d in combinations([c for c in loose if c in into_b], 2))
        or any(
            apart(c, b) and fixed.has_edge(c, d) and skeleton.has_edge(a, d)
            for c in loose
            for d in into_b
        )
    )


def _marks(graph: CausalGraph) -> dict[frozenset[Name], Pair | None]:
    return {edge.ends: edge.pair if edge.directed else None for edge in graph.edges}


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
