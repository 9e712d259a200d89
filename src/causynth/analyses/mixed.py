"""A linear mixed model: y = x β + z u + ε, where each unit has its own u (Laird and Ware 1982).

It works on each unit's sums, and so takes milliseconds where statsmodels takes seconds. A
synthesizer fits one for every column, and again in every refit of the audit.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from causynth.arrays import unit_sums
from causynth.records import Array

START = 0.7
"""Each effect's spread, in that of the noise, where the search begins."""
MAX_RELATIVE_SPREAD = 1_000
"""Keeps the search finite where a column does not vary within units at all."""
MIN_SINGULAR_SHARE = 1e-10
"""Of the largest. A smaller direction is the error of floating point."""
TINY = 1e-12


@dataclass(frozen=True)
class MixedFit:
    weights: Array
    weights_covariance: Array
    effects_covariance: Array
    noise: float
    """The variance of ε."""
    deviance: float
    """−2 log likelihood, but for a constant."""

    @classmethod
    def of(
        cls, y: Array, x: Array, z: Array, units: Array, is_restricted: bool = False
    ) -> "MixedFit":
        """By maximum likelihood, or REML. The search is over the effects' Cholesky factor, in
        units of the noise, as in lme4 (Bates et al. 2015). `z` should be about standardised."""
        basis = _independent_basis(x)
        both = np.column_stack([x @ basis, y])
        z_z = unit_sums(z[:, :, None] * z[:, None, :], units)
        z_both = np.stack([unit_sums(both * each[:, None], units) for each in z.T], axis=1)
        squares = both.T @ both
        size = z.shape[1]
        lower = np.tril_indices(size)
        freedom = len(y) - basis.shape[1] * is_restricted

        def fit_at(entries: Array) -> "MixedFit":
            factor = np.zeros((size, size))
            factor[lower] = entries
            inner = np.eye(size) + factor.T @ z_z @ factor
            scaled = (factor.T @ z_both).reshape(-1, both.shape[1])
            solved = (np.linalg.inv(inner) @ factor.T @ z_both).reshape(scaled.shape)
            left = squares - scaled.T @ solved
            inverse = np.linalg.pinv(left[:-1, :-1], hermitian=True)
            weights = inverse @ left[:-1, -1]
            noise = max(left[-1, -1] - weights @ left[:-1, -1], TINY * squares[-1, -1]) / freedom
            deviance = freedom * np.log(noise + TINY) + np.linalg.slogdet(inner)[1].sum()
            if is_restricted:
                deviance += np.linalg.slogdet(left[:-1, :-1])[1]
            of_weights = noise * basis @ inverse @ basis.T
            return cls(basis @ weights, of_weights, noise * factor @ factor.T, noise, deviance)

        start = START * np.eye(size)[lower]
        bounds = [(-MAX_RELATIVE_SPREAD, MAX_RELATIVE_SPREAD)] * len(start)
        best = minimize(lambda entries: fit_at(entries).deviance, start, bounds=bounds)
        return fit_at(best.x)


def _independent_basis(x: Array) -> Array:
    """Times this, `x` is orthonormal. Collinear columns make the deviance too rough to search."""
    _, sizes, directions = np.linalg.svd(x, full_matrices=False)
    is_kept = sizes > MIN_SINGULAR_SHARE * sizes[0]
    return directions[is_kept].T / sizes[is_kept]


def posterior(
    z_z: Array, z_residuals: Array, covariance: Array, noise: float
) -> tuple[Array, Array]:
    """The mean and the covariance of each unit's effects, from its sums of z zᵀ and of z r."""
    widened = noise * np.eye(len(covariance)) + z_z @ covariance
    gains = covariance @ np.linalg.inv(widened)
    return (gains @ z_residuals[:, :, None])[:, :, 0], noise * gains


def whitened_residuals(
    residuals: Array, z: Array, units: Array, covariance: Array, noise: float
) -> tuple[Array, Array]:
    """V⁻¹ r for each row, and for each unit the scores of the variances.

    The rows' x times the first sum to 0 at the weights' estimate, and the second at the variances'.
    """
    z_z = unit_sums(z[:, :, None] * z[:, None, :], units)
    effects, spreads = posterior(z_z, unit_sums(z * residuals[:, None], units), covariance, noise)
    whitened = (residuals - np.sum(z * effects[units], axis=1)) / noise

    z_whitened = unit_sums(z * whitened[:, None], units)
    z_inverse_z = (z_z - z_z @ spreads @ z_z / noise) / noise
    of_effects = z_whitened[:, :, None] * z_whitened[:, None, :] - z_inverse_z
    traces = (np.bincount(units) - np.trace(spreads @ z_z, axis1=1, axis2=2) / noise) / noise
    of_noise = unit_sums(np.square(whitened), units) - traces
    first, second = np.tril_indices(z.shape[1])
    return whitened, np.column_stack([of_effects[:, first, second], of_noise])
