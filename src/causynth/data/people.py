"""The people behind the rows. Privacy counts people, who may each have several rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from causynth.records import Array, Name


@dataclass(frozen=True)
class People:
    """How to tell whose each row is. Without `columns`, each row is a person."""

    columns: Sequence[Name] = ()
    """Rows that agree in all of these are one person's."""
    links: Sequence[Name] = ()
    """A person's other identifiers. Any of them places a row whose `columns` are empty. Two or more together
    bridge a slip in `columns`; one alone would also join namesakes, and everyone whose number is "unknown"."""
    fills_down: bool = False
    """Whether a row that nothing identifies goes with the row above. If not, it is a person of its own."""

    def index(self, frame: pd.DataFrame) -> Array:
        """A number for each row's person, in order of appearance."""
        rows = np.arange(len(frame))
        if not self.columns:
            return rows
        same_person = _first_rows(frame[list(self.columns)])
        joined_to = [same_person]
        is_unplaced = same_person < 0
        for name in self.links:
            # Rows with an id come first, so that a row without one joins them.
            order = np.argsort(is_unplaced, kind="stable")
            firsts = _first_rows(frame[[name]].iloc[order])
            joined = np.full(len(rows), -1)
            joined[order] = np.where(firsts < 0, -1, order[firsts])
            joined_to.append(np.where(is_unplaced, joined, -1))
        if len(self.links) > 1:
            others = frame[list(self.links)]
            joined_to.append(np.where(others.notna().all(axis=1), _first_rows(others), -1))
        if self.fills_down:
            joined_to.append(np.where((np.array(joined_to) < 0).all(axis=0), rows - 1, -1))
        key, row = np.nonzero(np.array(joined_to) >= 0)
        pairs = row, np.array(joined_to)[key, row]
        joins = coo_array((np.ones(len(row), dtype=bool), pairs), shape=(len(rows), len(rows)))
        return pd.factorize(connected_components(joins, directed=False)[1])[0]


def _first_rows(cells: pd.DataFrame) -> Array:
    """For each row, the first with the same cells, or -1 if they are all empty."""
    codes = np.column_stack([pd.factorize(cells[name])[0] for name in cells])
    groups = (
        pd.DataFrame(codes).groupby(list(range(codes.shape[1])), sort=False).ngroup().to_numpy()
    )
    first = np.unique(groups, return_index=True)[1]
    return np.where((codes < 0).all(axis=1), -1, first[groups])
