"""Pools with several draws for each place, of which one is chosen."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from causynth.arrays import codes_of, less_group_means
from causynth.data.nesting import PERSON, UNIT
from causynth.records import Array
from causynth.synthesis.calibration.equations import Equations
from causynth.synthesis.calibration.pool import Pool
from causynth.synthesis.calibration.targets import Calibration, standard_scores
from causynth.synthesis.calibration.tilting import MIN_VARIANCE_SHARE
from causynth.synthesis.calibration.unit_pool import UnitPool
from causynth.synthesis.nested.encounters import PARENT
from causynth.synthesis.nested.helpers import Cells, helper_name, length, take

COUNT = helper_name("number of rows")
MIN_RIDGE = 0.03
"""A feature whose variance is less than this among rivals is its place's, and is mostly let be."""


@dataclass(frozen=True)
class RivalPool(UnitPool):
    """Its `cells` are the places."""

    @property
    def ridge(self) -> float:
        return max(super().ridge, MIN_RIDGE)

    def precision_features(self, reference: Pool) -> Array:
        """An error is made of whole units, which rivals are only parts of."""
        return np.empty((len(self), 0))

    def contested(self, features: Array) -> Array:
        """Every place is filled, so the tilt must not count on favouring some."""
        assert self.cells is not None
        within = less_group_means(features, [self.cells])
        can_change = within.std(axis=0) > MIN_VARIANCE_SHARE * np.abs(features).max(axis=0)
        return (within + features.mean(axis=0)) * can_change


@dataclass(frozen=True)
class MemberPool(RivalPool):
    """Several draws of the same clusters, one after another. Their people are chosen one by one."""

    places: int
    """The people of each draw."""

    @cached_property
    def cells(self) -> Array:
        return np.arange(len(self)) % self.places

    def further_features(self, plain: Self) -> Array:
        """Likeness is left to the choice of clusters."""
        return self._within()

    @property
    def _owners(self) -> Array:
        return self.values[PERSON]


@dataclass(frozen=True)
class LinkedPool(RivalPool):
    """A unit is one draw of a parent's children. It may have no rows."""

    parents: Cells
    """A row for each draw."""
    counts: Calibration

    def take(self, chosen: Array) -> Self:
        return replace(super().take(chosen), parents=take(self.parents, chosen))

    @cached_property
    def cells(self) -> Array:
        return codes_of(self.parents[PARENT])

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
