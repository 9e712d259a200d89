"""How far each synthetic column, taken alone, is from the real one."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency, ks_2samp

from causynth.checks.fidelity.measures import column_shares, total_variation
from causynth.records import Array, Name, Record

CHANCE_RESAMPLES = 4
"""The limits leave chance a wide margin, so a rough estimate of it is enough."""
COLUMN_CHANCE_RATIO = 2
"""One column's distance varies more than the mean of all, and so may be this many times chance."""
NOTABLE_DISTANCE = 0.02
"""Above that. A smaller share of misplaced rows is not worth a reader's care."""
WELL_FILLED_ROWS = 50
"""The rows that a level needs before its share is held to a ratio."""
MAX_SHARE_RATIO = 3.0
"""Chance does not shrink a well-filled level so far, yet losing a rare one hardly moves a
distance."""
BEYOND_DOUBT = 1e-5
"""A p-value that hardly any of 1,000 sound columns reaches."""


class ColumnTest(Record):
    column: Name
    distance: float
    """The total variation, with a number in bins."""
    chance: float
    """The distance between two samples of real rows of the same sizes."""
    p_value: float
    """Kolmogorov and Smirnov's for a number, and that of χ² for a category."""
    has_skewed_level: bool
    """Whether a well-filled level's share in one table is many times that in the other."""

    @property
    def stands_out(self) -> bool:
        return self.has_skewed_level or self._excess > NOTABLE_DISTANCE

    def is_ruined(self, limit: float) -> bool:
        return self.has_skewed_level or (self._excess > limit and self.p_value < BEYOND_DOUBT)

    @property
    def _excess(self) -> float:
        return self.distance - COLUMN_CHANCE_RATIO * self.chance


def column_tests(
    real: Array,
    synthetic: Array,
    names: Sequence[Name],
    categorical: Array,
    units: Array,
    rng: np.random.Generator,
) -> list[ColumnTest]:
    """`units` has each real row's person or cluster."""
    chances = _distances_by_chance(real, len(synthetic), categorical, units, rng)
    shorter_rows = min(len(real), len(synthetic))
    tests = []
    for position, shares in enumerate(column_shares(real, synthetic, categorical)):
        real_shares, synthetic_shares = shares
        draws = shorter_rows * _draws_per_row(real[:, position], units)
        if categorical[position]:
            counts = [real_shares * len(real), synthetic_shares * len(synthetic)]
            p_value = chi2_contingency(counts).pvalue
        else:
            p_value = _kolmogorov_p_value(real[:, position], synthetic[:, position])
        test = ColumnTest(
            column=names[position],
            distance=total_variation(real_shares, synthetic_shares),
            chance=chances[position],
            p_value=p_value,
            has_skewed_level=_has_skewed_level(real_shares, synthetic_shares, draws),
        )
        tests.append(test)
    return tests


def _distances_by_chance(
    real: Array, synthetic_rows: int, categorical: Array, units: Array, rng: np.random.Generator
) -> Array:
    """Each column's mean distance between two bootstrap samples of units, of the tables' sizes."""
    count = units.max() + 1

    def resampled(rows: int) -> Array:
        drawn = rng.integers(count, size=math.ceil(count * rows / len(real)))
        return np.repeat(real, np.bincount(drawn, minlength=count)[units], axis=0)

    distances = []
    for _ in range(CHANCE_RESAMPLES):
        all_shares = column_shares(resampled(len(real)), resampled(synthetic_rows), categorical)
        distances.append([total_variation(*shares) for shares in all_shares])
    return np.mean(distances, axis=0)


def _kolmogorov_p_value(real: Array, synthetic: Array) -> float:
    real = real[~np.isnan(real)]
    synthetic = synthetic[~np.isnan(synthetic)]
    if min(len(real), len(synthetic)) < 2:
        return 1.0
    return ks_2samp(real, synthetic, method="asymp").pvalue


def _draws_per_row(cells: Array, units: Array) -> float:
    """What a whole person or cluster shares is drawn once, however many rows repeat it."""
    if units.max(initial=-1) + 1 == len(units):
        return 1.0
    values_in_units = pd.Series(cells).groupby(units).nunique(dropna=False)
    return len(values_in_units) / len(cells) if values_in_units.max() == 1 else 1.0


def _has_skewed_level(real_shares: Array, synthetic_shares: Array, draws: float) -> bool:
    larger = np.maximum(real_shares, synthetic_shares)
    smaller = np.minimum(real_shares, synthetic_shares)
    is_well_filled = larger * draws >= WELL_FILLED_ROWS
    return bool(np.any(is_well_filled & (larger > MAX_SHARE_RATIO * smaller)))
