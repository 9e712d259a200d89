"""Generalised linear models whose groups of weights are shrunk as far as the evidence says.

Each group has a Gaussian prior whose variance is estimated from the data, so this is a Gaussian
process with one kernel for each group.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from causynth.records import Array
from causynth.synthesis.engines.smooth.families import (
    REWEIGHTED_FAMILIES,
    Family,
    damped,
    first_intercept,
    linearised,
)

FLAT_VARIANCE = 1e3
"""No prior is wider. It hardly shrinks a standardised weight, yet collinear ones stay finite."""
FIRST_NOISE = 0.5
"""The fit starts halfway between explaining all of a standardised response and none of it."""
MIN_NOISE = 1e-12
"""Variances are divided by the noise's, which an exact fit would bring to 0."""
LOGIT_NOISE = 4
"""The variance of a logistic fit's working response, 1 / μ(1 − μ), at even odds."""
DIAGONAL_JITTER = 1e-13
"""A share of the diagonal, added so that rounding cannot make Cholesky's method fail."""
MAX_EVIDENCE_ROUNDS = 40
SETTLED_CHANGE = 1e-5
"""A fit ends when a round changes its predictions by a mean square of less than this share of the
noise's variance. The limit on rounds bounds the time where that is slow to come."""


@dataclass(frozen=True)
class Prior:
    """A group's variance is pulled towards `size` × the noise's, as by `strength` weights."""

    size: float
    strength: float
    doubt: float = 0.0
    """Extra degrees of freedom charged to the group, so that noise alone does not switch it on."""

    def first_variance(self, n_groups: int) -> float:
        """The groups start with equal parts of a standardised response's variance."""
        return FLAT_VARIANCE if math.isinf(self.size) else 1 / n_groups

    def next_variance(self, sum_of_squares: float, degrees: float, noise: float) -> float:
        """MacKay's Σw² / γ, for a group that uses γ degrees of freedom, with the pull and doubt."""
        if math.isinf(self.size):
            return FLAT_VARIANCE
        pull = self.strength * self.size * noise
        charged = degrees + self.doubt * min(degrees, 1) + self.strength
        return min((sum_of_squares + pull) / charged, FLAT_VARIANCE)


UNSHRUNK = Prior(size=np.inf, strength=1.0)


def fit_groups(
    design: Array,
    groups: Array,
    priors: Sequence[Prior],
    y: Array,
    family: Family,
    precision: Array | None = None,
) -> tuple[Array, Array]:
    """The weights, and each row's leverage: how far its fitted value follows its own response.

    The design's first column holds ones. `groups` gives the place of each column's prior, and
    `precision` weights the rows of a "mean" or a "scale". The weights and the variances are
    estimated in turn, each given the other, until the fit settles (MacKay 1992).
    """
    if precision is None:
        precision = np.ones(len(y))
    fit = _GroupedFit(design, groups, priors, y, family, precision)
    for _ in range(MAX_EVIDENCE_ROUNDS):
        previous = fit.predictor
        step = fit.update_weights()
        fit.update_variances(step)
        change = np.mean(step.row_weights * (fit.predictor - previous) ** 2)
        if change < SETTLED_CHANGE * fit.noise:
            break
    leverage = step.row_weights * step.ridge.prediction_variances(design)
    return fit.weights, leverage


class _WeightStep(NamedTuple):
    """The weighted ridge regression that gave the latest weights."""

    working_response: Array
    row_weights: Array
    ridge: "_Ridge"


