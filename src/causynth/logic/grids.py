"""Columns that have one row for each combination, as a state and a year do."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from causynth.data.relations import Values
from causynth.logic.evidence import Evidence
from causynth.records import Array, Name

GRID_REMEDY = 'If the rows are series over time, name whose they are as "person".'
MIN_FILLED_SHARE = 0.5
MIN_ROWS = 48
"""Chance then repeats a combination in all but one table of 100,000."""
MAX_COLUMNS = 3
"""Such as a site, a ward and a month."""
MAX_CANDIDATES = 20
"""The columns with the most even levels. They make about a thousand sets of three."""


def find_grid(real: Evidence, names: Sequence[Name]) -> list[Name]:
    """The fewest of these columns whose combinations never repeat, though most of them occur."""
    if real.rows < MIN_ROWS:
        return []
    sizes = {name: np.bincount(real.codes[name]) for name in names if name in real.columns}
    candidates = [name for name in sizes if sizes[name].min() >= real.min_people]
    candidates.sort(key=lambda name: sizes[name].std() / sizes[name].mean())
    for count in range(2, MAX_COLUMNS + 1):
        for chosen in combinations(candidates[:MAX_CANDIDATES], count):
            cells = math.prod(len(sizes[name]) for name in chosen)
            is_filled = MIN_FILLED_SHARE * cells <= real.rows <= cells
            if is_filled and not repeats(real.values, chosen).any():
                return [name for name in names if name in chosen]
    return []


def cells_of(values: Values, names: Sequence[Name]) -> Array:
    """A number for each row's combination."""
    columns = pd.DataFrame({place: values[name] for place, name in enumerate(names)})
    return columns.groupby(list(columns), dropna=False).ngroup().to_numpy()


def repeats(values: Values, names: Sequence[Name]) -> Array:
    """Which rows have an earlier one's combination."""
    return pd.Series(cells_of(values, names)).duplicated().to_numpy()
