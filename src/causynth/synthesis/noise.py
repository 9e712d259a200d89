"""The uniform noise that mechanisms turn into values."""

import numpy as np

from causynth.records import Array

LEAST_UNIFORM = 1e-12
"""A quantile of exactly 0 is infinite."""
MAX_BALANCED_ROWS = 20_000
"""Longer samples stray little from the model anyway, and balancing them would cost memory."""
MAX_BALANCED_FEATURES = 120
"""Each one costs a pass over the rows for every later column."""
ROWS_PER_BALANCED_FEATURE = 10
"""Each feature takes a degree of freedom from the noise, which must keep most of its own."""
MAX_BALANCED_LEVELS = 8
"""Of one category, so that a column with many levels leaves room for the others."""
ROWS_PER_BLOCK = 200
"""Smaller blocks would space the rows evenly, and real rows are not."""
MIN_NEW_SHARE = 1e-4
"""Of a feature's length. With less left beside the earlier ones, it is rounding error."""


class UniformNoise:
    """Independent uniform noise."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def draw(self, parents: Array) -> Array:
        """One number for each row of `parents`."""
        return self.rng.random(len(parents)).clip(LEAST_UNIFORM)

    def observe(self, values: Array, levels: int) -> None:
        """Take note of a variable that has been drawn."""


class BalancedNoise(UniformNoise):
    """Noise that is uncorrelated with the columns drawn before it, and covers (0, 1) evenly
    within each block of rows that are alike in their first parent.

    Each row's noise is still uniform. Means, correlations and differences between arms stray less
    from the model's.
    """

    def __init__(self, rows: int, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self.rows = rows
        self.max_features = 0
        if rows <= MAX_BALANCED_ROWS:
            self.max_features = min(MAX_BALANCED_FEATURES, rows // ROWS_PER_BALANCED_FEATURE)
        # An orthonormal basis of a constant and the variables that were observed.
        self.basis = np.full((1, rows), 1 / np.sqrt(max(rows, 1)))

    def draw(self, parents: Array) -> Array:
        """Rank a random score within each block, and spread each rank over its own interval."""
        scores = self.rng.standard_normal(self.rows)
        if len(self.basis) > 1:
            scores = self._residuals(scores)
        blocks = self._blocks(parents)
        sizes = np.bincount(blocks)
        starts = np.cumsum(sizes) - sizes
        ranks = np.empty(self.rows)
        by_score = np.argsort(scores)
        # Few blocks fit 16 bits, which are sorted by counting, and so several times as quickly.
        by_block = np.argsort(blocks[by_score].astype(np.int16), kind="stable")
        ranks[by_score[by_block]] = np.arange(self.rows)
        ranks_in_block = ranks - starts[blocks]
        return (ranks_in_block + super().draw(parents)) / sizes[blocks]

    def observe(self, values: Array, levels: int) -> None:
        features = [values]
        if levels:
            balanced_levels = range(min(levels - 1, MAX_BALANCED_LEVELS))
            features = [values == level for level in balanced_levels]
        for feature in features:
            if len(self.basis) >= self.max_features:
                return
            centred = feature - feature.mean()
            residuals = self._residuals(centred)
            length = np.linalg.norm(residuals)
            if length > MIN_NEW_SHARE * np.linalg.norm(centred):
                self.basis = np.vstack([self.basis, residuals / length])

    def _blocks(self, parents: Array) -> Array:
        """Each row's block. Rows with an equal first parent share one."""
        if not (parents.shape[1] and self.max_features):
            return np.zeros(self.rows, dtype=int)
        first_parent = parents[:, 0]
        ranks = np.searchsorted(np.sort(first_parent), first_parent)
        block_count = max(self.rows // ROWS_PER_BLOCK, 1)
        return ranks * block_count // self.rows

    def _residuals(self, values: Array) -> Array:
        return values - self.basis.T @ (self.basis @ values)
