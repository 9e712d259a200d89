"""Figures that set the synthetic table beside the real one.

Each chooses what to show and lays out its panels. `panels` draws them.
"""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from causynth.arrays import frequent_levels
from causynth.checks.fidelity.learners import importances
from causynth.records import Array
from causynth.report import panels
from causynth.report.aggregates import Bins, ShownTables
from causynth.report.canvas import FULL_WIDTH, NARROW_WIDTH, SMALL_FONT, embedded, short
from causynth.report.components import N_COMPONENTS, principal_scores

PANELS_ACROSS = 4
"""More would leave no room for their labels. It is even, so that a real grid and its synthetic twin
share a row."""

HISTOGRAM_ROOT_ROWS_PER_BIN = 1.5
HISTOGRAM_BIN_BOUNDS = (4, 16)
"""A histogram of n rows has up to √n / 1.5 bins, within these bounds. Finer bins show more of the
shape, but more of them have too few people, and are left blank."""
GRID_ROWS_PER_CELL = 12
GRID_SIDE_BOUNDS = (3, 10)
"""Likewise, a grid's cells average about this many rows, and its side is within these bounds."""
EXTRA_COMPONENT_BINS = 2
"""The components' panels are larger than the others, and have room for a finer grid."""
MIN_COMPONENT_ROWS = N_COMPONENTS + 1
"""Centred rows span one dimension fewer than their number."""
MAX_SHOWN_LEVELS = 8
"""A category's commonest levels. The labels of more would not fit a panel."""

MAX_IMPORTANCE_ROWS = 20_000
"""Bounds the time that the trees take to fit."""
MAX_SHOWN_PREDICTORS = 12
"""The most important ones. Each makes the figure taller."""
SHOWN_DECIMALS = 2
"""A drawing gives its values exactly, and the real table's are to be shown only roughly."""

# The characters that a label has room for.
MAX_GRID_NAME_LENGTH = 22


@embedded
def distributions_figure(tables: ShownTables, columns: Sequence[int]) -> Figure | None:
    """A histogram of each number, and bars for each category."""
    if not columns:
        return None
    panel_rows = math.ceil(len(columns) / PANELS_ACROSS)
    figure = Figure((FULL_WIDTH, 0.3 + 1.9 * panel_rows))
    for place, j in enumerate(columns, start=1):
        column = tables.compared.columns[j]
        real = tables.real_rows[:, j]
        synthetic = tables.synthetic_rows[:, j]
        max_bins = _histogram_bins(len(real)) if column.span else MAX_SHOWN_LEVELS
        bins = Bins.of(synthetic, column, max_bins)
        real_shares, synthetic_shares = tables.shares([real], [synthetic], [bins])

        axes = figure.add_subplot(panel_rows, PANELS_ACROSS, place)
        if column.span:
            panels.draw_histogram(axes, real_shares, synthetic_shares, bins)
        else:
            panels.draw_bars(axes, real_shares, synthetic_shares, panels.level_labels(bins))
        axes.set_title(short(column.name))
        axes.tick_params(labelsize=SMALL_FONT)

    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper right", ncols=2)
    return figure


@embedded
def pairs_figure(tables: ShownTables, pairs: Sequence[tuple[int, int]]) -> Figure | None:
    """The joint distribution of each pair of columns, as a real grid beside a synthetic one."""
    if not pairs:
        return None
    panel_rows = math.ceil(2 * len(pairs) / PANELS_ACROSS)
    figure = Figure((FULL_WIDTH, 2.4 * panel_rows))
    side = _grid_side(len(tables.real_rows))
    for i, pair in enumerate(pairs):
        columns = [tables.compared.columns[j] for j in pair]
        real = [tables.real_rows[:, j] for j in pair]
        synthetic = [tables.synthetic_rows[:, j] for j in pair]
        bins = [
            Bins.of(values, column, side) for values, column in zip(synthetic, columns, strict=True)
        ]
        shares = tables.shown_alike(real, synthetic, bins)
        names = [short(column.name, MAX_GRID_NAME_LENGTH) for column in columns]

        left = figure.add_subplot(panel_rows, PANELS_ACROSS, 2 * i + 1)
        right = figure.add_subplot(panel_rows, PANELS_ACROSS, 2 * i + 2)
        panels.draw_grids(left, right, shares, bins, names)
    return figure


