"""Finding the columns that count some of a unit's rows, or say whether it has any such row."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from causynth.arrays import frequent_levels
from causynth.data.columns import Column
from causynth.data.nesting import first_rows
from causynth.data.relations import Values
from causynth.data.summaries import Statistic, Summary
from causynth.logic.evidence import most_slips
from causynth.records import Array

MAX_SEARCHED_LEVELS = 12
"""Of each column, the commonest."""
MAX_GAP_OF_TOTALS = 0.1
"""Between a level's rows and the supposed counts of them. It only saves time."""


def possible_tallies(
    target: Column, sources: Sequence[Column], values: Values, units: Array
) -> Iterator[Summary]:
    """Such as a household's children: its rows with a level, an age under a cut, or any value."""
    counts = values[target.name][first_rows(units)]
    is_count = (counts % 1 == 0) & (counts >= 0) & (counts <= np.bincount(units))
    if np.count_nonzero(~is_count) > most_slips(len(counts)):
        return
    statistic: Statistic = "max" if len(target.points) == target.n_states == 2 else "sum"
    total = int(counts[is_count].sum())
    for source in sources:
        for counted in _ranges(source, values[source.name], units, statistic, total):
            if statistic == "sum" or not _parts_all_rows(values[source.name], counted, units):
                yield Summary(
                    column=target.name, statistic=statistic, source=source.name, counted=counted
                )


def _parts_all_rows(cells: Array, counted: tuple[float, float], units: Array) -> bool:
    """Whether no row of a unit with such rows is like one of the others.

    The column may then as well be their cause, as a sex is of a hormone.
    """
    low, high = counted
    is_marked = np.isin(units, units[(cells >= low) & (cells <= high)])
    others = pd.Series(cells[~is_marked])
    if low == high:
        return not others.dropna().isin(cells[is_marked]).any()
    return not pd.Series(cells[is_marked]).between(others.min(), others.max()).any()


def _ranges(
    source: Column, cells: Array, units: Array, statistic: Statistic, total: int
) -> Iterator[tuple[float, float]]:
    """Only one cut from each end gives the right total."""
    if source.gaps and statistic == "sum":
        yield -np.inf, np.inf
    if source.span is None:
        levels = frequent_levels(cells[~np.isnan(cells)], MAX_SEARCHED_LEVELS)
        for level in levels:
            of_units = np.bincount(units[cells == level])
            count = of_units.sum() if statistic == "sum" else np.count_nonzero(of_units)
            if abs(count - total) <= MAX_GAP_OF_TOTALS * total + most_slips(0):
                yield level, level
    if not source.is_quantity:
        return
    for sign in (1, -1):
        signed = pd.Series(sign * cells)
        deciding = signed if statistic == "sum" else signed.groupby(units).min()
        in_order = np.sort(deciding.dropna().to_numpy())
        if not 0 < total < len(in_order):
            continue
        last = in_order[total - 1]
        beyond = signed[signed > last]
        if len(beyond):
            cut = float(last + beyond.min()) / 2
            yield (-np.inf, cut) if sign == 1 else (-cut, np.inf)
