"""The method "auto": search for the best order of the nodes, and read the graph from it.

`search.py` has the search, and `score.py` the cost that it lowers. That is a sum of the
likelihoods in `numbers.py` and `categories.py`, and of the penalties in `charges.py`.
`directions.py` decides which edges are arrows.
"""

from collections.abc import Sequence

import numpy as np

from causynth.data.dataset import Dataset
from causynth.discovery.directions import supported_arrows
from causynth.discovery.node_sets import NodeSet, contains, difference, members
from causynth.discovery.real_rows import confirmed_parents
from causynth.discovery.score import GraphScore
from causynth.discovery.search import OrderSearch
from causynth.discovery.table import NodeTable
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph, Edge
from causynth.records import Name
from causynth.settings import Settings

MAX_SEARCHED_ROWS = 5_000
"""The rows that are searched. Time grows with them, and the weak edges that more would show are
dropped anyway: see `MIN_GAIN_PER_ROW`."""
MAX_SEARCHED_VISITS = 2_500
"""Where people have several rows, each stage of the model screens its inputs again on more."""
MAX_SEARCHED_CELLS = 300_000
MIN_SEARCHED_ROWS = 1_000
"""A wide table needs more evaluations, so it gives up rows for time, but not below this."""
CHARGES_TO_OVERRULE_A_GRAPH = 2
"""Between two nodes of the user's graph the lack of an edge is a claim. A found edge there must
gain as much again as so many parameters cost."""


class Options(Settings):
    pass


def find(
    dataset: Dataset, design: CausalDesign, options: Options, rng: np.random.Generator
) -> CausalGraph:
    search = start_search(dataset, design, rng)
    search.improve()
    return found_graph(search)


def start_search(
    dataset: Dataset,
    design: CausalDesign,
    rng: np.random.Generator,
    start: Sequence[Name] | None = None,
) -> OrderSearch:
    """A search on as many rows as it can afford, from the order `start` or an arbitrary one."""
    affordable_rows = max(MAX_SEARCHED_CELLS // len(design.nodes), MIN_SEARCHED_ROWS)
    most_rows = MAX_SEARCHED_VISITS if dataset.schema.nesting.has_visits else MAX_SEARCHED_ROWS
    searched = dataset.sample(min(affordable_rows, most_rows), rng)
    score = GraphScore(NodeTable.of(searched))
    return OrderSearch(score, design, start or score.names, rng)


def found_parents(search: OrderSearch) -> dict[int, NodeSet]:
    """Each node's best parents in the present order, without those that gain next to nothing."""
    score = search.score
    graph_nodes = search.constraints.graph_nodes
    overruling = CHARGES_TO_OVERRULE_A_GRAPH * score.charges.parameter
    found = {}
    for node, before in search.walk():
        required = search.constraints.required[node]
        parents = search.best_parents(node, before)
        parents = score.shrunk(node, parents, required, score.min_edge_gain)
        if contains(graph_nodes, node):
            undisputed = required | difference(parents, graph_nodes)
            parents = score.shrunk(node, parents, undisputed, score.min_edge_gain, overruling)
        found[node] = parents
    return found


def found_graph(search: OrderSearch) -> CausalGraph:
    """The edges that the data or the declarations orient are directed, and the others not.

    An undirected edge still has the search's direction, from its source to its target.
    """
    names = search.score.names
    required = search.constraints.required
    parents = {
        node: confirmed_parents(search.score, node, found, required[node])
        for node, found in found_parents(search).items()
    }
    arrows = supported_arrows(search, parents)
    edges = [
        Edge(
            source=names[cause],
            target=names[effect],
            directed=(cause, effect) in arrows,
            declared=False,
        )
        for effect in search.order
        for cause in members(parents[effect])
    ]
    return search.design.imposed_on(sorted(edges, key=lambda edge: not edge.directed))
