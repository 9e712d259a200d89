"""Judging a few nodes again in the rows where none of them was filled in.

A filled cell is only as good as the regression that filled it, so no edge and no arrow may rest on
such cells. This is test-wise deletion.
"""

from dataclasses import dataclass
from typing import Self

from causynth.discovery.node_sets import NodeSet, members, set_of, with_node
from causynth.discovery.score import GraphScore

MIN_SHARE_OF_REAL_ROWS = 0.25
"""In fewer, true edges would be dropped for want of rows."""


@dataclass(frozen=True)
class RealRows:
    score: GraphScore
    """Of the chosen nodes alone, which it numbers by their places in `nodes`."""
    nodes: list[int]

    @classmethod
    def of(cls, score: GraphScore, nodes: NodeSet) -> Self | None:
        """None if all rows are real, or too few."""
        chosen = members(nodes)
        is_real = score.table.real_rows(chosen)
        if is_real.all() or is_real.mean() < MIN_SHARE_OF_REAL_ROWS:
            return None
        return cls(GraphScore(score.table.part(chosen, is_real)), chosen)

    def place(self, node: int) -> int:
        return self.nodes.index(node)

    def places(self, nodes: NodeSet) -> NodeSet:
        return set_of(self.place(node) for node in members(nodes))


def confirmed_parents(score: GraphScore, node: int, parents: NodeSet, required: NodeSet) -> NodeSet:
    """Those that still gain in the real rows. An edge that is about the gaps themselves stays."""
    real = RealRows.of(score, with_node(parents, node)) if parents else None
    if real is None:
        return parents
    exempt = parents & (required | score.table.related_by_gaps(node))
    kept = real.score.shrunk(
        real.place(node), real.places(parents), real.places(exempt), real.score.min_edge_gain
    )
    return set_of(real.nodes[place] for place in members(kept))
