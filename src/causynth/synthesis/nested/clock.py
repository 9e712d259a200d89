"""The times of a person's visits, and how much time is left for another."""

from typing import Self

import numpy as np

from causynth.data.compositions import Spell
from causynth.data.nesting import Nesting
from causynth.data.relations import Values
from causynth.data.rules import Room
from causynth.data.schema import Schema
from causynth.logic.holes import clock_zone, follows_the_week
from causynth.profiling.spans import MIN_SHARING_PEOPLE
from causynth.records import Array, Name, Record
from causynth.synthesis.nested.helpers import length
from causynth.synthesis.week import Week

GAP_DECIMALS = 9
"""Further places hold only the error of subtracting."""


class Clock(Record):
    """Gaps count in the time's own units, or in places of the schedule."""

    time: Name
    nesting: Nesting
    limits: Schema
    """The time and the traits, with the rules between them, such as the end of follow-up."""
    week: Week | None
    spell: Spell | None = None
    """If each visit lasts a while. The gap to the next then counts from its end."""

    @classmethod
    def fit(
        cls,
        time: Name,
        nesting: Nesting,
        limits: Schema,
        times: Array,
        people: Array,
        min_people: int,
    ) -> Self:
        column = limits.named[time]
        has_time = ~np.isnan(times)
        times, people = times[has_time], people[has_time]
        week = None
        if nesting.schedule is None and follows_the_week(column, times, people):
            week = Week.fit(times, people, max(min_people, MIN_SHARING_PEOPLE), clock_zone(column))
        return cls(time=time, nesting=nesting, limits=limits, week=week)

    def moments(self, visit: Values) -> Array:
        return self.nesting.moments(visit[self.time])

    def departures(self, visit: Values) -> Array:
        """The moments at which visits are over. Without an end, those at which they begin."""
        if self.spell is None or self.spell.column not in visit:
            return self.moments(visit)
        return np.fmax(self.spell.ends(visit), visit[self.time])

    def time_left(self, visit: Values) -> Array:
        schedule = self.nesting.schedule
        span = self.limits.named[self.time].span
        known = self._known(visit, visit[self.time])
        room = Room.free(length(visit))
        for rule in self.limits.rules if span else ():
            if self.time in rule.columns:
                room = room.within(rule.room(self.time, known, 0))
        if schedule is None:
            return np.fmax(np.minimum(room.high, self._end) - self.departures(visit), 0)
        last = np.searchsorted(schedule, room.high, side="right") - 1 if span else len(schedule) - 1
        return np.fmax(last - self.moments(visit), 0)

    def to_landmark(self, visit: Values) -> Array:
        """To the next time at which many have a visit, such as day 0, or NaN if there is none."""
        if self.nesting.schedule is not None:
            return np.full(length(visit), np.nan)
        spikes = self.limits.named[self.time].points
        times = visit[self.time]
        return np.append(spikes, np.nan)[np.searchsorted(spikes, times, side="right")] - times

    def gaps_to(self, visit: Values, times: Array) -> Array:
        """If a spell may take several rows, 0 is for a further one, and a wait gets a step more."""
        waits = (self.nesting.moments(times) - self.departures(visit)).clip(0)
        if not self._has_repeats:
            return waits
        return np.where(times == visit[self.time], 0, waits + self._step)

    def next_times(self, visit: Values, gaps: Array) -> Array:
        """The inverse of `gaps_to`."""
        if not self._has_repeats:
            return self.after_waiting(visit, gaps)
        later = self.after_waiting(visit, (gaps - self._step).round(GAP_DECIMALS).clip(0))
        return np.where(gaps == 0, visit[self.time], later)

    def after_waiting(self, visit: Values, gaps: Array) -> Array:
        """NaN if there is no gap, or if a visit cannot be at that time."""
        schedule = self.nesting.schedule
        moments = self.departures(visit) + gaps
        if schedule is not None:
            places = np.nan_to_num(moments.round(), nan=len(schedule)).clip(0, len(schedule))
            times = np.append(schedule, np.nan)[places.astype(int)]
            return np.where(self.breaks_a_rule(visit, times), np.nan, times)
        times = self.allowed(visit, moments)
        over = self.limits.named[self.time].rounded(self.departures(visit))
        is_ahead = np.where(gaps > 0, times > over, times == over)
        return np.where(is_ahead, times, np.nan)

    def allowed(self, visit: Values, moments: Array) -> Array:
        """The nearest times on the grid and in working hours, or NaN where no visit can be."""
        times = np.nan_to_num(moments, nan=self._end)
        if self.week:
            times = self.week.nearest_open(times)
        times = self.limits.named[self.time].rounded(times)
        is_barred = np.isnan(moments) | (times < self._start) | (times > self._end)
        return np.where(is_barred | self.breaks_a_rule(visit, times), np.nan, times)

    def breaks_a_rule(self, visit: Values, times: Array) -> Array:
        known = self._known(visit, times)
        broken = [rule.broken(known) for rule in self.limits.rules]
        return np.any([np.zeros(len(times), dtype=bool), *broken], axis=0)

    @property
    def _has_repeats(self) -> bool:
        return self.spell is not None and self.spell.repeats

    @property
    def _step(self) -> float:
        return self.limits.named[self.time].step or 1.0

    @property
    def _start(self) -> float:
        column = self.limits.named[self.time]
        return min([*column.points, column.span.low if column.span else np.inf])

    @property
    def _end(self) -> float:
        column = self.limits.named[self.time]
        return max([*column.points, column.span.high if column.span else -np.inf])

    def _known(self, visit: Values, times: Array) -> Values:
        nodes = {name: visit[name] for name in self.limits.nodes} | {self.time: times}
        return self.limits.exact(self.limits.complete(nodes, len(times)))
