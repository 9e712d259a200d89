"""What an engine is asked to fit, and the mechanisms that it gives back."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np
from scipy.special import ndtr

from causynth.arrays import stack
from causynth.records import Array, Name, Record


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
    shared: Array
    """Sorted numbers that may be drawn as they are. No other real number may be replayed."""
    seed: int
    is_declared: bool = False
    """Whether the user declared a cause of the target. Causal answers rest on such mechanisms."""
    people: Array = field(default_factory=lambda: np.empty(0, dtype=int))
    """The person of each row of the table. `rows` indexes this too."""
    reasons: tuple[str, ...] = ()
    """What was chosen for this model and why, in words that quote no cell."""

    @property
    def x(self) -> Array:
        return stack([parent.values[self.rows] for parent in self.parents], len(self.rows))

    @property
    def y(self) -> Array:
        return self.target.values[self.rows]

    @property
    def levels(self) -> list[int]:
        return [parent.levels for parent in self.parents]

    @property
    def roles(self) -> list[Role]:
        return [parent.role for parent in self.parents]

    def on(self, rows: Array) -> "FitRequest":
        return replace(self, rows=self.rows[rows])


class FittedModel(Record):
    @property
    def learned_rows(self) -> int | None:
        """How many rows it rests on, if that is fewer than it was given."""
        return None

    def describe(self) -> list[str]:
        """What the fit itself settled, for the private report. It quotes no cell."""
        return []


class NumberMechanism(FittedModel):
    @abstractmethod
    def draw(self, x: Array, noise: Array) -> Array:
        """The `noise` quantile of the number, given each row of parents. It never falls as noise rises."""

    def noise_range(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The inverse of `draw`: the least and the greatest noise that give `y`."""
        both = np.vstack([x, x])
        low, high = np.full(len(both), -6.0), np.full(len(both), 6.0)
        for _ in range(30):
            middle = (low + high) / 2
            for_least, for_greatest = np.split(self.draw(both, ndtr(middle)), 2)
            above = np.r_[for_least >= y, for_greatest > y]
            low, high = np.where(above, low, middle), np.where(above, middle, high)
        return ndtr(low[: len(y)]), ndtr(high[len(y) :])


class CategoryMechanism(FittedModel):
    @abstractmethod
    def probabilities(self, x: Array) -> Array:
        """Rows × levels."""

    def draw(self, x: Array, noise: Array) -> Array:
        return choose_by(self.probabilities(x), noise)


def choose_by(chances: Array, noise: Array) -> Array:
    reached = chances.cumsum(axis=1)
    return (reached[:, :-1] <= noise[:, None] * reached[:, -1:]).sum(axis=1)
