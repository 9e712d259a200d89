"""How many people differ between the real rows of two releases.

Subtracting one release from another describes whoever is in just one of them. They must be enough to
hide among: `benchmarks/differencing.py` measures the attack.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from causynth.records import Array, Name

TELLS_APART = 0.9
"""Columns that keep this share of the distinct rows distinct say who is in the table."""
REWRITTEN = 0.9
"""A column that changed in this share of rows, such as the time of an export, hides no change in the others."""


@dataclass(frozen=True)
class Roster:
    """Who is in a table: a hash of each cell, and a number for each row's person."""

    cells: dict[str, Array]
    people: Array

    @classmethod
    def of(cls, real: pd.DataFrame, people: Array) -> Self:
        return cls({str(name): _hashed(real[name]) for name in real}, people)

    def rows(self, names: list[str]) -> Array:
        """A hash of each row's cells in these columns, whatever their order."""
        hashes = np.zeros(len(self.people), dtype=np.uint64)
        for name in names:
            hashes += pd.util.hash_array(self.cells[name] ^ _hash_of_name(name))
        return hashes


def people_apart(old: Roster, new: Roster) -> int:
    """The fewest people that an attacker can isolate: 0 if the tables are of the same records.

    The attacker chooses the columns to subtract. So a newcomer is not hidden by a column that was added, or
    by changes to other people's cells in one column.
    """
    shared = [name for name in new.cells if name in old.cells]
    churn = {name: _unmatched_rows(old, new, [name]) for name in shared}
    steady = [name for name in sorted(shared, key=churn.__getitem__) if churn[name] < REWRITTEN * _most_rows(old, new)]
    if not shared:
        return _most_rows(old, new)
    # In a few categories, those who joined and those who left cancel out, however many they are.
    if not steady or _distinct(new, steady) < _distinct(new, shared) / 2:
        steady = shared
    counts = [_people_apart_on(old, new, names) for names in (_identifying(new, steady), steady)]
    return min(filter(None, counts), default=0)


def people_behind(old_rows: Array, old_people: Array, new_rows: Array, new_people: Array) -> int:
    """The people behind the rows that went, or behind those that came if they are more.

    A changed row both goes and comes, so adding the two would count its person twice.
    """
    gone, come = _unmatched(old_rows, new_rows), _unmatched(new_rows, old_rows)
    return max(len(np.unique(old_people[gone])), len(np.unique(new_people[come])))


def _identifying(roster: Roster, steady: list[str]) -> list[str]:
    """The steadiest columns, and only as many as it takes to say who is who."""
    enough = TELLS_APART * _distinct(roster, steady)
    hashes = np.zeros(len(roster.people), dtype=np.uint64)
    for count, name in enumerate(steady, 1):
        hashes += roster.rows([name])
        if len(pd.unique(hashes)) >= enough:
            return steady[:count]
    return steady


def _distinct(roster: Roster, names: list[str]) -> int:
    return len(pd.unique(roster.rows(names)))


def _people_apart_on(old: Roster, new: Roster, names: list[str]) -> int:
    return people_behind(old.rows(names), old.people, new.rows(names), new.people)


def _unmatched_rows(old: Roster, new: Roster, names: list[str]) -> int:
    before, after = old.rows(names), new.rows(names)
    return int(max(_unmatched(before, after).sum(), _unmatched(after, before).sum()))


def _unmatched(rows: Array, others: Array) -> Array:
    """Which rows are left when each of the others cancels one that is equal to it."""
    hashes = pd.Series(rows)
    available = pd.Series(others).value_counts().reindex(rows, fill_value=0).to_numpy()
    return hashes.groupby(rows, sort=False).cumcount().to_numpy() >= available


def _most_rows(old: Roster, new: Roster) -> int:
    return max(len(old.people), len(new.people))


def _hashed(cells: pd.Series) -> Array:
    """A newcomer's gap may turn whole numbers into decimals, which must not pass for a change of everyone."""
    if pd.api.types.is_numeric_dtype(cells):
        return pd.util.hash_array(cells.to_numpy(dtype=float, na_value=np.nan) + 0.0)
    if pd.api.types.is_datetime64_any_dtype(cells):
        return pd.util.hash_array(cells.dt.as_unit("ms").array.asi8)
    return pd.util.hash_array(cells.astype(str).fillna("").to_numpy(dtype=object))


def _hash_of_name(name: Name) -> np.uint64:
    return pd.util.hash_array(np.array([str(name)], dtype=object))[0]
