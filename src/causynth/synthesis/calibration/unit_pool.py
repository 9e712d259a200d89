"""Whole people or clusters of the model, from which a sample is chosen."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from causynth.arrays import codes_of, unit_sums
from causynth.data.nesting import PERSON, UNIT, places_within
from causynth.records import Array
from causynth.synthesis.calibration.likeness import (
    correlations,
    steered_terms,
    terms_within_groups,
)
from causynth.synthesis.calibration.pool import BALANCED_QUANTILES, Pool

MIN_SPREAD_OF_SUMS = 0.02
"""Of the rows' own spread. A sum that varies less is fixed, as by a round of visits or by the
minutes of a day. Steering what rounding leaves of it would only pick odd units."""


@dataclass(frozen=True)
class UnitPool(Pool):
    unit_rows: float
    """How many rows the chosen units must have on average."""

    def __len__(self) -> int:
        return len(self._sizes)

    def take(self, chosen: Array) -> Self:
        units = np.arange(len(self))[chosen]
        new_units = np.repeat(np.arange(len(units)), self._sizes[units])
        rows = self._starts[units][new_units] + places_within(new_units)
        values = {name: cells[rows] for name, cells in self.values.items()}
        people = codes_of(new_units * self.n_rows + values[PERSON])
        return replace(self, values=values | {UNIT: new_units, PERSON: people})

    def rows_in(self, count: int) -> float:
        return count * self.unit_rows

    def summed(self, features: Array) -> Array:
        sums = unit_sums(features, self._owners, len(self))
        return sums * (sums.std(axis=0) > MIN_SPREAD_OF_SUMS * features.std(axis=0))

    def highest(self, codes: Array) -> Array:
        highest = np.zeros(len(self), dtype=int)
        np.maximum.at(highest, self._owners, codes)
        return highest

    def strict_features(self) -> Array:
        """Each unit's surplus of rows."""
        return (self._sizes - self.unit_rows)[:, None]

    def further_features(self, plain: Self) -> Array:
        return np.hstack([self.likeness_features(plain), self._within(), self._of_sizes(plain)])

    def likeness_features(self, plain: Self) -> Array:
        """They sum to 0 where rows are as alike within their units as they must be."""
        products, squares = plain._likeness_terms if plain is self else self._terms_beside(plain)
        exact = self.calibration.likeness
        targets = np.append(exact, correlations(*plain._likeness_terms)[len(exact) :])
        return self._of_ratios(products, squares, targets)

    def _within(self) -> Array:
        targets = self.calibration.slopes_within
        if not len(targets):
            return np.empty((len(self), 0))
        nesting = self.schema.nesting
        products, squares = terms_within_groups(
            self.calibration.variables, nesting, self.values, len(targets)
        )
        return self._of_ratios(products, squares, targets)

    def _of_ratios(self, products: Array, squares: Array, targets: Array) -> Array:
        """They sum to 0 where the products' sums over the squares' are the targets."""
        sums = self.summed(products - targets * squares)
        return sums * (sums.std(axis=0) > MIN_SPREAD_OF_SUMS * products.std(axis=0))

    def _of_sizes(self, plain: Self) -> Array:
        """The numbers of rows keep the model's distribution, which a blur would otherwise bend."""
        cuts = np.unique(np.quantile(plain._sizes, BALANCED_QUANTILES))
        shares = np.mean(plain._sizes[:, None] > cuts, axis=0)
        return (self._sizes[:, None] > cuts) - shares

    @cached_property
    def _likeness_terms(self) -> tuple[Array, Array]:
        return self._terms_beside(self)

    def _terms_beside(self, plain: Self) -> tuple[Array, Array]:
        variables = self.calibration.variables
        return steered_terms(variables, self.schema.nesting, self.values, plain.values)

    @property
    def _owners(self) -> Array:
        """Of each row, that which is chosen as a whole."""
        return self.values[UNIT]

    @cached_property
    def _sizes(self) -> Array:
        return np.bincount(self._owners)

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum(self._sizes) - self._sizes
