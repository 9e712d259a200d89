"""The one test of a rule: the real rows keep it, and clearly would not by chance."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import gammaln

from causynth.arrays import codes_of
from causynth.data.columns import Column
from causynth.logic.chance import MAX_LOG_CHANCE
from causynth.records import Array, Name

MAX_SLIP_SHARE = 0.005
MAX_SLIPS_OF_FEW_ROWS = 4
"""So many of the rows may be typing errors. More exceptions are a kind of person."""
MAX_SLIPS_PER_EXPECTED = 0.02
"""Of the breaks that chance would give. A treatment that prevents 95% of events is no rule."""
MAX_SLIPS_PER_EXPECTED_AT_AN_EDGE = 0.1
"""No effect, however strong, cuts a dense number off at a line."""
MIN_WITNESSES = 5
"""However low `min_people` is, no rule rests on fewer people."""


def most_slips(rows: int) -> int:
    return max(int(MAX_SLIP_SHARE * rows), MAX_SLIPS_OF_FEW_ROWS)


@dataclass(frozen=True)
class Evidence:
    """The real rows in which rules are sought."""

    columns: dict[Name, Column]
    values: dict[Name, Array]
    """Encoded, with extremes as they are."""
    people: Array
    min_people: int

    @classmethod
    def of(cls, frame: pd.DataFrame, columns: list[Column], people: Array, min_people: int) -> Self:
        """Without the columns that do not vary. The rows' order no longer matters."""
        varying = [column for column in columns if column.varies]
        values = {column.name: exact_values(column, frame[column.name]) for column in varying}
        return cls.of_values(varying, values, people, min_people)

    @classmethod
    def of_values(
        cls, columns: list[Column], values: dict[Name, Array], people: Array, min_people: int
    ) -> Self:
        named = {column.name: column for column in columns}
        hashes = np.zeros(len(people), dtype=np.uint64)
        for cells in values.values():
            hashes += pd.util.hash_array(cells)
        evidence = cls(named, values, people, max(min_people, MIN_WITNESSES))
        return evidence.take(np.argsort(hashes))

    def take(self, rows: Array | slice) -> Self:
        values = {name: cells[rows] for name, cells in self.values.items()}
        return replace(self, values=values, people=self.people[rows])

    @property
    def rows(self) -> int:
        return len(self.people)

    @cached_property
    def people_per_row(self) -> float:
        return len(np.unique(self.people)) / self.rows

    @cached_property
    def states(self) -> dict[Name, Array]:
        return {
            name: column.states(self.values[name]).astype(np.int32)
            for name, column in self.columns.items()
            if column.n_states > 1
        }

    @cached_property
    def codes(self) -> dict[Name, Array]:
        return {name: codes_of(cells) for name, cells in self.values.items()}

    def are_many(self, rows: Array) -> bool:
        """Whether these rows, or those of this mask, are of enough people to speak of."""
        people = self.people[rows]
        count = len(people) if self.people_per_row == 1 else len(np.unique(people))
        return count >= self.min_people

    def is_clear(
        self, exceptions: Array | int, expected: Array | float, is_abrupt: bool = False
    ) -> Array:
        """`expected` breaks by chance leave none with a chance of exp(−expected).

        A person's several rows count as one. A bound `is_abrupt` if rows are dense up to it.
        """
        is_unlikely = np.multiply(expected, self.people_per_row) > -MAX_LOG_CHANCE
        share = MAX_SLIPS_PER_EXPECTED_AT_AN_EDGE if is_abrupt else MAX_SLIPS_PER_EXPECTED
        return is_unlikely & (exceptions <= np.multiply(share, expected))


def exact_values(column: Column, cells: pd.Series) -> Array:
    """Encoded, with extremes as they are, and without the error of single precision."""
    return column.exact(column.encode(cells, clip=False))


def expected_meetings(first: Array | int, second: Array | int, rows: int) -> Array:
    """−log of the chance that random sets of so many rows share none (hypergeometric).

    For small sets it is the number that they are expected to share.
    """
    apart = np.maximum(rows - first - second, 0)
    log_ways_apart = gammaln(rows - first + 1) + gammaln(rows - second + 1)
    exact = gammaln(rows + 1) + gammaln(apart + 1) - log_ways_apart
    return np.maximum(exact, np.multiply(first, second) / rows)


def expected_reversals(first: Array, second: Array) -> float:
    """In how many rows the first would be the greater, if the second were shuffled."""
    smaller_seconds = np.searchsorted(np.sort(second), np.sort(first))
    return float(smaller_seconds.sum() / len(first))
