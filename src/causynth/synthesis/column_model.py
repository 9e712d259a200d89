"""One column given its inputs: first its state, and then a number if the state is the span.

The state is a level of a category, a spike, a gap, a tie, or "some number in the span". Engines
know only categories and numbers, and this module alone puts the two together.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Literal, Protocol, TypeVar

import numpy as np
import pandas as pd

from causynth.records import Array, Name, Record
from causynth.synthesis.confinement import Confinement
from causynth.synthesis.engines.base import CategoryMechanism, NumberMechanism, Variable, choose_by
from causynth.synthesis.options import Options
from causynth.synthesis.positions import Ruler
from causynth.synthesis.rows import Rows, hump_variable

MAX_SPREAD_OF_A_REPEAT = 0.01
"""Within a person, of that of all rows. Draws that gathered so closely would point at them."""
LEAST_CHANCE = 1e-12
"""Added to every chance, so that a state can be reached even where the model rules it out."""
LEAST_QUANTILE = 1e-9
"""Keeps the quantile of a row beyond all the model's draws off 0 and 1, which are infinite."""

Part = Literal["state", "number"]
N = TypeVar("N", bound=NumberMechanism)
C = TypeVar("C", bound=CategoryMechanism)


@dataclass(frozen=True)
class Target:
    """A part of a column, as an engine is to learn it."""

    variable: Variable
    rows: Array
    shared: Array
    hump: tuple[Variable, ...] = ()
    """A further input of a number that has several humps."""


def targets_of(options: Options, people: Array, rng: np.random.Generator) -> dict[Part, Target]:
    """The parts of the column that vary in the real rows."""
    column = options.column
    confinement = options.confinement
    values = options.rows.values[column.name]
    # An engine that chains its models must not take these parts for what the children see.
    is_recast = confinement.has_own_scale or options.n_states > column.n_states
    name = f"{column.name}, recast" if is_recast else column.name
    targets: dict[Part, Target] = {}
    states = options.states_of(values)
    if options.n_states > 1:
        state = Variable(name, states, options.n_states)
        targets["state"] = Target(state, np.arange(len(values)), shared=np.empty(0))
    if column.span:
        ruler = Ruler(options, states)
        is_free = ruler.has_free_number(values)
        shared = column.span.shared
        if confinement.has_own_scale:
            within_step = _places_within_steps(values, shared, people, rng)
            values = np.where(is_free, ruler.positions(values, within_step), np.nan)
            values = _with_own_positions_repeated(values, people)
            shared = np.empty(0)
        number = Variable(name, values, levels=0)
        targets["number"] = Target(number, np.flatnonzero(is_free), shared, _hump(options, states))
    return targets


def _places_within_steps(
    values: Array, shared: Array, people: Array, rng: np.random.Generator
) -> Array:
    """Uniform, and the same for all rows that repeat one record.

    Engines must see that these are repeats, or their draws would gather at a person's own value.
    """
    holders = np.where(np.isin(values, shared), people, -1)
    cells = np.column_stack([np.nan_to_num(values), holders])
    records, record_of_row = np.unique(cells, axis=0, return_inverse=True)
    return rng.random(len(records))[record_of_row]


def _with_own_positions_repeated(positions: Array, people: Array) -> Array:
    """A person's own rate gives all their rows one position but for rounding. That is a repeat."""
    if np.isnan(positions).all():
        return positions
    by_person = pd.Series(positions).groupby(people)
    is_own = by_person.transform("std") < MAX_SPREAD_OF_A_REPEAT * np.nanstd(positions)
    return np.where(is_own & ~np.isnan(positions), by_person.transform("mean"), positions)


def _hump(options: Options, states: Array) -> tuple[Variable, ...]:
    if options.span.n_humps == 1:
        return ()
    return (hump_variable(options.column.name, options.humps_of(states), options.span),)


def with_hump(x: Array, options: Options, states: Array) -> Array:
    """The inputs of the number."""
    return np.column_stack([x, *(variable.values for variable in _hump(options, states))])


class ColumnNoise(Protocol):
    """What, beside its inputs, decides a column in each row."""

    def state(self, model: CategoryMechanism, x: Array) -> Array:
        """Each row's state."""

    def state_among(self, chances: Array, wanted: Array) -> Array:
        """The states of the rows that the mask `wanted` picks, by these chances."""

    def number(self, model: NumberMechanism, x: Array, wanted: Array) -> Array:
        """The numbers of those rows."""


@dataclass(frozen=True)
class FreshNoise:
    """The noise of new rows: one uniform number for each part."""

    uniform: Callable[[], Array]

    def state(self, model: CategoryMechanism, x: Array) -> Array:
        return model.draw(x, self.uniform())

    def state_among(self, chances: Array, wanted: Array) -> Array:
        return choose_by(chances, self.uniform()[wanted])

    def number(self, model: NumberMechanism, x: Array, wanted: Array) -> Array:
        return model.draw(x[wanted], self.uniform()[wanted])


