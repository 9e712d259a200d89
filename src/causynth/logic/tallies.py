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


def possible_tallies(
    target: Column, sources: Sequence[Column], values: Values, units: Array
) -> Iterator[Summary]:
    """Such as a household's children: its rows with some level, or with an age under some cut."""
    counts = values[target.name][first_rows(units)]
    is_count = (counts % 1 == 0) & (counts >= 0) & (counts <= np.bincount(units))
    if np.count_nonzero(~is_count) > most_slips(len(counts)):
        return
    statistic: Statistic = "max" if len(target.points) == target.n_states == 2 else "sum"
    total = int(counts[is_count].sum())
    for source in sources:
        for counted in _ranges(source, values[source.name], units, statistic, total):
            yield Summary(
                column=target.name, statistic=statistic, source=source.name, counted=counted
            )


def _ranges(
    source: Column, cells: Array, units: Array, statistic: Statistic, total: int
) -> Iterator[tuple[float, float]]:
    """Only one cut from each end gives the right total."""
    if source.span is None:
        levels = frequent_levels(cells[~np.isnan(cells)], MAX_SEARCHED_LEVELS)
        yield from ((level, level) for level in levels)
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
