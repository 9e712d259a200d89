"""Which parents and engine each column gets, and what its model then learns."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.datasets import randhie

from causynth import CausalGraph, InputError, Synthesizer
from causynth.graph.distances import minimal_cpdag
from causynth.studies.datasets import simulate_collider

COLLIDER = CausalGraph.from_edges([("X3", "X2"), ("X2", "X1"), ("X0", "X1")])


def collider(rows, seed=0, noise=1e-5):
    return simulate_collider(rows, noise, np.random.default_rng(seed))


def steps(frame, **settings):
    """Each column with its parents, in the order in which they are drawn."""
    plan = Synthesizer(**settings).fit(frame).model.structure.plan
    return [(*step.columns, set(step.parents)) for step in plan.steps]


def test_the_papers_three_plans():
    frame = collider(50)
    assert steps(frame, strategy="sequential", order=["X1", "X0", "X3", "X2"]) == [
        ("X1", set()),
        ("X0", {"X1"}),
        ("X3", {"X1", "X0"}),
        ("X2", {"X1", "X0", "X3"}),
    ]
    assert dict(steps(frame, strategy="dag", graph=COLLIDER)) == {
        "X0": set(),
        "X3": set(),
        "X2": {"X3"},
        "X1": {"X0", "X2"},
    }
    assert steps(frame, strategy="cpdag", graph=minimal_cpdag(COLLIDER)) == [
        ("X0", set()),
        ("X2", {"X0"}),
        ("X1", {"X0", "X2"}),
        ("X3", {"X0", "X2", "X1"}),
    ]


def test_a_reversed_order_spreads_a_spurious_correlation_and_the_dag_does_not():
    def correlation(seed, **settings):
        fake = Synthesizer(seed=seed, **settings).fit(collider(20, seed)).sample(2_000)
        return fake["X0"].corr(fake["X2"])

    by_dag = [correlation(seed, strategy="dag", graph=COLLIDER) for seed in range(20)]
    assert np.abs(by_dag).max() < 0.05
    order = ["X1", "X2", "X3", "X0"]
    in_reverse = [correlation(seed, strategy="sequential", order=order) for seed in range(20)]
    assert np.std(in_reverse) > 0.12


def test_auto_mends_a_partial_graph_and_keeps_the_users_edges():
    frame = collider(400, noise=0.3)
    frame["other"] = frame["X0"] + np.random.default_rng(1).normal(size=400)
    users_edges = [("X3", "X2"), ("X0", "X1"), ("X3", "X0")]
    model = Synthesizer(CausalGraph.from_edges(users_edges)).fit(frame)

    declared = {edge.pair for edge in model.graph_.edges if edge.declared}
    found = {frozenset(edge.pair) for edge in model.graph_.edges if not edge.declared}
    assert declared == set(users_edges)
    assert found == {frozenset(["X2", "X1"]), frozenset(["X0", "other"])}
    np.testing.assert_allclose(model.sample(4_000).corr(), frame.corr(), atol=0.1)


def test_declared_edges_of_a_trial_are_never_dropped():
    noise = np.random.default_rng(2).normal(size=(100, 3))
    frame = pd.DataFrame(noise, columns=["y", "c", "d"]).assign(t=[0, 1] * 50)
    question = {"treatment": "t", "outcome": "y", "covariates": ["c"]}

    observed = dict(steps(frame, **question, randomized=False))
    assert observed["y"] >= {"t", "c"}
    assert observed["t"] == {"c"}

    trial = dict(steps(frame, **question, randomized=True))
    assert trial["y"] >= {"t", "c"}
    assert trial["t"] == set()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"strategy": "dag"}, "needs a graph"),
        ({"strategy": "dag", "graph": minimal_cpdag(COLLIDER)}, "X3 -- X2 is not"),
        ({"graph": COLLIDER, "treatment": "X2", "randomized": True}, "the treatment is randomized"),
        ({"graph": COLLIDER, "treatment": "X1", "outcome": "X3"}, "has a cycle"),
        ({"engine": "gan"}, 'Unknown engine "gan"'),
    ],
)
def test_contradictions_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Synthesizer(**settings).fit(collider(30))


def test_auto_picks_the_engine_by_size_and_kind():
    def engine_for(frame):
        return Synthesizer(strategy="sequential").fit(frame).model.engine

    rng = np.random.default_rng(3)
    labels = pd.DataFrame({"a": rng.choice(["x", "y"], 4_000), "b": rng.choice(["u", "v"], 4_000)})
    assert engine_for(labels[:500]) == "smooth"
    assert engine_for(labels) == "boosted"
    assert engine_for(collider(4_000)) == "smooth"


@pytest.mark.parametrize("engine", ["smooth", "boosted"])
def test_curves_products_and_varying_noise_are_learned(engine):
    def mean_of_y(a, b):
        return a * b + np.sin(2 * a)

    a, b, noise = np.random.default_rng(4).normal(size=(3, 3_000))
    y = mean_of_y(a, b) + 0.2 * np.exp(b / 2) * noise
    frame = pd.DataFrame({"a": a, "b": b, "y": y})
    graph = CausalGraph.from_edges(["ay", "by"])
    fake = Synthesizer(graph, "dag", engine).fit(frame).sample(3_000)
    assert fake["y"].corr(mean_of_y(fake["a"], fake["b"])) > 0.85


@pytest.mark.parametrize("engine", ["smooth", "boosted"])
def test_dependence_does_not_fade_along_a_chain(engine):
    walks = np.random.default_rng(5).normal(size=(2_000, 8)).cumsum(axis=1)
    chain = pd.DataFrame(walks[:, 1:])
    graph = CausalGraph.from_edges([(i, i + 1) for i in range(6)])
    fake = Synthesizer(graph, "dag", engine).fit(chain).sample(4_000)
    assert fake[0].corr(fake[6]) == pytest.approx(chain[0].corr(chain[6]), abs=0.05)


@pytest.mark.parametrize(
    "settings", [{"discovery_options": {"alpha": 0.1}}, {"engine_options": {"steps": 5}}]
)
def test_options_that_nothing_would_read_are_refused(settings):
    with pytest.raises(InputError, match='other than "auto"'):
        Synthesizer(**settings)


@pytest.mark.parametrize("seed", range(3))
def test_levels_that_a_parent_nearly_decides_keep_their_shares(seed):
    """In the RAND health insurance experiment, undamped logistic fits diverge and lose levels."""
    columns = ["lncoins", "idp", "fmde", "disea", "physlm", "hlthp"]
    real = randhie.load_pandas().data.sample(3_000, random_state=0)[columns]
    fake = Synthesizer(seed=seed).fit(real).sample(3_000)
    for name in ("lncoins", "physlm"):
        gaps = fake[name].value_counts() - real[name].value_counts()
        assert gaps.abs().max() < 45
