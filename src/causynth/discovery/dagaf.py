"""DAGAF's first step (section 5.1.1 of the thesis)."""

import numpy as np

from causynth.adversarial.layers import one_torch_thread
from causynth.data.dataset import Dataset
from causynth.discovery.neural import Nodes, graph_of
from causynth.discovery.node_networks import NodeNetworks, Options
from causynth.discovery.rounds import CYCLE_PRICES, Rounds
from causynth.discovery.turning import with_turned_edges
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph


def find(
    dataset: Dataset, design: CausalDesign, options: Options, rng: np.random.Generator
) -> CausalGraph:
    nodes = Nodes.of(dataset, design, options, {}, rng)
    with one_torch_thread():
        learner = NodeNetworks(nodes, options)
        Rounds(learner, nodes, options, "DAGAF").train_up_to(CYCLE_PRICES)
        # Directions are compared by each node's own likelihood, which least squares does not give.
        has_likelihood = options.learns_variances and options.reconstruction != "none"
        strengths = with_turned_edges(learner, options, options.turns if has_likelihood else 0)
    return graph_of(strengths, nodes, options, rng)
