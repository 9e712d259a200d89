"""A learned rising transform h of a number, under which its noise is as near Gaussian as can be.

h is a broken line. Its *knots* are quantiles of the number, and its *segments* are the straight
pieces between them. A free slope for each segment would be too many parameters, so h is a weighted
sum of a few *terms*: the number itself, and some *ramps*. A ramp equals the number's normal score
over one stretch of those scores, and is flat on either side. Together the ramps give the normal
score, up to a constant. So h can leave the number alone, make it Gaussian, or blend the two.

If the parents leave the covariance U of the terms, the weights w minimise the convex loss

    w'Uw / 2 − mean(log h'),

which is a Gaussian negative log-likelihood with the Jacobian of h.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from causynth.records import Array

SEGMENTS_PER_ROOT_ROW = 0.7
SEGMENT_RANGE = (2, 50)
"""n rows get 0.7 √n segments between the two at the ends. More follow the density more closely,
with fewer rows to estimate each slope."""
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
        n_ramps = int(np.clip(effective_rows**0.5 / ROOT_ROWS_PER_RAMP, *RAMP_RANGE))
        ramps_at_knots = _ramps(normal_scores, n_ramps)
        terms_at_knots = np.column_stack([knots, ramps_at_knots])

        self.terms = _centred_terms(numbers, knots, terms_at_knots)
        """Rows × terms. The first is the number itself."""
        self.covariance = self.terms.T @ self.terms / self.rows

        # The Jacobian needs each term's slope on each segment, and the segments' shares of rows.
        rises = np.diff(terms_at_knots, axis=0)
        segment_lengths = np.diff(knots)
        self._slopes = rises / segment_lengths[:, None]
        """Segments × terms."""
        rows_in_segments, _ = np.histogram(numbers, knots)
        self._numbers = numbers
        self._inner_knots = knots[1:-1]
        self._segment_shares = rows_in_segments / self.rows

        # The weights of two transforms: the number alone, and the ramps alone.
        self._identity = np.array([1.0] + [0.0] * n_ramps)
        self._to_normal_scores = 1 - self._identity

        ramp_charges = SHARE_OF_CHARGE_FOR_A_RAMP * charge * n_ramps
        segment_charges = OVERFIT_PER_SEGMENT * len(segment_lengths)
        self._charges = design_effect * (ramp_charges + segment_charges)

    def apply(self, weights: Array) -> Array:
        return self.terms @ weights

    def log_slopes(self, weights: Array) -> Array:
        """log h' at each row."""
        segment_of_row = np.searchsorted(self._inner_knots, self._numbers, side="right")
        return np.log(self._slopes @ weights)[segment_of_row]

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
    """The knots in rising order, and the normal score of each.

    They are the least value, some inner quantiles, and the greatest value.
    """
    inner_shares = _inner_knot_shares(effective_rows)
    quantiles = np.quantile(numbers, np.r_[0, inner_shares, 1])

    extreme_share = RANK_OF_AN_EXTREME / len(numbers)
    scored_shares = np.r_[extreme_share, inner_shares, 1 - extreme_share]
    normal_scores = ndtri(scored_shares)

    # Tied quantiles make one knot, since a segment without length has no slope.
    knots, first_of_ties = np.unique(quantiles, return_index=True)
    return knots, normal_scores[first_of_ties]


def _inner_knot_shares(effective_rows: float) -> Array:
    """The share of rows below each inner knot. Their normal scores are evenly spaced."""
    wanted_segments = effective_rows**0.5 * SEGMENTS_PER_ROOT_ROW
    n_segments = int(np.clip(wanted_segments, *SEGMENT_RANGE))
    end_share = min(ROWS_OF_AN_END_SEGMENT / effective_rows, MAX_SHARE_OF_AN_END_SEGMENT)
    outermost_score = ndtri(1 - end_share)
    normal_scores = np.linspace(-1, 1, n_segments + 1) * outermost_score
    return ndtr(normal_scores)


def _ramps(normal_scores: Array, n_ramps: int) -> Array:
    """Knots × ramps: the rising scores, clipped to each of so many equal stretches."""
    borders = np.linspace(normal_scores[0], normal_scores[-1], n_ramps + 1)
    starts = borders[:-1]
    ends = borders[1:]
    return normal_scores[:, None].clip(starts, ends)


def _centred_terms(numbers: Array, knots: Array, terms_at_knots: Array) -> Array:
    """Rows × terms. Between two knots each term is a straight line."""
    columns = [np.interp(numbers, knots, heights) for heights in terms_at_knots.T]
    terms = np.column_stack(columns)
    return terms - terms.mean(axis=0)
