"""DAG-WGAN+ (chapter 4 of the thesis): DAG-WGAN with an MMD term, trained by Algorithm 1."""

import networkx as nx
import numpy as np
import torch
from pydantic import Field

from causynth.adversarial.layers import one_torch_thread
from causynth.data.dataset import Dataset
from causynth.discovery import dag_wgan
from causynth.discovery.dag_wgan import Autoencoder
from causynth.discovery.neural import Nodes, graph_of
from causynth.discovery.rounds import CYCLE_PRICES, Rounds
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph
from causynth.records import Array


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
        rounds = Rounds(learner, nodes, options, "DAG-WGAN+")
        # Algorithm 1. Steps 1 to 4 give a first estimate of A, projected onto a DAG.
        rounds.train_up_to(CYCLE_PRICES)
        if rounds.done == len(CYCLE_PRICES):
            _project_edges(learner, options.threshold)
        # Step 5: training goes on from that DAG.
        rounds.train_up_to([*CYCLE_PRICES, CYCLE_PRICES[-1]])
        if options.final_projection:
            _project_edges(learner, options.threshold)
    return graph_of(learner.strengths(), nodes, options, rng)


def projected(strengths: Array, threshold: float) -> Array:
    """Steps 2 to 4 (Yu et al. 2021): which edges climb the potential ψ. They form a DAG.

    ψ = −L⁺∇ᵀ (C − Cᵀ) / 2, where C says which nodes have a path to which. On the complete graph,
    −L⁺∇ᵀ applied to a flow is each node's mean inflow.
    """
    is_strong = strengths > threshold
    graph = nx.from_numpy_array(is_strong, create_using=nx.DiGraph)
    connections = nx.to_numpy_array(nx.transitive_closure(graph))
    flow = (connections - connections.T) / 2
    potential = flow.mean(axis=0)
    climbs = potential[None, :] > potential[:, None]
    return is_strong & climbs


def _project_edges(learner: Autoencoder, threshold: float) -> None:
    is_kept = projected(learner.strengths(), threshold)
    device = learner.nodes.rng.device
    learner.equations.keep_only(torch.tensor(is_kept, dtype=torch.float32, device=device))
