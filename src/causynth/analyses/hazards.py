"""Censored times: survival curves, Cox's scores, and each row's influence on them.

A row is at risk after its entry, up to and at its own time.
Tied events are handled as by Breslow.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from causynth.records import Array


@dataclass(frozen=True)
class Hazard:
    """The Nelson–Aalen estimate from some rows, at each of their distinct event times."""

    times: Array
    events: Array
    at_risk: Array
    rows: int

    @classmethod
    def of(cls, time: Array, happened: Array) -> Self:
        times, events = np.unique(time[happened == 1], return_counts=True)
        at_risk = _sums_at_risk(time, np.ones(len(time)), times)
        return cls(times, events, at_risk, len(time))

    @cached_property
    def jumps(self) -> Array:
        return self.events / self.at_risk

    def cumulative(self, at: Array) -> Array:
        return _accumulated(self.times, self.jumps, at)

    def survival(self, at: Array) -> Array:
        """Kaplan and Meier's estimate."""
        curve = np.append(1.0, np.cumprod(1 - self.jumps))
        return curve[np.searchsorted(self.times, at, side="right")]

    def restricted_mean(self, horizon: float) -> float:
        """The area under the survival curve from 0 to the horizon."""
        return float(self._areas(np.zeros(1), horizon)[0])

    def influence_on_cumulative(self, time: Array, happened: Array, at: float) -> Array:
        """For each of these rows: the estimate moves by the mean of such values."""
        return self._influence(time, happened, at, weights=np.ones(len(self.times)))

    def pseudo_values(self, time: Array, happened: Array, horizon: float) -> Array:
        """Each row's stand-in for min(its event's time, horizon), which censoring may hide.

        They are the restricted mean plus each row's influence on it (the infinitesimal jackknife),
        and can be averaged and regressed as if they were complete.
        """
        # A rise in the hazard at s shrinks the area after s in proportion.
        areas = self._areas(self.times, horizon)
        weights = np.divide(areas, 1 - self.jumps, out=np.zeros_like(areas), where=self.jumps < 1)
        return self.restricted_mean(horizon) - self._influence(time, happened, horizon, weights)

    def _influence(self, time: Array, happened: Array, until: float, weights: Array) -> Array:
        """∫ w(s) (dN(s) − Y(s) dΛ(s)) / y(s) up to `until`, where y is the share at risk.

        `weights` has w at each event time.
        """
        if not len(self.times):
            return np.zeros(len(time))
        shares_at_risk = self.at_risk / self.rows
        next_event = np.searchsorted(self.times, time).clip(max=len(self.times) - 1)
        is_counted = (happened == 1) & (time <= until)
        observed = np.where(is_counted, (weights / shares_at_risk)[next_event], 0)
        steps = weights * self.jumps / shares_at_risk
        return observed - _accumulated(self.times, steps, np.minimum(time, until))

    def _areas(self, starts: Array, horizon: float) -> Array:
        """The area under the survival curve from each start to the horizon."""
        corners = np.concatenate([[0], self.times[self.times < horizon], [horizon]])
        strips = self.survival(corners[:-1]) * np.diff(corners)
        area_so_far = np.append(0, np.cumsum(strips))
        return area_so_far[-1] - np.interp(starts, corners, area_so_far)


@dataclass(frozen=True)
class RiskSets:
    """What Cox's model with given weights makes of some rows, at each of their event times."""

    weights: Array
    times: Array
    means: Array
    """Times × regressors: the mean of those at risk, weighted by their hazards."""
    jumps: Array
    """Of Breslow's baseline hazard."""
    shift: float
    """Taken off every log hazard, so that none overflows."""

    @classmethod
    def of(
        cls, x: Array, time: Array, happened: Array, entry: Array | None, weights: Array
    ) -> Self:
        times, events = np.unique(time[happened == 1], return_counts=True)
        log_hazards = x @ weights
        shift = float(log_hazards.mean())
        hazards = np.exp(log_hazards - shift)
        weighted = np.column_stack([hazards, x * hazards[:, None]])
        sums = _sums_at_risk(time, weighted, times)
        if entry is not None:
            sums -= _sums_at_risk(entry, weighted, times)
        totals = sums[:, 0]
        return cls(weights, times, sums[:, 1:] / totals[:, None], events / totals, shift)

    def scores(self, x: Array, time: Array, happened: Array, entry: Array | None) -> Array:
        """Score residuals, ∫ (x − mean(s)) (dN(s) − Y(s) exp(xβ) dΛ(s)) (Lin and Wei 1989)."""
        next_event = np.searchsorted(self.times, time).clip(max=len(self.times) - 1)
        observed = happened[:, None] * (x - self.means[next_event])
        exposure = self._exposure(x, time)
        if entry is not None:
            exposure -= self._exposure(x, entry)
        hazards = np.exp(x @ self.weights - self.shift)
        return observed - hazards[:, None] * exposure

    def _exposure(self, x: Array, until: Array) -> Array:
        """∫ (x − mean(s)) dΛ(s), from the start."""
        baseline = _accumulated(self.times, self.jumps, until)
        of_means = _accumulated(self.times, self.means * self.jumps[:, None], until)
        return x * baseline[:, None] - of_means


def _sums_at_risk(time: Array, values: Array, at: Array) -> Array:
    """For each of the times `at`, the sum of the values of the rows whose time is no earlier."""
    order = np.argsort(time)
    and_nobody = np.concatenate([values[order], np.zeros_like(values[:1])])
    from_each_row_on = np.cumsum(and_nobody[::-1], axis=0)[::-1]
    return from_each_row_on[np.searchsorted(time[order], at)]


def _accumulated(times: Array, steps: Array, at: Array) -> Array:
    """The sum of the steps up to and at each time."""
    sums = np.cumsum(steps, axis=0)
    from_zero = np.concatenate([np.zeros((1, *steps.shape[1:])), sums])
    return from_zero[np.searchsorted(times, at, side="right")]
