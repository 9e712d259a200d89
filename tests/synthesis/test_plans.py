import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.datasets import randhie

from causynth import CausalGraph, InputError, Synthesizer
from causynth.graph.distances import minimal_cpdag
from causynth.studies.datasets import simulate_collider
from causynth.synthesis.engines.marginal import Marginal
from causynth.synthesis.noise import BalancedNoise

COLLIDER = CausalGraph.from_edges([("X3", "X2"), ("X2", "X1"), ("X0", "X1")])


def collider(rows, seed=0, noise=1e-5):
    return simulate_collider(rows, noise, np.random.default_rng(seed))


def steps(frame, **settings):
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
    def correlations(**settings):
        samples = (
            Synthesizer(seed=seed, **settings).fit(collider(20, seed)).sample(2_000)
            for seed in range(20)
        )
        return np.array([sample["X0"].corr(sample["X2"]) for sample in samples])

    assert np.abs(correlations(strategy="dag", graph=COLLIDER)).max() < 0.05
    assert correlations(strategy="sequential", order=["X1", "X2", "X3", "X0"]).std() > 0.12


def test_auto_mends_a_partial_graph_and_keeps_the_users_edges():
    frame = collider(400, noise=0.3).assign(
        other=lambda df: df["X0"] + np.random.default_rng(1).normal(size=400)
    )
    model = Synthesizer(CausalGraph.from_edges([("X3", "X2"), ("X0", "X1"), ("X3", "X0")])).fit(
        frame
    )
    assert {edge.pair for edge in model.graph_.edges if edge.declared} == {
        ("X3", "X2"),
        ("X0", "X1"),
        ("X3", "X0"),
    }
    assert {frozenset(e.pair) for e in model.graph_.edges if not e.declared} == {
        frozenset(["X2", "X1"]),
        frozenset(["X0", "other"]),
    }
    np.testing.assert_allclose(model.sample(4_000).corr(), frame.corr(), atol=0.1)


def test_declared_edges_of_a_trial_are_never_dropped():
    frame = pd.DataFrame(
        np.random.default_rng(2).normal(size=(100, 3)), columns=["y", "c", "d"]
    ).assign(t=[0, 1] * 50)
    observed, trial = (
        dict(steps(frame, treatment="t", outcome="y", covariates=["c"], randomized=r))
        for r in (False, True)
    )
    assert observed["y"] >= {"t", "c"} <= trial["y"]
    assert (observed["t"], trial["t"]) == ({"c"}, set())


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
    rng = np.random.default_rng(3)
    labels = pd.DataFrame({"a": rng.choice(["x", "y"], 4_000), "b": rng.choice(["u", "v"], 4_000)})
    engines = [
        Synthesizer(strategy="sequential").fit(frame).model.engine
        for frame in (labels[:500], labels, collider(4_000))
    ]
    assert engines == ["smooth", "boosted", "smooth"]


@pytest.mark.parametrize("engine", ["smooth", "boosted"])
def test_curves_products_and_varying_noise_are_learned(engine):
    rng = np.random.default_rng(4)
    a, b, noise = rng.normal(size=(3, 3_000))
    frame = pd.DataFrame({"a": a, "b": b, "y": a * b + np.sin(2 * a) + 0.2 * np.exp(b / 2) * noise})
    fake = Synthesizer(CausalGraph.from_edges(["ay", "by"]), "dag", engine).fit(frame).sample(3_000)
    assert fake["y"].corr(fake["a"] * fake["b"] + np.sin(2 * fake["a"])) > 0.85


@pytest.mark.parametrize("engine", ["smooth", "boosted"])
def test_dependence_does_not_fade_along_a_chain(engine):
    chain = pd.DataFrame(np.random.default_rng(5).normal(size=(2_000, 8)).cumsum(axis=1)[:, 1:])
    fake = (
        Synthesizer(CausalGraph.from_edges([(i, i + 1) for i in range(6)]), "dag", engine)
        .fit(chain)
        .sample(4_000)
    )
    assert fake[0].corr(fake[6]) == pytest.approx(chain[0].corr(chain[6]), abs=0.05)


@given(seed=st.integers(0, 10**6), rows=st.integers(200, 1_000))
def test_balanced_noise_is_uniform_and_uncorrelated(seed, rows):
    rng = np.random.default_rng(seed)
    noise, parent = BalancedNoise(rows, rng), rng.normal(size=rows)
    noise.observe(parent, 0)
    drawn = noise.draw(parent[:, None])
    assert 0 < drawn.min() < drawn.max() < 1
    assert np.abs(np.sort(drawn) - np.linspace(0, 1, rows)).max() < 0.02
    assert abs(np.corrcoef(drawn, parent)[0, 1]) < 2 / np.sqrt(rows)


@given(seed=st.integers(0, 10**6), rows=st.integers(6, 400))
def test_a_marginal_replays_shared_values_and_no_others(seed, rows):
    rng = np.random.default_rng(seed)
    y = np.r_[rng.normal(size=rows), [0.5] * rows, [-0.25] * 30]
    drawn = Marginal.fit(y, np.array([0.5])).quantile(np.sort(rng.random(2_000)))
    assert (np.diff(drawn) >= 0).all()
    assert set(drawn) & set(y) == {0.5}
    assert np.mean(drawn == 0.5) == pytest.approx(np.mean(y == 0.5), abs=0.05)


@pytest.mark.parametrize(
    "settings", [{"discovery_options": {"alpha": 0.1}}, {"engine_options": {"steps": 5}}]
)
def test_options_that_nothing_would_read_are_refused(settings):
    with pytest.raises(InputError, match='other than "auto"'):
        Synthesizer(**settings)


@pytest.mark.parametrize("seed", range(3))
def test_levels_that_a_parent_nearly_decides_keep_their_shares(seed):
    """In the RAND health insurance experiment, undamped logistic fits diverged and lost whole levels."""
    real = randhie.load_pandas().data.sample(3_000, random_state=0)[
        ["lncoins", "idp", "fmde", "disea", "physlm", "hlthp"]
    ]
    fake = Synthesizer(seed=seed).fit(real).sample(3_000)
    for name in ("lncoins", "physlm"):
        assert (fake[name].value_counts() - real[name].value_counts()).abs().max() < 45
