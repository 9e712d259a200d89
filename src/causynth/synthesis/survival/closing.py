"""Staggered entry: follow-up closes on one date, so its length is a line in the date of entry.

No smooth hazard is that sharp, so the line is a latent time of its own. It is known by its shape,
and not by a header: rows of one cause lie along it, and hardly any row lies beyond it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr

from causynth.arrays import some_rows
from causynth.records import Array, Name, Record

MIN_CORRELATION = 0.25
MAX_CANDIDATES = 2
"""A line is sought only for the parents that correlate most with the times of a cause."""
MAX_ROWS = 3_000
"""Enough to place a line, and few enough for its search to take a moment."""
TRIED_LINES = 300
EDGE_QUANTILE = 0.9
"""The search starts from this quantile's regression line. Early leavers lie below the line that is
sought, so it is found if a tenth of the cause's rows are on it."""
LEAST_SCATTER = 1e-3
FIRST_SCATTERS = (0.01, 0.3)
"""In standard deviations of the times. The likeliest line may be sharp or blurred."""
MAX_SCATTER = 0.6
"""Of the line's own standard deviation over the rows. A hazard can follow a looser dependence."""
MIN_GAIN = 12.0
"""In nats, over a level line. Chance gives that less than once in 100,000 tries."""
MAX_SHARE_BEYOND = 0.01
"""Of the rows, that may leave by another cause after a line's reach. Closing would lose these."""
MAX_LOG = 12.0
"""Of the scatter and the rate of dropping out. It keeps the search from overflowing."""
ROUNDING = 1e-9
"""In standard deviations of the times. A row this near a line is on it."""


class Closing(Record):
    entry: Name
    cause: int
    intercept: float
    slope: float
    reach: float
    """Follow-up ends anywhere this near the line, as when only the year of entry is known."""

    def line(self, entries: Array) -> Array:
        """A row without an entry has no limit."""
        return np.where(np.isnan(entries), np.inf, self.intercept + self.slope * entries)

    def explains(self, entries: Array, times: Array, causes: Array) -> Array:
        """Whether each row is taken to have left because follow-up closed."""
        earliest = self.line(entries) - self.reach
        return (causes == self.cause) & ((times >= earliest) | np.isclose(times, earliest))

    def own_delays(
        self, entries: Array, times: Array, is_closed: Array, rng: np.random.Generator
    ) -> Array:
        """How long after the line these rows' follow-up ended, or would have."""
        seen = times - self.line(entries)
        least = np.maximum(seen, -self.reach)
        return np.where(is_closed, seen, rng.uniform(least, np.maximum(least, self.reach)))


@dataclass(frozen=True)
class Exits:
    """When and why the real rows left."""

    times: Array
    causes: Array
    """−1 where a row outlasted all causes."""
    people: Array
    step: float


def find_closing(
    exits: Exits,
    entries: Mapping[Name, Array],
    causes: Sequence[int],
    min_people: int,
    rng: np.random.Generator,
) -> Closing | None:
    """The line that ends the follow-up of `min_people` or more by one of these causes, if any."""
    correlations = {}
    for name, cause in product(entries, causes):
        rows = (exits.causes == cause) & ~np.isnan(entries[name])
        pair = np.array([entries[name][rows], exits.times[rows]])
        if rows.sum() >= min_people and np.ptp(pair, axis=1).all():
            correlations[name, cause] = abs(np.corrcoef(pair)[0, 1])
    candidates = [pair for pair, size in correlations.items() if size >= MIN_CORRELATION]
    for name, cause in sorted(candidates, key=lambda pair: -correlations[pair])[:MAX_CANDIDATES]:
        closing = _fit(exits, name, entries[name], cause, rng)
        if closing is not None:
            is_closed = closing.explains(entries[name], exits.times, exits.causes)
            is_beyond = exits.times > closing.line(entries[name]) + closing.reach + exits.step / 2
            is_kept = np.mean(is_beyond & ~is_closed) <= MAX_SHARE_BEYOND
            if is_kept and len(np.unique(exits.people[is_closed])) >= min_people:
                return closing
    return None


