"""A causal graph, drawn from causes at the top to effects at the bottom."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch

from causynth.graph.graph import CausalGraph, Edge
from causynth.records import Name
from causynth.report.canvas import (
    FULL_WIDTH,
    MUTED_COLOUR,
    REAL_COLOUR,
    SHADE_COLOUR,
    embedded,
    short,
)
from causynth.report.graph_layout import Place, layout

MAX_DRAWN_NODES = 30
"""With more, the arrows cannot be followed."""
MAX_NODE_NAME_LENGTH = 18
"""Boxes with longer names would overlap in a full row."""
INCHES_PER_ROW = 0.75
MAX_INCHES_OF_ROWS = 9
"""A deeper graph is squeezed, to stay within about a page."""
ARROW_BEND = 0.15
"""An arrow bends unless it joins neighbouring rows, so as to pass the boxes in between."""
FAINTEST_OPACITY = 0.25
"""Of an edge that no resample found. It must still be visible."""
STUDIED_COLOUR = "#fde7cf"


def shown_nodes(graph: CausalGraph, studied: Sequence[Name]) -> list[Name]:
    """The columns that have an edge.

    Of a large graph, only those nearest the treatment and outcome, or else its busiest column.
    """
    skeleton = nx.Graph(edge.pair for edge in graph.edges)
    if len(skeleton) <= MAX_DRAWN_NODES:
        return list(skeleton)

    centres = [name for name in studied if name in skeleton]
    if not centres:
        centres = [max(skeleton, key=skeleton.degree)]
    steps = nx.multi_source_dijkstra_path_length(skeleton, centres)

    def nearest_then_busiest(name: Name) -> tuple[float, int]:
        return steps.get(name, np.inf), -skeleton.degree(name)

    return sorted(skeleton, key=nearest_then_busiest)[:MAX_DRAWN_NODES]


@embedded
def graph_figure(graph: CausalGraph, studied: Sequence[Name] = ()) -> Figure | None:
    """The `studied` columns, which are the treatment and the outcome, are highlighted."""
    nodes = shown_nodes(graph, studied)
    edges = [edge for edge in graph.edges if edge.ends.issubset(nodes)]
    if not edges:
        return None
    places = layout(CausalGraph.of(edges, nodes))

    depth = -min(place.y for place in places.values())
    figure = Figure((FULL_WIDTH, 1.1 + min(INCHES_PER_ROW * depth, MAX_INCHES_OF_ROWS)))
    axes = figure.subplots()
    axes.set(xlim=(0, 1), ylim=(-depth - 0.3, 0.3))
    axes.set_axis_off()

    boxes = {name: _draw_node(axes, name, places[name], name in studied) for name in places}
    _add_legend(figure)
    figure.draw_without_rendering()  # The arrows need the boxes' final sizes.
    for edge in edges:
        axes.add_patch(_arrow(edge, places, boxes))
    return figure


def _draw_node(axes: Axes, name: Name, place: Place, is_studied: bool) -> Patch | None:
    """Returns the box around the name."""
    box = {
        "boxstyle": "round,pad=0.35",
        "facecolor": STUDIED_COLOUR if is_studied else SHADE_COLOUR,
        "edgecolor": MUTED_COLOUR,
    }
    label = short(name, MAX_NODE_NAME_LENGTH)
    text = axes.text(place.x, place.y, label, ha="center", va="center", bbox=box)
    return text.get_bbox_patch()


def _add_legend(figure: Figure) -> None:
    lines = {
        "declared": Line2D([], [], color=REAL_COLOUR, linewidth=1.6),
        "found in the data (fainter if less stable)": Line2D([], [], color=MUTED_COLOUR),
        "direction unknown": Line2D([], [], color=MUTED_COLOUR, linestyle="--"),
    }
    figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=len(lines))


def _arrow(
    edge: Edge, places: dict[Name, Place], boxes: dict[Name, Patch | None]
) -> FancyArrowPatch:
    start = places[edge.source]
    end = places[edge.target]
    joins_neighbouring_rows = abs(start.y - end.y) == 1
    bend = 0 if joins_neighbouring_rows else ARROW_BEND
    return FancyArrowPatch(
        start,
        end,
        patchA=boxes[edge.source],
        patchB=boxes[edge.target],
        arrowstyle="-|>" if edge.directed else "-",
        linestyle="-" if edge.directed else "--",
        connectionstyle=f"arc3,rad={bend}",
        mutation_scale=11,
        color=REAL_COLOUR if edge.declared else MUTED_COLOUR,
        linewidth=1.5 if edge.declared else 1.0,
        alpha=_opacity(edge),
    )


def _opacity(edge: Edge) -> float:
    if edge.declared or edge.stability is None:
        return 1.0
    return FAINTEST_OPACITY + (1 - FAINTEST_OPACITY) * edge.stability
