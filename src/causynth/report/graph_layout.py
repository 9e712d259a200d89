"""Where a graph is drawn: in rows by depth, with a lane of its own where an edge passes a row."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import networkx as nx
import numpy as np

from causynth.graph.graph import CausalGraph, Edge
from causynth.records import Name

MAX_ROW_NODES = 5
"""So many boxes fit across the page. A wider layer takes several rows."""
SWEEPS = 4
"""Each row moves towards its neighbours, which then move in turn."""

Slot = Name | tuple[Edge, int]
"""A node, or an edge's lane through a row."""


@dataclass(frozen=True)
class Layout:
    rows: list[list[Slot]]
    """From the top, and from the left."""
    routes: dict[Edge, list[Slot]]
    """Each edge's slots from the top down, one in each row that it touches."""

    @classmethod
    def of(cls, graph: CausalGraph) -> Self:
        order = graph.topological_order()
        ends = {edge: sorted(edge.pair, key=order.index) for edge in graph.edges}
        rows = _rows(order, nx.DiGraph(list(ends.values())))
        row_of = {name: place for place, row in enumerate(rows) for name in row}
        routes: dict[Edge, list[Slot]] = {}
        for edge, (upper, lower) in ends.items():
            lanes = [(edge, place) for place in range(row_of[upper] + 1, row_of[lower])]
            for lane in lanes:
                rows[lane[1]].append(lane)
            routes[edge] = [upper, *lanes, lower]
        steps = nx.Graph(step for route in routes.values() for step in pairwise(route))
        steps.add_nodes_from(order)
        _untangle(rows, steps)
        return cls(rows, routes)


def _rows(order: list[Name], arrows: nx.DiGraph) -> list[list[Slot]]:
    """A node lies just above its first effect, or below all its causes. Lone ones come last."""
    depths: dict[Name, int] = {}
    for depth, generation in enumerate(nx.topological_generations(arrows)):
        depths |= dict.fromkeys(generation, depth)
    for name in filter(arrows.has_node, reversed(order)):
        if effect_depths := [depths[effect] for effect in arrows.successors(name)]:
            depths[name] = min(effect_depths) - 1

    rows: list[list[Slot]] = []
    for layer_depth in (*sorted(set(depths.values())), None):
        layer: list[Slot] = [name for name in order if depths.get(name) == layer_depth]
        rows += [layer[at : at + MAX_ROW_NODES] for at in range(0, len(layer), MAX_ROW_NODES)]
    return rows


def _untangle(rows: list[list[Slot]], steps: nx.Graph) -> None:
    """Sort each row by the mean position of each slot's neighbours."""
    across = {slot: (place + 0.5) / len(row) for row in rows for place, slot in enumerate(row)}
    for row in [*rows, *reversed(rows)] * SWEEPS:
        pulls = {slot: np.mean([across[each] for each in steps[slot] or [slot]]) for slot in row}
        row.sort(key=pulls.__getitem__)
        across |= {slot: (place + 0.5) / len(row) for place, slot in enumerate(row)}
