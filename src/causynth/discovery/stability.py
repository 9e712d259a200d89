"""How often discovery joins two columns when it sees only half of the people."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from causynth.data.dataset import Dataset
from causynth.discovery.orders import MAX_SEARCHED_ROWS, found_graph, start_search
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph

MAX_RESAMPLES = 20
"""Enough to give a stability in steps of 5%. Each is a further search."""
MIN_RESAMPLES = 4
"""So many run whatever the time budget, since a share of fewer would say next to nothing."""
STABILITY_SECONDS = 10.0
"""The default time budget. A wide table gets fewer resamples instead of a long wait."""


def resample_graphs(
    dataset: Dataset,
    design: CausalDesign,
    graph: CausalGraph,
    numbers: Iterable[int],
    seed: int,
    seconds: float,
) -> list[CausalGraph]:
    """Search again from the graph's order, once for each of the `numbers` that the time allows.

    A resample depends on its number and the seed alone, so workers can share them out.
    """
    deadline = time.monotonic() + seconds
    half_of_the_people = min(dataset.n_people, MAX_SEARCHED_ROWS) // 2
    order = graph.order_along_edges()
    graphs = []
    for number in numbers:
        if number >= MIN_RESAMPLES and time.monotonic() > deadline:
            break
        rng = np.random.default_rng([seed, number])
        resample = dataset.sample_people(half_of_the_people, rng)
        search = start_search(resample, design, rng, order)
        search.polish()
        graphs.append(found_graph(search))
    return graphs


def with_stability(graph: CausalGraph, resampled: Sequence[CausalGraph]) -> CausalGraph:
    """Each found edge with the share of the resampled graphs that join its ends, either way."""
    times_joined = Counter(edge.ends for other in resampled for edge in other.edges)
    edges = []
    for edge in graph.edges:
        if edge.declared:
            edges.append(edge)
        else:
            stability = times_joined[edge.ends] / len(resampled)
            edges.append(edge.model_copy(update={"stability": stability}))
    return CausalGraph.of(edges, graph.nodes)


def has_found_edges(graph: CausalGraph) -> bool:
    return not all(edge.declared for edge in graph.edges)
