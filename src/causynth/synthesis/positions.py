"""Between a confined column's numbers, and the positions that its engine learns and draws."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causynth.data.rules import Room
from causynth.records import Array
from causynth.synthesis.options import NUDGE, Options

MIN_LEARNED_ROWS = 20
"""A model of fewer would be those rows, so it takes the computed ones too."""


@dataclass(frozen=True)
class Ruler:
    options: Options
    states: Array
    """Of each row. Only those that need a number get a meaningful one."""

    def has_free_number(self, values: Array) -> Array:
        """The rows whose number keeps the rules, and is not fixed by them or by a relation."""
        options = self.options
        is_free = options.need_a_number(self.states)
        if options.confinement.rules:
            low, high = options.room_by_rules
            rounded = options.column.rounded(values)
            is_free &= (low < high) & (rounded >= low) & (rounded <= high)
        is_left = is_free & ~options.is_computed
        return is_left if np.count_nonzero(is_left) >= MIN_LEARNED_ROWS else is_free

    def positions(self, numbers: Array, within_step: Array | float) -> Array:
        """A point of the grid stands for a whole step, and `within_step` picks a place in it."""
        confinement = self.options.confinement
        if not confinement.has_own_scale:
            return numbers
        if confinement.heaps is not None:
            drawn, real = confinement.heaps
            nudges = NUDGE * np.diff(real).max() * np.array([[-1], [1]])
            numbers = np.interp(numbers + nudges, real, drawn).mean(axis=0)
        smooth = self._smooth(numbers, within_step)
        with np.errstate(invalid="ignore"):
            return confinement.anchor.positions(smooth, self.room) if confinement.anchor else smooth

    def unsettled(self, positions: Array) -> Array:
        """The inverse."""
        confinement = self.options.confinement
        numbers = positions
        with np.errstate(invalid="ignore"):
            if confinement.anchor:
                numbers = _reflected(
                    confinement.anchor.numbers(positions, self.room), self._by_rules
                )
            if confinement.week:
                numbers = confinement.week.restored(numbers)
        if confinement.heaps is not None:
            drawn, real = confinement.heaps
            numbers = np.interp(numbers, drawn, real) + numbers - numbers.clip(drawn[0], drawn[-1])
        return numbers

    def numbers(self, positions: Array) -> Array:
        """Within the rooms, and on the grid."""
        options = self.options
        span = options.span
        confinement = options.confinement
        if not (confinement.rules or confinement.week or span.n_humps > 1):
            return span.settle(positions, options.is_affected)
        room = options.room(self.states, options.is_affected)
        low, high = room
        if confinement.anchor:
            draws = self.unsettled(positions)
            if confinement.hours:
                draws = confinement.hours.nearest_open(draws)
            if confinement.heaps is not None:  # Its map may have led across a bound.
                draws = _reflected(draws, self._by_rules)
        elif confinement.week:
            draws = self.unsettled(_reflected(positions, self._smooth_room(room)))
        else:
            # The span sees to its own ends, on which real rows may pile up.
            least, greatest = span.grid_ends(*span.limits(options.is_affected))
            inner = Room(
                np.where(low > least, low, -np.inf), np.where(high < greatest, high, np.inf)
            )
            draws = _reflected(positions, self._smooth_room(inner))
        settled = span.settle(np.nan_to_num(draws, nan=span.centre), options.is_affected)
        return np.where(low <= high, settled.clip(low, high), settled)

    @cached_property
    def room(self) -> Room:
        """On the smooth scale. Where `do` has moved it out of the real range, it has no width."""
        low, high = self._smooth_room(self.options.room(self.states))
        anchor = self.options.confinement.anchor
        if anchor and anchor.end == "high":
            return Room(np.minimum(low, high), high)
        return Room(low, np.maximum(low, high))

    @property
    def _by_rules(self) -> Room:
        return self._smooth_room(self.options.room_by_rules)

    def _smooth_room(self, room: Room) -> Room:
        return Room(self._smooth(room.low, 0), self._smooth(room.high, 1))

    def _smooth(self, numbers: Array, within_step: Array | float) -> Array:
        """Without the grid, and without the course of the week."""
        week = self.options.confinement.week
        if week:
            return week.evened(numbers, within_step)
        return numbers + self.options.span.step * (within_step - 0.5)


def _reflected(draws: Array, room: Room) -> Array:
    with np.errstate(invalid="ignore"):
        draws = np.where(draws < room.low, 2 * room.low - draws, draws)
        return np.where(draws > room.high, 2 * room.high - draws, draws)