def _fit(
    exits: Exits, name: Name, entries: Array, cause: int, rng: np.random.Generator
) -> Closing | None:
    rows = some_rows(np.flatnonzero(~np.isnan(entries)), MAX_ROWS, rng)
    centre, spread = entries[rows].mean(), entries[rows].std()
    unit = exits.times.std()
    is_cause = exits.causes[rows] == cause
    if not is_cause.any() or not np.ptp(entries[rows][is_cause]):
        return None
    cloud = _Cloud((entries[rows] - centre) / spread, exits.times[rows] / unit, is_cause)
    least_scatter = max(LEAST_SCATTER, exits.step / unit / np.sqrt(12))

    edge = cloud.upper_edge(rng)
    cost, (height, slope, scatter) = cloud.likeliest_line(edge, least_scatter)
    level_cost, _ = cloud.likeliest_line((edge[0], 0.0), least_scatter, is_level=True)
    rows_per_person = len(rows) / len(np.unique(exits.people[rows]))
    if (level_cost - cost) / rows_per_person < MIN_GAIN or scatter > MAX_SCATTER * abs(slope):
        return None

    # The uniform distribution of this variance is right for a rounded entry, and has an end.
    reach = np.sqrt(3) * scatter
    is_near = np.abs(cloud.residuals(height, slope)[is_cause]) <= 2 * reach
    is_on_edge = np.abs(cloud.residuals(*edge)[is_cause]) <= ROUNDING
    if is_on_edge.sum() > is_near.sum() / 2:
        height, slope, reach = *edge, 0.0
    slope_in_units = slope * unit / spread
    intercept = height * unit - slope_in_units * centre
    return Closing(
        entry=name, cause=cause, intercept=intercept, slope=slope_in_units, reach=reach * unit
    )


@dataclass(frozen=True)
class _Cloud:
    """Entries and times, on standard scales."""

    entries: Array
    times: Array
    is_cause: Array

    def residuals(self, height: float, slope: float) -> Array:
        return self.times - height - slope * self.entries

    def upper_edge(self, rng: np.random.Generator) -> tuple[float, float]:
        """Of the slopes between random pairs of the cause's rows, that of least quantile loss."""
        entries, times = self.entries[self.is_cause], self.times[self.is_cause]
        first, second = rng.integers(len(times), size=(2, TRIED_LINES))
        runs = entries[first] - entries[second]
        slopes = (times[first] - times[second]) / np.where(runs == 0, np.inf, runs)
        levelled = times - np.outer(slopes, entries)
        heights = np.quantile(levelled, EDGE_QUANTILE, axis=1, method="nearest")
        residuals = levelled - heights[:, None]
        best = np.argmin((residuals * (EDGE_QUANTILE - (residuals < 0))).sum(axis=1))
        return heights[best], slopes[best]

    def likeliest_line(
        self, start: tuple[float, float], least_scatter: float, is_level: bool = False
    ) -> tuple[float, tuple[float, float, float]]:
        """The least cost, and its height, slope and scatter."""
        slopes = (0, 0) if is_level else (None, None)
        bounds = [(None, None), slopes, (np.log(least_scatter), MAX_LOG), (-MAX_LOG, MAX_LOG)]
        first_log_rate = np.log(self.is_cause.mean() / 2)
        fits = [
            minimize(self._cost, [*start, np.log(scatter), first_log_rate], bounds=bounds)
            for scatter in np.maximum(FIRST_SCATTERS, least_scatter)
        ]
        best = min(fits, key=lambda fit: fit.fun)
        height, slope, log_scatter, _ = best.x
        return best.fun, (height, slope, np.exp(log_scatter))

    def _cost(self, parameters: Array) -> float:
        """Minus the log likelihood, if the cause is the earlier of a normal time about the line,
        and of dropping out at a constant rate."""
        height, slope, log_scatter, log_rate = parameters
        scores = self.residuals(height, slope) / np.exp(log_scatter)
        log_still_open = log_ndtr(-scores)
        log_density = -(scores**2 + np.log(2 * np.pi)) / 2 - log_scatter
        log_hazard = np.logaddexp(log_rate, (log_density - log_still_open)[self.is_cause])
        return np.exp(log_rate) * self.times.sum() - log_still_open.sum() - log_hazard.sum()
