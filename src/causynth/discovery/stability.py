"""How often discovery joins two columns when it sees only half of the rows."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from causynth.data.dataset import Dataset
from causynth.discovery.orders import MAX_ROWS, OrderSearch
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph

RESAMPLES = 20
MIN_RESAMPLES = 4
"""So many run whatever the time budget."""
SECONDS = 10.0


def resample_graphs(
    dataset: Dataset,
    design: CausalDesign,
    graph: CausalGraph,
    numbers: Iterable[int],
    seed: int,
    seconds: float,
) -> list[CausalGraph]:
    """Search again from the graph's order, once for each of the `numbers` that the time allows."""
    graphs, deadline = [], time.monotonic() + seconds
    for number in numbers:
        if number >= MIN_RESAMPLES and time.monotonic() > deadline:
            break
        rng = np.random.default_rng([seed, number])
        search = OrderSearch(
            dataset.sample_people(min(dataset.n_people, MAX_ROWS) // 2, rng),
            design,
            rng,
            graph.topological_order(),
        )
        search.polish()
        graphs.append(search.graph())
    return graphs


def with_stability(graph: CausalGraph, resampled: Sequence[CausalGraph]) -> CausalGraph:
    counts = Counter(edge.ends for each in resampled for edge in each.edges)
    edges = [
        edge
        if edge.declared
        else edge.model_copy(update={"stability": counts[edge.ends] / len(resampled)})
        for edge in graph.edges
    ]
    return CausalGraph.of(edges, graph.nodes)


def has_found_edges(graph: CausalGraph) -> bool:
    return not all(edge.declared for edge in graph.edges)
