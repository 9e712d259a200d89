"""How many people differ between the real rows of two releases.

Subtracting one release from another describes whoever is in just one of them. They must be enough
to hide among: `benchmarks/differencing.py` measures the attack.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from causynth.records import Array, Name

MIN_IDENTIFYING_SHARE = 0.9
"""Columns that keep this share of the distinct rows distinct say who is in the table."""
MIN_REWRITTEN_SHARE = 0.9
"""A column that changed in so many rows, as an export's time does, hides no change in others."""
MIN_FINE_VIEW_SHARE = 0.5
"""Of the distinct rows. In a view with fewer cells, joiners and leavers may cancel out."""
MAX_SAME_COHORT_DIFFERENCE = 0.14
"""Two cohorts differ in a cell of n rows by 0.56 √n on average. A quarter of that is too alike."""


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
        if len(gone) != len(come):
            return self
        new_names = dict(zip(gone, come, strict=True))
        cells = {new_names.get(name, name): hashes for name, hashes in self.cells.items()}
        return Roster(cells, self.people)


def people_apart(old: Roster, new: Roster) -> int:
    """The fewest people that an attacker can isolate: 0 if the tables are of the same records.

    The attacker chooses the columns to subtract, which are a *view*. So a newcomer is not hidden by
    a column that was added or rewritten, or by changes to other people's cells in one more column,
    such as a row number.
    """
    old = old.renamed_like(new)
    shared = [name for name in new.cells if name in old.cells]
    steady = _steady_columns(old, new, shared)
    distinct_rows = _count_distinct(new.rows(shared))

    counts = []
    for before, after in _views(old, new, steady):
        people = people_behind(before, old.people, after, new.people)
        if _isolates(people, after, distinct_rows):
            counts.append(people)
    if not counts:
        return _most_rows(old, new)
    # A view in which nobody differs tells the attacker nothing.
    return min((count for count in counts if count > 0), default=0)


def people_behind(old_rows: Array, old_people: Array, new_rows: Array, new_people: Array) -> int:
    """The people behind the rows that went, or behind those that came if they are more.

    A changed row both goes and comes, so adding the two would count its person twice.
    """
    went = old_people[_is_unmatched(old_rows, new_rows)]
    came = new_people[_is_unmatched(new_rows, old_rows)]
    return max(_count_distinct(went), _count_distinct(came))


def _steady_columns(old: Roster, new: Roster, shared: list[str]) -> list[str]:
    """The columns that were not rewritten, from the least changed on."""
    changes = {name: _changed_rows(old, new, name) for name in shared}
    limit = MIN_REWRITTEN_SHARE * _most_rows(old, new)
    steady = [name for name in shared if changes[name] < limit]
    return sorted(steady, key=lambda name: changes[name])


def _views(old: Roster, new: Roster, steady: list[str]) -> Iterator[tuple[Array, Array]]:
    """Both tables' rows: on the steady columns, on the identifying ones, and on all but one."""
    if not steady:
        return
    before, after = old.rows(steady), new.rows(steady)
    yield before, after
    identifying = _identifying_columns(new, steady)
    yield old.rows(identifying), new.rows(identifying)
    if len(steady) > 1:
        for name in steady:
            yield before - old.rows([name]), after - new.rows([name])


def _isolates(people: int, view: Array, distinct_rows: int) -> bool:
    """Whether a view's difference is of so few `people`, and not what is left of many.

    In a few categories, those who joined and those who left cancel out, however many they are. Such
    a view counts only if it differs far less than two separate cohorts would.
    """
    cell_sizes = pd.Series(view).value_counts().to_numpy()
    if len(cell_sizes) >= MIN_FINE_VIEW_SHARE * distinct_rows:
        return True
    return people < MAX_SAME_COHORT_DIFFERENCE * np.sqrt(cell_sizes).sum()


def _identifying_columns(roster: Roster, steady: list[str]) -> list[str]:
    """The steadiest columns, and only as many as it takes to say who is who."""
    enough = MIN_IDENTIFYING_SHARE * _count_distinct(roster.rows(steady))
    hashes = np.zeros(len(roster.people), dtype=np.uint64)
    for count, name in enumerate(steady, start=1):
        hashes += roster.rows([name])
        if _count_distinct(hashes) >= enough:
            return steady[:count]
    return steady


def _changed_rows(old: Roster, new: Roster, name: str) -> int:
    """The cells of a column that went, or those that came if they are more."""
    before, after = old.rows([name]), new.rows([name])
    went = np.count_nonzero(_is_unmatched(before, after))
    came = np.count_nonzero(_is_unmatched(after, before))
    return int(max(went, came))


def _is_unmatched(rows: Array, others: Array) -> Array:
    """Which rows are left when each of the others cancels one that is equal to it."""
    equal_others = pd.Series(others).value_counts().reindex(rows, fill_value=0)
    equal_before = pd.Series(rows).groupby(rows, sort=False).cumcount()
    return equal_before.to_numpy() >= equal_others.to_numpy()


def _count_distinct(values: Array) -> int:
    return len(pd.unique(values))


def _most_rows(old: Roster, new: Roster) -> int:
    return max(len(old.people), len(new.people))


def _hashed(cells: pd.Series) -> Array:
    """A newcomer's gap may turn whole numbers into decimals, which must not look like a change."""
    if pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(dtype=float, na_value=np.nan) + 0.0  # The sum turns -0.0 into 0.0.
    elif pd.api.types.is_datetime64_any_dtype(cells):
        values = cells.dt.as_unit("ms").array.asi8
    else:
        values = cells.astype(str).fillna("").to_numpy(dtype=object)
    return pd.util.hash_array(values)


def _hash_of_name(name: Name) -> np.uint64:
    return pd.util.hash_array(np.array([str(name)], dtype=object))[0]
