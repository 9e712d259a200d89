"""DAGAF's restarts: edges are turned round, and stay so if the networks then fit better.

A price on cycles weakens both directions of an edge before one wins. The likelihood may tell them
apart only at full strength, so both are fitted at full strength here.
"""

import math
from functools import partial

import networkx as nx
import numpy as np

from causynth.adversarial.learners import NodePair, dag_edges
from causynth.adversarial.training import Trainer, progress
from causynth.discovery.neural import GraphOptions
from causynth.discovery.node_networks import NodeNetworks
from causynth.records import Array

STEP_SHARE = 0.5
"""Of a round's steps. With fewer, a turned edge would lose for want of training."""


def with_turned_edges(learner: NodeNetworks, options: GraphOptions, rounds: int) -> Array:
    """The strengths of a DAG. Each round tries as many edges as share no node."""
    allowed = learner.nodes.allowed.cpu().numpy() > 0
    trainer = Trainer(learner, options, learner.nodes.rng, "DAGAF")
    penalty = partial(learner.penalty, options.sparsity, cycle_price=0)
    steps = math.ceil(STEP_SHARE * options.steps)

    strengths = _of_dag(learner.strengths(), options.threshold)
    costs = learner.node_costs()
    tried: set[frozenset[int]] = set()
    for _ in range(rounds):
        edges = _edges_to_try(strengths > 0, allowed, tried)
        if not edges:
            break
        tried.update(map(frozenset, edges))
        learner.restrict(_turned(strengths > 0, edges) & allowed)
        # The critic would judge all the nodes together, and each pair must stand by itself.
        trainer.train_round(steps, options.learning_rate, penalty, steps_per_critic_step=None)

        new_strengths = learner.strengths()
        new_strengths[new_strengths <= options.threshold] = 0
        new_costs = learner.node_costs()
        for pair in map(list, edges):
            changed = strengths.copy()
            changed[:, pair] = new_strengths[:, pair]
            if new_costs[pair].sum() < costs[pair].sum() and _is_dag(changed > 0):
                strengths = changed
                costs[pair] = new_costs[pair]
        progress.info(f"DAGAF: {len(tried)} edges tried the other way round")
    return strengths


def _of_dag(strengths: Array, threshold: float) -> Array:
    kept = np.zeros_like(strengths)
    for edge in dag_edges(strengths, threshold):
        kept[edge] = strengths[edge]
    return kept


def _edges_to_try(is_edge: Array, allowed: Array, tried: set[frozenset[int]]) -> list[NodePair]:
    """First those whose ends differ in the fewest parents, as only their shape directs them."""

    def unshared_parents(edge: NodePair) -> int:
        cause, effect = edge
        return int(np.count_nonzero(is_edge[:, cause] != is_edge[:, effect]))

    may_turn = is_edge & allowed.T
    edges = [(cause, effect) for cause, effect in np.argwhere(may_turn).tolist()]
    chosen = []
    busy: set[int] = set()
    for edge in sorted(edges, key=unshared_parents):
        is_free = frozenset(edge) not in tried and busy.isdisjoint(edge)
        if is_free and _is_dag(_turned(is_edge, [edge])):
            chosen.append(edge)
            busy.update(edge)
    return chosen


def _turned(is_edge: Array, edges: list[NodePair]) -> Array:
    """The ends of each edge get each other's parents too, so that no dependence is lost."""
    turned = is_edge.copy()
    for cause, effect in edges:
        parents = is_edge[:, cause] | is_edge[:, effect]
        parents[cause] = False
        turned[:, cause] = turned[:, effect] = parents
        turned[effect, cause] = True
    return turned


def _is_dag(is_edge: Array) -> bool:
    return nx.is_directed_acyclic_graph(nx.from_numpy_array(is_edge, create_using=nx.DiGraph))
