"""What holds a column within the table's logic as it is drawn, whatever the engine.

Drawing again the rows that break a rule would shift the column's mean. Instead, the rules leave
each row some states, and a room for its number: see `options`. `confining` decides the rest.
"""

from typing import Literal

import numpy as np

from causynth.arrays import stack
from causynth.data.relations import Arithmetic, Relation
from causynth.data.rules import Clause, Room, Rule, Within
from causynth.records import Array, Name, Record
from causynth.synthesis.rows import Rows
from causynth.synthesis.week import Week


class Tie(Record):
    """The number is that of another column, or its negative, plus a constant."""

    column: Name
    plus: float = 0.0
    sign: int = 1

    def as_rule(self, tied: Name) -> Within:
        names = (self.column, tied)
        return Within(columns=names, weights=(-self.sign, 1), low=self.plus, high=self.plus)


class Anchor(Record):
    """A number's position is its distance from this end of its room, or its share of the room."""

    end: Literal["low", "high"]
    is_share: bool

    def positions(self, numbers: Array, room: Room) -> Array:
        distances = numbers - room.low if self.end == "low" else room.high - numbers
        return distances / self._unit(room)

    def numbers(self, positions: Array, room: Room) -> Array:
        distances = positions * self._unit(room)
        return room.low + distances if self.end == "low" else room.high - distances

    def _unit(self, room: Room) -> Array | float:
        widths = room.high - room.low
        return np.where(widths > 0, widths, 1) if self.is_share else 1.0


class Confinement(Record):
    rules: list[Rule] = []
    """Those whose other columns are all among the column's inputs."""
    relation: Relation | None = None
    """A partial one on its inputs. Its children then see the values that the table will have."""
    ties: list[Tie] = []
    formulas: list[Arithmetic] = []
    """Those that often give the number. Each tie, and then each of these, is a further state."""
    anchor: Anchor | None = None
    """Where real numbers crowd against an end of their room, the engine learns their positions."""
    heaps: tuple[Array, Array] | None = None
    """Quantiles of the anchored numbers and of the real ones, whose heaps positions smear."""
    week: Week | None = None
    """On whose clock the positions are."""
    hours: Week | None = None
    """Instead, for a moment that closely follows another, and only has to keep out of its holes."""
    signs: list[Clause] = []
    """Whether each holds is a further input."""

    @property
    def has_own_scale(self) -> bool:
        return self.anchor is not None or self.week is not None

    @property
    def followed(self) -> list[Name]:
        """The columns of its ties and its formulas."""
        of_formulas = [name for formula in self.formulas for name in formula.sources]
        return list(dict.fromkeys([*(tie.column for tie in self.ties), *of_formulas]))

    def sign_values(self, rows: Rows) -> Array:
        holding = [sign.holds(rows.columns(sign.columns)).astype(float) for sign in self.signs]
        return stack(holding, rows.count)