@dataclass
class _GroupedFit:
    """The arguments of `fit_groups`, and its estimates so far."""

    design: Array
    groups: Array
    priors: Sequence[Prior]
    y: Array
    family: Family
    precision: Array

    def __post_init__(self) -> None:
        n_groups = len(self.priors)
        self.variances = np.array([prior.first_variance(n_groups) for prior in self.priors])
        self.noise = 1.0 if self.family == "logit" else FIRST_NOISE
        self.weights = np.zeros(len(self.groups))
        self.weights[0] = first_intercept(self.family, self.y)
        self.predictor = self.design @ self.weights
        self._gram: Array | None = None

    def update_weights(self) -> _WeightStep:
        """Given the variances: one step of penalised, iteratively reweighted least squares."""
        response, row_weights = linearised(self.family, self.y, self.predictor, self.precision)
        is_reweighted = self.family in REWEIGHTED_FAMILIES
        if self._gram is None or is_reweighted:
            weighted = self.design * np.sqrt(row_weights)[:, None]
            self._gram = weighted.T @ weighted

        relative_variances = self.variances[self.groups] / self.noise
        ridge = _Ridge(self._gram, relative_variances)
        moments = self.design.T @ (row_weights * response)
        solved = ridge.solve(moments)
        if is_reweighted:
            solved = damped(
                self.family, self.weights, solved, self.design, self.y, relative_variances
            )
        self.weights = solved
        self.predictor = self.design @ solved
        return _WeightStep(response, row_weights, ridge)

    def update_variances(self, step: _WeightStep) -> None:
        """Given the weights: a step towards the greatest evidence, by MacKay's (1992) fixed point.

        A group that uses γ degrees of freedom gets the variance Σw² / γ. The noise gets the
        residual sum of squares over the n − Σγ that are left.
        """
        degrees = np.bincount(self.groups, step.ridge.degrees_of_freedom())
        if self.family != "logit":
            residuals = step.working_response - self.predictor
            self.noise = _noise_variance(residuals, step.row_weights, degrees.sum())

        squares = np.bincount(self.groups, self.weights**2)
        unit = _prior_unit(self.family, self.noise)
        for group, prior in enumerate(self.priors):
            self.variances[group] = prior.next_variance(squares[group], degrees[group], unit)


class _Ridge:
    """The inverse of A = XᵀWX + D⁻², where D² holds each weight's prior variance over the noise's.

    It factorises LLᵀ = D XᵀWX D + I instead, which stays well conditioned as a variance nears 0.
    Then A⁻¹ = D L⁻ᵀ L⁻¹ D.
    """

    def __init__(self, gram: Array, relative_variances: Array) -> None:
        self.spreads = np.sqrt(relative_variances)
        system = gram * np.outer(self.spreads, self.spreads)
        jitter = DIAGONAL_JITTER * system.diagonal()
        system[np.diag_indices_from(system)] += 1 + jitter
        factor = np.linalg.cholesky(system)
        self.inverse_factor, _ = lapack.dtrtri(factor, lower=True)

    def solve(self, moments: Array) -> Array:
        """A⁻¹ XᵀWy, from XᵀWy."""
        half_solved = self.inverse_factor @ (self.spreads * moments)
        return self.spreads * (self.inverse_factor.T @ half_solved)

    def degrees_of_freedom(self) -> Array:
        """For each weight, 1 − its posterior variance over its prior one."""
        variance_left = np.einsum("ij,ij->j", self.inverse_factor, self.inverse_factor)
        return 1 - variance_left

    def prediction_variances(self, design: Array) -> Array:
        """xᵀA⁻¹x for each row x."""
        whitened = (design * self.spreads) @ self.inverse_factor.T
        return np.square(whitened).sum(axis=1)


def _noise_variance(residuals: Array, row_weights: Array, used_degrees: float) -> float:
    residual_degrees = max(len(residuals) - used_degrees, 1)
    return max(row_weights @ residuals**2 / residual_degrees, MIN_NOISE)


def _prior_unit(family: Family, noise: float) -> float:
    """The noise's variance on the scale of the link, of which a prior's `size` is a multiple."""
    if family == "logit":
        return LOGIT_NOISE
    if family == "count":
        return 1  # That of a Poisson's working response, 1 / μ, at a mean of 1.
    return noise
