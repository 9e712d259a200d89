"""The groups of a regression's rows: its people, or its clusters."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from causynth.arrays import codes_of, less_group_means
from causynth.data.dataset import Dataset
from causynth.data.schema import Schema
from causynth.errors import InputError, find_column
from causynth.records import Array, Name

ROUNDING = 1e-9
"""Of a column's size. Taking the means off one that never changes leaves less than this."""


@dataclass(frozen=True)
class Groups:
    """In a linked table, a row's parent stands for its person."""

    are_clusters: bool = False

    @classmethod
    def named(cls, column: Name | None, schema: Schema, where: str) -> Self:
        """By default they are the people, if those have several rows."""
        nesting = schema.nesting
        named = None if column is None else find_column(column, schema.named, where)
        if nesting.has_visits and named in (None, *schema.people.columns):
            return cls(are_clusters=False)
        if nesting.cluster is not None and named in (None, nesting.cluster):
            return cls(are_clusters=True)
        raise InputError(
            f"{where}: its groups must be the people, with several rows each, or the clusters. "
            'Set "person" or "cluster". In a linked table, name its key.'
        )

    def of_rows(self, dataset: Dataset, used: Array) -> Array:
        return codes_of((dataset.units if self.are_clusters else dataset.owners)[used])

    def within(self, columns: Array, dataset: Dataset, used: Array) -> Array:
        """The `used` rows' columns, less their groups' means."""
        within = less_group_means(columns, [self.of_rows(dataset, used)])
        sizes = np.abs(columns).max(axis=0, initial=0)
        return np.where(np.abs(within) > ROUNDING * sizes, within, 0)
