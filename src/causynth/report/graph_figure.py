"""A causal graph, drawn from causes at the top to effects at the bottom. Lengths are in inches."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from causynth.graph.graph import CausalGraph, Edge
from causynth.records import Name
from causynth.report.canvas import (
    CHARACTER_WIDTH,
    EDGE_ROOM,
    MUTED_COLOUR,
    PANEL_WIDTH,
    REAL_COLOUR,
    SHADE_COLOUR,
    embedded,
)
from causynth.report.graph_layout import Layout, Slot
from causynth.report.labels import shortened, wrapped

MAX_DRAWN_NODES = 30
"""With more, the arrows cannot be followed."""
MAX_NAME_LENGTH = 42
MAX_LINE_LENGTH = 14
LINE_HEIGHT = 0.15
ROW_GAP = 0.42
BOX_GAP = 0.14
LANE_WIDTH = 0.06
ARROW_STEM = 0.1
"""An edge ends straight for so far, which gives its head a direction."""
FAINTEST_OPACITY = 0.35
"""Of an edge that no resample found. It must still be visible."""
STUDIED_COLOUR = "#fde7cf"


@dataclass(frozen=True)
class Box:
    """A slot's room. Heights count downwards."""

    centre: float
    width: float
    top: float
    bottom: float


def shown_nodes(graph: CausalGraph, studied: Sequence[Name]) -> list[Name]:
    """Of a large graph, those nearest the treatment and outcome, or else its busiest column."""
    skeleton = nx.Graph(edge.pair for edge in graph.edges)
    skeleton.add_nodes_from(graph.nodes)
    if len(skeleton) <= MAX_DRAWN_NODES:
        return list(graph.nodes)

    centres = [name for name in studied if name in skeleton]
    if not centres:
        centres = [max(skeleton, key=skeleton.degree)]
    steps = nx.multi_source_dijkstra_path_length(skeleton, centres)

    def nearest_then_busiest(name: Name) -> tuple[float, int]:
        return steps.get(name, np.inf), -skeleton.degree(name)

    return sorted(skeleton, key=nearest_then_busiest)[:MAX_DRAWN_NODES]


def graph_figure(graph: CausalGraph, studied: Sequence[Name] = ()) -> str | None:
    """The `studied` columns, which are the treatment and the outcome, are highlighted."""
    nodes = shown_nodes(graph, studied)
    edges = [edge for edge in graph.edges if edge.ends.issubset(nodes)]
    return _drawn(CausalGraph.of(edges, nodes), studied) if edges else None


@embedded
def _drawn(graph: CausalGraph, studied: Sequence[Name]) -> Figure:
    layout = Layout.of(graph)
    labels = zip(graph.nodes, shortened(graph.nodes, MAX_NAME_LENGTH), strict=True)
    lines: dict[Slot, list[str]] = {name: wrapped(text, MAX_LINE_LENGTH) for name, text in labels}
    boxes = boxes_of(layout, lines)

    width = max(box.centre + box.width / 2 for box in boxes.values()) + BOX_GAP
    height = max(box.bottom for box in boxes.values()) + EDGE_ROOM
    figure = Figure((width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    for name in graph.nodes:
        _draw_node(axes, boxes[name], lines[name], name in studied)
    for edge, route in layout.routes.items():
        axes.add_artist(_arrow(edge, path_of([boxes[slot] for slot in route]), route[-1]))
    return figure


def boxes_of(layout: Layout, lines: dict[Slot, list[str]]) -> dict[Slot, Box]:
    """Each row is spread over the width of the fullest."""
    widths = {slot: LANE_WIDTH for row in layout.rows for slot in row}
    widths |= {name: CHARACTER_WIDTH * (3 + max(map(len, own))) for name, own in lines.items()}
    full = max(sum(widths[slot] + BOX_GAP * (slot in lines) for slot in row) for row in layout.rows)
    full = max(full, PANEL_WIDTH)
    boxes = {}
    top = EDGE_ROOM
    for row in layout.rows:
        gap = (full - sum(map(widths.__getitem__, row))) / len(row)
        bottom = top + EDGE_ROOM + LINE_HEIGHT * max(len(lines.get(slot, ())) for slot in row)
        left = EDGE_ROOM + gap / 2
        for slot in row:
            boxes[slot] = Box(left + widths[slot] / 2, widths[slot], top, bottom)
            left += widths[slot] + gap
        top = bottom + ROW_GAP
    return boxes


def path_of(route: list[Box]) -> Path:
    """It bends only between rows, so it meets no box but its own two."""

    def port(box: Box, towards: Box) -> float:
        """Edges fan out along a box, by the side that they come from."""
        return box.centre + 0.4 * box.width * np.tanh((towards.centre - box.centre) / 2)

    points = [(port(route[0], route[1]), route[0].bottom)]
    codes = [Path.MOVETO]
    for upper, lower in pairwise(route):
        start, end = port(upper, lower), port(lower, upper)
        middle = (upper.bottom + lower.top - ARROW_STEM) / 2
        last = lower.top if lower is route[-1] else lower.bottom
        points += [(start, middle), (end, middle), (end, lower.top - ARROW_STEM), (end, last)]
        codes += [Path.CURVE4] * 3 + [Path.LINETO]
    return Path(points, codes)


def _draw_node(axes: Axes, box: Box, lines: list[str], is_studied: bool) -> None:
    corner = box.centre - box.width / 2, box.top
    colour = STUDIED_COLOUR if is_studied else SHADE_COLOUR
    style = "round,pad=0,rounding_size=0.05"
    size = box.width, box.bottom - box.top
    axes.add_artist(FancyBboxPatch(corner, *size, style, facecolor=colour, edgecolor=MUTED_COLOUR))
    axes.text(box.centre, (box.top + box.bottom) / 2, "\n".join(lines), ha="center", va="center")


def _arrow(edge: Edge, path: Path, lower: Slot) -> FancyArrowPatch:
    head = "-|>" if edge.target == lower else "<|-"
    return FancyArrowPatch(
        path=path,
        arrowstyle=head if edge.directed else "-",
        linestyle="-" if edge.directed else "--",
        mutation_scale=9,
        color=REAL_COLOUR if edge.declared else MUTED_COLOUR,
        linewidth=1.4 if edge.declared else 1.0,
        alpha=_opacity(edge),
    )


def _opacity(edge: Edge) -> float:
    if edge.declared or edge.stability is None:
        return 1.0
    return FAINTEST_OPACITY + (1 - FAINTEST_OPACITY) * edge.stability
