"""The likelihood of one cause's piecewise constant hazard, with weights shrunk by evidence.

It is that of a Poisson regression on each row's pieces (Holford 1980). A regressor is a feature of
the row times a shape in time, so the table of rows and pieces is never written out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from causynth.records import Array
from causynth.synthesis.engines.smooth.basis import Term
from causynth.synthesis.engines.smooth.evidence import Prior

MAX_LOG_RATE = 30.0
"""A rate beyond e to the ±30 is as good as 0 or infinite, and would overflow in sums."""
MAX_NEWTON_ROUNDS = 20
MAX_HALVINGS = 12
SETTLED_CHANGE = 0.02
"""A fit ends when a round moves the weights by a χ² of less, which is far within their errors."""
EVIDENCE_ROUNDS = 8
"""For each of Newton's. They reuse its curvature, and so cost no pass over the rows."""
LEAST_VARIANCE = 1e-10
"""A prior is no narrower, so that it can be inverted."""
MIN_NEW_INFORMATION = 1e-6
"""A share of a block's own. A direction with less left beside the fitted ones is not tested."""


@dataclass(frozen=True, eq=False)
class Block:
    """Weights with one prior: each feature of a term, times each shape."""

    term: Term | None
    """None for the baseline, whose only feature is 1."""
    shapes: Array
    """Pieces × shapes."""
    prior: Prior


@dataclass(frozen=True)
class Spells:
    """Rows × pieces: the time at risk, and whether the cause struck."""

    exposures: Array
    events: Array
    offsets: Array
    """For each piece, the log rate from which the weights start."""
    row_weight: float
    """People over rows, since the rows of one person are not independent evidence."""


class Estimate(NamedTuple):
    weights: Array
    variances: Array
    """Of each weight's prior."""


@dataclass(frozen=True)
class Likelihood:
    spells: Spells
    blocks: Sequence[Block]
    features_of: dict[Term | None, Array]
    """Rows × features, for each term of the blocks."""

    @cached_property
    def terms(self) -> list[Term | None]:
        return list(dict.fromkeys(block.term for block in self.blocks))

    def by_piece(self, weights: Array) -> Array:
        """The features of `terms` × pieces: what each adds to the log rate."""
        features, shapes, _ = self._layout
        summed = np.zeros((self._features.shape[1], len(shapes)))
        np.add.at(summed, features, (shapes * weights).T)
        return summed

    def maximise(self) -> Estimate:
        """Newton's steps in the weights, and MacKay's (1992) in their variances, in turn."""
        groups = self._layout[2]
        weights = np.zeros(len(groups))
        variances = np.array([b.prior.first_variance(len(self.blocks)) for b in self.blocks])
        for _ in range(MAX_NEWTON_ROUNDS):
            score, information = self._derivatives(weights)
            moments = score + information @ weights
            for _ in range(EVIDENCE_ROUNDS):
                variances = self._next_variances(variances, information, moments)
            target = np.linalg.solve(information + np.diag(1 / variances[groups]), moments)
            step = self._uphill(weights, target - weights, variances[groups])
            weights = weights + step
            if step @ information @ step < SETTLED_CHANGE:
                break
        return Estimate(weights, variances[groups])

    def p_values(self, fitted: Estimate) -> dict[Block, float]:
        """Rao's score test of each block that comes after those of the fitted weights."""
        groups = self._layout[2]
        known = len(fitted.weights)
        score, information = self._derivatives(np.pad(fitted.weights, (0, len(groups) - known)))
        precision = information[:known, :known] + np.diag(1 / fitted.variances)
        p_values = {}
        for group in np.unique(groups[known:]):
            own = np.flatnonzero(groups == group)
            overlap = information[:known, own]
            whole = information[np.ix_(own, own)]
            left = whole - overlap.T @ np.linalg.solve(precision, overlap)
            sizes, directions = np.linalg.eigh(left)
            is_new = sizes > MIN_NEW_INFORMATION * np.trace(whole)
            statistic = np.sum((score[own] @ directions)[is_new] ** 2 / sizes[is_new])
            p_values[self.blocks[group]] = chdtrc(max(is_new.sum(), 1), statistic)
        return p_values

    @cached_property
    def _features(self) -> Array:
        return np.hstack([self.features_of[term] for term in self.terms])

    @cached_property
    def _layout(self) -> tuple[Array, Array, Array]:
        """For each weight: its feature, its shape as a column, and its block."""
        widths = [self.features_of[term].shape[1] for term in self.terms]
        places = np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1])
        features, shapes, groups = [], [], []
        for group, block in enumerate(self.blocks):
            for feature in places[self.terms.index(block.term)]:
                features += [feature] * block.shapes.shape[1]
                groups += [group] * block.shapes.shape[1]
                shapes.append(block.shapes)
        return np.array(features), np.hstack(shapes), np.array(groups)

    def _log_rates(self, weights: Array) -> Array:
        log_rates = self.spells.offsets + self._features @ self.by_piece(weights)
        return log_rates.clip(-MAX_LOG_RATE, MAX_LOG_RATE)

    def _derivatives(self, weights: Array) -> tuple[Array, Array]:
        """The score and the information."""
        features, shapes, _ = self._layout
        expected = self.spells.exposures * np.exp(self._log_rates(weights))
        residual_sums = (self.spells.events - expected).T @ self._features
        score = (residual_sums[:, features] * shapes).sum(axis=0)
        information = np.zeros((len(weights), len(weights)))
        for shape, in_piece in zip(shapes, expected.T, strict=True):
            at_risk = np.flatnonzero(in_piece)
            weighted = self._features[at_risk] * np.sqrt(in_piece[at_risk, None])
            gram = weighted.T @ weighted
            information += gram[features][:, features] * np.outer(shape, shape)
        return self.spells.row_weight * score, self.spells.row_weight * information

    def _next_variances(self, variances: Array, information: Array, moments: Array) -> Array:
        groups = self._layout[2]
        covariance = np.linalg.inv(information + np.diag(1 / variances[groups]))
        squares = np.bincount(groups, (covariance @ moments) ** 2)
        degrees = np.bincount(groups, 1 - covariance.diagonal() / variances[groups])
        updated = [
            block.prior.next_variance(square, max(degree, 0), noise=1)
            for block, square, degree in zip(self.blocks, squares, degrees, strict=True)
        ]
        return np.maximum(updated, LEAST_VARIANCE)

    def _uphill(self, weights: Array, step: Array, variances: Array) -> Array:
        """The step, halved until it raises the posterior density."""

        def log_posterior(tried: Array) -> float:
            log_rates = self._log_rates(tried)
            fit = log_rates[self.spells.events].sum()
            fit -= np.vdot(self.spells.exposures, np.exp(log_rates))
            return self.spells.row_weight * fit - np.sum(tried**2 / variances) / 2

        before = log_posterior(weights)
        for _ in range(MAX_HALVINGS):
            if log_posterior(weights + step) >= before:
                break
            step = step / 2
        return step
