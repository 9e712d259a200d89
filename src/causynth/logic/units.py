"""What the searches for rules on whole units share: the units to search, and the test."""

import numpy as np

from causynth.logic.chance import MAX_LOG_CHANCE
from causynth.logic.evidence import MAX_SLIPS_PER_EXPECTED, most_slips
from causynth.records import Array

MIN_SEARCHED_UNITS = 40
"""What holds in so many is no accident, and each further one costs time."""


def rows_of_first_units(units: Array, max_rows: int) -> Array:
    """Of as many whole units as fit, and of enough to bear out a rule."""
    affordable = np.searchsorted(np.bincount(units).cumsum(), max_rows)
    return np.flatnonzero(units < max(affordable, MIN_SEARCHED_UNITS))


def count_units_with(is_marked: Array, units: Array) -> int:
    return len(np.unique(units[is_marked]))


def beats_chance(slips: int, by_chance: float, units: int) -> bool:
    """Whether a rule is clear that so many of the units break, and so many would once shuffled."""
    are_rare = slips <= min(most_slips(units), MAX_SLIPS_PER_EXPECTED * by_chance)
    return are_rare and by_chance > -MAX_LOG_CHANCE


def shuffled_around_gaps(cells: Array) -> Array:
    """The gaps stay where they are, since they bear nothing out."""
    shuffled = cells.copy()
    is_filled = ~np.isnan(cells)
    shuffled[is_filled] = np.random.default_rng(0).permutation(cells[is_filled])
    return shuffled
