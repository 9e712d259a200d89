"""What a causal design demands of an order, in the score's numbering of the nodes."""

from collections.abc import Iterable, Sequence

from causynth.discovery.node_sets import EMPTY, NodeSet, contains, set_of, with_node
from causynth.graph.design import CausalDesign
from causynth.records import Name


class Constraints:
    """Each list has a set of other nodes for each node."""

    def __init__(self, design: CausalDesign, names: Sequence[Name]) -> None:
        self.number_of = {name: node for node, name in enumerate(names)}
        self.graph_nodes = self._set_of(design.graph_nodes)
        precedence = design.precedence
        self.earlier = [self._set_of(precedence.predecessors(name)) for name in names]
        self.later = [self._set_of(precedence.successors(name)) for name in names]
        arcs = design.graph.to_networkx()
        self.required = [self._set_of(arcs.predecessors(name)) for name in names]
        """Parents if they come first. The ends of an undirected edge require each other."""
        self.forbidden = [EMPTY] * len(names)
        """Never parents, even if they come first."""
        for cause, effect in design.forbidden:
            parent = self.number_of[cause]
            child = self.number_of[effect]
            self.forbidden[child] = with_node(self.forbidden[child], parent)

    def room(self, node: int, others: Sequence[int]) -> tuple[int, int]:
        """The first and the last place at which the node may be inserted among the others."""
        first = 0
        last = len(others)
        for place, other in enumerate(others):
            if contains(self.earlier[node], other):
                first = place + 1
            if contains(self.later[node], other):
                last = min(last, place)
        return first, last

    def _set_of(self, names: Iterable[Name]) -> NodeSet:
        return set_of(self.number_of[name] for name in names)
