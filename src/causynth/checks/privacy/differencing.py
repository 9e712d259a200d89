"""How many people differ between the real rows of two releases.

Subtracting one release from another describes whoever is in just one of them. They must be enough to
hide among: `benchmarks/differencing.py` measures the attack.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from causynth.records import Array, Name

TELLS_APART = 0.9
"""Columns that keep this share of the distinct rows distinct say who is in the table."""
REWRITTEN = 0.9
"""A column that changed in this share of rows, such as the time of an export, hides no change in the others."""
TOO_ALIKE = 0.14
"""Two cohorts differ in a cell of n rows by 0.56 √n on average. A quarter of that shows the same people."""


@dataclass(frozen=True)
class Roster:
    """Who is in a table: a hash of each cell, and a number for each row's person."""

    cells: dict[str, Array]
    people: Array

    @classmethod
    def of(cls, real: pd.DataFrame, people: Array) -> Self:
        return cls({str(name): _hashed(real[name]) for name in real}, people)

    def rows(self, names: Sequence[str]) -> Array:
        """A hash of each row's cells in these columns. It is the sum of the columns' own."""
        hashes = np.zeros(len(self.people), dtype=np.uint64)
        for name in names:
            hashes += pd.util.hash_array(self.cells[name] ^ _hash_of_name(name))
        return hashes

    def renamed_like(self, other: "Roster") -> "Roster":
        """If as many columns went as came, they are taken to be the same ones."""
        gone = [name for name in self.cells if name not in other.cells]
        come = [name for name in other.cells if name not in self.cells]
        new_names = dict(zip(gone, come, strict=True)) if len(gone) == len(come) else {}
        return Roster(
            {new_names.get(name, name): cells for name, cells in self.cells.items()}, self.people
        )


def people_apart(old: Roster, new: Roster) -> int:
    """The fewest people that an attacker can isolate: 0 if the tables are of the same records.

    The attacker chooses the columns to subtract. So a newcomer is not hidden by a column that was added or
    rewritten, or by changes to other people's cells in one more column, such as a row number.
    """
    old = old.renamed_like(new)
    everyone = _most_rows(old, new)
    shared = [name for name in new.cells if name in old.cells]
    churn = {name: _unmatched_rows(old, new, [name]) for name in shared}
    steady = [
        name for name in sorted(shared, key=churn.__getitem__) if churn[name] < REWRITTEN * everyone
    ]
    distinct = _distinct(new, shared)
    counts = []
    for before, after in _views(old, new, steady):
        people = people_behind(before, old.people, after, new.people)
        cells = pd.Series(after).value_counts().to_numpy()
        # In a few categories, those who joined and those who left cancel out, however many they are.
        if len(cells) >= distinct / 2 or people < TOO_ALIKE * np.sqrt(cells).sum():
            counts.append(people)
    return min(filter(None, counts), default=0 if counts else everyone)


def _views(old: Roster, new: Roster, steady: list[str]) -> Iterator[tuple[Array, Array]]:
    """Both tables' rows: on the steady columns, on those that say who is who, and on all but each one."""
    if not steady:
        return
    before, after = old.rows(steady), new.rows(steady)
    yield before, after
    identifying = _identifying(new, steady)
    yield old.rows(identifying), new.rows(identifying)
    if len(steady) > 1:
        yield from ((before - old.rows([name]), after - new.rows([name])) for name in steady)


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
