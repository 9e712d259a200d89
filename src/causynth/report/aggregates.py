"""Real rows as counts in cells, with the small cells suppressed.

Figures of how the real rows are distributed see them only through these.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from causynth.arrays import frequent_levels
from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.records import Array
from causynth.text import number_text

BINNED_QUANTILES = (0.005, 0.995)
"""A number's bins cover this range, so that a few far values do not squeeze the rest into one."""
MAX_DAYS_LABELLED_BY_HOUR = 5
"""Over a range this short several edges may fall on one day, so their labels give the time."""
NO_CELL = -1
ROUND_STEPS = [1, 2, 5, 10]


@dataclass(frozen=True)
class Bins:
    """The cells of one column: a number's intervals, or a category's commonest levels.

    They are cut on the synthetic rows, so their edges give away no real value.
    """

    labels: list[str]
    """One for each edge, or for each level."""
    edges: Array | None = None
    levels: Array | None = None

    @classmethod
    def of(cls, synthetic: Array, column: Column | None, max_bins: int) -> "Bins":
        """Without a `column`, the values are plain numbers."""
        if column and column.span is None:
            levels = frequent_levels(synthetic, max_bins)
            labels = [column.label(int(level)) for level in levels]
            return cls(labels, levels=levels)

        low, high = _binned_range(synthetic)
        is_whole = column is not None and column.kind == "integer"
        edges = _round_edges(low, high, max_bins, is_whole)
        if column and column.dtype.is_time:
            labels = _time_labels(edges, days=high - low)
        else:
            labels = _number_labels(edges)
        return cls(labels, edges=edges)

    @classmethod
    def of_counts(cls, synthetic: Array, max_bins: int) -> "Bins":
        edges = _round_edges(*_binned_range(synthetic), max_bins, is_whole=True)
        return cls(_number_labels(edges), edges=edges)

    def __len__(self) -> int:
        if self.edges is None:
            return len(self.labels)
        return len(self.edges) - 1

    def index(self, values: Array) -> Array:
        """Each value's cell, or `NO_CELL`. The last interval includes its upper edge."""
        if self.edges is None:
            return pd.Index(self.levels).get_indexer(values)
        edges_reached = np.searchsorted(self.edges, values, side="right")
        last_cell = len(self) - 1
        cells = np.minimum(edges_reached - 1, last_cell)  # Below the first edge, it is `NO_CELL`.
        return np.where(values <= self.edges[-1], cells, NO_CELL)


class ShownTables:
    """The two tables that the figures compare, and the shares of their rows that may be shown."""

    def __init__(self, real: Dataset, synthetic: Dataset, min_people: int) -> None:
        self.compared = real.compared
        self.real_rows = real.matrix
        self.synthetic_rows = synthetic.matrix
        self.people = real.people
        self.min_people = min_people

    def shares(
        self, real: list[Array], synthetic: list[Array], bins: list[Bins]
    ) -> tuple[Array, Array]:
        """The real and the synthetic share of rows in each cell of a grid.

        Each list has an entry for each axis. A real cell with too few people, or none, is NaN.
        """
        shape = tuple(len(axis) for axis in bins)
        real_cells = _grid_cells(real, bins, shape)
        synthetic_cells = _grid_cells(synthetic, bins, shape)
        real_shares = _counts(real_cells, shape) / len(real_cells)
        synthetic_shares = _counts(synthetic_cells, shape) / len(synthetic_cells)

        is_shown = self._people_in(real_cells, shape) >= self.min_people
        return np.where(is_shown, real_shares, np.nan), synthetic_shares

    def shown_alike(
        self, real: list[Array], synthetic: list[Array], bins: list[Bins]
    ) -> tuple[Array, Array]:
        """`shares`, with synthetic cells hidden where real ones of their size would be.

        Otherwise the synthetic table would seem to have rows where the real one has none.
        """
        real_shares, synthetic_shares = self.shares(real, synthetic, bins)
        least_share = self.min_people / len(real[0])
        is_shown = synthetic_shares >= least_share
        return real_shares, np.where(is_shown, synthetic_shares, np.nan)

    def _people_in(self, real_cells: Array, shape: tuple[int, ...]) -> Array:
        """A person counts once in a cell, however many of their rows it has."""
        rows = pd.DataFrame({"cell": real_cells, "person": self.people})
        cells = rows.drop_duplicates()["cell"]
        return _counts(cells.to_numpy(), shape)


def _binned_range(values: Array) -> tuple[float, float]:
    present = values[~np.isnan(values)]
    if not len(present):
        return 0.0, 1.0
    low, high = np.quantile(present, BINNED_QUANTILES)
    return low, high


def _round_edges(low: float, high: float, max_bins: int, is_whole: bool) -> Array:
    """Evenly spaced round numbers that cover the range."""
    if is_whole or high == low:
        # A whole number fills the interval up to the next, and a lone value needs some width.
        high += 1
    locator = MaxNLocator(max_bins, steps=ROUND_STEPS, integer=is_whole)
    return np.asarray(locator.tick_values(low, high))


def _number_labels(edges: Array) -> list[str]:
    """Exact, but for the error of adding steps."""
    return [number_text(round(edge, 12), digits=10) for edge in edges]


def _time_labels(edges: Array, days: float) -> list[str]:
    spelling = "%Y-%m-%d" if days > MAX_DAYS_LABELLED_BY_HOUR else "%m-%d %H:%M"
    times = pd.to_datetime(edges, unit="D")
    return list(times.strftime(spelling))


def _grid_cells(columns: list[Array], bins: list[Bins], shape: tuple[int, ...]) -> Array:
    """Each row's cell in the flattened grid, or `NO_CELL`."""
    by_axis = [axis.index(values) for axis, values in zip(bins, columns, strict=True)]
    positions = np.array(by_axis)
    is_inside = (positions != NO_CELL).all(axis=0)
    cells = np.ravel_multi_index(positions.clip(min=0), shape)
    return np.where(is_inside, cells, NO_CELL)


def _counts(cells: Array, shape: tuple[int, ...]) -> Array:
    inside = cells[cells != NO_CELL]
    counts = np.bincount(inside, minlength=np.prod(shape))
    return counts.reshape(shape)
