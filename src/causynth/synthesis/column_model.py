"""One column given its inputs: first its state, and then a number if the state is the span.

The state is a level of a category, a spike, a gap, or "some number in the span". Engines know only
categories and numbers, and this module alone puts the two together.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, Protocol, TypeVar

import numpy as np

from causynth.data.columns import Column
from causynth.records import Array, Record
from causynth.synthesis.engines.base import CategoryMechanism, NumberMechanism, Variable, choose_by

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


def targets_of(column: Column, values: Array) -> dict[Part, Target]:
    """The parts of the column that vary."""
    targets: dict[Part, Target] = {}
    states = column.states(values)
    if column.n_states > 1:
        state = Variable(column.name, states, column.n_states)
        targets["state"] = Target(state, np.arange(len(values)), shared=np.empty(0))
    if column.span:
        number = Variable(column.name, values, levels=0)
        in_span = np.flatnonzero(column.in_span(states))
        targets["number"] = Target(number, in_span, column.span.shared)
    return targets


class ColumnNoise(Protocol):
    """What, beside its inputs, decides a column in each row."""

    def state(self, model: CategoryMechanism, x: Array, allowed: Array | None) -> Array:
        """Each row's state, among the `allowed` ones if any are given."""

    def number(self, model: NumberMechanism, x: Array, wanted: Array) -> Array:
        """The numbers of the rows that the mask `wanted` picks."""


@dataclass(frozen=True)
class FreshNoise:
    """The noise of new rows: one uniform number for each part."""

    uniform: Callable[[], Array]

    def state(self, model: CategoryMechanism, x: Array, allowed: Array | None) -> Array:
        if allowed is None:
            return model.draw(x, self.uniform())
        chances = model.probabilities(x)[:, allowed] + LEAST_CHANCE
        return allowed[choose_by(chances, self.uniform())]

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

    def state(self, model: CategoryMechanism, x: Array, allowed: Array | None) -> Array:
        speeds = (model.probabilities(x) + LEAST_CHANCE) / self.waiting_times
        if allowed is None:
            return speeds.argmax(axis=1)
        return allowed[speeds[:, allowed].argmax(axis=1)]

    def number(self, model: NumberMechanism, x: Array, wanted: Array) -> Array:
        return model.draw(x[wanted], self.quantiles[wanted]) + self.misfits[wanted]


class ColumnModel(Record, Generic[N, C]):
    state: C | None = None
    number: N | None = None
    reasons: list[str] = []
    """Why these models were chosen. They quote no cell."""

    def evaluate(
        self,
        column: Column,
        x: Array,
        noise: ColumnNoise,
        allowed: Array | None = None,
        is_affected: bool = False,
    ) -> Array:
        """The column's values, from its inputs `x` and the noise.

        `allowed` has the values to which `do` holds it. If it `is_affected` by `do`, a number
        may leave the real range.
        """
        if allowed is not None and (len(allowed) == 1 or self.state is None):
            return np.full(len(x), allowed[0])
        states = np.zeros(len(x), dtype=int)
        if self.state is not None:
            allowed_states = None if allowed is None else column.states(allowed)
            states = noise.state(self.state, x, allowed_states)
        values = column.from_states(states)
        in_span = column.in_span(states)
        if column.span and in_span.any():
            numbers = np.array(column.span.centre)
            if self.number is not None:
                numbers = noise.number(self.number, x, in_span)
            values[in_span] = column.span.settle(numbers, is_affected=is_affected)
        return values

    def invert(self, column: Column, x: Array, values: Array, rng: np.random.Generator) -> OwnNoise:
        """Noise from which `evaluate` gives these values. What they leave open is drawn afresh."""
        states = column.states(values)
        waiting_times = np.empty((len(x), 0))
        if self.state is not None:
            chances = self.state.probabilities(x) + LEAST_CHANCE
            waiting_times = _waiting_times(chances, states, rng)
        quantiles = rng.random(len(x))
        misfits = np.zeros(len(x))
        in_span = column.in_span(states)
        if self.number is not None and in_span.any():
            inputs = x[in_span]
            least, greatest = self.number.noise_range(inputs, values[in_span])
            within = least + quantiles[in_span] * (greatest - least)
            quantiles[in_span] = within.clip(LEAST_QUANTILE, 1 - LEAST_QUANTILE)
            misfits[in_span] = values[in_span] - self.number.draw(inputs, quantiles[in_span])
        return OwnNoise(waiting_times, quantiles, misfits)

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
