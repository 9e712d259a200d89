"""The method "auto": search for the best order of the nodes, and read the graph from it.

`search.py` has the search, and `score.py` the cost that it lowers. That is a sum of the
likelihoods in `numbers.py` and `categories.py`, and of the penalties in `charges.py`.
"""

from collections.abc import Sequence

import numpy as np

from causynth.data.dataset import Dataset
from causynth.discovery.node_sets import NodeSet, contains, difference, members, set_of, with_node
from causynth.discovery.score import GraphScore
from causynth.discovery.search import OrderSearch
from causynth.discovery.table import NodeTable
from causynth.graph.design import CausalDesign
from causynth.graph.distances import cpdag
from causynth.graph.graph import CausalGraph
from causynth.records import Name
from causynth.settings import Settings

MAX_SEARCHED_ROWS = 5_000
"""The rows that are searched. Time grows with them, and the weak edges that more would show are
dropped anyway: see `MIN_GAIN_PER_ROW`."""
MAX_SEARCHED_CELLS = 300_000
MIN_SEARCHED_ROWS = 1_000
"""A wide table needs more evaluations, so it gives up rows for time, but not below this."""
CHARGES_OF_A_CLEAR_DIRECTION = 2.5
"""An edge is directed if turning it round costs as much as so many parameters. A linear Gaussian
edge fits alike both ways, and without a margin chance would direct it."""
CHARGES_TO_OVERRULE_A_GRAPH = 2
"""Between two nodes of the user's graph the lack of an edge is a claim. A found edge there must
gain as much again as so many parameters cost."""
MIN_SHARE_OF_REAL_ROWS = 0.25
"""In fewer, true edges would be dropped for want of rows."""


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
    searched = dataset.sample(min(affordable_rows, MAX_SEARCHED_ROWS), rng)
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
    """The edges that the data and the declarations orient are directed, and the others not."""
    names = search.score.names
    parents = {
        node: _confirmed_without_gaps(search, node, found)
        for node, found in found_parents(search).items()
    }
    pairs = []
    oriented = set()
    for effect in search.order:
        for cause in members(parents[effect]):
            pair = (names[cause], names[effect])
            pairs.append(pair)
            may_turn = search.design.allows(names[effect], names[cause])
            common_parents = parents[cause] & parents[effect]
            if not may_turn or _is_direction_clear(search.score, cause, effect, common_parents):
                oriented.add(pair)
    dag = CausalGraph.from_edges(pairs, nodes=names, declared=False)
    return search.design.imposed_on(cpdag(dag, frozenset(oriented)).edges)


def _confirmed_without_gaps(search: OrderSearch, node: int, parents: NodeSet) -> NodeSet:
    """The parents that still gain in the rows where the node and all of them are real.

    A filled cell is only as good as the regression that filled it, so no edge may rest on those
    (test-wise deletion, Tu et al. 2019). An edge that is about the gaps themselves is exempt.
    """
    table = search.score.table
    family = members(with_node(parents, node))
    is_real = table.real_rows(family)
    if is_real.all() or is_real.mean() < MIN_SHARE_OF_REAL_ROWS:
        return parents
    exempt = search.constraints.required[node] | table.related_by_gaps(node)
    score = GraphScore(table.part(family, is_real))
    # The part numbers its nodes by their places in the family.
    own_parents = set_of(family.index(parent) for parent in members(parents))
    own_exempt = set_of(family.index(parent) for parent in members(parents & exempt))
    kept = score.shrunk(family.index(node), own_parents, own_exempt, score.min_edge_gain)
    return set_of(family[place] for place in members(kept))


def _is_direction_clear(score: GraphScore, cause: int, effect: int, common: NodeSet) -> bool:
    """Whether the edge fits clearly better than its reverse, given the parents of both ends."""
    forward = score.cost(cause, common) + score.cost(effect, with_node(common, cause))
    backward = score.cost(effect, common) + score.cost(cause, with_node(common, effect))
    charge = score.charges.of_parameter_between(cause, effect)
    return backward - forward > CHARGES_OF_A_CLEAR_DIRECTION * charge
