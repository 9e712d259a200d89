"""All that the tables hold of a person, as one row that can be attacked like any other."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from causynth.data.aggregates import aggregates
from causynth.data.dataset import Dataset
from causynth.data.nesting import OF_ROW, first_rows
from causynth.data.schema import Schema
from causynth.records import Array

FIRST_VISITS = 4
"""So many are compared one by one, and the last. Those between count only in the means."""


def has_trajectories(schema: Schema) -> bool:
    return schema.nesting.has_visits or bool(schema.linked)


@dataclass(frozen=True)
class Trajectories:
    """The traits, and of each table the number of rows, their means and some visits."""

    matrix: Array
    """People × features. The schema alone decides the features."""
    categorical: Array
    rows: Array
    """Each person's, in all tables."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        main = dataset.in_order()
        is_trait = ~_varies(main)
        traits = main.matrix[first_rows(main.people)][:, is_trait]
        blocks = [(traits, main.compared.categorical[is_trait])]
        blocks += _blocks(main, main.people, main.n_people)
        matrices, categorical = zip(*blocks, strict=True)
        return cls(
            np.hstack(matrices),
            np.concatenate(categorical),
            _rows(main, main.people, main.n_people),
        )


def _rows(table: Dataset, people: Array, count: int) -> Array:
    of_children = (_rows(each, people[each.parent_rows], count) for each in table.linked.values())
    return np.bincount(people, minlength=count) + sum(of_children)


def _varies(table: Dataset) -> Array:
    depths = [table.schema.nesting.depth(name) for name in table.compared.names]
    return np.array(depths) == OF_ROW


def _blocks(table: Dataset, people: Array, count: int) -> Iterator[tuple[Array, Array]]:
    """`people` numbers each row's person in the main table."""
    nesting = table.schema.nesting
    if nesting.has_visits:
        means = np.column_stack(
            list(aggregates(table.schema, table.values, people, count).values())
        )
        yield means, np.zeros(means.shape[1], dtype=bool)
    if nesting.time is not None:
        varies = _varies(table)
        categorical = table.compared.categorical[varies]
        grouped = pd.Series(people).groupby(people)
        places = grouped.cumcount().to_numpy()
        is_last = grouped.cumcount(ascending=False).to_numpy() == 0
        for is_visit in (*(places == place for place in range(FIRST_VISITS)), is_last):
            visits = np.tile(np.where(categorical, -1, np.nan), (count, 1))
            visits[people[is_visit]] = table.matrix[is_visit][:, varies]
            yield visits, categorical
    for child in table.linked.values():
        ordered = child.in_order()
        yield from _blocks(ordered, people[ordered.parent_rows], count)
