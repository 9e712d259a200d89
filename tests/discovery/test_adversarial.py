"""The thesis's three discovery methods, what they share, and the DAGAF engine."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

from causynth import Synthesizer, discover
from causynth.adversarial.critic import Critic
from causynth.adversarial.curves import broken_line, bumps
from causynth.adversarial.equations import Equations
from causynth.adversarial.learners import dag_edges
from causynth.adversarial.losses import CYCLE_RADIUS, acyclicity, mmd
from causynth.adversarial.noise import category_noise
from causynth.data.dataset import Dataset
from causynth.discovery import TORCH_METHODS, dag_wgan, dagaf
from causynth.discovery.dag_wgan_plus import projected
from causynth.discovery.neural import Nodes
from causynth.discovery.post_nonlinear import InverseMaps
from causynth.discovery.rounds import Rounds
from causynth.discovery.turning import with_turned_edges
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


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", TORCH_METHODS)
def test_each_finds_a_raw_linear_chain(chain, method, device):
    graph = discover(chain, method, standardize=False, steps=100, device=device)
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


@pytest.mark.parametrize(
    ("options", "learner_type"),
    [(dag_wgan.Options, dag_wgan.Autoencoder), (dagaf.Options, dagaf.NodeNetworks)],
)
def test_the_critics_gradient_reaches_every_edge(chain, options, learner_type):
    nodes = nodes_of(chain, options(device="cpu"))
    learner = learner_type(nodes, options())
    _, rows = learner.losses(torch.arange(100), generate=True)
    Critic(learner.features, dropout=0.5, rng=nodes.rng).generator_loss(*rows).backward()

    is_edge = ~torch.eye(4, dtype=torch.bool)
    assert is_edge.equal(learner.equations.lines.grad != 0)


@pytest.mark.parametrize("method", TORCH_METHODS)
def test_each_directs_curved_edges_without_the_variances(method):
    frame, truth = simulate("non-linear-1", 6, 2_000, np.random.default_rng(0))
    graph = discover(frame / frame.std(), method, steps=100, adversarial=0)
    assert recovery(graph, truth).shd <= len(truth.edges) / 3


def test_an_edge_that_was_learned_backwards_is_turned():
    rng = np.random.default_rng(0)
    cause = rng.laplace(size=2_000)
    frame = pd.DataFrame({"cause": cause, "effect": cause + rng.laplace(size=2_000)})
    options = dagaf.Options(model="lingam", steps=200, device="cpu")
    nodes = nodes_of(frame, options)
    learner = dagaf.NodeNetworks(nodes, options)
    learner.restrict(np.array([[0, 0], [1, 0]]))
    Rounds(learner, nodes, options, "DAGAF").train_up_to([0])
    assert dag_edges(learner.strengths(), options.threshold) == [(1, 0)]
    assert dag_edges(with_turned_edges(learner, options, rounds=2), options.threshold) == [(0, 1)]


def test_vector_valued_variables():
    frame, truth = simulate("linear", 4, 600, np.random.default_rng(2), width=3)
    groups = {node: [f"{node}.{k}" for k in range(3)] for node in truth.nodes}
    graph = discover(frame, "dag-wgan-plus", groups=groups, standardize=False, steps=100)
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


@pytest.mark.parametrize(("method", "stop"), [("dagaf", 2), ("dagaf", 5), ("dag-wgan-plus", 5)])
def test_training_resumes_from_its_checkpoint(chain, tmp_path, monkeypatch, method, stop):
    options = {"steps": 10, "threshold": 0.01, "prune": False}
    undisturbed = discover(chain, method, **options)

    finished = []
    finish_round = Rounds.finish_round

    def finish_and_stop_once(self):
        finish_round(self)
        finished.append(self.done)
        if len(finished) == stop:
            raise KeyboardInterrupt

    monkeypatch.setattr(Rounds, "finish_round", finish_and_stop_once)
    options["checkpoint"] = str(tmp_path / "state")
    with pytest.raises(KeyboardInterrupt):
        discover(chain, method, **options)
    assert discover(chain, method, **options) == undisturbed
    assert finished == list(range(1, len(finished) + 1))


def test_divergence_is_reported(chain):
    with pytest.raises(CausynthError, match=r'DAGAF diverged. Lower its "learning_rate"'):
        discover(chain, "dagaf", learning_rate=1e30, steps=20)


def test_acyclicity_by_hand():
    # Each edge adds as much variance as the noise, so its share is a half.
    loop = torch.tensor([[0.0, 1], [1, 0]])
    assert acyclicity(loop) == pytest.approx(-np.log(1 - (0.5 / CYCLE_RADIUS) ** 2), rel=1e-5)
    assert acyclicity(1e9 * loop).isfinite()
    assert acyclicity(torch.tensor([[0.0, 1], [0, 0]])) == 0


def test_bumps_are_white_and_hold_no_line():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.lognormal(size=2_000), rng.integers(2, size=2_000)])
    columns = torch.tensor((values - values.mean(0)) / values.std(0), dtype=torch.float32)
    skewed, binary = bumps(columns).unbind(1)
    assert (skewed.T @ columns[:, 0]).abs().max() / 2_000 < 1e-3
    assert torch.linalg.eigvalsh(skewed.T.cov()).max() == pytest.approx(1, abs=0.02)
    assert binary.abs().max() < 1e-2


def test_a_broken_line_by_hand():
    points = torch.tensor([[-2.0], [-0.5], [0.5], [2]])
    values, pieces = broken_line(torch.tensor([[0.0], [1], [3]]), points, outer_knot=1)
    assert values.flatten().tolist() == [-1, 0.5, 2, 5]
    assert pieces.flatten().tolist() == [0, 0, 1, 1]


def test_a_steep_curve_cannot_hide_an_edge():
    causes = torch.tensor(np.random.default_rng(0).normal(size=(5_000, 2)), dtype=torch.float32)
    equations = Equations(1 - torch.eye(2), torch.arange(2), rows=5_000)
    with torch.no_grad():
        equations.lines[0, 1] = 0.05
        equations.bends.heights[::2] = 5
    for _ in range(50):
        effect = equations(causes, bumps(causes) * 0)[:, 1]
    assert effect.std().item() == pytest.approx(0.05, rel=0.1)
    assert equations.squared_sizes()[0, 1] > 2 * 0.05**2


def test_a_categorys_noise_is_normal_whatever_its_chances():
    rng = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(20_000, 3, generator=rng)
    levels = torch.multinomial(logits.softmax(1), 1, generator=rng)[:, 0]
    noise = category_noise(logits, torch.eye(3)[levels], rng).numpy()
    assert noise.std() == pytest.approx(1, abs=0.03)
    assert abs(np.corrcoef(noise, logits[:, 0])[0, 1]) < 0.03


def test_the_order_of_tied_rows_makes_no_dependence():
    tied = torch.zeros(2_000, 2)
    scores = InverseMaps(tied, torch.Generator().manual_seed(0)).scores
    assert abs(scores.T.corrcoef()[0, 1]) < 0.1


def test_mmd_by_hand():
    assert mmd(torch.zeros(5, 1), torch.ones(5, 1)) == pytest.approx(2 - 2 * np.exp(-0.5))


def test_the_weakest_edge_of_a_cycle_is_the_one_that_closes_it():
    strengths = np.array([[0.0, 0.5, 0.1], [0.0, 0.0, 0.4], [0.9, 0.0, 0.0]])
    assert dag_edges(strengths, threshold=0.3) == [(2, 0), (0, 1)]


def test_projection_keeps_a_dag_and_breaks_a_cycle():
    strengths = np.diag([1.0, 2, 0.5], 1)
    np.testing.assert_array_equal(projected(strengths, 0.3), strengths > 0)

    strengths[3, 2] = 0.4
    graph = nx.from_numpy_array(projected(strengths, 0.3), create_using=nx.DiGraph)
    assert nx.is_directed_acyclic_graph(graph)


def test_its_graph_feeds_its_engine_without_replaying_rows(chain):
    synthesizer = Synthesizer(
        discovery="dagaf", discovery_options={"steps": 100}, strategy="dag", engine="dagaf"
    )
    fake = synthesizer.fit(chain).sample(2_000)
    np.testing.assert_allclose(fake.std(), chain.std(), rtol=0.1)
    assert fake["a"].corr(fake["b"]) == pytest.approx(chain["a"].corr(chain["b"]), abs=0.08)
    assert abs(fake["b"][:1_000].corr(chain["b"])) < 0.1


def test_the_engine_keeps_a_saturated_columns_spread_and_ranks():
    rng = np.random.default_rng(0)
    dose = rng.normal(size=2_000)
    real = pd.DataFrame({"dose": dose, "response": np.tanh(4 * dose + 1 + rng.normal(size=2_000))})
    model = Synthesizer(strategy="sequential", engine="dagaf", engine_options={"steps": 200})
    fake = model.fit(real).sample(2_000)
    np.testing.assert_allclose(fake.std(), real.std(), rtol=0.05)
    np.testing.assert_allclose(fake.corr("spearman"), real.corr("spearman"), atol=0.04)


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
    assert [mechanism.describe()[0] for mechanism in mechanisms] == [
        "DAGAF, with a learned mean, scale and shape.",
        "DAGAF, with a small network of the parents for the mean and the scale.",
        "DAGAF, with a learned share for each level.",
        "DAGAF, with a small network of the parents for each level's chance.",
    ]


def test_a_checkpoint_under_other_declarations_is_not_resumed(chain, tmp_path):
    options = {"steps": 10, "threshold": 0.01, "prune": False}
    checkpoint = str(tmp_path / "state")
    discover(chain, "dagaf", forbidden=[("a", "b"), ("b", "a")], checkpoint=checkpoint, **options)
    resumed = discover(chain, "dagaf", checkpoint=checkpoint, **options)
    assert resumed == discover(chain, "dagaf", **options)
