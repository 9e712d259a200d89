"""One contrast in one table: its rows, its covariates, and its estimate with an interval."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from causynth.analyses.estimators import (
    adjusted_difference,
    arms_overlap,
    doubly_robust,
    log_hazard_ratio,
)
from causynth.analyses.intervals import Interval
from causynth.arrays import stack
from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.data.encoding import Encoder
from causynth.data.limits import MAX_CAUSE_LEVELS
from causynth.records import Array

MIN_DEGREES_OF_FREEDOM = 3
"""With fewer, Student's t has no variance, and the interval says nothing."""
MIN_ARM_CLUSTERS = 2
"""One cluster shows nothing of how clusters vary."""
FITTED_MEANS = 2
"""One for each arm, or an intercept and a slope. Each costs a degree of freedom."""


@dataclass(frozen=True)
class Observations:
    """The rows that have both the treatment and the outcome of a contrast."""

    used: Array
    """Which of the dataset's rows those are."""
    y: Array
    dose: Array
    """0 and 1 if it `has_arms`."""
    has_arms: bool
    cells: Array
    """Of the columns of the `adjustment`."""
    adjustment: list[Column]
    people: Array
    happened: Array | None = None
    """If the estimate is a log hazard ratio: whether each `y` is an event's time."""

    @classmethod
    def of(
        cls, dataset: Dataset, y: Array, dose: Array, has_arms: bool, adjustment: list[Column]
    ) -> Self:
        used = ~np.isnan(dose) & ~np.isnan(y)
        cells = stack([dataset.cells(column.name) for column in adjustment], dataset.n_rows)
        people = _renumbered(dataset.people[used])
        return cls(used, y[used], dose[used], has_arms, cells[used], adjustment, people)

    def censored(self, happened: Array) -> Self:
        """`happened` has an entry for each of the dataset's rows."""
        return replace(self, happened=happened[self.used])

    def smallest_arm(self, units: Array) -> float:
        """In distinct units. The two halves of a dose's range count as its arms."""
        dose = self.dose
        if self.happened is not None:  # A hazard is learned from the events.
            units = units[self.happened == 1]
            dose = dose[self.happened == 1]
        if not self.has_arms:
            return len(np.unique(units)) / 2
        return min(len(np.unique(units[dose == arm])) for arm in (0, 1))

    def estimate(self, is_doubly_robust: bool, clusters: Array | None = None) -> Interval | None:
        """The errors are clustered by person, or else by these labels of all the dataset's rows.

        None if there are too few of those for an interval.
        """
        units = self.people if clusters is None else _renumbered(clusters[self.used])
        if self.smallest_arm(units) < MIN_ARM_CLUSTERS:
            return None
        free_rows = len(self.y) - self._covariate_weights
        freedom = min(free_rows, units.max() + 1) - FITTED_MEANS
        if freedom < MIN_DEGREES_OF_FREEDOM:
            return None
        if self.happened is not None:
            estimate = log_hazard_ratio(self.y, self.happened, self.dose, self.covariates, units)
            return None if estimate is None else Interval.around(*estimate, freedom)
        if is_doubly_robust and self._covariate_weights:
            rng = np.random.default_rng(0)
            value, error = doubly_robust(
                self.y, self.dose, self.covariates, rng, self.people, units
            )
        else:
            value, error = adjusted_difference(self.y, self.dose, self.covariates, units)
        return Interval.around(value, error, freedom)

    @cached_property
    def can_be_weighted(self) -> bool:
        """Whether the two arms are alike enough in their covariates."""
        return not self._covariate_weights or arms_overlap(self.dose, self.covariates)

    @cached_property
    def covariates(self) -> Array:
        return covariates_of(self.cells, self.adjustment)

    @cached_property
    def _covariate_weights(self) -> int:
        return int(np.linalg.matrix_rank(self.covariates)) if self.covariates.size else 0


def covariates_of(all_cells: Array, columns: list[Column]) -> Array:
    """Centred regressors. A number's gaps get its mean, and an indicator of their own."""
    blocks = [np.empty((len(all_cells), 0))]
    for column, cells in zip(columns, all_cells.T, strict=True):
        is_missing = np.isnan(cells)
        if is_missing.all():
            continue
        if column.span is None:
            regressors = Encoder.fit(cells, MAX_CAUSE_LEVELS).encode(cells)
        else:
            scores = np.nan_to_num(Encoder.fit(cells).encode(cells))
            regressors = np.column_stack([scores, is_missing])
        blocks.append(regressors - regressors.mean(axis=0))
    return np.hstack(blocks)


def _renumbered(labels: Array) -> Array:
    return np.unique(labels, return_inverse=True)[1]