@embedded
def components_figure(tables: ShownTables) -> Figure | None:
    """The joint distribution of the first two principal components."""
    categorical = tables.compared.categorical
    if len(categorical) < N_COMPONENTS or len(tables.synthetic_rows) < MIN_COMPONENT_ROWS:
        return None
    real, synthetic = principal_scores(tables.real_rows, tables.synthetic_rows, categorical)
    side = _grid_side(len(tables.real_rows)) + EXTRA_COMPONENT_BINS
    bins = [Bins.of(scores, None, side) for scores in synthetic]
    shares = tables.shown_alike(real, synthetic, bins)

    figure = Figure((NARROW_WIDTH, 3.2))
    left, right = figure.subplots(1, 2)
    panels.draw_grids(left, right, shares, bins, ["first component", "second component"])
    return figure


@embedded
def correlations_figure(real: Array, synthetic: Array, names: Sequence[object]) -> Figure | None:
    """The two matrices of associations, and their difference."""
    if len(names) < 2:
        return None
    matrices = {"real": real, "synthetic": synthetic, "difference": synthetic - real}
    figure = Figure((FULL_WIDTH, 4.1))
    all_axes = figure.subplots(1, len(matrices), sharey=True)
    for axes, (title, matrix) in zip(all_axes, matrices.items(), strict=True):
        image = panels.draw_associations(axes, matrix.round(SHOWN_DECIMALS), names)
        axes.set_title(title)
    figure.colorbar(image, ax=all_axes, shrink=0.6)
    return figure


@embedded
def importance_figure(tables: ShownTables, target: int) -> Figure | None:
    """The columns that predict the target best, in each table."""
    names = tables.compared.names
    if len(names) < 2:
        return None
    real, synthetic = _importances(tables, target)
    ranking = np.argsort(-np.maximum(real, synthetic))
    shown = ranking[ranking != target][:MAX_SHOWN_PREDICTORS]

    figure = Figure((NARROW_WIDTH, 0.9 + 0.28 * len(shown)))
    axes = figure.subplots()
    panels.draw_bars(
        axes,
        real=real[shown].round(SHOWN_DECIMALS),
        synthetic=synthetic[shown].round(SHOWN_DECIMALS),
        labels=[short(names[j]) for j in shown],
    )
    axes.set_xlabel(f"share of the gain in predicting {short(names[target])}")
    axes.legend(loc="lower right")
    return figure


def _histogram_bins(n_rows: int) -> int:
    bins = math.sqrt(n_rows) / HISTOGRAM_ROOT_ROWS_PER_BIN
    return int(np.clip(bins, *HISTOGRAM_BIN_BOUNDS))


def _grid_side(n_rows: int) -> int:
    side = math.sqrt(n_rows / GRID_ROWS_PER_CELL)
    return int(np.clip(side, *GRID_SIDE_BOUNDS))


def _importances(tables: ShownTables, target: int) -> tuple[Array, Array]:
    """In the real and the synthetic table. Of a category, the commonest level is predicted."""
    categorical = tables.compared.categorical
    level = None
    if categorical[target]:
        (level,) = frequent_levels(tables.synthetic_rows[:, target], 1)
    real = tables.real_rows[:MAX_IMPORTANCE_ROWS]
    synthetic = tables.synthetic_rows[:MAX_IMPORTANCE_ROWS]
    return (
        importances(real, categorical, target, level),
        importances(synthetic, categorical, target, level),
    )
