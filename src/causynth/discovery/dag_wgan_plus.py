"""DAG-WGAN+ (chapter 4 of the thesis): DAG-WGAN with an MMD term, trained by Algorithm 1's projection."""

from functools import partial

import networkx as nx
import numpy as np
import torch
from pydantic import Field

from causynth.adversarial.layers import one_torch_thread
from causynth.adversarial.training import Rounds, Trainer
from causynth.data.dataset import Dataset
from causynth.discovery import dag_wgan
from causynth.discovery.neural import Nodes, graph_of
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph
from causynth.records import Array

MULTIPLIER = 10.0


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
        learner = dag_wgan.Autoencoder(nodes, options, options.mmd, options.autoencoder)
        rounds = Rounds(
            Trainer(learner, nodes.data, options, nodes.rng, "DAG-WGAN+"), options.checkpoint
        )
        for projects in (True, options.final_projection)[rounds.done :]:
            # The price of cycles comes in over the first steps; at full height it would freeze the first guess.
            for share in (0.01, 0.1, 1.0) if not rounds.done else (1.0,):
                rounds.trainer.round(
                    2 * options.steps, options.learning_rate, partial(_price, learner, share)
                )
            if projects:
                projected = project(learner.adjacency().detach().cpu().numpy(), options.threshold)
                learner.edges.data = torch.tensor(
                    projected, dtype=torch.float32, device=nodes.data.device
                )
            rounds.finish_round(learner.cycles().item())
    return graph_of(learner, nodes, options, rng)


def _price(learner: dag_wgan.Autoencoder, share: float) -> torch.Tensor:
    return (share * MULTIPLIER * learner.cycles()).float()


def project(adjacency: Array, threshold: float) -> Array:
    """Steps 2 to 4 (Yu et al. 2021): keep the edges that climb the potential ψ, which leaves a DAG.

    On the complete graph, −L⁺∇ᵀ applied to a flow is each node's mean inflow.
    """
    strong = np.where(np.abs(adjacency) > threshold, adjacency, 0)
    reaches = nx.to_numpy_array(
        nx.transitive_closure(nx.from_numpy_array(strong != 0, create_using=nx.DiGraph))
    )
    potential = ((reaches - reaches.T) / 2).mean(axis=0)
    return strong * (potential > potential[:, None])
