"""Real rows as counts in cells, with the small cells suppressed. Figures see real data only through these."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from causynth.arrays import frequent_levels
from causynth.checks.gate import Comparison
from causynth.data.columns import Column
from causynth.records import Array


@dataclass(frozen=True)
class Bins:
    """Cells of one column. They are cut on the synthetic rows, so their edges give away no real value."""

    labels: list[str]
    edges: Array | None = None
    levels: Array | None = None

    @classmethod
    def of(cls, synthetic: Array, column: Column | None, most: int) -> "Bins":
        if column and column.span is None:
            levels = frequent_levels(synthetic, most)
            return cls([column.label(int(level)) for level in levels], levels=levels)
        present = synthetic[~np.isnan(synthetic)]
        low, high = np.quantile(present, [0.005, 0.995]) if len(present) else (0.0, 1.0)
        is_whole = column is not None and column.kind == "integer"
        edges = np.asarray(
            MaxNLocator(most, integer=is_whole).tick_values(low, high + (high == low or is_whole))
        )
        is_time = column is not None and column.dtype.is_time
        spelling = "%Y-%m-%d" if high - low > 5 else "%m-%d %H:%M"
        labels = (
            pd.to_datetime(edges, unit="D").strftime(spelling)
            if is_time
            else [f"{edge:.4g}" for edge in edges]
        )
        return cls(list(labels), edges=edges)

    def __len__(self) -> int:
        return len(self.labels) - (self.edges is not None)

    def index(self, values: Array) -> Array:
        """Each value's cell, or -1."""
        if self.edges is None:
            return pd.Index(self.levels).get_indexer(values)
        cells = np.searchsorted(self.edges, values, side="right") - 1
        return np.where(values <= self.edges[-1], np.minimum(cells, len(self) - 1), -1)


@dataclass(frozen=True)
class Counter:
    comparison: Comparison
    min_people: int

    def shares(
        self, real: list[Array], synthetic: list[Array], bins: list[Bins]
    ) -> tuple[Array, Array]:
        """The share of rows in each cell. A real cell with too few people, or none, is NaN."""
        shape = tuple(map(len, bins))
        real_cells, synthetic_cells = _cells(real, bins, shape), _cells(synthetic, bins, shape)
        holders = pd.DataFrame(
            {"cell": real_cells, "person": self.comparison.people}
        ).drop_duplicates()
        shown = _counts(holders["cell"].to_numpy(), shape) >= self.min_people
        shares = _counts(real_cells, shape) / len(real_cells)
        return np.where(shown, shares, np.nan), _counts(synthetic_cells, shape) / len(
            synthetic_cells
        )

    def shown_alike(
        self, real: list[Array], synthetic: list[Array], bins: list[Bins]
    ) -> tuple[Array, Array]:
        """`shares`, with synthetic cells hidden where real ones of their size would be, so that the two compare."""
        real_shares, shares = self.shares(real, synthetic, bins)
        return real_shares, np.where(shares >= self.min_people / len(real[0]), shares, np.nan)


def _cells(columns: list[Array], bins: list[Bins], shape: tuple[int, ...]) -> Array:
    index = np.array([each.index(values) for each, values in zip(bins, columns, strict=True)])
    return np.where((index >= 0).all(axis=0), np.ravel_multi_index(index.clip(0), shape), -1)


def _counts(cells: Array, shape: tuple[int, ...]) -> Array:
    return np.bincount(cells[cells >= 0], minlength=np.prod(shape)).reshape(shape)
