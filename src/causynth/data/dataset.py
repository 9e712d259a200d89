"""A table, and whose each row is."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from causynth.arrays import some_rows
from causynth.data.comparable import ComparedColumns
from causynth.data.schema import Schema
from causynth.records import Array, Name

MAX_SAMPLED_ROWS_OF_A_PERSON = 10
"""On average. A sample of people with more rows would hold too few people to stand for the rest,
so it takes more of them, and some of the rows of each."""
MAX_SAMPLE_OVERRUN = 2
"""People differ in their number of rows, so a sample of whole people may be longer than was asked
for. Past this multiple it is thinned, which bounds time and memory."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of one person are not independent evidence, and they disclose that person together.

    So whatever samples, splits or counts the real rows does it here, by person.
    """

    frame: pd.DataFrame
    schema: Schema
    people: Array
    """Each row's person, numbered from 0 without gaps."""

    @classmethod
    def of(cls, frame: pd.DataFrame, schema: Schema) -> Self:
        return cls(frame, schema, schema.person_of_each_row(frame))

    @classmethod
    def of_independent_rows(cls, frame: pd.DataFrame, schema: Schema) -> Self:
        """Each row as a person of its own, as synthetic rows are."""
        return cls(frame, schema, np.arange(len(frame)))

    @property
    def n_rows(self) -> int:
        return len(self.frame)

    @property
    def n_people(self) -> int:
        return int(self.people.max(initial=-1)) + 1

    @cached_property
    def values(self) -> dict[Name, Array]:
        """Each column as the models see it: floats, with lone extremes pulled in."""
        return self.schema.encode(self.frame)

    @cached_property
    def compared(self) -> ComparedColumns:
        return ComparedColumns.of(self.schema)

    @cached_property
    def matrix(self) -> Array:
        """Rows × compared columns, as the checks and analyses see them: numbers as they are."""
        return self.compared.matrix(self.frame)

    def cells(self, name: Name) -> Array:
        """One column of `matrix`."""
        return self.matrix[:, self.compared.names.index(name)]

    def take(self, rows: Array) -> Self:
        """These rows, given by their numbers or as a mask."""
        people = np.unique(self.people[rows], return_inverse=True)[1]
        return type(self)(self.frame.iloc[rows], self.schema, people)

    def sample(self, max_rows: int, rng: np.random.Generator) -> Self:
        """Whole people, with about `max_rows` rows between them. A shorter table stays as it is."""
        if self.n_rows <= max_rows:
            return self
        return self.take(self._sampled_rows(max_rows, rng))

    def sample_people(self, count: int, rng: np.random.Generator) -> Self:
        """All the rows of so many people."""
        return self.take(self._rows_of_random_people(count, rng))

    def sampled_rows_of_each(
        self, strata: Iterable[Array], max_rows: int, rng: np.random.Generator
    ) -> Array:
        """The sorted numbers of the rows of a `sample` of each stratum, which is a mask of rows."""
        samples = []
        for stratum in strata:
            rows = np.flatnonzero(stratum)
            samples.append(rows[self.take(rows)._sampled_rows(max_rows, rng)])
        return np.sort(np.concatenate(samples))

    def _sampled_rows(self, max_rows: int, rng: np.random.Generator) -> Array:
        if self.n_rows <= max_rows:
            return np.arange(self.n_rows)
        in_proportion = self.n_people * max_rows // self.n_rows
        fewest = min(max_rows // MAX_SAMPLED_ROWS_OF_A_PERSON, self.n_people)
        rows = self._rows_of_random_people(max(in_proportion, fewest, 1), rng)
        if len(rows) > MAX_SAMPLE_OVERRUN * max_rows:
            return some_rows(rows, max_rows, rng)
        return rows

    def _rows_of_random_people(self, count: int, rng: np.random.Generator) -> Array:
        """Person after person, in the order in which they were drawn."""
        turn_of_person = np.full(self.n_people, count)
        turn_of_person[rng.choice(self.n_people, count, replace=False)] = np.arange(count)
        turns = turn_of_person[self.people]
        rows = np.flatnonzero(turns < count)
        return rows[np.argsort(turns[rows], kind="stable")]
