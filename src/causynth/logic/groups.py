"""Which columns describe a group, such as a school, and so say one thing for all its rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from causynth.logic.evidence import Evidence
from causynth.logic.recodings import is_one_label
from causynth.records import Array, Name

MIN_GROUPS = 8
"""A column with fewer values is a trait. What follows from it is the rule that is sought."""
MIN_ROWS_PER_GROUP = 2
"""With fewer, the groups are about as many witnesses as the rows."""
SCREENED_PAIRS = 100
"""Of rows in the same group. They rule out most columns at once."""


@dataclass(frozen=True)
class Groups:
    keys: dict[Name, set[Name]]
    """For each column, those whose values settle it, itself among them if it can be a key."""
    sizes: dict[Name, int]
    """How many groups each key has."""

    @classmethod
    def of(cls, real: Evidence) -> Self:
        names = list(real.columns)
        keys: dict[Name, set[Name]] = {name: set() for name in names}
        sizes = {}
        codes = np.array([real.codes[name] for name in names])
        for key, own in zip(names, codes, strict=True):
            rows = np.flatnonzero(is_one_label(real.columns[key], real.values[key]))
            size = len(np.unique(own[rows]))
            if MIN_GROUPS <= size <= len(rows) / MIN_ROWS_PER_GROUP:
                sizes[key] = size
                for place in constant_within(own, rows, codes):
                    keys[names[place]].add(key)
        return cls(keys, sizes)

    def shared_key(self, first: Name, second: Name) -> Name | None:
        """The coarsest column that settles both."""
        shared = self.keys[first] & self.keys[second]
        in_order = [key for key in self.sizes if key in shared]
        return min(in_order, key=self.sizes.__getitem__, default=None)


def by_group(real: Evidence, key: Name | None, names: tuple[Name, ...]) -> Evidence:
    """The evidence on these columns, with each of the key's groups as one witness."""
    if key is None:
        return real
    groups = real.codes[key]
    if groups.max() >= real.people_per_row * real.rows:
        return real
    columns = {name: real.columns[name] for name in names}
    values = {name: real.values[name] for name in names}
    return replace(real, columns=columns, values=values, people=groups)


def constant_within(groups: Array, rows: Array, codes: Array) -> list[int]:
    """The places of the columns whose `codes` never differ between these rows of one group."""
    order = rows[np.argsort(groups[rows])]
    is_same_group = np.diff(groups[order]) == 0
    first = order[:-1][is_same_group]
    second = order[1:][is_same_group]
    screened = slice(None, None, max(len(first) // SCREENED_PAIRS, 1))
    likely = np.flatnonzero((codes[:, first[screened]] == codes[:, second[screened]]).all(axis=1))
    return [int(place) for place in likely if (codes[place, first] == codes[place, second]).all()]
