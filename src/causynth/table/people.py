"""The people behind the rows. Privacy counts people, who may each have several rows."""

import numpy as np
import pandas as pd

from causynth.records import Array, Name


def person_index(frame: pd.DataFrame, person: Name | None) -> Array:
    """A number for each row's person. A row without an id is a person of its own."""
    own = np.arange(len(frame))
    if person is None:
        return own
    codes = pd.factorize(frame[person])[0]
    return np.unique(np.where(codes < 0, len(frame) + own, codes), return_inverse=True)[1]


class Holders:
    """Counts the people behind each value of a column."""

    def __init__(self, people: Array, minimum: int) -> None:
        self.people = people
        self.minimum = minimum

    def count(self, series: pd.Series) -> pd.Series:
        pairs = pd.DataFrame({"value": series.to_numpy(), "person": self.people}).dropna().drop_duplicates()
        return pairs["value"].value_counts().sort_index()
