"""Drawing one panel, from values that are ready to be shown."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from causynth.analyses.intervals import Interval
from causynth.records import Array
from causynth.report.aggregates import ROUND_STEPS, Bins
from causynth.report.canvas import (
    CHARACTER_WIDTH,
    EDGE_ROOM,
    MUTED_COLOUR,
    PANEL_WIDTH,
    REAL_COLOUR,
    SYNTHETIC_COLOUR,
    TICKS_ROOM,
    WIDE_PANEL_WIDTH,
    embedded,
    new_panel,
    room_for,
)
from causynth.report.labels import shortened, wrapped
from causynth.text import number_text

COLOURS = (REAL_COLOUR, SYNTHETIC_COLOUR)
MAX_TICKS = 4
SHARES_ROOM = room_for(["100%"]) + EDGE_ROOM

# In inches.
BAR_ROW_HEIGHT = 0.24
TEXT_LINE_HEIGHT = 0.16
INTERVAL_HEIGHT = 0.13
GRID_HEIGHT = 1.45
TITLE_ROOM = 0.2

BAR_THICKNESS = 0.4
"""Of its row. The two bars then leave a fifth of it empty, which parts them from the next row's."""
PALEST_SHADE = 0.15
"""A grid's colours start this share of its fullest cell below 0. A cell with few rows is then
still darker than a blank one."""
MIN_DARKEST_SHARE = 1e-12
"""Gives the colours a scale when every cell is blank."""

# The characters that a panel has room for.
MAX_BAR_LABEL_LENGTH = 20
MAX_LEVEL_LENGTH = 12
MAX_LINE_LENGTH = 48
MAX_LABELLED_MATRIX_COLUMNS = 16
"""The names of more columns would overlap, so a matrix numbers them."""


@embedded
def intervals(
    real: Sequence[Interval],
    synthetic: Sequence[Interval | None],
    labels: Sequence[str],
    no_effect: float,
) -> Figure:
    """Under each label, the real estimate and then the synthetic one."""
    texts = [wrapped(label, MAX_LINE_LENGTH) for label in labels]
    heights = np.array([TEXT_LINE_HEIGHT * len(lines) + 3 * INTERVAL_HEIGHT for lines in texts])
    ends = heights.cumsum()
    figure, axes = new_panel(TICKS_ROOM / 2, height=ends[-1], width=WIDE_PANEL_WIDTH)
    for lines, top in zip(texts, ends - heights, strict=True):
        backing = {"facecolor": "white", "linewidth": 0, "pad": 0}
        place = axes.get_yaxis_transform()
        axes.text(0, top, "\n".join(lines), transform=place, va="top", bbox=backing)
    for estimates, colour, lift in zip((real, synthetic), COLOURS, (2, 1), strict=True):
        for estimate, height in zip(estimates, ends - lift * INTERVAL_HEIGHT, strict=True):
            if estimate is not None:
                points = [estimate.low, estimate.value, estimate.high]
                axes.plot(points, [height] * 3, "o-", color=colour, markevery=[1], markersize=5)
    axes.axvline(no_effect, color=MUTED_COLOUR, linewidth=0.8, linestyle=":")
    axes.set(yticks=[], ylim=(ends[-1], 0))
    axes.spines["left"].set_visible(False)
    _mark_numbers(axes.xaxis)
    return figure


@embedded
def histogram(real: Array, synthetic: Array, bins: Bins) -> Figure:
    """The real shares as bars, and the synthetic ones as an outline."""
    figure, axes = new_panel(SHARES_ROOM, right=room_for(bins.labels) / 2)
    edges = _edge_positions(bins)
    axes.stairs(np.nan_to_num(real), edges, fill=True, color=REAL_COLOUR, alpha=0.55, linewidth=0)
    axes.stairs(synthetic, edges, color=SYNTHETIC_COLOUR, linewidth=1.6)
    _label_cells(axes.xaxis, bins, PANEL_WIDTH - SHARES_ROOM)
    _mark_shares(axes.yaxis)
    return figure


@embedded
def bars(real: Array, synthetic: Array, names: Sequence[object]) -> Figure:
    """A row for each name, with the real share just above the synthetic one."""
    labels = shortened(names, MAX_BAR_LABEL_LENGTH)
    figure, axes = new_panel(room_for(labels), height=BAR_ROW_HEIGHT * (1 + len(labels)))
    rows = np.arange(len(labels))
    axes.barh(rows - BAR_THICKNESS / 2, real, BAR_THICKNESS, color=REAL_COLOUR)
    axes.barh(rows + BAR_THICKNESS / 2, synthetic, BAR_THICKNESS, color=SYNTHETIC_COLOUR)
    axes.set_yticks(rows, labels)
    axes.invert_yaxis()
    _mark_shares(axes.xaxis, MAX_TICKS - 1)
    return figure


