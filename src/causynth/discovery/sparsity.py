"""Whether a missing edge can be read as an independence.

Colliders, and all that follows from them, rest on edges that are missing. In a table that a sparse
graph made, edges are strong and all other pairs are independent. In a survey nearly everything is
related, more or less. A missing edge is then just one that fell under the charges, or two effects
that cancel, and the arrows that it implies are little better than chance.
"""

from collections.abc import Mapping

import numpy as np

from causynth.discovery.node_sets import NodeSet, difference, members
from causynth.discovery.score import GraphScore
from causynth.discovery.search import OrderSearch

CHARGES_OF_A_STRONG_EDGE = 10
"""An edge that gains so much would still be found in a tenth of the rows."""
TEST_LEVEL = 0.01
"""Of each missing edge. A sparse graph then fails few tests even if it has only a few."""
MAX_SHARE_OF_EXCEPTIONS = 0.15
"""Of weak edges, and of missing ones that fail their test. Sparse graphs have up to a tenth, from
chance and from the score's misfit. Surveys have a quarter or more of one kind or the other."""


def is_sparse(search: OrderSearch, parents: Mapping[int, NodeSet]) -> bool:
    score = search.score
    are_weak = [
        not is_strong(score, cause, effect, parents[effect])
        for effect in search.order
        for cause in members(difference(parents[effect], search.constraints.required[effect]))
    ]
    if sum(are_weak) > MAX_SHARE_OF_EXCEPTIONS * len(are_weak):
        return False
    p_values = np.concatenate(
        [
            score.p_values(node, parents[node])[members(difference(before, parents[node]))]
            for node, before in search.walk()
        ]
    )
    return bool((p_values < TEST_LEVEL).sum() <= MAX_SHARE_OF_EXCEPTIONS * len(p_values))


def is_strong(score: GraphScore, cause: int, effect: int, parents: NodeSet) -> bool:
    """`parents` are the effect's."""
    charge = score.charges.of_parameter_between(cause, effect)
    return score.gain_of(cause, effect, parents) > CHARGES_OF_A_STRONG_EDGE * charge
