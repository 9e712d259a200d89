"""What an engine is asked to fit, and the mechanisms that it gives back."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np
from scipy.special import ndtr

from causynth.arrays import stack
from causynth.records import Array, Name, Record
from causynth.synthesis.engines.model_choice import ModelChoice

MAX_NORMAL_SCORE = 6.0
"""Noise is followed this far into each tail, past which lies one draw in a billion."""
NOISE_BISECTIONS = 30
"""Each costs a draw. These find a noise's normal score to about 10⁻⁸."""


class Role(IntEnum):
    """How sure we are that a parent matters."""

    POSSIBLE = 0
    LIKELY = 1
    """Declared, or clear in the data."""
    TREATMENT = 2
    """The treatment, as a parent of a column that it may affect. Its effect must not be shrunk."""


@dataclass(frozen=True)
class Variable:
    """A column's state, or its number. It has no missing values."""

    column: Name
    values: Array
    levels: int
    """0 for a number. A category's values run from 0 to `levels` - 1."""
    role: Role = Role.POSSIBLE


@dataclass(frozen=True)
class FitRequest:
    """Learn the target's distribution given the parents, on the chosen rows."""

    target: Variable
    parents: Sequence[Variable]
    rows: Array
    """Indices into the values of the target and of its parents."""
    shared: Array
    """Sorted numbers that may be drawn as they are. No other real number may be replayed."""
    seed: int
    is_declared: bool = False
    """Whether the user declared a cause of the target, or a grid gives it fixed effects. Causal
    answers rest on such mechanisms."""
    is_treatment: bool = False
    """Whether the target is. Confounding that its model missed would be calibrated into effects."""
    is_continued: bool = False
    """Whether the parents hold the target's earlier values, or its level in the row's group."""
    people: Array = field(default_factory=lambda: np.empty(0, dtype=int))
    """The person of each row of the table. `rows` indexes this too."""
    reasons: tuple[str, ...] = ()
    """What was chosen for this model and why, in words that quote no cell."""
    choice: ModelChoice = field(default_factory=ModelChoice)
    """What `choose_model` decided. The engine reads it."""

    @property
    def x(self) -> Array:
        """Rows × parents."""
        return stack([parent.values[self.rows] for parent in self.parents], len(self.rows))

    @property
    def y(self) -> Array:
        return self.target.values[self.rows]

    @property
    def levels(self) -> list[int]:
        """Of each parent."""
        return [parent.levels for parent in self.parents]

    @property
    def roles(self) -> list[Role]:
        return [parent.role for parent in self.parents]

    def on(self, rows: Array) -> "FitRequest":
        """The same request on some of its rows. `rows` indexes `x` and `y`."""
        return replace(self, rows=self.rows[rows])


class FittedModel(Record):
    @property
    def learned_rows(self) -> int | None:
        """How many rows it rests on, if that is fewer than it was given."""
        return None

    def describe(self) -> list[str]:
        """What the fit itself settled, for the private report. It quotes no cell."""
        return ["The engine does not describe its model."]


class NumberMechanism(FittedModel):
    @abstractmethod
    def draw(self, x: Array, noise: Array) -> Array:
        """The `noise` quantile of the number, given each row of parents.

        It never falls as noise rises.
        """

    def noise_range(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The inverse of `draw`: the least and the greatest noise that give `y`.

        Both ends are found at once, by bisection of the noise's normal score.
        """
        x_twice = np.vstack([x, x])
        low = np.full(len(x_twice), -MAX_NORMAL_SCORE)
        high = np.full(len(x_twice), MAX_NORMAL_SCORE)
        for _ in range(NOISE_BISECTIONS):
            middle = (low + high) / 2
            drawn = self.draw(x_twice, ndtr(middle))
            for_least, for_greatest = np.split(drawn, 2)
            is_too_high = np.concatenate([for_least >= y, for_greatest > y])
            low = np.where(is_too_high, low, middle)
            high = np.where(is_too_high, middle, high)
        least = low[: len(y)]
        greatest = high[len(y) :]
        return ndtr(least), ndtr(greatest)


class CategoryMechanism(FittedModel):
    @abstractmethod
    def probabilities(self, x: Array) -> Array:
        """Rows × levels."""

    def draw(self, x: Array, noise: Array) -> Array:
        return choose_by(self.probabilities(x), noise)


def choose_by(chances: Array, noise: Array) -> Array:
    """For each row, the level in whose part of the cumulative chances the noise falls.

    A row's chances need not sum to 1.
    """
    cumulative = chances.cumsum(axis=1)
    totals = cumulative[:, -1:]
    is_passed = cumulative[:, :-1] <= noise[:, None] * totals
    return np.count_nonzero(is_passed, axis=1)
