"""Keeping the rules as a column is drawn, so that no row need be drawn again.

Drawing again the rows that break a rule would shift the column's mean. Instead, the rules leave
each row some states and a room for its number. Where real numbers crowd against an end of their
room, the engine learns their distance from it. A number that often equals another has a state for
that.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from causynth.arrays import stack
from causynth.data.columns import Column
from causynth.data.rules import Clause, Room, Rule
from causynth.data.span import GRID_TOLERANCE, Span
from causynth.records import Array, Name, Record
from causynth.synthesis.rows import Rows

NUDGE = 100 * GRID_TOLERANCE
"""In steps. A strict bound is moved so far, and then on to the next point of the grid."""


class Tie(Record):
    """The number is that of another column, plus a constant."""

    column: Name
    plus: float = 0.0


class Anchor(Record):
    """A number's position is its distance from this end of its room, or its share of the room."""

    end: Literal["low", "high"]
    is_share: bool

    def positions(self, numbers: Array, room: Room, step: float, within_step: Array) -> Array:
        """A point of the grid stands for a whole step, and `within_step` picks a place in it."""
        distances = numbers - room.low if self.end == "low" else room.high - numbers
        return (distances + step * within_step) / self._unit(room, step)

    def numbers(self, positions: Array, room: Room, step: float) -> Array:
        distances = positions * self._unit(room, step) - step / 2
        return room.low + distances if self.end == "low" else room.high - distances

    def _unit(self, room: Room, step: float) -> Array | float:
        if not self.is_share:
            return 1.0
        widths = room.high - room.low + step
        return np.where(widths > 0, widths, 1)


class Confinement(Record):
    rules: list[Rule] = []
    """Those whose other columns are all among the column's inputs."""
    ties: list[Tie] = []
    """Their states follow the column's own."""
    anchor: Anchor | None = None
    signs: list[Clause] = []
    """Whether each holds is a further input."""

    def sign_values(self, rows: Rows) -> Array:
        holding = [sign.holds(rows.columns(sign.columns)).astype(float) for sign in self.signs]
        return stack(holding, rows.count)


@dataclass(frozen=True)
class Options:
    """What a confinement leaves open for a column in some rows, whose inputs are known."""

    confinement: Confinement
    column: Column
    rows: Rows
    is_affected: bool = False
    """Whether `do` may push a number out of the real range."""

    @property
    def n_states(self) -> int:
        return self.column.n_states + len(self.confinement.ties)

    def states_of(self, values: Array) -> Array:
        states = self.column.states(values)
        for place, tied in enumerate(self._tied_values):
            is_tied = self.column.in_span(states) & (self.column.rounded(values) == tied)
            states = np.where(is_tied, self.column.n_states + place, states)
        return states

    def values_of(self, states: Array) -> Array:
        """NaN both for a gap and for a number that is yet to be drawn."""
        values = self.column.from_states(np.minimum(states, self.column.n_states - 1))
        for place, tied in enumerate(self._tied_values):
            values = np.where(states == self.column.n_states + place, tied, values)
        return values

    def allow(self, states: Array) -> Array:
        """Whether each row may have its state."""
        values = self.values_of(states)
        is_allowed = (states < self.column.n_states) | ~np.isnan(values)
        known = self._known | {self.column.name: values}
        for rule in self.confinement.rules:
            is_allowed &= ~rule.broken(known)
        if self.column.span is None:
            return is_allowed
        room = self._room_within(*self.column.span.limits(self.is_affected))
        return np.where(self.column.in_span(states), room.low <= room.high, is_allowed)

    def allowed_states(self) -> Array:
        """Rows × states."""
        every_state = (np.full(self.rows.count, state) for state in range(self.n_states))
        return np.column_stack([self.allow(states) for states in every_state])

    @cached_property
    def room_by_rules(self) -> Room:
        """On the grid, and without an end that a tie stands for."""
        span = self.span
        name = self.column.name
        stand_in = np.nextafter(span.centre, np.inf)  # It is in the span, and is no spike.
        known = self._known | {name: np.full(self.rows.count, stand_in)}
        room = Room.free(self.rows.count)
        for rule in self.confinement.rules:
            room = room.within(rule.room(name, known, NUDGE * span.step))
        low, high = span.grid_ends(*room)
        for tied in self._tied_values:
            has_more_room = high > low
            low = np.where(has_more_room & (tied == low), low + span.step, low)
            high = np.where(has_more_room & (tied == high), high - span.step, high)
        return Room(low, high)

    @cached_property
    def room(self) -> Room:
        """Within the real range too. Where `do` has moved the room out of that, it has no width."""
        low, high = self._room_within(self.span.low, self.span.high)
        if self.confinement.anchor and self.confinement.anchor.end == "high":
            return Room(np.minimum(low, high), high)
        return Room(low, np.maximum(low, high))

    def positions(self, numbers: Array, within_step: Array) -> Array:
        """What the engine learns and draws of each number."""
        anchor = self.confinement.anchor
        if anchor is None:
            return numbers
        with np.errstate(invalid="ignore"):
            return anchor.positions(numbers, self.room, self.span.step, within_step)

    def numbers(self, positions: Array) -> Array:
        """The inverse, within bounds and on the grid."""
        span = self.span
        anchor = self.confinement.anchor
        if not self.confinement.rules:
            return span.settle(positions, self.is_affected)
        with np.errstate(invalid="ignore"):
            draws = anchor.numbers(positions, self.room, span.step) if anchor else positions
            low, high = self.room_by_rules
            draws = np.where(draws < low - span.step / 2, 2 * low - span.step - draws, draws)
            draws = np.where(draws > high + span.step / 2, 2 * high + span.step - draws, draws)
        settled = span.settle(np.nan_to_num(draws, nan=span.centre), self.is_affected)
        low, high = self._room_within(*span.limits(self.is_affected))
        return span.rounded(np.where(low <= high, settled.clip(low, high), settled))

    def _room_within(self, low: float, high: float) -> Room:
        return self.room_by_rules.within(Room(*self.span.grid_ends(low, high)))

    @property
    def span(self) -> Span:
        assert self.column.span is not None
        return self.column.span

    @cached_property
    def _known(self) -> dict[Name, Array]:
        names = {name for rule in self.confinement.rules for name in rule.columns}
        return self.rows.columns(names - {self.column.name})

    @cached_property
    def _tied_values(self) -> list[Array]:
        """Of each tie. NaN where that is no number of the span."""
        tied = []
        for tie in self.confinement.ties:
            span = self.span
            exact = self.rows.values[tie.column] + tie.plus
            values = span.rounded(exact)
            low, high = span.limits(self.is_affected)
            is_on_grid = np.abs(values - exact) <= NUDGE * span.step
            is_in_span = (values >= low) & (values <= high) & ~np.isin(values, self.column.points)
            tied.append(np.where(is_on_grid & is_in_span, values, np.nan))
        return tied
