"""Columns as regressors. Engines, discovery and checks build their design matrices from these.

Code that only rescales a table of numbers, as a study does before a search, may do so itself.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from causynth.arrays import frequent_levels, indicators
from causynth.records import Array, Record


class Encoder(Record):
    """A number as its standard score, or a category as indicators of its commonest levels."""

    mean: float = 0.0
    spread: float = 1.0
    levels: Array
    """The levels that have an indicator. A number has none."""

    @classmethod
    def fit(cls, values: Array, max_levels: int = 0) -> Self:
        """With `max_levels`, the values are a category's codes. A number may have gaps."""
        if max_levels:
            return cls(levels=frequent_levels(values, max_levels))
        return cls(mean=np.nanmean(values), spread=np.nanstd(values) or 1.0, levels=[])

    @property
    def is_category(self) -> bool:
        return len(self.levels) > 0

    @property
    def width(self) -> int:
        """The number of regressors."""
        return len(self.levels) if self.is_category else 1

    def encode(self, values: Array) -> Array:
        """Rows × `width`. A number's gaps stay NaN."""
        if self.is_category:
            return indicators(values, self.levels)
        return self.standard_scores(values)

    def standard_scores(self, values: Array) -> Array:
        """Rows × 1."""
        return ((values - self.mean) / self.spread)[:, None]


def design_matrix(encoders: Sequence[Encoder], columns: Array) -> Array:
    """The regressors of all the columns, side by side. `columns` is rows × encoders."""
    blocks = [encoder.encode(values) for encoder, values in zip(encoders, columns.T, strict=True)]
    return np.hstack([np.empty((len(columns), 0)), *blocks])
