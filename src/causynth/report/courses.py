"""Figures of people over time and of groups. Real people are shown only as aggregates."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from causynth.arrays import frequent_levels
from causynth.data.dataset import Dataset
from causynth.data.nesting import OF_ROW
from causynth.records import Array, Name
from causynth.report import panels
from causynth.report.aggregates import NO_CELL, Bins
from causynth.report.canvas import Panel

MAX_TRAJECTORIES = 8
"""With the panel of counts, they fill three rows."""
MAX_COUNT_BINS = 12
MAX_TIME_BINS = 8
MAX_TIMES = 16
"""Of a round of visits. The labels of more would not fit a panel."""
MIN_PEOPLE_PER_MEAN = 20
"""However low `min_people` is. A mean of fewer says much of each, and is mostly noise."""


def course_panels(real: Dataset, synthetic: Dataset, min_people: int) -> Iterator[Panel]:
    nesting = real.schema.nesting
    if nesting.cluster in synthetic.frame:
        sizes = np.bincount(real.units), np.bincount(synthetic.units)
        yield Panel("Rows of a cluster", _counts(sizes, min_people))
    if nesting.has_visits:
        sizes = np.bincount(real.people), np.bincount(synthetic.people)
        yield Panel("Rows of a person", _counts(sizes, min_people))
        yield from _trajectories((real, synthetic), "", min_people)
    yield from _of_linked(real, synthetic, min_people)


def _of_linked(real: Dataset, synthetic: Dataset, min_people: int) -> Iterator[Panel]:
    for name in filter(synthetic.linked.__contains__, real.linked):
        tables = real.linked[name], synthetic.linked[name]
        sizes = (
            np.bincount(tables[0].parent_rows, minlength=real.n_rows),
            np.bincount(tables[1].parent_rows, minlength=synthetic.n_rows),
        )
        yield Panel(f"{name}: each parent's number of rows", _counts(sizes, min_people))
        yield from _trajectories(tables, f"{name}: ", min_people)
        yield from _of_linked(*tables, min_people)


def _trajectories(tables: tuple[Dataset, Dataset], prefix: str, min_people: int) -> Iterator[Panel]:
    time = tables[0].schema.nesting.time
    for name, cells in islice(_courses(*tables), MAX_TRAJECTORIES):
        image = _means(tables, cells, max(min_people, MIN_PEOPLE_PER_MEAN))
        yield Panel(f"{prefix}mean {name}, by {time}", image)


def _courses(real: Dataset, synthetic: Dataset) -> Iterator[tuple[Name, list[Array]]]:
    """What varies over time, in both tables. A label counts as whether it is the commonest."""
    nesting = real.schema.nesting
    tables = (real, synthetic)
    if nesting.time is None or not (real.n_rows and synthetic.n_rows):
        return
    for column in sorted(real.compared.columns, key=lambda column: column.span is None):
        name = column.name
        if nesting.depth(name) != OF_ROW or name == nesting.time or column.dtype.is_time:
            continue
        if key := nesting.series.get(name):
            for level in frequent_levels(synthetic.cells(key), MAX_TRAJECTORIES):
                title = f"{name}: {real.schema.named[key].label(int(level))}"
                yield (
                    title,
                    [np.where(t.cells(key) == level, t.values[name], np.nan) for t in tables],
                )
        elif column.is_numeric:
            yield name, [table.values[name] for table in tables]
        else:
            (level,) = frequent_levels(synthetic.cells(name), 1)
            title = f"{name} = {column.label(int(level))}"
            yield title, [(table.cells(name) == level).astype(float) for table in tables]


def _counts(sizes: tuple[Array, Array], min_people: int) -> str:
    bins = Bins.of_counts(sizes[1], MAX_COUNT_BINS)
    cells = [bins.index(each) for each in sizes]
    real, synthetic = (np.bincount(each[each != NO_CELL], minlength=len(bins)) for each in cells)
    shown = np.where(real >= min_people, real, np.nan)
    return panels.histogram(shown / len(sizes[0]), synthetic / len(sizes[1]), bins)


def _means(tables: tuple[Dataset, Dataset], cells: list[Array], least: int) -> str:
    schema = tables[0].schema
    assert schema.nesting.time is not None
    time = schema.named[schema.nesting.time]
    bins = Bins.of(tables[1].cells(time.name), time, MAX_TIME_BINS if time.span else MAX_TIMES)
    if bins.levels is not None:
        order = np.argsort(schema.nesting.moments(time.from_states(bins.levels.astype(int))))
        bins = Bins([bins.labels[place] for place in order], levels=bins.levels[order])
    lines = []
    for table, values in zip(tables, cells, strict=True):
        rows = pd.DataFrame({"value": values, "person": table.people})
        by_bin = rows.assign(bin=bins.index(table.cells(time.name))).dropna().groupby("bin")
        means = by_bin["value"].mean().where(by_bin["person"].nunique() >= least)
        lines.append(means.reindex(range(len(bins))).to_numpy())
    return panels.means(lines[0], lines[1], bins)
