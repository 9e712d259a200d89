"""DAG-WGAN+ (chapter 4 of the thesis): DAG-WGAN with an MMD term, trained by Algorithm 1."""

import networkx as nx
import numpy as np
import torch
from pydantic import Field

from causynth.adversarial.layers import one_torch_thread
from causynth.adversarial.rounds import Rounds
from causynth.adversarial.training import Trainer
from causynth.data.dataset import Dataset
from causynth.discovery import dag_wgan
from causynth.discovery.dag_wgan import Autoencoder
from causynth.discovery.neural import Nodes, graph_of
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph
from causynth.records import Array

LAGRANGE_MULTIPLIER = 10.0
"""The fixed weight of h(A) in the loss, as in section 4.1.3."""
WARM_UP_MULTIPLIERS = (0.1, 1.0)
"""These come first. The full multiplier from the start would freeze the first guess."""
MULTIPLIER_STEP_FACTOR = 2
"""Each multiplier may take this many times `steps`, since there are only four in all."""


class Options(dag_wgan.Options):
    mmd: float = Field(
        10.0, ge=0, description="The weight of the MMD between the latent noise and its prior."
    )
    autoencoder: bool = Field(
        True, description="False fixes the encoder and the decoder at the identity."
    )
    final_projection: bool = Field(
        False, description="Project once more at the end, as DAG-NoCurl does."
    )


def find(
    dataset: Dataset, design: CausalDesign, options: Options, rng: np.random.Generator
) -> CausalGraph:
    nodes = Nodes.of(dataset, design, options, options.groups, rng)
    with one_torch_thread():
        learner = Autoencoder(nodes, options, options.mmd, learn_maps=options.autoencoder)
        trainer = Trainer(learner, nodes.data, options, nodes.rng, "DAG-WGAN+")
        rounds = Rounds(trainer, options.checkpoint)
        _project_and_refine(learner, rounds, options)
    return graph_of(learner, nodes, options, rng)


def project(adjacency: Array, threshold: float) -> Array:
    """Steps 2 to 4 (Yu et al. 2021): keep the edges that climb the potential ψ, which leaves a DAG.

    ψ = −L⁺∇ᵀ (C − Cᵀ) / 2, where C says which nodes have a path to which. On the complete graph,
    −L⁺∇ᵀ applied to a flow is each node's mean inflow.
    """
    is_strong = np.abs(adjacency) > threshold
    graph = nx.from_numpy_array(is_strong, create_using=nx.DiGraph)
    connections = nx.to_numpy_array(nx.transitive_closure(graph))
    flow = (connections - connections.T) / 2
    potential = flow.mean(axis=0)
    climbs = potential[None, :] > potential[:, None]
    return np.where(is_strong & climbs, adjacency, 0)


def _project_and_refine(learner: Autoencoder, rounds: Rounds, options: Options) -> None:
    """Algorithm 1, as two rounds. Those that a checkpoint holds are skipped."""
    if rounds.done == 0:
        # Steps 1 to 4: a first estimate of A, projected onto a DAG.
        for multiplier in (*WARM_UP_MULTIPLIERS, LAGRANGE_MULTIPLIER):
            _train(learner, rounds.trainer, multiplier)
        _project_edges(learner, options.threshold)
        rounds.finish_round(learner.acyclicity().item())
    if rounds.done == 1:
        # Step 5: training goes on from that DAG.
        _train(learner, rounds.trainer, LAGRANGE_MULTIPLIER)
        if options.final_projection:
            _project_edges(learner, options.threshold)
        rounds.finish_round(learner.acyclicity().item())


def _train(learner: Autoencoder, trainer: Trainer, multiplier: float) -> None:
    """Minimise loss + `multiplier` × h(A)."""

    def penalty() -> torch.Tensor:
        return (multiplier * learner.acyclicity()).float()

    steps = MULTIPLIER_STEP_FACTOR * trainer.options.steps
    trainer.train_round(steps, trainer.options.learning_rate, penalty)


@torch.no_grad()
def _project_edges(learner: Autoencoder, threshold: float) -> None:
    adjacency = learner.adjacency().cpu().numpy()
    projected = project(adjacency, threshold)
    learner.edges.copy_(torch.from_numpy(projected))
