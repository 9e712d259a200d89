"""A learned rising transform h of a number, under which its noise is as near Gaussian as can be.

h is a broken line: a weighted sum of the number itself and of ramps along its normal scores. If
the parents leave the covariance U of those terms, the weights w minimise the convex loss

    w'Uw / 2 − mean(log h'),

which is a Gaussian negative log-likelihood with the Jacobian of h.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from causynth.records import Array

SEGMENTS_PER_ROOT_ROW = 0.7
SEGMENT_RANGE = (2, 50)
"""n rows get 0.7 √n straight segments. More follow the density more closely, with fewer rows to
estimate each slope."""
ROWS_OF_AN_END_SEGMENT = 8
MAX_SHARE_OF_AN_END_SEGMENT = 0.2
"""The outermost segments hold several rows, so that no slope rests on one extreme value."""
RANK_OF_AN_EXTREME = 0.3
"""The least of n values is taken as the quantile 0.3 / n, so that its normal score is finite."""
ROOT_ROWS_PER_RAMP = 5
RAMP_RANGE = (1, 10)
"""n rows get √n / 5 ramps. Each is a parameter that every evaluation must fit and pay for."""
SHARE_OF_CHARGE_FOR_A_RAMP = 0.5
"""Ramps pay less than other parameters, since their overfitting is charged for as well."""
OVERFIT_PER_SEGMENT = 0.5
"""In nats. The slopes follow the spacing of the quantiles, and so gain about this by chance."""
TRANSFORM_RIDGE = 1e-9
"""Keeps the loss bounded where the parents determine the number."""
MAX_NEWTON_STEPS = 12
MIN_NEWTON_DECREMENT = 0.1
"""In nats. A cost is only compared with charges of several nats, so a rough fit will do."""
STEP_SAFETY_FACTOR = 1.2
"""A step is cut to stop this far short of flattening any segment, so that h keeps rising."""


class RisingTransforms:
    """The transforms of one number. Each is given by its weights."""

    def __init__(self, numbers: Array, charge: float, design_effect: float) -> None:
        """`charge` is the price of one parameter. h is as detailed as the effective rows allow."""
        self.rows = len(numbers)
        effective_rows = self.rows / design_effect
        knots, normal_scores = _knots(numbers, effective_rows)
        ramps = int(np.clip(effective_rows**0.5 / ROOT_ROWS_PER_RAMP, *RAMP_RANGE))
        bends = np.linspace(normal_scores[0], normal_scores[-1], ramps + 1)
        ramps_at_knots = normal_scores[:, None].clip(bends[:-1], bends[1:])
        terms_at_knots = np.column_stack([knots, ramps_at_knots])
        terms = np.column_stack([np.interp(numbers, knots, term) for term in terms_at_knots.T])

        self.terms = terms - terms.mean(axis=0)
        """Rows × terms. The first is the number itself."""
        self.covariance = self.terms.T @ self.terms / self.rows
        self._slopes = np.diff(terms_at_knots, axis=0) / np.diff(knots)[:, None]
        """Segments × terms."""
        self._segment_shares = np.histogram(numbers, knots)[0] / self.rows
        self._identity = np.array([1.0] + [0.0] * ramps)
        self._to_normal_scores = np.array([0.0] + [1.0] * ramps)
        for_ramps = SHARE_OF_CHARGE_FOR_A_RAMP * charge * ramps
        for_segments = OVERFIT_PER_SEGMENT * len(self._segment_shares)
        self._charges = design_effect * (for_ramps + for_segments)

    def apply(self, weights: Array) -> Array:
        return self.terms @ weights

    def best(self, unexplained: Array) -> tuple[Array, float]:
        """The weights of h, and the cost of its Jacobian and parameters.

        `unexplained` is U. A transform that does not repay its cost gives way to the identity.
        """
        unexplained = unexplained + TRANSFORM_RIDGE * np.eye(len(unexplained))
        weights = self._minimise_loss(unexplained)
        weights = weights / np.sqrt(weights @ self.covariance @ weights)
        log_jacobian = self.rows * self._segment_shares @ np.log(self._slopes @ weights)
        cost = self._charges - log_jacobian

        variance_ratio = weights @ unexplained @ weights / unexplained[0, 0]
        gain = -self.rows / 2 * np.log(variance_ratio)
        if gain > cost:
            return weights, float(cost)
        return self._identity, 0.0

    def _minimise_loss(self, unexplained: Array) -> Array:
        """Newton's method, from the transform to normal scores."""
        start = self._to_normal_scores
        weights = start / np.sqrt(start @ unexplained @ start)
        for _ in range(MAX_NEWTON_STEPS):
            relative_slopes = self._slopes / (self._slopes @ weights)[:, None]
            weighted_slopes = relative_slopes * self._segment_shares[:, None]
            gradient = unexplained @ weights - self._segment_shares @ relative_slopes
            hessian = unexplained + relative_slopes.T @ weighted_slopes
            step = np.linalg.solve(hessian, gradient)
            most_slope_lost = (relative_slopes @ step).max()
            weights = weights - step / max(1.0, STEP_SAFETY_FACTOR * most_slope_lost)
            if gradient @ step * self.rows < MIN_NEWTON_DECREMENT:
                break
        return weights


def _knots(numbers: Array, effective_rows: float) -> tuple[Array, Array]:
    """The extremes and quantiles at evenly spaced normal scores, and the normal score of each."""
    segments = int(np.clip(effective_rows**0.5 * SEGMENTS_PER_ROOT_ROW, *SEGMENT_RANGE))
    end_share = min(ROWS_OF_AN_END_SEGMENT / effective_rows, MAX_SHARE_OF_AN_END_SEGMENT)
    shares = ndtr(np.linspace(-1, 1, segments + 1) * ndtri(1 - end_share))
    quantiles = np.quantile(numbers, np.r_[0, shares, 1])
    extreme_share = RANK_OF_AN_EXTREME / len(numbers)
    normal_scores = ndtri(np.r_[extreme_share, shares, 1 - extreme_share])
    knots, first = np.unique(quantiles, return_index=True)
    return knots, normal_scores[first]
