"""Each cause has a latent time, and a row gets the earliest, with its cause.

A cause strikes when its cumulative hazard reaches the row's *threshold* for it, which is standard
exponential noise. Any joint distribution of a time and a cause can be written so (Tsiatis 1975).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from causynth.data.columns import Column, nearest_point
from causynth.records import Array, Name, Record
from causynth.synthesis.engines.smooth.basis import Scale
from causynth.synthesis.rows import Rows
from causynth.synthesis.survival.closing import Closing
from causynth.synthesis.survival.hazards import Hazard
from causynth.synthesis.survival.timeline import Timeline

NARROW_WIN = 1e-9
"""In positions. A time on the edge of a piece is put this far inside, so that it stays there."""


@dataclass(frozen=True)
class RaceNoise:
    thresholds: Array
    """Causes × rows."""
    delays: Array
    """How long after the closing line each row's follow-up ends."""


class Race(Record):
    time: Name
    status: Name
    parents: tuple[Name, ...]
    scales: list[Scale]
    """One for each variable of the parents."""
    timeline: Timeline
    states: Array
    """The status of each cause."""
    hazards: list[Hazard]
    last_cause: int
    """That of the rows which outlast the timeline."""
    closing: Closing | None = None
    origin: Name | None = None
    """An earlier time, which this one never precedes. The timeline then counts from it."""

    def fresh_noise(self, uniform: Callable[[], Array]) -> RaceNoise:
        thresholds = np.array([-np.log(uniform()) for _ in self.hazards])
        delays = np.zeros(thresholds.shape[1])
        if self.closing is not None and self.closing.reach:
            delays = self.closing.reach * (2 * uniform() - 1)
        return RaceNoise(thresholds, delays)

    def run(self, rows: Rows, noise: RaceNoise) -> dict[Name, Array]:
        """The time and the status of rows whose parents are drawn."""
        x = rows.matrix(self.parents)
        latent = np.empty_like(noise.thresholds)
        for cause, hazard in enumerate(self.hazards):
            latent[cause] = self._reaching(hazard.rates(x, self.scales), noise.thresholds[cause])
        positions = latent.min(axis=0)
        causes = np.where(np.isinf(positions), self.last_cause, latent.argmin(axis=0))

        column = rows.schema.named[self.time]
        origins = origins_of(rows, self.origin)
        times = _settled(column, origins, self.timeline.times_at(positions))
        if self.closing is not None:
            limits = self.closing.line(rows.values[self.closing.entry]) + noise.delays
            last_times = _settled(column, origins, self.timeline.brought_within(limits))
            causes = np.where(last_times < times, self.closing.cause, causes)
            times = np.minimum(times, last_times)
        statuses = rows.schema.named[self.status].from_states(self.states[causes].astype(int))
        return {self.time: times, self.status: statuses}

    def rerun(self, actual: Rows, rows: Rows, rng: np.random.Generator) -> dict[Name, Array]:
        """The time and the status that the `actual` rows would have with the parents in `rows`."""
        noise = self._own_noise(actual, rng)
        before = self.run(actual, noise)
        after = self.run(rows, noise)
        # A real time may lie where the model draws none. It keeps that distance, if not its place.
        column = rows.schema.named[self.time]
        misfits = actual.values[self.time] - before[self.time]
        is_same_cause = _same(before[self.status], after[self.status])
        is_same = is_same_cause & (before[self.time] == after[self.time])
        shifted = column.rounded(after[self.time] + misfits)
        after[self.time] = np.where(is_same_cause & (misfits > 0), shifted, after[self.time])
        return {name: np.where(is_same, actual.values[name], after[name]) for name in after}

    def _own_noise(self, rows: Rows, rng: np.random.Generator) -> RaceNoise:
        """Noise that gives the rows' own times and causes. What they leave open is drawn afresh.

        The winner's threshold is its cumulative hazard. Having no memory, each other threshold lies
        a fresh exponential beyond that cause's.
        """
        times = rows.values[self.time] - origins_of(rows, self.origin)
        states = rows.schema.named[self.status].states(rows.values[self.status])
        causes = nearest_point(self.states, states)
        pieces, depths = self.timeline.locate(times)
        is_struck = ~self.timeline.is_cut_off(pieces) | (causes != self.last_cause)
        delays = np.zeros(rows.count)
        if self.closing is not None:
            entries = rows.values[self.closing.entry]
            is_closed = self.closing.explains(entries, times, causes)
            delays = self.closing.own_delays(entries, times, is_closed, rng)
            is_struck &= ~is_closed

        x = rows.matrix(self.parents)
        total = total_rates(self.hazards, self.scales, x, pieces)
        # The moment within an atom is not seen. It is exponential, cut off at the atom's end.
        moments = -np.log1p(rng.random(rows.count) * np.expm1(-total)) / total
        depths = np.where(is_struck & self.timeline.is_atom[pieces], moments, depths)
        depths = depths.clip(NARROW_WIN, self.timeline.lengths[pieces] - NARROW_WIN)
        exposures = self.timeline.exposures(pieces + depths)

        thresholds = rng.exponential(size=(len(self.hazards), rows.count))
        thresholds[causes[is_struck], is_struck] = 0
        for cause, hazard in enumerate(self.hazards):
            thresholds[cause] += (hazard.rates(x, self.scales) * exposures).sum(axis=1)
        return RaceNoise(thresholds, delays)

    def _reaching(self, rates: Array, thresholds: Array) -> Array:
        """The position at which each row's cumulative hazard reaches its threshold, or infinity."""
        in_pieces = rates * self.timeline.lengths
        left_at_starts = thresholds[:, None] - (in_pieces.cumsum(axis=1) - in_pieces)
        depths = (left_at_starts / rates).clip(0, self.timeline.lengths)
        return np.where(thresholds < in_pieces.sum(axis=1), depths.sum(axis=1), np.inf)


def origins_of(rows: Rows, origin: Name | None) -> Array:
    """From when each row's time is counted."""
    return np.zeros(rows.count) if origin is None else np.nan_to_num(rows.values[origin])


def total_rates(
    hazards: Sequence[Hazard], scales: Sequence[Scale], x: Array, pieces: Array
) -> Array:
    """Each row's rate of leaving by any cause, in the piece that is given for it."""
    rows = np.arange(len(x))
    return np.sum([hazard.rates(x, scales)[rows, pieces] for hazard in hazards], axis=0)


def _settled(column: Column, origins: Array, durations: Array) -> Array:
    """The nearest times that the column can hold."""
    times = origins + durations
    if column.span is None:
        return column.points[nearest_point(column.points, times)]
    last_spike = column.points.max(initial=-np.inf)
    if last_spike > column.span.high:
        times = np.minimum(times, last_spike)
    times = column.rounded(times)
    settled = np.where(np.isin(times, column.points), times, column.span.settle(times))
    return np.where(settled < origins, times, settled)


def _same(a: Array, b: Array) -> Array:
    return np.isclose(a, b, rtol=0, atol=0, equal_nan=True)
