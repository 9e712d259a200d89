"""Comparing a found graph with the true one, and what data can reveal of a true graph."""

import math
from itertools import combinations, product
from typing import TypeVar

import networkx as nx

from causynth.graph.graph import CausalGraph, Pair
from causynth.records import Name, Record

T = TypeVar("T")


class Recovery(Record):
    """A figure is None where its denominator is 0."""

    shd: int
    """Structural Hamming distance: missing, extra and wrongly marked edges, each counting 1."""
    skeleton_recall: float | None
    """The share of true edges that were found, in any direction."""
    direction_recall: float | None
    """The share of true arrows that were found as such."""
    oriented_fraction: float | None
    """The share of found edges that are arrows."""
    direction_precision: float | None
    """The share of found arrows that are true."""
    tpr: float | None
    """The share of true edges that were found and rightly marked."""
    fdr: float | None
    """The share of found edges that are extra or wrongly marked."""
    fpr: float | None
    """Those same edges, over the pairs of nodes that have no true edge."""


def recovery(found: CausalGraph, truth: CausalGraph) -> Recovery:
    """The measures of the paper's Table A2, and those of the thesis."""
    found_marks = _marks(found)
    true_marks = _marks(truth)
    in_both = found_marks.keys() & true_marks.keys()
    in_either = found_marks.keys() | true_marks.keys()
    right = len(found_marks.items() & true_marks.items())
    wrong = len(found_marks) - right
    right_arrows = len(found.directed & truth.directed)
    nodes = {*found.nodes, *truth.nodes}
    unjoined_pairs = math.comb(len(nodes), 2) - len(true_marks)
    return Recovery(
        shd=len(in_either) - right,
        skeleton_recall=_share(len(in_both), len(true_marks)),
        direction_recall=_share(right_arrows, len(truth.directed)),
        oriented_fraction=_share(len(found.directed), len(found_marks)),
        direction_precision=_share(right_arrows, len(found.directed)),
        tpr=_share(right, len(true_marks)),
        fdr=_share(wrong, len(found_marks)),
        fpr=_share(wrong, unjoined_pairs),
    )


def minimal_cpdag(dag: CausalGraph) -> CausalGraph:
    """The paper's minimal CPDAG: only the edges of v-structures keep their direction."""
    return keep_directions(dag, v_structure_edges(dag))


def cpdag(dag: CausalGraph) -> CausalGraph:
    """The directions that all equivalent DAGs share."""
    return keep_directions(dag, with_compelled(dag.arrows(), v_structure_edges(dag)))


def with_compelled(dag: nx.DiGraph, known: set[tuple[T, T]]) -> set[tuple[T, T]]:
    """The known arrows of the DAG, and those that follow from them (Meek 1995)."""
    skeleton = dag.to_undirected()
    oriented = nx.DiGraph(list(known))
    oriented.add_nodes_from(dag.nodes)
    while True:
        undecided = [pair for pair in dag.edges if not oriented.has_edge(*pair)]
        compelled = [(a, b) for a, b in undecided if _is_compelled(a, b, skeleton, oriented)]
        if not compelled:
            return set(oriented.edges)
        oriented.add_edges_from(compelled)


def v_structure_edges(dag: CausalGraph) -> set[Pair]:
    """The arrows of each a → collider ← b in which a and b are not adjacent."""
    edges = set()
    for a, collider, b in nx.dag.v_structures(dag.arrows()):
        edges |= {(a, collider), (b, collider)}
    return edges


def keep_directions(dag: CausalGraph, kept: set[Pair]) -> CausalGraph:
    """The graph with all other edges undirected."""
    edges = [edge.model_copy(update={"directed": edge.pair in kept}) for edge in dag.edges]
    return CausalGraph.of(edges, dag.nodes)


def _is_compelled(a: Name, b: Name, skeleton: nx.Graph, oriented: nx.DiGraph) -> bool:
    """Whether one of Meek's four rules turns a – b into a → b."""

    def are_apart(x: Name, y: Name) -> bool:
        return x != y and not skeleton.has_edge(x, y)

    parents_of_a = set(oriented.predecessors(a))
    children_of_a = set(oriented.successors(a))
    undirected_at_a = set(skeleton[a]) - parents_of_a - children_of_a
    parents_of_b = set(oriented.predecessors(b))

    # Rule 1: c → a, where c and b are apart.
    if any(are_apart(c, b) for c in parents_of_a):
        return True
    # Rule 2: a → c → b.
    if children_of_a & parents_of_b:
        return True
    # Rule 3: a – c → b and a – d → b, where c and d are apart.
    if any(are_apart(c, d) for c, d in combinations(undirected_at_a & parents_of_b, 2)):
        return True
    # Rule 4: a – c → d → b, where c and b are apart, and a and d adjacent.
    starts = [c for c in undirected_at_a if are_apart(c, b)]
    middles = [d for d in parents_of_b if skeleton.has_edge(a, d)]
    return any(oriented.has_edge(c, d) for c, d in product(starts, middles))


def _marks(graph: CausalGraph) -> dict[frozenset[Name], Pair | None]:
    """For the ends of each edge, its direction, or None if it has none."""
    return {edge.ends: edge.pair if edge.directed else None for edge in graph.edges}


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
