"""Figures of people over time and of groups. Real people are shown only as aggregates."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causynth.arrays import frequent_levels
from causynth.data.dataset import Dataset
from causynth.data.nesting import OF_ROW
from causynth.records import Array, Name
from causynth.report import panels
from causynth.report.aggregates import NO_CELL, Bins
from causynth.report.canvas import (
    FULL_WIDTH,
    REAL_COLOUR,
    SMALL_FONT,
    SYNTHETIC_COLOUR,
    embedded,
    short,
)
from causynth.report.figures import PANELS_ACROSS

MAX_TRAJECTORIES = 2 * PANELS_ACROSS - 1
"""With the panel of counts, they fill two rows."""
MAX_COUNT_BINS = 12
MAX_TIME_BINS = 8
MAX_TIMES = 16
"""Of a round of visits. The labels of more would not fit a panel."""
MIN_PEOPLE_PER_MEAN = 20
"""However low `min_people` is. A mean of fewer says much of each, and is mostly noise."""


def course_figures(real: Dataset, synthetic: Dataset, min_people: int) -> Iterator[tuple[str, str]]:
    """Each figure's caption and image."""
    nesting = real.schema.nesting
    if nesting.cluster in synthetic.frame:
        sizes = np.bincount(real.units), np.bincount(synthetic.units)
        if image := _figure(None, sizes, "rows of a cluster", min_people):
            yield "The sizes of the clusters.", image
    if nesting.has_visits:
        sizes = np.bincount(real.people), np.bincount(synthetic.people)
        if image := _figure((real, synthetic), sizes, "rows of a person", min_people):
            yield _caption("Each person's number of rows", real), image
    yield from _of_linked(real, synthetic, min_people)


def _of_linked(real: Dataset, synthetic: Dataset, min_people: int) -> Iterator[tuple[str, str]]:
    for name in filter(synthetic.linked.__contains__, real.linked):
        tables = real.linked[name], synthetic.linked[name]
        sizes = (
            np.bincount(tables[0].parent_rows, minlength=real.n_rows),
            np.bincount(tables[1].parent_rows, minlength=synthetic.n_rows),
        )
        if image := _figure(tables, sizes, "rows of a parent", min_people):
            yield _caption(f"{name}: each parent's number of rows", tables[0]), image
        yield from _of_linked(*tables, min_people)


def _caption(counts: str, table: Dataset) -> str:
    if table.schema.nesting.time is None:
        return f"{counts}."
    return f"{counts}, and means over time, where at least {MIN_PEOPLE_PER_MEAN} people are seen."


@embedded
def _figure(
    tables: tuple[Dataset, Dataset] | None, sizes: tuple[Array, Array], title: str, min_people: int
) -> Figure | None:
    courses = list(_courses(*tables))[:MAX_TRAJECTORIES] if tables else []
    panel_rows = math.ceil((1 + len(courses)) / PANELS_ACROSS)
    figure = Figure((FULL_WIDTH, 0.3 + 2.0 * panel_rows))
    axes = figure.add_subplot(panel_rows, PANELS_ACROSS, 1)
    _draw_counts(axes, sizes, min_people)
    axes.set_title(title)
    for place, (name, cells) in enumerate(courses, start=2):
        assert tables is not None
        axes = figure.add_subplot(panel_rows, PANELS_ACROSS, place)
        _draw_means(axes, tables, cells, max(min_people, MIN_PEOPLE_PER_MEAN))
        axes.set_title(short(name))
    for axes in figure.axes:
        axes.tick_params(labelsize=SMALL_FONT)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper left", ncols=2)
    return figure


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


def _draw_counts(axes: Axes, sizes: tuple[Array, Array], min_people: int) -> None:
    bins = Bins.of_counts(sizes[1], MAX_COUNT_BINS)
    cells = [bins.index(each) for each in sizes]
    real, synthetic = (np.bincount(each[each != NO_CELL], minlength=len(bins)) for each in cells)
    shown = np.where(real >= min_people, real, np.nan)
    panels.draw_histogram(axes, shown / len(sizes[0]), synthetic / len(sizes[1]), bins)


def _draw_means(
    axes: Axes, tables: tuple[Dataset, Dataset], cells: list[Array], least: int
) -> None:
    schema = tables[0].schema
    assert schema.nesting.time is not None
    time = schema.named[schema.nesting.time]
    bins = Bins.of(tables[1].cells(time.name), time, MAX_TIME_BINS if time.span else MAX_TIMES)
    if bins.levels is not None:
        order = np.argsort(schema.nesting.moments(time.from_states(bins.levels.astype(int))))
        bins = Bins([bins.labels[place] for place in order], levels=bins.levels[order])
    for table, values, colour in zip(tables, cells, (REAL_COLOUR, SYNTHETIC_COLOUR), strict=True):
        rows = pd.DataFrame({"value": values, "person": table.people})
        by_bin = rows.assign(bin=bins.index(table.cells(time.name))).dropna().groupby("bin")
        means = by_bin["value"].mean().where(by_bin["person"].nunique() >= least)
        axes.plot(means.reindex(range(len(bins))), "o-", color=colour, markersize=3)
    panels.label_cells(axes.xaxis, bins, may_turn=True)
    axes.set_xlabel(short(time.name), fontsize=SMALL_FONT)
