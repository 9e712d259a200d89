"""A causal graph, drawn from causes on the top to effects at the bottom."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from causynth.graph.graph import CausalGraph
from causynth.records import Name
from causynth.report.canvas import MUTED, REAL, WIDTH, embedded, short

MAX_NODES = 30
ROW_NODES = 7


def shown_nodes(graph: CausalGraph, studied: Sequence[Name]) -> list[Name]:
    """All joined columns, or of a large graph those nearest the treatment and outcome, or its busiest column."""
    joined = nx.Graph(edge.pair for edge in graph.edges)
    if len(joined) <= MAX_NODES:
        return list(joined)
    centres = [name for name in studied if name in joined] or [max(joined, key=joined.degree)]
    steps = nx.multi_source_dijkstra_path_length(joined, centres)
    return sorted(joined, key=lambda name: (steps.get(name, np.inf), -joined.degree(name)))[
        :MAX_NODES
    ]


@embedded
def graph_figure(graph: CausalGraph, studied: Sequence[Name] = ()) -> Figure | None:
    nodes = shown_nodes(graph, studied)
    edges = [edge for edge in graph.edges if set(edge.pair) <= set(nodes)]
    if not edges:
        return None
    places = _layout(CausalGraph.of(edges, nodes))
    depth = -min(y for _, y in places.values())
    figure = Figure((WIDTH, 1.1 + min(0.75 * depth, 9)))
    axes = figure.subplots()
    axes.set(xlim=(0, 1), ylim=(-depth - 0.3, 0.3))
    axes.set_axis_off()
    boxes = {
        name: axes.text(
            *place,
            short(name, 18),
            ha="center",
            va="center",
            bbox={
                "boxstyle": "round,pad=0.35",
                "fc": "#fde7cf" if name in studied else "#f2f4f7",
                "ec": MUTED,
            },
        ).get_bbox_patch()
        for name, place in places.items()
    }
    figure.legend(
        [
            Line2D([], [], color=REAL, lw=1.6),
            Line2D([], [], color=MUTED),
            Line2D([], [], color=MUTED, ls="--"),
        ],
        ["declared", "found in the data (fainter if less stable)", "direction unknown"],
        loc="outside lower center",
        ncols=3,
    )
    figure.draw_without_rendering()  # The arrows need the boxes' final sizes.
    for edge in edges:
        start, end = places[edge.source], places[edge.target]
        arrow = FancyArrowPatch(
            start,
            end,
            patchA=boxes[edge.source],
            patchB=boxes[edge.target],
            arrowstyle="-|>" if edge.directed else "-",
            connectionstyle=f"arc3,rad={0 if abs(start[1] - end[1]) == 1 else 0.15}",
            mutation_scale=11,
            color=REAL if edge.declared else MUTED,
            lw=1.5 if edge.declared else 1.0,
            ls="-" if edge.directed else "--",
            alpha=1.0 if edge.declared or edge.stability is None else 0.25 + 0.75 * edge.stability,
        )
        axes.add_patch(arrow)
    return figure


def _layout(graph: CausalGraph) -> dict[Name, tuple[float, float]]:
    """Rows by depth. Each column sits just above its first effect, and near its neighbours."""
    order = {name: i for i, name in enumerate(graph.topological_order())}
    flow = nx.DiGraph(sorted(edge.pair, key=order.__getitem__) for edge in graph.edges)
    flow.add_nodes_from(graph.nodes)
    depth = {name: i for i, layer in enumerate(nx.topological_generations(flow)) for name in layer}
    for name in reversed(order):
        depth[name] = min(
            (depth[child] - 1 for child in flow.successors(name)), default=depth[name]
        )
    layers = [[name for name in order if depth[name] == i] for i in range(max(depth.values()) + 1)]
    rows = [layer[i : i + ROW_NODES] for layer in layers for i in range(0, len(layer), ROW_NODES)]
    across = dict.fromkeys(order, 0.5)
    for i, row in [*enumerate(rows), *reversed(list(enumerate(rows))), *enumerate(rows)]:
        row.sort(
            key=lambda name: np.mean(
                [across[other] for other in (name, *nx.all_neighbors(flow, name))]
            )
        )
        # Staggering the rows keeps a long arrow from running through the columns between its ends.
        across |= {name: (k + 0.5 + 0.15 * (i % 3 - 1)) / len(row) for k, name in enumerate(row)}
    return {name: (across[name], -float(i)) for i, row in enumerate(rows) for name in row}
