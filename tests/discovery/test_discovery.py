import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from causynth import InputError, discover
from causynth.discovery.hybrid import cmi_test
from causynth.graph.distances import recovery
from causynth.studies.simulations import simulate

COLLIDER_EDGES = {("a", "c"), ("b", "c"), ("c", "d")}


@pytest.fixture
def linear():
    a, b, *noise = np.random.default_rng(0).normal(size=(4, 1_000))
    return pd.DataFrame({"a": a, "b": b, "c": a + b + noise[0], "d": a + b + noise[0] + noise[1]})


def skeleton(graph):
    return {edge.ends for edge in graph.edges}


@pytest.mark.parametrize("method", ["auto", "pc"])
def test_a_collider_is_oriented_and_a_lone_linear_edge_is_not(linear, method):
    assert discover(linear, method).directed == COLLIDER_EDGES
    pair = discover(linear[["c", "d"]], method)
    assert (len(pair.directed), len(pair.undirected)) == (0, 1)


@pytest.mark.parametrize("method", ["auto", "pc"])
def test_constant_duplicate_and_incomplete_columns_do_not_mislead(linear, method):
    rng = np.random.default_rng(1)
    frame = linear.assign(
        same=1,
        copy=linear["a"],
        near=linear["d"] + rng.normal(0, 1e-3, 1_000),
        id=range(1_000),
        gaps=np.where(rng.random(1_000) < 0.3, np.nan, rng.normal(size=1_000)),
    )
    graph = discover(frame, method)
    expected = [("a", "c"), ("b", "c"), ("a", "copy"), ("d", "near")]
    assert set(map(frozenset, expected)) <= skeleton(graph)
    assert skeleton(graph) & {frozenset("cd"), frozenset(["c", "near"])}
    assert not {"same", "id"} & set().union(*skeleton(graph))


@pytest.mark.parametrize("name", ["non-linear-1", "non-linear-2", "post-non-linear-2"])
def test_auto_orients_non_linear_edges(name):
    frame, truth = simulate(name, 6, 2_000, np.random.default_rng(0))
    assert recovery(discover(frame, stability_seconds=0), truth).shd <= len(truth.edges) / 3


def test_auto_ignores_units_and_column_order():
    frame, _ = simulate("non-linear-2", 6, 500, np.random.default_rng(1))
    other = (frame * [1e3, 1, 1e-3, 7, 1, 2] + 40).iloc[:, ::-1]
    first = discover(frame, stability_seconds=0)
    second = discover(other, stability_seconds=0)
    assert first.directed == second.directed
    assert skeleton(first) == skeleton(second)


def test_auto_on_mixed_columns_with_gaps():
    rng = np.random.default_rng(2)
    x = rng.normal(size=1_500)
    group = rng.choice(["p", "q", "r"], 1_500)
    ill = rng.random(1_500) < expit(2 * x + np.where(group == "q", 2, 0))
    lab = np.where(rng.random(1_500) < np.where(ill, 0.1, 0.6), np.nan, rng.normal(size=1_500))
    graph = discover(pd.DataFrame({"x": x, "group": group, "ill": ill, "lab": lab}))
    assert graph.directed == {("x", "ill"), ("group", "ill"), ("ill", "lab")}
    assert all(edge.stability >= 0.9 and not edge.declared for edge in graph.edges)


@pytest.mark.parametrize("method", ["auto", "pc"])
def test_background_knowledge(linear, method):
    assert discover(linear[["c", "d"]], method, tiers=[["d"], ["c"]]).directed == {("d", "c")}
    graph = discover(linear, method, required=[("a", "b")], forbidden=[("c", "d"), ("d", "c")])
    assert [edge.pair for edge in graph.edges if edge.declared] == [("a", "b")]
    assert frozenset("cd") not in skeleton(graph)
    with pytest.raises(InputError, match="has a cycle"):
        discover(linear, method, required=[("a", "b")], tiers=[["b"], ["a"]])


def test_hybrid_test_sees_what_fisher_z_cannot():
    rng = np.random.default_rng(3)
    x = rng.normal(size=200)
    frame = pd.DataFrame(
        {"x": x, "square": x**2 + rng.normal(0, 0.5, 200), "label": rng.choice(["u", "v"], 200)}
    )
    frame["echo"] = frame["label"].where(rng.random(200) < 0.7, rng.choice(["u", "v"], 200))
    graph = discover(frame, "pc", test="hybrid", permutations=99)
    assert {frozenset(["x", "square"]), frozenset(["label", "echo"])} <= skeleton(graph)


def test_conditional_mutual_information():
    rng = np.random.default_rng(4)
    z = rng.integers(0, 2, (200, 1)).astype(float)
    x, y = z + rng.normal(0, 0.3, (2, 200, 1))
    assert cmi_test(x, y, z[:, :0], 99, rng) <= 0.02
    assert cmi_test(x, y, 10 * z, 99, rng) > 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "Choose from: auto, pc"),
        ({"method": "pc", "alfa": 1}, 'Did you mean "alpha"'),
    ],
)
def test_unknown_names(linear, options, message):
    with pytest.raises(InputError, match=message):
        discover(linear, **options)
