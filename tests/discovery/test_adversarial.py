import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

from causynth import Synthesizer, discover
from causynth.adversarial.critic import Critic
from causynth.adversarial.losses import exponential_cycles, mmd, polynomial_cycles
from causynth.adversarial.training import Rounds
from causynth.discovery import TORCH_METHODS, dag_wgan, dagaf
from causynth.discovery.dag_wgan_plus import project
from causynth.discovery.neural import Nodes
from causynth.errors import CausynthError
from causynth.graph.distances import recovery
from causynth.studies.simulations import simulate

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


@pytest.fixture(scope="module")
def chain():
    rng = np.random.default_rng(0)
    a = rng.normal(size=1_000)
    b = 1.5 * a + rng.normal(size=1_000)
    return pd.DataFrame(
        {"c": -b + rng.normal(size=1_000), "a": a, "b": b, "alone": rng.normal(size=1_000)}
    )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", TORCH_METHODS)
def test_each_finds_a_raw_linear_chain(chain, method, device):
    graph = discover(chain, method, standardize=False, steps=200, device=device)
    assert (graph.directed, graph.undirected) == ({("a", "b"), ("b", "c")}, set())


@pytest.mark.parametrize("method", TORCH_METHODS)
def test_each_gives_the_same_dag_for_a_seed_however_untrained(chain, method):
    mixed = chain.assign(sign=np.where(chain["a"] + chain["alone"] > 0, "up", "down"))
    first, second = (
        discover(mixed, method, seed=1, steps=3, threshold=0, prune=False, tiers=[["c"], ["a"]])
        for _ in range(2)
    )
    assert first == second
    assert first.directed
    assert not first.undirected
    assert not nx.has_path(first.arrows(), "a", "c")


@pytest.mark.parametrize(
    ("module", "learner", "weights"),
    [(dag_wgan, dag_wgan.Autoencoder, "edges"), (dagaf, dagaf.NodeNetworks, "first")],
)
def test_the_critics_gradient_reaches_the_graph(chain, module, learner, weights):
    synthesizer, options = Synthesizer(), module.Options(device="cpu")
    nodes = Nodes.of(
        synthesizer.problem(chain, synthesizer.describe(chain)),
        options,
        {},
        np.random.default_rng(0),
    )
    model = learner(nodes, options)
    _, (_, fake) = model.losses(getattr(model, "data", nodes.data)[:100], generate=True)
    Critic(model.features, 0.5, nodes.rng).generator_loss(fake).backward()
    reached = getattr(model, weights).grad.abs().reshape(4, 4, -1).sum(-1) > 0
    assert reached.equal(~torch.eye(4, dtype=torch.bool))


def test_vector_valued_variables():
    frame, truth = simulate("linear", 4, 600, np.random.default_rng(2), width=3)
    groups = {node: [f"{node}.{k}" for k in range(3)] for node in truth.nodes}
    graph = discover(frame, "dag-wgan-plus", groups=groups, standardize=False, steps=200)
    assert set(graph.nodes) == set(truth.nodes)
    assert recovery(graph, truth).shd <= 1


@pytest.mark.parametrize("model", ["lingam", "anm", "pnl"])
def test_dagaf_models_find_a_dependence(model):
    rng = np.random.default_rng(3)
    x = rng.laplace(size=800)
    frame = pd.DataFrame({"x": x, "y": x + rng.laplace(size=800), "z": rng.laplace(size=800)})
    assert [set(pair) for pair in discover(frame, "dagaf", model=model, steps=100).directed] == [
        {"x", "y"}
    ]


def test_training_resumes_from_its_checkpoint(chain, tmp_path, monkeypatch):
    options = {"steps": 10, "threshold": 0.01, "prune": False}
    undisturbed, rounds, finish = discover(chain, "dagaf", **options), [], Rounds.finish_round

    def finish_and_stop_once(self, cycles):
        finish(self, cycles)
        rounds.append(self.done)
        if rounds == [1, 2]:
            raise KeyboardInterrupt

    monkeypatch.setattr(Rounds, "finish_round", finish_and_stop_once)
    with pytest.raises(KeyboardInterrupt):
        discover(chain, "dagaf", checkpoint=str(tmp_path / "state"), **options)
    assert discover(chain, "dagaf", checkpoint=str(tmp_path / "state"), **options) == undisturbed
    assert rounds[:4] == [1, 2, 3, 4]


def test_divergence_is_reported(chain):
    with pytest.raises(CausynthError, match=r'DAGAF diverged. Lower its "learning_rate"'):
        discover(chain, "dagaf", learning_rate=1e6, steps=20)


def test_losses_by_hand():
    loop, path = torch.tensor([[0.0, 1], [1, 0]]), torch.tensor([[0.0, 1], [0, 0]])
    assert exponential_cycles(loop) == pytest.approx(2 * np.cosh(1) - 2)
    assert polynomial_cycles(loop) == pytest.approx(0.5)
    assert exponential_cycles(path) == pytest.approx(0) == polynomial_cycles(path)
    assert mmd(torch.zeros(5, 1), torch.ones(5, 1)) == pytest.approx(2 - 2 * np.exp(-0.5))


def test_projection_keeps_a_dag_and_breaks_a_cycle():
    path = np.diag([1.0, -2, 0.5], 1)
    np.testing.assert_array_equal(project(path, 0.3), path)
    path[3, 2] = 0.4
    assert nx.is_directed_acyclic_graph(
        nx.from_numpy_array(project(path, 0.3), create_using=nx.DiGraph)
    )


def test_its_graph_feeds_its_engine_without_replaying_rows(chain):
    model = Synthesizer(
        discovery="dagaf", discovery_options={"steps": 100}, strategy="dag", engine="dagaf"
    ).fit(chain)
    fake = model.sample(2_000)
    np.testing.assert_allclose(fake.std(), chain.std(), rtol=0.1)
    assert fake["a"].corr(fake["b"]) == pytest.approx(chain["a"].corr(chain["b"]), abs=0.08)
    assert abs(fake["b"][:1_000].corr(chain["b"])) < 0.1
