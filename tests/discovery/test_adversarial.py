"""The thesis's three discovery methods, what they share, and the DAGAF engine."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

from causynth import Synthesizer, discover
from causynth.adversarial.critic import Critic
from causynth.adversarial.learners import split_at_cycles
from causynth.adversarial.losses import exponential_acyclicity, mmd, polynomial_acyclicity
from causynth.adversarial.rounds import Rounds
from causynth.data.dataset import Dataset
from causynth.discovery import TORCH_METHODS, dag_wgan, dagaf
from causynth.discovery.dag_wgan_plus import project
from causynth.discovery.neural import Nodes
from causynth.errors import CausynthError
from causynth.graph.distances import recovery
from causynth.studies.simulations import simulate
from causynth.synthesis.engines import dagaf as dagaf_engine
from causynth.synthesis.engines.base import FitRequest, Variable

pytestmark = pytest.mark.slow
NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=NEEDS_GPU)]


@pytest.fixture(scope="module")
def chain():
    """a → b → c, and a column apart."""
    rng = np.random.default_rng(0)
    a = rng.normal(size=1_000)
    b = 1.5 * a + rng.normal(size=1_000)
    c = -b + rng.normal(size=1_000)
    alone = rng.normal(size=1_000)
    return pd.DataFrame({"c": c, "a": a, "b": b, "alone": alone})


def nodes_of(frame, options):
    synthesizer = Synthesizer()
    schema = synthesizer.describe(frame)
    dataset = Dataset.of(frame, schema)
    return Nodes.of(dataset, synthesizer.design(schema), options, {}, np.random.default_rng(0))


def assert_critic_moves_every_edge(learner, batch, edge_weights):
    _, rows = learner.losses(batch, generate=True)
    critic = Critic(learner.features, dropout=0.5, rng=learner.nodes.rng)
    critic.generator_loss(rows.fake).backward()

    count = len(learner.allowed)
    gradients = edge_weights.grad.abs().reshape(count, count, -1).sum(-1)
    is_edge = ~torch.eye(count, dtype=torch.bool)
    assert is_edge.equal(gradients > 0)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", TORCH_METHODS)
def test_each_finds_a_raw_linear_chain(chain, method, device):
    graph = discover(chain, method, standardize=False, steps=200, device=device)
    assert graph.directed == {("a", "b"), ("b", "c")}
    assert not graph.undirected


@pytest.mark.parametrize("method", TORCH_METHODS)
def test_each_gives_the_same_dag_for_a_seed_however_untrained(chain, method):
    mixed = chain.assign(sign=np.where(chain["a"] + chain["alone"] > 0, "up", "down"))
    settings = {"seed": 1, "steps": 3, "threshold": 0, "prune": False, "tiers": [["c"], ["a"]]}
    graph = discover(mixed, method, **settings)
    assert graph == discover(mixed, method, **settings)
    assert graph.directed
    assert not graph.undirected
    assert not nx.has_path(graph.arrows(), "a", "c")


def test_the_critics_gradient_reaches_dag_wgans_graph(chain):
    options = dag_wgan.Options(device="cpu")
    nodes = nodes_of(chain, options)
    learner = dag_wgan.Autoencoder(nodes, options)
    assert_critic_moves_every_edge(learner, nodes.data[:100], learner.edges)


def test_the_critics_gradient_reaches_dagafs_graph(chain):
    options = dagaf.Options(device="cpu")
    nodes = nodes_of(chain, options)
    learner = dagaf.NodeNetworks(nodes, options)
    batch = dagaf.inputs_and_targets(nodes, options)[:100]
    assert_critic_moves_every_edge(learner, batch, learner.first)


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
    y = x + rng.laplace(size=800)
    z = rng.laplace(size=800)
    graph = discover(pd.DataFrame({"x": x, "y": y, "z": z}), "dagaf", model=model, steps=100)
    assert [set(edge) for edge in graph.directed] == [{"x", "y"}]


def test_training_resumes_from_its_checkpoint(chain, tmp_path, monkeypatch):
    options = {"steps": 10, "threshold": 0.01, "prune": False}
    undisturbed = discover(chain, "dagaf", **options)

    finished = []
    finish_round = Rounds.finish_round

    def finish_and_stop_once(self, violation):
        finish_round(self, violation)
        finished.append(self.done)
        if finished == [1, 2]:
            raise KeyboardInterrupt

    monkeypatch.setattr(Rounds, "finish_round", finish_and_stop_once)
    options["checkpoint"] = str(tmp_path / "state")
    with pytest.raises(KeyboardInterrupt):
        discover(chain, "dagaf", **options)
    assert discover(chain, "dagaf", **options) == undisturbed
    assert finished[:4] == [1, 2, 3, 4]


def test_divergence_is_reported(chain):
    with pytest.raises(CausynthError, match=r'DAGAF diverged. Lower its "learning_rate"'):
        discover(chain, "dagaf", learning_rate=1e6, steps=20)


def test_acyclicity_by_hand():
    loop = torch.tensor([[0.0, 1], [1, 0]])
    assert exponential_acyclicity(loop) == pytest.approx(2 * np.cosh(1) - 2)
    assert polynomial_acyclicity(loop) == pytest.approx(0.5)

    path = torch.tensor([[0.0, 1], [0, 0]])
    assert exponential_acyclicity(path) == pytest.approx(0)
    assert polynomial_acyclicity(path) == pytest.approx(0)


def test_mmd_by_hand():
    assert mmd(torch.zeros(5, 1), torch.ones(5, 1)) == pytest.approx(2 - 2 * np.exp(-0.5))


def test_the_weakest_edge_of_a_cycle_is_the_one_that_closes_it():
    strengths = np.array([[0.0, 0.5, 0.1], [0.0, 0.0, 0.4], [0.9, 0.0, 0.0]])
    kept, closing = split_at_cycles(strengths, threshold=0.3)
    assert kept == [(2, 0), (0, 1)]
    assert closing == [(1, 2)]


def test_projection_keeps_a_dag_and_breaks_a_cycle():
    adjacency = np.diag([1.0, -2, 0.5], 1)
    np.testing.assert_array_equal(project(adjacency, 0.3), adjacency)

    adjacency[3, 2] = 0.4
    projected = nx.from_numpy_array(project(adjacency, 0.3), create_using=nx.DiGraph)
    assert nx.is_directed_acyclic_graph(projected)


def test_its_graph_feeds_its_engine_without_replaying_rows(chain):
    synthesizer = Synthesizer(
        discovery="dagaf", discovery_options={"steps": 100}, strategy="dag", engine="dagaf"
    )
    fake = synthesizer.fit(chain).sample(2_000)
    np.testing.assert_allclose(fake.std(), chain.std(), rtol=0.1)
    assert fake["a"].corr(fake["b"]) == pytest.approx(chain["a"].corr(chain["b"]), abs=0.08)
    assert abs(fake["b"][:1_000].corr(chain["b"])) < 0.1


def test_the_engines_mechanisms_say_what_they_are(chain):
    a = Variable("a", chain["a"].to_numpy(), levels=0)
    b = Variable("b", chain["b"].to_numpy(), levels=0)
    odd = Variable("odd", np.arange(1_000) % 2, levels=2)
    third = Variable("third", np.arange(1_000) % 3, levels=3)
    requests = [
        FitRequest(target, parents, rows=np.arange(1_000), shared=np.empty(0), seed=0)
        for target, parents in [(a, []), (b, [a]), (odd, []), (third, [a])]
    ]
    mechanisms = dagaf_engine.fit(requests, dagaf_engine.Options(steps=1))
    assert [mechanism.describe() for mechanism in mechanisms] == [
        ["DAGAF, with a learned mean, scale and shape."],
        ["DAGAF, with a small network of the parents for the mean and the scale."],
        ["DAGAF, with a learned share for each level."],
        ["DAGAF, with a small network of the parents for each level's chance."],
    ]


def test_a_checkpoint_under_other_declarations_is_not_resumed(chain, tmp_path):
    options = {"steps": 10, "threshold": 0.01, "prune": False}
    checkpoint = str(tmp_path / "state")
    discover(chain, "dagaf", forbidden=[("a", "b"), ("b", "a")], checkpoint=checkpoint, **options)
    resumed = discover(chain, "dagaf", checkpoint=checkpoint, **options)
    assert resumed == discover(chain, "dagaf", **options)
