"""Regressions of a number on its parents that are linear in their coefficients, and their cost."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from causynth.discovery.parents import Parents
from causynth.discovery.screening import variance_explained_by
from causynth.records import Array

MIN_NOISE_VARIANCE = 1e-14
"""An exact fit would otherwise have an infinite likelihood."""
MIN_TESTED_NOISE_VARIANCE = 1e-9
"""In a Wald test the noise is found by subtraction, and rounding can make that negative."""
MAX_FACTOR_OF_A_PRODUCT = 3
"""In standard deviations. The product of two extreme values would otherwise fit its own row."""
CHARGES_OF_A_PRODUCT = 1.5
"""A product must gain so many charges to be kept, since every pair of parents gets a try."""
PRODUCT_RIDGE = 1e-9
"""Keeps the coefficient finite where a product adds nothing to its factors."""


@dataclass(frozen=True)
class NumberFit:
    residuals: Array
    parameters: float
    """Each counted as often as its inflation says."""

    @property
    def noise_variance(self) -> float:
        return max(self.residuals @ self.residuals / len(self.residuals), MIN_NOISE_VARIANCE)

    def cost(self, charge: float) -> float:
        """With Gaussian noise: n/2 log σ², a charge for each parameter, and AICc's correction."""
        rows = len(self.residuals)
        small_sample_correction = (self.parameters + 1) / max(rows - self.parameters - 2, 1)
        charges = self.parameters * (charge + small_sample_correction)
        return rows / 2 * np.log(self.noise_variance) + charges


@dataclass(frozen=True)
class NumberRegression:
    target: Array
    parents: Parents
    covariances: Array
    """Of the parents' features with the target."""
    inverse_gram: Array
    charge: float
    """The price of one parameter."""

    def coefficients_on(self, columns: list[int]) -> Array:
        """By least squares on these of the parents' features."""
        gram = self.parents.gram[np.ix_(columns, columns)]
        return np.linalg.solve(gram, self.covariances[columns])

    def additive(self) -> NumberFit:
        """On each parent's plain features, and on its curves if by a Wald test they pay."""
        rows, width = self.parents.features.shape
        coefficients = self.inverse_gram @ self.covariances
        unexplained = self.target.var() - self.covariances @ coefficients
        degrees_of_freedom = max(rows - width - 1, 1)
        noise_variance = max(unexplained, MIN_TESTED_NOISE_VARIANCE) * rows / degrees_of_freedom

        kept: list[int] = []
        parameters = 0.0
        for parent in self.parents.nodes:
            explained = variance_explained_by(parent.curve_columns, coefficients, self.inverse_gram)
            gain = rows / 2 * np.log1p(explained / noise_variance)
            curves_pay = gain > self.charge * parent.inflation * len(parent.curve_columns)
            columns = parent.columns if curves_pay else parent.plain_columns
            kept += columns
            parameters += parent.inflation * len(columns)
        fitted = self.parents.features[:, kept] @ self.coefficients_on(kept)
        return NumberFit(self.target - fitted, parameters)

    def with_products(self, fit: NumberFit) -> NumberFit:
        """The fit with each product of two parents' first features that pays, in turn."""
        rows = len(self.target)
        residuals = fit.residuals
        parameters = fit.parameters
        varying = [parent for parent in self.parents.nodes if parent.block.plain_width > 0]
        factors = [_factor(parent.block.features) for parent in varying]
        for i, j in combinations(range(len(varying)), 2):
            product = _interaction(factors[i], factors[j])
            # A product changes from visit to visit if either factor does.
            inflation = min(varying[i].inflation, varying[j].inflation)
            cross_product = product @ residuals
            coefficient = cross_product / (product @ product + PRODUCT_RIDGE)
            # The gain is about n/2 times the share of the sum of squares that is explained.
            needed_share = CHARGES_OF_A_PRODUCT * self.charge * inflation / (rows / 2)
            if coefficient * cross_product > needed_share * (residuals @ residuals):
                residuals = residuals - coefficient * product
                parameters += inflation
        return NumberFit(residuals, parameters)


def _factor(features: Array) -> Array:
    return features[:, 0].clip(-MAX_FACTOR_OF_A_PRODUCT, MAX_FACTOR_OF_A_PRODUCT)


def _interaction(first: Array, second: Array) -> Array:
    """The product, less its mean and its projection on each factor."""
    product = first * second
    along_first = first * (first @ product) / (first @ first)
    along_second = second * (second @ product) / (second @ second)
    return product - (product.mean() + along_first + along_second)
