"""The range and the grid within which a column's numbers are drawn."""

import numpy as np

from causynth.data.calendar import MonthGrid
from causynth.records import Array, Record

GRID_TOLERANCE = 1e-6
"""In steps. A bound this near a point of the grid is on it, and differs only by rounding error."""
MIN_USUAL_STEPS = 10
"""From 0. A smaller number would lose too much without its further decimals."""
COMPUTING_ERROR = 1e-6
"""Relative. A formula gives a real cell only so nearly, if that was in single precision."""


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
    usual_decimals: int | None = None
    """If nearly all values have fewer, as ages do beside a few infants' fractions."""
    months: MonthGrid | None = None
    """A coarser grid of dates, whose steps differ in length."""
    shared: Array
    """Values that enough people hold for an engine to draw them as they are."""
    error: float = 0.0
    """How far, for their size, real values lie off the grid, having been in single precision."""
    holes: Array = np.empty((0, 2))
    """Holes × their ends. They part the span into humps."""

    @property
    def n_humps(self) -> int:
        return len(self.holes) + 1

    def humps(self, values: Array) -> Array:
        return np.searchsorted(self.holes.reshape(-1, 2).mean(axis=1), values).clip(
            max=len(self.holes)
        )

    def hump_ends(self, is_affected: bool) -> tuple[Array, Array]:
        low, high = self.limits(is_affected)
        starts, ends = self.holes.reshape(-1, 2).T
        return np.append(low, ends), np.append(starts, high)

    def settle(self, draws: Array, is_affected: bool = False) -> Array:
        """Bring draws within bounds and onto the grid. Those that `do` affects may go further."""
        low, high = self.limits(is_affected)
        # Reflecting keeps draws from piling up on a bound, unless real rows pile up there too.
        if low == self.low and low not in self.shared:
            draws = np.where(draws < low, 2 * low - draws, draws)
        if high == self.high and high not in self.shared:
            draws = np.where(draws > high, 2 * high - draws, draws)
        settled = self.rounded(np.clip(draws, *self.grid_ends(low, high)))
        if self.usual_decimals is None:
            return settled
        usual = round_to(settled, self.usual_decimals)
        is_small = np.abs(settled) < MIN_USUAL_STEPS / 10**self.usual_decimals
        stays = is_small | np.isin(settled, self.shared) | (usual < low) | (usual > high)
        return np.where(stays, settled, self.rounded(usual))

    def limits(self, is_affected: bool) -> tuple[float, float]:
        return (self.floor, self.ceiling) if is_affected else (self.low, self.high)

    def rounded(self, values: Array) -> Array:
        if self.months:
            return self.months.nearest(values)
        if self.step:
            steps = np.round((values - self.origin) / self.step)
            values = self.origin + steps * self.step
        if self.decimals is not None:
            values = round_to(values, self.decimals)
        error = self.error if self.step else COMPUTING_ERROR
        if not (error and len(self.shared)):
            return values
        # A shared value is written as the real rows have it.
        nearest = self.shared[np.searchsorted((self.shared[1:] + self.shared[:-1]) / 2, values)]
        return np.where(np.abs(nearest - values) <= error * np.abs(nearest), nearest, values)

    def grid_ends(self, low: Array | float, high: Array | float) -> tuple[Array, Array]:
        """The outermost points of the grid from `low` to `high`."""
        if self.months:
            return self.months.at_least(np.asarray(low)), self.months.at_most(np.asarray(high))
        if not self.step:
            return np.asarray(low), np.asarray(high)
        tolerance = GRID_TOLERANCE + self.error * max(abs(self.low), abs(self.high)) / self.step
        first = np.ceil((low - self.origin) / self.step - tolerance)
        last = np.floor((high - self.origin) / self.step + tolerance)
        lowest, highest = (self.rounded(self.origin + self.step * end) for end in (first, last))
        return lowest, highest


def round_to(values: Array, decimals: int) -> Array:
    return np.round(values, decimals) + 0.0  # The sum turns -0.0 into 0.0.
