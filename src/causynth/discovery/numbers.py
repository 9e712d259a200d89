"""The cost of a number given its parents: its negative log-likelihood, plus charges.

The model is h(number) = f(parents) + noise. h is a learned rising transform, f is additive,
additive with products, or a curve of one weighted sum, and the noise may have any shape. Those
freedoms tell cause from effect wherever the data is not linear and Gaussian.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, xlogy

from causynth.discovery.parents import Parents
from causynth.discovery.regressions import NumberFit, NumberRegression
from causynth.discovery.single_index import single_index_fit
from causynth.discovery.transforms import RisingTransforms
from causynth.records import Array

MAX_PARENTS_WITH_PRODUCTS = 5
"""The pairs to try grow as the square of the parents."""
MIN_ROWS_FOR_A_SINGLE_INDEX = 200
"""In fewer rows a curve seldom repays the charges of its knots, so it is not tried."""
ROOT_ROWS_PER_NOISE_BIN = 3
NOISE_BIN_RANGE = (3, 24)
"""The noise of n rows is counted in √n / 3 bins. More show finer shapes, and are charged more."""


@dataclass(frozen=True)
class RowFit:
    """What the model says of each row."""

    signal: Array
    """f(parents)."""
    noise: Array
    log_likelihoods: Array


class NumberCost:
    def __init__(self, numbers: Array, charge: float, design_effect: float) -> None:
        """`charge` is the price of one parameter. `design_effect` is that of the number with
        itself, and bears on what describes it alone: h and the noise's shape."""
        self.rows = len(numbers)
        self.charge = charge
        self.design_effect = design_effect
        self.transforms = RisingTransforms(numbers, charge, design_effect)
        bins = (self.rows / design_effect) ** 0.5 / ROOT_ROWS_PER_NOISE_BIN
        self.noise_bins = int(np.clip(bins, *NOISE_BIN_RANGE))

    def fit(self, parents: Parents) -> tuple[float, Array]:
        """The cost, and the weights of h. First h is learned, then f, then the noise's shape."""
        weights, transform_cost, fit = self._transform_and_regression(parents)
        shape_gain = self._shape_gain(self._noise_bin_of_each_row(fit))
        return transform_cost + fit.cost(self.charge) - shape_gain, weights

    def fit_by_row(self, parents: Parents) -> RowFit:
        weights, _, fit = self._transform_and_regression(parents)
        noise = fit.residuals / np.sqrt(fit.noise_variance)
        gaussian = -(noise**2 + np.log(fit.noise_variance)) / 2
        log_likelihoods = gaussian + self.transforms.log_slopes(weights)
        bin_of_row = self._noise_bin_of_each_row(fit)
        if self._shape_gain(bin_of_row) > 0:
            ratios_to_mean = np.bincount(bin_of_row) * self.noise_bins / self.rows
            log_likelihoods += np.log(ratios_to_mean[bin_of_row])
        signal = self.transforms.apply(weights) - fit.residuals
        return RowFit(signal, noise, log_likelihoods)

    def _transform_and_regression(self, parents: Parents) -> tuple[Array, float, NumberFit]:
        """The weights of h, their cost, and the best f."""
        covariances = parents.features.T @ self.transforms.terms / self.rows
        inverse_gram = np.linalg.inv(parents.gram)
        explained = covariances.T @ inverse_gram @ covariances
        weights, transform_cost = self.transforms.best(self.transforms.covariance - explained)

        regression = NumberRegression(
            target=self.transforms.apply(weights),
            parents=parents,
            covariances=covariances @ weights,
            inverse_gram=inverse_gram,
            charge=self.charge,
        )
        fit = min(self._fits(regression), key=lambda fit: fit.cost(self.charge))
        return weights, transform_cost, fit

    def _fits(self, regression: NumberRegression) -> list[NumberFit]:
        """The forms of f that are worth a try."""
        parents = regression.parents
        additive = regression.additive()
        fits = [additive]
        if 1 < len(parents.nodes) <= MAX_PARENTS_WITH_PRODUCTS:
            fits.append(regression.with_products(additive))
        if parents.include_a_number and self.rows >= MIN_ROWS_FOR_A_SINGLE_INDEX:
            fits.append(single_index_fit(regression))
        return fits

    def _noise_bin_of_each_row(self, fit: NumberFit) -> Array:
        standard_residuals = fit.residuals / np.sqrt(fit.noise_variance)
        quantiles = ndtr(standard_residuals)
        return (quantiles * self.noise_bins).astype(int).clip(0, self.noise_bins - 1)

    def _shape_gain(self, bin_of_row: Array) -> float:
        """What a histogram of the noise gains over a Gaussian, if that pays a nat for each bin.

        The bins are equally likely under the Gaussian, so the gain is Σ count log(count / mean).
        """
        bins = self.noise_bins
        counts = np.bincount(bin_of_row, minlength=bins)

        ratios_to_mean = counts * bins / self.rows
        gain = float(xlogy(counts, ratios_to_mean).sum())
        charges = self.design_effect * bins
        return max(gain - charges, 0.0)
