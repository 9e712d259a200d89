"""The uniform noise that mechanisms turn into values."""

import numpy as np

from causynth.records import Array

MAX_BALANCED_ROWS = 20_000
MAX_DIRECTIONS = 120
MAX_LEVELS = 8
BLOCK_ROWS = 200


class Noise:
    """Independent uniform noise."""

    def __init__(self, rows: int, rng: np.random.Generator) -> None:
        self.rows = rows
        self.rng = rng

    def draw(self, parents: Array) -> Array:
        """One number for each row of `parents`."""
        return self.rng.random(len(parents)).clip(1e-12)

    def observe(self, values: Array, levels: int) -> None:
        """Take note of a column that has been drawn."""


class BalancedNoise(Noise):
    """Noise that is uncorrelated with the columns drawn before it, and covers (0, 1) evenly within each
    block of rows that are alike in their first parent.

    Each row's noise is still uniform. Means, correlations and differences between arms stray less from
    the model's, and the blocks are too coarse to space rows evenly, as a Sobol sequence does.
    """

    def __init__(self, rows: int, rng: np.random.Generator) -> None:
        super().__init__(rows, rng)
        self.room = min(MAX_DIRECTIONS, rows // 10) if rows <= MAX_BALANCED_ROWS else 0
        self.directions = np.full((1, rows), 1 / np.sqrt(max(rows, 1)))

    def draw(self, parents: Array) -> Array:
        scores = self.rng.standard_normal(self.rows)
        if len(self.directions) > 1:
            scores = self._beside(scores)
        blocks = np.zeros(self.rows, dtype=int)
        if parents.shape[1] and self.room:
            alike = np.searchsorted(np.sort(parents[:, 0]), parents[:, 0])
            blocks = alike * max(self.rows // BLOCK_ROWS, 1) // self.rows
        sizes, ranks = np.bincount(blocks), np.empty(self.rows)
        ranks[np.lexsort((scores, blocks))] = np.arange(self.rows)
        return (ranks - (np.cumsum(sizes) - sizes)[blocks] + super().draw(parents)) / sizes[blocks]

    def observe(self, values: Array, levels: int) -> None:
        for feature in (
            [values == level for level in range(min(levels - 1, MAX_LEVELS))]
            if levels
            else [values]
        ):
            if len(self.directions) >= self.room:
                return
            centred = feature - feature.mean()
            rest = self._beside(centred)
            if np.linalg.norm(rest) > 1e-4 * np.linalg.norm(centred):
                self.directions = np.vstack([self.directions, rest / np.linalg.norm(rest)])

    def _beside(self, values: Array) -> Array:
        return values - self.directions.T @ (self.directions @ values)
