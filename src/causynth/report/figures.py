"""Figures that set the synthetic table beside the real one.

Each chooses what to show, and gives its panels. `panels` draws them.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from causynth.arrays import frequent_levels
from causynth.checks.fidelity.learners import importances
from causynth.records import Array
from causynth.report import panels
from causynth.report.aggregates import Bins, ShownTables
from causynth.report.canvas import Panel
from causynth.report.components import N_COMPONENTS, principal_scores

HISTOGRAM_ROOT_ROWS_PER_BIN = 1.5
HISTOGRAM_BIN_BOUNDS = (4, 16)
"""A histogram of n rows has up to √n / 1.5 bins, within these bounds. Finer bins show more of the
shape, but more of them have too few people, and are left blank."""
GRID_ROWS_PER_CELL = 12
GRID_SIDE_BOUNDS = (3, 10)
"""Likewise, a grid's cells average about this many rows, and its side is within these bounds."""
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


def distributions(tables: ShownTables, columns: Sequence[int]) -> Iterator[Panel]:
    """A histogram of each number, and bars for each category."""
    for j in columns:
        column = tables.compared.columns[j]
        real = tables.real_rows[:, j]
        synthetic = tables.synthetic_rows[:, j]
        max_bins = _histogram_bins(len(real)) if column.span else MAX_SHOWN_LEVELS
        bins = Bins.of(synthetic, column, max_bins)
        shares = tables.shares([real], [synthetic], [bins])
        if column.span:
            yield Panel(str(column.name), panels.histogram(*shares, bins))
        else:
            yield Panel(str(column.name), panels.bars(*shares, bins.labels))


def pairs(tables: ShownTables, positions: Sequence[tuple[int, int]]) -> Iterator[Panel]:
    """The joint distribution of each pair of columns, as a real grid beside a synthetic one."""
    side = _grid_side(len(tables.real_rows))
    for pair in positions:
        across, up = columns = [tables.compared.columns[j] for j in pair]
        real = [tables.real_rows[:, j] for j in pair]
        synthetic = [tables.synthetic_rows[:, j] for j in pair]
        bins = [
            Bins.of(values, column, side) for values, column in zip(synthetic, columns, strict=True)
        ]
        shares = tables.shown_alike(real, synthetic, bins)
        yield Panel(f"{across.name} (across) and {up.name} (up)", panels.grids(shares, bins))


def components(tables: ShownTables) -> Iterator[Panel]:
    categorical = tables.compared.categorical
    if len(categorical) < N_COMPONENTS or len(tables.synthetic_rows) < MIN_COMPONENT_ROWS:
        return
    real, synthetic = principal_scores(tables.real_rows, tables.synthetic_rows, categorical)
    bins = [Bins.of(scores, None, _grid_side(len(tables.real_rows))) for scores in synthetic]
    shares = tables.shown_alike(real, synthetic, bins)
    yield Panel("All columns, on their first two principal components", panels.grids(shares, bins))


def correlations(real: Array, synthetic: Array, names: Sequence[object]) -> Iterator[Panel]:
    """The two matrices of associations, and their difference."""
    matrices = {"Real": real, "Synthetic": synthetic, "Difference": synthetic - real}
    for title, matrix in matrices.items() if len(names) > 1 else ():
        yield Panel(title, panels.associations(matrix.round(SHOWN_DECIMALS), names))


def importance(tables: ShownTables, target: int) -> Iterator[Panel]:
    """The columns that predict the target best, in each table."""
    names = tables.compared.names
    if len(names) < 2:
        return
    real, synthetic = (each.round(SHOWN_DECIMALS) for each in _importances(tables, target))
    ranking = np.argsort(-np.maximum(real, synthetic))
    shown = ranking[ranking != target][:MAX_SHOWN_PREDICTORS]
    image = panels.bars(real[shown], synthetic[shown], [names[j] for j in shown])
    yield Panel(f"Share of the gain in predicting {names[target]}", image)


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
