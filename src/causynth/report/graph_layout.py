"""Where a graph's nodes are drawn: in rows by depth, and each near its neighbours."""

from typing import NamedTuple

import networkx as nx
import numpy as np

from causynth.graph.graph import CausalGraph
from causynth.records import Name

MAX_ROW_NODES = 7
"""So many boxes fit across the figure. A wider layer takes several rows."""
ROW_SHIFTS = (-0.15, 0.0, 0.15)
"""Rows take these shifts in turn, as shares of the room for one node. A long arrow then does not
run straight through the nodes between its ends."""


class Place(NamedTuple):
    x: float
    """From 0 on the left to 1."""
    y: float
    """0 in the top row, −1 in the next, and so on."""


def layout(graph: CausalGraph) -> dict[Name, Place]:
    order = graph.topological_order()
    arrows = _oriented(graph, order)
    rows = _rows(order, _depths(arrows, order))

    across = dict.fromkeys(order, 0.5)
    downwards = range(len(rows))
    # Each row moves towards its neighbours, which then move in turn. So the sweep is repeated.
    for i in [*downwards, *reversed(downwards), *downwards]:
        row = rows[i]
        row.sort(key=lambda name: _barycentre(name, arrows, across))
        shift = ROW_SHIFTS[i % len(ROW_SHIFTS)]
        for slot, name in enumerate(row):
            across[name] = (slot + 0.5 + shift) / len(row)

    places = {}
    for i, row in enumerate(rows):
        for name in row:
            places[name] = Place(x=across[name], y=-float(i))
    return places


def _oriented(graph: CausalGraph, order: list[Name]) -> nx.DiGraph:
    """The graph with every edge, undirected ones too, pointing along the order."""
    arrows = nx.DiGraph()
    for edge in graph.edges:
        earlier, later = sorted(edge.pair, key=order.index)
        arrows.add_edge(earlier, later)
    arrows.add_nodes_from(graph.nodes)
    return arrows


def _depths(arrows: nx.DiGraph, order: list[Name]) -> dict[Name, int]:
    """A node lies just above its first effect. One without effects lies below all its causes."""
    depths: dict[Name, int] = {}
    for depth, generation in enumerate(nx.topological_generations(arrows)):
        depths |= dict.fromkeys(generation, depth)
    for name in reversed(order):
        effect_depths = [depths[effect] for effect in arrows.successors(name)]
        if effect_depths:
            depths[name] = min(effect_depths) - 1
    return depths


def _rows(order: list[Name], depths: dict[Name, int]) -> list[list[Name]]:
    rows = []
    for depth in range(max(depths.values()) + 1):
        layer = [name for name in order if depths[name] == depth]
        for start in range(0, len(layer), MAX_ROW_NODES):
            rows.append(layer[start : start + MAX_ROW_NODES])
    return rows


def _barycentre(name: Name, arrows: nx.DiGraph, across: dict[Name, float]) -> float:
    """The mean position of a node and its neighbours."""
    nodes = [name, *nx.all_neighbors(arrows, name)]
    return float(np.mean([across[node] for node in nodes]))