@dataclass(frozen=True)
class OwnNoise:
    """The noise that explains given rows, and that they keep in a counterfactual.

    A number keeps its quantile among rows with the same inputs. A state keeps its Gumbel noise
    (Oberst and Sontag 2019), so it changes only towards one that became relatively more likely.
    """

    waiting_times: Array
    """Rows × states: exp(−Gumbel noise). The state with the largest chance / time wins."""
    quantiles: Array
    misfits: Array
    """What the quantile leaves unexplained of a number that lies beyond the model's draws."""

    def state(self, model: CategoryMechanism, x: Array) -> Array:
        every_row = np.ones(len(x), dtype=bool)
        return self.state_among(model.probabilities(x) + LEAST_CHANCE, every_row)

    def state_among(self, chances: Array, wanted: Array) -> Array:
        return (chances / self.waiting_times[wanted]).argmax(axis=1)

    def number(self, model: NumberMechanism, x: Array, wanted: Array) -> Array:
        return model.draw(x[wanted], self.quantiles[wanted]) + self.misfits[wanted]


class ColumnModel(Record, Generic[N, C]):
    state: C | None = None
    number: N | None = None
    confinement: Confinement = Confinement()
    reasons: list[str] = []
    """Why these models were chosen. They quote no cell."""

    def evaluate(
        self, options: Options, x: Array, noise: ColumnNoise, allowed: Array | None = None
    ) -> Array:
        """The column's values, from its inputs `x` and the noise.

        `allowed` has the values to which `do` holds it, whatever its rules.
        """
        if allowed is not None and (len(allowed) == 1 or self.state is None):
            return np.full(len(x), allowed[0])
        column = options.column
        states = self._states(options, x, noise, allowed)
        values = options.values_of(states)
        in_span = options.need_a_number(states)
        if column.span and in_span.any():
            positions = np.full(len(x), column.span.centre)
            if self.number is not None:
                positions[in_span] = noise.number(
                    self.number, with_hump(x, options, states), in_span
                )
            values[in_span] = Ruler(options, states).numbers(positions)[in_span]
        return options.overwritten(values)

    def _states(
        self, options: Options, x: Array, noise: ColumnNoise, allowed: Array | None
    ) -> Array:
        """Few rows draw a state that their rules forbid, and only those need all the chances."""
        if self.state is None:
            return np.zeros(len(x), dtype=int)
        if allowed is not None:
            is_open = np.isin(np.arange(options.n_states), options.column.states(allowed))
            chances = (self.state.probabilities(x) + LEAST_CHANCE) * is_open
            return noise.state_among(chances, np.ones(len(x), dtype=bool))
        states = noise.state(self.state, x)
        if not (self.confinement.rules or self.confinement.followed):
            return states
        is_forbidden = ~options.allow(states)
        if is_forbidden.any():
            rows = options.rows.take(np.flatnonzero(is_forbidden))
            is_open = replace(options, rows=rows).allowed_states()
            # Rules know too little of pooled levels to forbid them, which makes them no way out.
            has_room = np.delete(is_open, options.column.pooled_states, axis=1).any(axis=1)
            is_open[~has_room, : options.column.n_states] = True  # Left to redrawing.
            chances = (self.state.probabilities(x[is_forbidden]) + LEAST_CHANCE) * is_open
            states[is_forbidden] = noise.state_among(chances, is_forbidden)
        return states

    def invert(self, options: Options, x: Array, rng: np.random.Generator) -> OwnNoise:
        """Noise from which `evaluate` gives the rows' own values. What they leave open is fresh."""
        values = options.rows.values[options.column.name]
        states = options.states_of(values)
        waiting_times = np.empty((len(x), 0))
        if self.state is not None:
            chances = self.state.probabilities(x) + LEAST_CHANCE
            waiting_times = _waiting_times(chances, states, rng)
        quantiles = rng.random(len(x))
        misfits = np.zeros(len(x))
        in_span = options.need_a_number(states)
        if self.number is not None and in_span.any():
            inputs = with_hump(x, options, states)[in_span]
            positions = Ruler(options, states).positions(values, within_step=0.5)[in_span]
            least, greatest = self.number.noise_range(inputs, positions)
            within = least + quantiles[in_span] * (greatest - least)
            quantiles[in_span] = within.clip(LEAST_QUANTILE, 1 - LEAST_QUANTILE)
            misfits[in_span] = positions - self.number.draw(inputs, quantiles[in_span])
        return OwnNoise(waiting_times, quantiles, np.nan_to_num(misfits, posinf=0, neginf=0))

    def inputs(self, rows: Rows, names: Sequence[Name]) -> Array:
        """Rows × the variables of these columns, and then the signs."""
        x = rows.matrix(names)
        return np.hstack([x, self.confinement.sign_values(rows)]) if self.confinement.signs else x

    def options(self, rows: Rows, name: Name, is_affected: bool = False) -> Options:
        return Options(self.confinement, rows.schema.named[name], rows, is_affected)

    def describe(self) -> list[str]:
        """What the models are, and why, for the private report."""
        if self.state is not None and self.number is not None:
            sentences = [
                f"Gaps and spikes: {' '.join(self.state.describe())}",
                f"Other values: {' '.join(self.number.describe())}",
            ]
        else:
            model = self.state or self.number
            sentences = model.describe() if model else []
        return [*sentences, *self.reasons]


def _waiting_times(chances: Array, winners: Array, rng: np.random.Generator) -> Array:
    """Standard exponential times, given that each row's winner had the largest chance / time.

    The winning time / chance is itself standard exponential. Having no memory, each other state
    then waits a fresh time beyond it.
    """
    beyond_winner = rng.exponential(size=chances.shape)
    beyond_winner[np.arange(len(winners)), winners] = 0
    return beyond_winner + chances * rng.exponential(size=(len(winners), 1))
