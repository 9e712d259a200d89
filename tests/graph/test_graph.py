"""Causal graphs: their files, their equivalence classes and the distances between them."""

import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causynth import CausalGraph, InputError, read_graph, write_graph
from causynth.graph.distances import cpdag, minimal_cpdag, recovery, v_structure_edges
from causynth.graph.graph import Edge

COLLIDER = CausalGraph.from_edges([("X3", "X2"), ("X2", "X1"), ("X0", "X1")])


def marks(graph):
    """Each edge's ends, which have an order only if it is directed, and what is known of it."""
    marked = set()
    for edge in graph.edges:
        ends = edge.pair if edge.directed else frozenset(edge.pair)
        marked.add((ends, edge.declared, edge.stability))
    return marked


def colliders(graph):
    triples = nx.dag.v_structures(graph.arrows())
    return {(frozenset((left, right)), child) for left, child, right in triples}


def test_cycles_are_named():
    with pytest.raises(InputError, match="a -> b -> c -> a"):
        CausalGraph.from_edges(["ab", "bc", "ca"])


@pytest.mark.parametrize("name", ["g.csv", "g.dot"])
def test_files_keep_every_mark_and_odd_name(tmp_path, name):
    edges = [
        Edge(source='say "hi", ok', target="=größe"),
        Edge(source="a\\b", target="node", directed=False, declared=False, stability=0.85),
    ]
    graph = CausalGraph.of(edges)
    write_graph(graph, tmp_path / name)
    assert marks(read_graph(tmp_path / name)) == marks(graph)
    assert marks(CausalGraph.from_networkx(graph.to_networkx())) == marks(graph)


@pytest.mark.parametrize(
    "text",
    [
        "source,target\nage,treat\n",
        "\ufeffMy graph\n\nSource ; Target\r\n;\r\n AGE ; Treat \r\n",
        'note,Target,"Source"\nsure,treat,age\n',
        "parent|child\nage|treat\n",
        "source,target,effect\nage,treat,0.4\n",
        "from\tto\ttype\nage\ttreat\t->\n",
    ],
)
def test_edge_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "g.csv").write_bytes(text.encode())
    assert read_graph(tmp_path / "g.csv", ["age", "treat"]).directed == {("age", "treat")}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.csv", "a,b\n", "has no header"),
        ("g.csv", "source,target,type\na,b,maybe\n", "line 2"),
        ("g.csv", "source,target\na,b,c\n", "line 2"),
        ("g.dot", "a ->", "not valid DOT"),
    ],
)
def test_bad_graph_files(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_graph(tmp_path / name)


def test_minimal_cpdag_orients_v_structures_only():
    dag = CausalGraph.from_edges([*COLLIDER.directed, ("X1", "Y")])
    assert minimal_cpdag(dag).directed == {("X2", "X1"), ("X0", "X1")}
    assert cpdag(dag).undirected == {("X3", "X2")}


@given(seed=st.integers(0, 10**6))
def test_cpdag_is_what_all_equivalent_dags_share(seed):
    is_linked = np.random.default_rng(seed).random((5, 5)) < 0.55
    pairs = np.argwhere(np.triu(is_linked, 1)).tolist()
    dag = CausalGraph.from_edges(pairs, nodes=range(5))

    equivalent = []
    for order in itertools.permutations(range(5)):
        turned = CausalGraph.from_edges(sorted(pair, key=order.index) for pair in pairs)
        if colliders(turned) == colliders(dag):
            equivalent.append(turned.directed)

    assert cpdag(dag).directed == frozenset.intersection(*equivalent)
    assert v_structure_edges(dag) <= cpdag(dag).directed


def test_recovery_by_hand():
    directed = [("X0", "X1"), ("X1", "X2"), ("X0", "X3")]
    found = CausalGraph.from_edges(directed, undirected=[("X2", "X3")])
    expected = {
        "shd": 3,
        "skeleton_recall": 1,
        "direction_recall": 1 / 3,
        "oriented_fraction": 3 / 4,
        "direction_precision": 1 / 3,
        "tpr": 1 / 3,
        "fdr": 3 / 4,
        "fpr": 1,
    }
    assert dict(recovery(found, COLLIDER)) == pytest.approx(expected)
