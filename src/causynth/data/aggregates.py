"""Several rows summed up as one: a person's visits, or a parent's rows in a linked table."""

from collections.abc import Iterator

import numpy as np

from causynth.data.columns import Column
from causynth.data.nesting import OF_ROW
from causynth.data.relations import Values
from causynth.data.schema import Schema
from causynth.records import Array

MAX_LEVELS = 12
"""Of a category. One with more is summed up only by how many rows there are."""


def aggregates(schema: Schema, values: Values, owners: Array, count: int) -> dict[str, Array]:
    """For each of `count` owners: its number of rows, and the means of what varies among them.

    The schema alone decides which there are. A mean of no cells is NaN.
    """
    summary = {"rows": np.bincount(owners, minlength=count).astype(float)}
    for column in schema.columns:
        if not (column.varies and schema.nesting.depth(column.name) == OF_ROW):
            continue
        for title, cells in _measures(column, schema, values):
            is_present = ~np.isnan(cells)
            totals = np.bincount(owners[is_present], cells[is_present], minlength=count)
            rows = np.bincount(owners[is_present], minlength=count)
            summary[title] = totals / np.where(rows, rows, np.nan)
    return summary


def _measures(column: Column, schema: Schema, values: Values) -> Iterator[tuple[str, Array]]:
    cells = values[column.name]
    series = schema.nesting.series.get(column.name)
    if series is not None:
        for place, level in enumerate(schema.named[series].points, start=1):
            title = f"mean {column.name} of {series} {place}"
            yield title, np.where(values[series] == level, cells, np.nan)
    elif column.is_numeric or len(column.points) == 2:
        yield f"mean {column.name}", cells
    elif len(column.points) <= MAX_LEVELS:
        for place, level in enumerate(column.points, start=1):
            yield f"share of {column.name} {place}", (cells == level).astype(float)
