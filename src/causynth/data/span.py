"""The range and the grid within which a column's numbers are drawn."""

import numpy as np

from causynth.records import Array, Record

GRID_TOLERANCE = 1e-6
"""In steps. A bound this near a point of the grid is on it, and differs only by rounding error."""


class Span(Record):
    """The part of a numeric column that is drawn afresh."""

    low: float
    high: float
    floor: float = -np.inf
    ceiling: float = np.inf
    """Draws lie from `low` to `high`. An intervention may push them further, but not past these."""
    least: float
    greatest: float
    """Real values are pulled in to `least` and `greatest`, which leave out lone extremes."""
    centre: float
    """The median, which stands in for a missing number where the column is a regressor."""
    step: float = 0.0
    origin: float = 0.0
    """Values lie on a grid, at whole steps from the origin. With a step of 0 there is none."""
    decimals: int | None = None
    shared: Array
    """Values that enough people hold for an engine to draw them as they are."""

    def settle(self, draws: Array, is_affected: bool = False) -> Array:
        """Bring draws within bounds and onto the grid. Those that `do` affects may go further."""
        low, high = self.limits(is_affected)
        # Reflecting keeps draws from piling up on a bound, unless real rows pile up there too.
        if low == self.low and low not in self.shared:
            draws = np.where(draws < low, 2 * low - draws, draws)
        if high == self.high and high not in self.shared:
            draws = np.where(draws > high, 2 * high - draws, draws)
        return self.rounded(np.clip(draws, *self.grid_ends(low, high)))

    def limits(self, is_affected: bool) -> tuple[float, float]:
        return (self.floor, self.ceiling) if is_affected else (self.low, self.high)

    def rounded(self, values: Array) -> Array:
        if self.step:
            steps = np.round((values - self.origin) / self.step)
            values = self.origin + steps * self.step
        return values if self.decimals is None else round_to(values, self.decimals)

    def grid_ends(self, low: Array | float, high: Array | float) -> tuple[Array, Array]:
        """The outermost points of the grid from `low` to `high`."""
        if not self.step:
            return np.asarray(low), np.asarray(high)
        first = np.ceil((low - self.origin) / self.step - GRID_TOLERANCE)
        last = np.floor((high - self.origin) / self.step + GRID_TOLERANCE)
        lowest, highest = (self.rounded(self.origin + self.step * end) for end in (first, last))
        return lowest, highest


def round_to(values: Array, decimals: int) -> Array:
    return np.round(values, decimals) + 0.0  # The sum turns -0.0 into 0.0.
