"""What a confinement leaves open for a column, in rows whose inputs are known.

The states are the column's own, then one for each tie and formula, and then one for each hump but
the first, which is the column's own "some number in the span".
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causynth.data.columns import Column
from causynth.data.rules import Room
from causynth.data.span import COMPUTING_ERROR, GRID_TOLERANCE, Span
from causynth.records import Array, Name
from causynth.synthesis.confinement import Confinement
from causynth.synthesis.rows import Rows

NUDGE = 100 * GRID_TOLERANCE
"""In steps. A strict bound is moved so far, and then on to the next point of the grid."""
MAX_TRIED_STATES = 50_000
"""Of all rows together, in one pass over the rules. More would only cost memory."""


@dataclass(frozen=True)
class Options:
    confinement: Confinement
    column: Column
    rows: Rows
    is_affected: bool = False
    """Whether `do` may push a number out of the real range."""

    @property
    def span(self) -> Span:
        assert self.column.span is not None
        return self.column.span

    @property
    def n_states(self) -> int:
        further_humps = self.column.span.n_humps - 1 if self.column.span else 0
        return self._first_hump_state + further_humps

    def states_of(self, values: Array) -> Array:
        states = self.column.states(values)
        if self.column.span is None:
            return states
        for place, tied in enumerate(self._tied_values):
            is_formula = place >= len(self.confinement.ties)
            error = COMPUTING_ERROR if is_formula and not self.span.step else 0
            is_equal = np.isclose(self.column.rounded(values), tied, rtol=error, atol=0)
            is_tied = self.column.in_span(states) & is_equal
            states = np.where(is_tied, self.column.n_states + place, states)
        humps = self.span.humps(values)
        is_further = self.column.in_span(states) & (humps > 0)
        return np.where(is_further, self._first_hump_state + humps - 1, states)

    def need_a_number(self, states: Array) -> Array:
        return self.column.in_span(states) | (states >= self._first_hump_state)

    def humps_of(self, states: Array) -> Array:
        return np.maximum(states - self._first_hump_state + 1, 0)

    def values_of(self, states: Array) -> Array:
        """NaN both for a gap and for a number that is yet to be drawn."""
        own = self.column.from_states(np.minimum(states, self.column.n_states - 1))
        values = np.where(states < self.column.n_states, own, np.nan)
        for place, tied in enumerate(self._tied_values):
            values = np.where(states == self.column.n_states + place, tied, values)
        return values

    def overwritten(self, values: Array) -> Array:
        relation = self.confinement.relation
        if relation is None:
            return values
        known = self.rows.columns(relation.sources) | {self.column.name: values}
        return self.rows.schema.computed(relation, known)

    @property
    def is_computed(self) -> Array:
        """For each row, whether a partial relation gives its number."""
        relation = self.confinement.relation
        if relation is None:
            return np.zeros(self.rows.count, dtype=bool)
        return ~np.isnan(relation.compute(self.rows.columns(relation.sources)))

    def allow(self, states: Array) -> Array:
        """Whether each row may have its state."""
        values = self.values_of(states)
        is_allowed = (states < self.column.n_states) | ~np.isnan(values)
        known = self._known | {self.column.name: self.column.exact(values)}
        for rule in self.confinement.rules:
            is_allowed &= ~rule.broken(known)
        if self.column.span is None:
            return is_allowed
        low, high = self.room(states, self.is_affected)
        return np.where(self.need_a_number(states), low <= high, is_allowed)

    def allowed_states(self) -> Array:
        """Rows × states."""
        rows = self.rows
        names = [name for rule in self.confinement.rules for name in rule.columns]
        names += self.confinement.followed
        nodes = {node for name in names for node in rows.schema.sources[name]}
        nodes |= set(names).intersection(rows.values)
        at_once = max(MAX_TRIED_STATES // rows.count, 1)
        blocks = []
        for start in range(0, self.n_states, at_once):
            states = np.arange(start, min(start + at_once, self.n_states))
            values = {node: rows.values[node].repeat(len(states)) for node in nodes}
            repeated = replace(self, rows=Rows(rows.schema, values, rows.count * len(states)))
            blocks.append(repeated.allow(np.tile(states, rows.count)).reshape(rows.count, -1))
        return np.hstack(blocks)

    def room(self, states: Array, is_widened: bool = False) -> Room:
        """What the rules and each state's hump leave of the grid. `do` may widen the real range."""
        lows, highs = self.span.grid_ends(*self.span.hump_ends(is_widened))
        humps = self.humps_of(states)
        return self.room_by_rules.within(Room(lows[humps], highs[humps]))

    @cached_property
    def room_by_rules(self) -> Room:
        """On the grid, and without an end that a tie stands for."""
        span = self.span
        name = self.column.name
        stand_in = np.nextafter(span.centre, np.inf)  # It is no spike.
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

    @property
    def _first_hump_state(self) -> int:
        return self.column.n_states + len(self.confinement.ties) + len(self.confinement.formulas)

    @cached_property
    def _known(self) -> dict[Name, Array]:
        names = {name for rule in self.confinement.rules for name in rule.columns}
        return self.rows.schema.exact(self.rows.columns(names - {self.column.name}))

    @cached_property
    def _tied_values(self) -> list[Array]:
        """Of each tie and formula. NaN where that is no number of the span."""
        known = self.rows.columns(self.confinement.followed)
        ties = self.confinement.ties
        tied = [self._if_on_grid(tie.sign * known[tie.column] + tie.plus) for tie in ties]
        tied += [self.span.rounded(each.compute(known)) for each in self.confinement.formulas]
        return [self._if_in_span(values) for values in tied]

    def _if_on_grid(self, exact: Array) -> Array:
        span = self.span
        values = span.rounded(exact)
        is_on_grid = np.abs(values - exact) <= NUDGE * span.step + span.error * np.abs(exact)
        return np.where(is_on_grid, values, np.nan)

    def _if_in_span(self, values: Array) -> Array:
        low, high = self.span.limits(self.is_affected)
        is_in_span = (values >= low) & (values <= high) & ~np.isin(values, self.column.points)
        return np.where(is_in_span, values, np.nan)