@embedded
def means(real: Array, synthetic: Array, bins: Bins) -> Figure:
    """One for each cell, or NaN."""
    highest = np.nanmax(np.abs([*real, *synthetic, 0]))
    left = room_for([number_text(highest)]) + EDGE_ROOM
    bottom = _room_below(bins, PANEL_WIDTH - left)
    figure, axes = new_panel(left, bottom, right=room_for(bins.labels[-1:]) / 2)
    for values, colour in zip((real, synthetic), COLOURS, strict=True):
        axes.plot(values, "o-", color=colour, markersize=3)
    _label_cells(axes.xaxis, bins, PANEL_WIDTH - left)
    _mark_numbers(axes.yaxis)
    return figure


@embedded
def curves(real: tuple[Array, Array], synthetic: tuple[Array, Array]) -> Figure:
    """Each has times, and the share that is left at each."""
    figure, axes = new_panel(SHARES_ROOM)
    axes.plot(*real, "o-", color=REAL_COLOUR, markersize=3)
    axes.plot(*synthetic, color=SYNTHETIC_COLOUR)
    axes.set_ylim(0, 1.03)
    _mark_numbers(axes.xaxis)
    _mark_shares(axes.yaxis)
    return figure


@embedded
def grids(shares: tuple[Array, Array], bins: list[Bins]) -> Figure:
    """The real and the synthetic shares of two columns' cells, shaded on one scale."""
    across, up = bins
    left = room_for(shortened(up.labels, MAX_LEVEL_LENGTH))
    width = (WIDE_PANEL_WIDTH - left) / 2 - TICKS_ROOM
    bottom = _room_below(across, width)
    height = bottom + GRID_HEIGHT + TITLE_ROOM + EDGE_ROOM
    figure = Figure((WIDE_PANEL_WIDTH, height))
    darkest = np.nanmax(np.append(shares, MIN_DARKEST_SHARE))
    for place, (title, colours) in enumerate([("real", "Blues"), ("synthetic", "Oranges")]):
        inches = np.array([left + place * (width + TICKS_ROOM), bottom, width, GRID_HEIGHT])
        axes = figure.add_axes(tuple(inches / np.tile(figure.get_size_inches(), 2)))
        _shade(axes, shares[place].T, colours, -PALEST_SHADE * darkest, darkest)
        axes.invert_yaxis()
        axes.set_title(title, y=1)
        _label_cells(axes.xaxis, across, width)
        if place:
            axes.set_yticks([])
        else:
            _label_cells(axes.yaxis, up, None)
    return figure


@embedded
def associations(matrix: Array, names: Sequence[object]) -> Figure:
    """A matrix of values from −1 in blue to 1 in red. Its columns are in the order of its rows."""
    numbers = [str(number) for number in range(1, len(names) + 1)]
    labels = numbers
    if len(names) <= MAX_LABELLED_MATRIX_COLUMNS:
        labels = shortened(names, MAX_LEVEL_LENGTH)
    left = room_for(labels)
    figure, axes = new_panel(left, EDGE_ROOM, PANEL_WIDTH - left - EDGE_ROOM, right=EDGE_ROOM)
    _shade(axes, matrix, "RdBu_r", -1, 1)
    step = math.ceil(len(names) / MAX_LABELLED_MATRIX_COLUMNS)
    axes.set_yticks(range(0, len(names), step), labels[::step])
    axes.set_xticks([])
    return figure


def _shade(axes: Axes, cells: Array, colours: str, least: float, most: float) -> None:
    axes.imshow(cells, colours, vmin=least, vmax=most, aspect="auto", interpolation="none")


def _mark_shares(axis: Axis, most: int = MAX_TICKS) -> None:
    axis.set_major_locator(MaxNLocator(most, steps=ROUND_STEPS))
    axis.set_major_formatter(lambda share, _: f"{number_text(round(100 * share, 9))}%")


def _mark_numbers(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(MAX_TICKS, steps=ROUND_STEPS))
    axis.set_major_formatter(lambda number, _: number_text(round(number, 12), digits=8))


def _room_below(bins: Bins, width: float) -> float:
    if not _are_turned(bins, width):
        return TICKS_ROOM
    return room_for(shortened(bins.labels, MAX_LEVEL_LENGTH))


def _are_turned(bins: Bins, width: float) -> bool:
    """Whether levels stand on end, as they do not fit side by side."""
    return bins.edges is None and len(bins) * _label_width(bins) > width


def _label_width(bins: Bins) -> float:
    return CHARACTER_WIDTH * (2 + min(max(map(len, bins.labels)), MAX_LEVEL_LENGTH))


def _label_cells(axis: Axis, bins: Bins, width: float | None) -> None:
    """Every level, or as many evenly spaced edges as fit. An upright axis has no `width`."""
    if bins.edges is None:
        rotation = 90 if width and _are_turned(bins, width) else 0
        labels = shortened(bins.labels, MAX_LEVEL_LENGTH)
        axis.set_ticks(range(len(bins)), labels, rotation=rotation)
        return
    room = min(width / _label_width(bins), MAX_TICKS + 1) if width else MAX_TICKS + 1
    step = math.ceil(len(bins.labels) / room)
    axis.set_ticks(_edge_positions(bins)[::step], bins.labels[::step])


def _edge_positions(bins: Bins) -> Array:
    """Cells are centred on 0, 1, 2 and so on, so their edges lie halfway between."""
    return np.arange(len(bins) + 1) - 0.5
