"""Counting the people who hold each value of a column."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from causynth.data.people import People
from causynth.profiling.keys import Key
from causynth.records import Array


@dataclass(frozen=True)
class Holders:
    person_of_row: Array
    weights: Array | None = None
    """How much of a person each row's number stands for, if not a whole one."""

    @classmethod
    def of(cls, people: People, frame: pd.DataFrame) -> Self:
        """A row without an id may be anyone's, so a person's usual number of them count as one."""
        person_of_row = people.index(frame)
        ids = frame[people.columns + people.links]
        has_id = ids.notna().any(axis=1).to_numpy()
        if people.fills_down or has_id.all() or not has_id.any():
            return cls(person_of_row)
        known_people = np.unique(person_of_row[has_id])
        people_per_row = len(known_people) / has_id.sum()
        return cls(person_of_row, weights=np.where(has_id, 1.0, people_per_row))

    def count(self, series: pd.Series) -> pd.Series:
        """The number of people for each distinct value, in the values' order."""
        codes, values = pd.factorize(series.to_numpy(), sort=True)
        pairs = pd.Index(self.person_of_row.astype(np.int64) * len(values) + codes)
        is_counted = codes >= 0
        is_counted[is_counted] = ~pairs[is_counted].duplicated()
        weights = None if self.weights is None else self.weights[is_counted]
        people = np.bincount(codes[is_counted], weights, len(values))
        return pd.Series(people.round().clip(1).astype(int), values)

    def of_levels(self, key: Key) -> Array:
        """The number of people for each of the key's levels."""
        row_numbers = np.arange(len(self.person_of_row))
        if np.array_equal(self.person_of_row, row_numbers):
            return key.sizes
        people = self.count(pd.Series(key.codes))
        return people.drop(-1, errors="ignore").to_numpy()
