"""Drawing one panel of a figure, from values that are ready to be shown."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.image import AxesImage
from matplotlib.ticker import PercentFormatter

from causynth.analyses.intervals import Interval
from causynth.records import Array
from causynth.report.aggregates import Bins
from causynth.report.canvas import MUTED_COLOUR, REAL_COLOUR, SMALL_FONT, SYNTHETIC_COLOUR, short

# In units of the distance between two rows of a panel.
BAR_THICKNESS = 0.4
"""A row's two bars then leave a fifth of it empty, which parts them from the next row's."""
INTERVAL_OFFSET = 0.15
"""A row's two intervals are then clear of each other, yet nearer than those of the next row."""

PALEST_SHADE = 0.15
"""A grid's colours start this share of its fullest cell below 0. A cell with few rows is then
still darker than a blank one."""
MIN_DARKEST_SHARE = 1e-12
"""Gives the colours a scale when every cell is blank."""

# What a panel has room for. Lengths are in characters.
MAX_LEVEL_LENGTH = 14
MAX_UPRIGHT_LEVELS_LENGTH = 24
"""If the levels under a grid are longer than this in all, they are turned on end."""
MAX_SHORT_EDGE_LENGTH = 6
MAX_SHORT_EDGES = 5
MAX_LONG_EDGES = 3
"""So many of a number's edges are labelled, by whether the labels are short."""
MAX_MATRIX_NAME_LENGTH = 16
MAX_LABELLED_MATRIX_COLUMNS = 40
"""The names of more columns would be too small to read, so a matrix numbers them."""
MATRIX_SIDE_POINTS = 190
MAX_MATRIX_FONT = 8
"""The names share the matrix's side, in a font no larger than this."""


def draw_intervals(
    axes: Axes,
    real: Sequence[Interval],
    synthetic: Sequence[Interval | None],
    labels: list[str],
    no_effect: float,
) -> None:
    """A row for each label, with the real estimate just above the synthetic one."""
    _draw_estimates(axes, real, "real", REAL_COLOUR, -INTERVAL_OFFSET)
    _draw_estimates(axes, synthetic, "synthetic", SYNTHETIC_COLOUR, INTERVAL_OFFSET)
    axes.axvline(no_effect, color=MUTED_COLOUR, linewidth=0.8, linestyle=":")
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def draw_histogram(axes: Axes, real: Array, synthetic: Array, bins: Bins) -> None:
    """The real shares as bars, and the synthetic ones as an outline."""
    centres = np.arange(len(bins))
    axes.bar(centres, real, width=0.95, color=REAL_COLOUR, alpha=0.55, label="real")
    edges = _edge_positions(bins)
    axes.stairs(synthetic, edges, color=SYNTHETIC_COLOUR, linewidth=1.6, label="synthetic")
    _label_edges(axes.xaxis, bins)
    axes.yaxis.set_major_formatter(PercentFormatter(xmax=1, decimals=0))


def draw_bars(axes: Axes, real: Array, synthetic: Array, labels: list[str]) -> None:
    """A row for each label, with the real share just above the synthetic one."""
    rows = np.arange(len(labels))
    offset = BAR_THICKNESS / 2
    axes.barh(rows - offset, real, BAR_THICKNESS, color=REAL_COLOUR, label="real")
    axes.barh(rows + offset, synthetic, BAR_THICKNESS, color=SYNTHETIC_COLOUR, label="synthetic")
    axes.set_yticks(rows, labels)
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(xmax=1, decimals=0))


def draw_grids(
    left: Axes, right: Axes, shares: tuple[Array, Array], bins: list[Bins], names: list[str]
) -> None:
    """The real and the synthetic shares of two columns' cells, shaded on one scale."""
    real, synthetic = shares
    x_name, y_name = names
    darkest = np.nanmax(np.append(shares, MIN_DARKEST_SHARE))

    _draw_grid(left, real, bins, "Blues", darkest)
    left.set(title="real", xlabel=x_name, ylabel=y_name)
    left.tick_params(labelsize=SMALL_FONT)

    _draw_grid(right, synthetic, bins, "Oranges", darkest)
    right.set(title="synthetic", xlabel=x_name)
    right.tick_params(labelsize=SMALL_FONT, labelleft=False)


def draw_associations(axes: Axes, matrix: Array, names: Sequence[object]) -> AxesImage:
    """A matrix of values from −1 in blue to 1 in red."""
    image = axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1, interpolation="none")
    if len(names) > MAX_LABELLED_MATRIX_COLUMNS:
        axes.set_xlabel("column number")
        return image
    positions = range(len(names))
    labels = [short(name, MAX_MATRIX_NAME_LENGTH) for name in names]
    font_size = min(MAX_MATRIX_FONT, MATRIX_SIDE_POINTS / len(names))
    axes.set_xticks(positions, labels, rotation=90, fontsize=font_size)
    axes.set_yticks(positions, labels, fontsize=font_size)
    return image


def level_labels(bins: Bins) -> list[str]:
    return [short(label, MAX_LEVEL_LENGTH) for label in bins.labels]


def _draw_estimates(
    axes: Axes, estimates: Sequence[Interval | None], label: str, colour: str, offset: float
) -> None:
    present = {row: estimate for row, estimate in enumerate(estimates) if estimate is not None}
    heights = [row + offset for row in present]
    values = [estimate.value for estimate in present.values()]
    lows = [estimate.low for estimate in present.values()]
    highs = [estimate.high for estimate in present.values()]
    axes.hlines(heights, lows, highs, colour, linewidth=2)
    axes.plot(values, heights, "o", color=colour, label=label)


def _draw_grid(axes: Axes, shares: Array, bins: list[Bins], colours: str, darkest: float) -> None:
    axes.imshow(
        shares.T,
        cmap=colours,
        vmin=-PALEST_SHADE * darkest,
        vmax=darkest,
        origin="lower",
        aspect="auto",
        interpolation="none",
    )
    x_bins, y_bins = bins
    label_cells(axes.xaxis, x_bins, may_turn=True)
    label_cells(axes.yaxis, y_bins, may_turn=False)


def label_cells(axis: Axis, bins: Bins, may_turn: bool) -> None:
    if bins.edges is not None:
        _label_edges(axis, bins)
        return
    labels = level_labels(bins)
    is_crowded = len("".join(labels)) > MAX_UPRIGHT_LEVELS_LENGTH
    rotation = 90 if may_turn and is_crowded else 0
    axis.set_ticks(range(len(bins)), labels, rotation=rotation)


def _label_edges(axis: Axis, bins: Bins) -> None:
    """Label as many evenly spaced edges as there is room for."""
    longest = max(len(label) for label in bins.labels)
    room = MAX_SHORT_EDGES if longest <= MAX_SHORT_EDGE_LENGTH else MAX_LONG_EDGES
    step = math.ceil(len(bins.labels) / room)
    axis.set_ticks(_edge_positions(bins)[::step], bins.labels[::step])


def _edge_positions(bins: Bins) -> Array:
    """Cells are centred on 0, 1, 2 and so on, so their edges lie halfway between."""
    return np.arange(len(bins) + 1) - 0.5
