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
    """Counts the people behind each value of a column."""

    people: Array
    minimum: int
    weights: Array | None = None
    """How much of a person each row's number stands for, if not a whole one."""

    @classmethod
    def of(cls, whose: People, frame: pd.DataFrame, minimum: int) -> Self:
        """A row without an id may be anyone's, so it takes as many as a person has to count as one more."""
        people = whose.index(frame)
        has_id = frame[[*whose.columns, *whose.links]].notna().any(axis=1).to_numpy()
        if whose.fills_down or has_id.all() or not has_id.any():
            return cls(people, minimum)
        people_per_row = len(np.unique(people[has_id])) / has_id.sum()
        return cls(people, minimum, np.where(has_id, 1.0, people_per_row))

    def count(self, series: pd.Series) -> pd.Series:
        pairs = (
            pd.DataFrame({"value": series.to_numpy(), "person": self.people})
            .dropna()
            .drop_duplicates()
        )
        if self.weights is None:
            return pairs["value"].value_counts().sort_index()
        people = pd.Series(self.weights[pairs.index]).groupby(pairs["value"].to_numpy()).sum()
        return people.round().clip(lower=1).astype(int)

    def of_levels(self, key: Key) -> Array:
        if np.array_equal(self.people, np.arange(len(self.people))):
            return key.sizes
        return self.count(pd.Series(key.codes)).drop(-1, errors="ignore").to_numpy()
