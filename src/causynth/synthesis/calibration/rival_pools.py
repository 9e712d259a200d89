"""Pools with several draws for each place, of which one is chosen."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from causynth.arrays import codes_of, less_group_means
from causynth.data.nesting import UNIT
from causynth.records import Array
from causynth.synthesis.calibration.equations import Equations
from causynth.synthesis.calibration.targets import Calibration, standard_scores
from causynth.synthesis.calibration.tilting import MIN_VARIANCE_SHARE
from causynth.synthesis.calibration.unit_pool import UnitPool
from causynth.synthesis.nested.helpers import Cells, helper_name, length, take

COUNT = helper_name("number of rows")
GROUP = helper_name("group")
RIDGE_OF_MEMBERS = 0.15
"""They undo only plain faults. A rare level may be a cluster's, and would bend the rest."""
MIN_RIDGE = 0.03
"""A feature whose variance is less than this among rivals is its place's, and is mostly let be."""


@dataclass(frozen=True)
class RivalPool(UnitPool):
    """A unit is one draw of a cluster's member, or of a parent's children."""

    places: Array
    """Of each draw."""

    def take(self, chosen: Array) -> Self:
        return replace(super().take(chosen), places=self.places[chosen])

    @cached_property
    def cells(self) -> Array:
        return codes_of(self.places)

    @property
    def ridge(self) -> float:
        return max(super().ridge, MIN_RIDGE)

    def contested(self, features: Array) -> Array:
        """Every place is filled, so the tilt must not count on favouring some."""
        within = less_group_means(features, [self.cells])
        can_change = within.std(axis=0) > MIN_VARIANCE_SHARE * np.abs(features).max(axis=0)
        return (within + features.mean(axis=0)) * can_change


@dataclass(frozen=True)
class MemberPool(RivalPool):
    def further_features(self, plain: Self) -> Array:
        """Likeness is left to the choice of clusters."""
        return self._within(self.values[GROUP])

    @property
    def ridge(self) -> float:
        return RIDGE_OF_MEMBERS


@dataclass(frozen=True)
class LinkedPool(RivalPool):
    """A draw may have no rows."""

    parents: Cells
    """A row for each draw."""
    counts: Calibration

    def take(self, chosen: Array) -> Self:
        return replace(super().take(chosen), parents=take(self.parents, chosen))

    def strict_features(self) -> Array:
        """The number of rows has a line instead."""
        return np.empty((len(self), 0))

    def _of_sizes(self, plain: Self) -> Array:
        equations = Equations.of(self.counts, plain._z_of_counts)
        return equations.features(self._z_of_counts)

    @cached_property
    def _z_of_counts(self) -> Array:
        values = self.parents | {COUNT: self._sizes}
        return standard_scores(self.counts.variables, values, len(self))

    @cached_property
    def _sizes(self) -> Array:
        return np.bincount(self.values[UNIT], minlength=length(self.parents))
