"""Which edges of the best graph may be drawn as arrows.

The search gives every edge a direction, and on real tables about half of those are wrong: it takes
whichever way hides the faults of its model best. So an arrow needs evidence of its own, from a
collider in a sparse graph or from the shape of the relation, that neither chance nor those faults
explain.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations

import networkx as nx
import numpy as np

from causynth.discovery.misfit import misfit
from causynth.discovery.node_sets import NodeSet, contains, members, set_of, with_node, without_node
from causynth.discovery.real_rows import RealRows
from causynth.discovery.score import GraphScore
from causynth.discovery.search import OrderSearch
from causynth.discovery.sparsity import is_sparse, is_strong
from causynth.graph.distances import with_compelled
from causynth.records import Array

Arrow = tuple[int, int]

CHARGES_OF_A_CLEAR_COLLIDER = 1
"""Beyond its own charges. Of the many pairs of parents, some would repay those by chance."""
CHARGES_OF_A_CLEAR_DIRECTION = 2.5
"""A linear Gaussian edge fits alike both ways. Its standard error then vanishes with its gain, so
Vuong's test needs this margin beside it."""
STANDARD_ERRORS_IN_A_SPARSE_GRAPH = 2
STANDARD_ERRORS_IN_A_DENSE_GRAPH = 4
"""At two, the direction wins in about 98% of resamples. Where the graph itself does not fit, causes
that it misses bend the relation too."""
MAX_MISFIT_PER_GAIN = 0.5
"""A direction whose model leaves more unexplained may have won by that fault alone."""
MAX_SHARE_OF_ONE_VALUE = 0.05
"""A number with a larger heap has no density to speak of. The score spreads its ties out, and the
shape that this invents would decide the direction."""


def supported_arrows(search: OrderSearch, parents: Mapping[int, NodeSet]) -> set[Arrow]:
    """Those that the declarations or the data support. All agree with the search's order."""
    score = search.score
    names = score.names
    edges = [(cause, effect) for effect in search.order for cause in members(parents[effect])]
    sparse = is_sparse(search, parents)

    arrows = {(a, b) for a, b in edges if not search.design.allows(names[b], names[a])}
    if sparse:
        arrows |= set(_collider_arrows(search, parents))
    arrows = _with_consequences(edges, arrows, sparse)

    errors = STANDARD_ERRORS_IN_A_SPARSE_GRAPH if sparse else STANDARD_ERRORS_IN_A_DENSE_GRAPH
    for cause, effect in set(edges) - arrows:
        others = without_node(parents[cause] | parents[effect], cause)
        if _is_clear_in_real_rows(score, cause, effect, others, errors):
            arrows.add((cause, effect))
    return _with_consequences(edges, arrows, sparse)


def _with_consequences(edges: list[Arrow], arrows: set[Arrow], sparse: bool) -> set[Arrow]:
    """Meek's rules need missing edges to be independences. That there is no cycle does not."""
    if sparse:
        return with_compelled(nx.DiGraph(edges), arrows)
    paths = nx.transitive_closure_dag(nx.DiGraph(list(arrows)))
    return {edge for edge in edges if paths.has_edge(*edge)}


def _collider_arrows(search: OrderSearch, parents: Mapping[int, NodeSet]) -> Iterator[Arrow]:
    """Of each earlier → collider ← later, without an edge between the two, that can be trusted."""
    score = search.score
    for collider, own in parents.items():
        in_order = [node for node in search.order if contains(own, node)]
        pairs = [(a, b) for a, b in combinations(in_order, 2) if not contains(parents[b], a)]
        if not pairs:
            continue
        strong = {node for node in in_order if is_strong(score, node, collider, own)}
        # A category's model always fits in its own terms, so nothing would show its faults.
        can_be_checked = score.blocks[collider].numbers is not None and set(in_order) != strong
        faults = misfit(score, collider, own) if can_be_checked else np.inf
        for earlier, later in pairs:
            is_trusted = {earlier, later} <= strong or (
                can_be_checked
                and _collider_evidence(score, earlier, later, collider, parents[later]) > faults
            )
            if is_trusted:
                yield earlier, collider
                yield later, collider


def _collider_evidence(
    score: GraphScore, earlier: int, later: int, collider: int, parents_of_later: NodeSet
) -> float:
    """In nats: how much more the two causes tell of each other once the collider is known."""
    with_earlier = with_node(parents_of_later, earlier)
    without_collider = score.gain_of(earlier, later, with_earlier)
    given_collider = score.gain_of(earlier, later, with_node(with_earlier, collider))
    margin = CHARGES_OF_A_CLEAR_COLLIDER * score.charges.of_parameter_between(earlier, later)
    return given_collider - max(without_collider, 0.0) - margin


def _is_clear_in_real_rows(
    score: GraphScore, cause: int, effect: int, others: NodeSet, errors: float
) -> bool:
    if not _is_clear(score, cause, effect, others, errors):
        return False
    real = RealRows.of(score, others | set_of([cause, effect]))
    if real is None:
        return True
    return _is_clear(real.score, real.place(cause), real.place(effect), real.places(others), errors)


def _is_clear(score: GraphScore, cause: int, effect: int, others: NodeSet, errors: float) -> bool:
    """Whether the edge beats its reverse by so many standard errors (Vuong 1989), and fits."""
    if not (_has_density(score, cause) and _has_density(score, effect)):
        return False
    forward = [(cause, others), (effect, with_node(others, cause))]
    backward = [(effect, others), (cause, with_node(others, effect))]
    forward_cost = sum(score.cost(*family) for family in forward)
    backward_cost = sum(score.cost(*family) for family in backward)
    gain = backward_cost - forward_cost
    if gain < CHARGES_OF_A_CLEAR_DIRECTION * score.charges.of_parameter_between(cause, effect):
        return False

    differences = _log_likelihoods(score, forward) - _log_likelihoods(score, backward)
    design_effect = score.charges.design_effects[cause, effect]
    standard_error = differences.std() * np.sqrt(score.rows * design_effect)
    if gain < errors * standard_error:
        return False
    return misfit(score, effect, with_node(others, cause)) < MAX_MISFIT_PER_GAIN * gain


def _log_likelihoods(score: GraphScore, families: list[tuple[int, NodeSet]]) -> Array:
    """Of each row."""
    return np.sum([score.fit_by_row(*family).log_likelihoods for family in families], axis=0)


def _has_density(score: GraphScore, node: int) -> bool:
    if score.blocks[node].numbers is None:
        return False
    _, counts = np.unique(score.table.nodes[node].values, return_counts=True)
    return bool(counts.max() <= MAX_SHARE_OF_ONE_VALUE * score.rows)
