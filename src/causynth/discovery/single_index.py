"""The regression of a number on a curve of one weighted sum of its parents, the index."""

from dataclasses import dataclass

import numpy as np

from causynth.discovery.regressions import NumberFit, NumberRegression
from causynth.records import Array

COARSE_KNOTS = 8
ROWS_PER_FINE_KNOT = 100
MAX_FINE_KNOTS = 48
"""A coarse and a fine curve are tried. The first is cheap in charges, and the second can follow
a curve that bends many times."""
CHARGES_OF_DOUBT_IN_A_CURVE = 4
"""A curve that loses to a line by more charges than this is taken as straight, and no time is
spent on its weights. One that loses by less may win once they are corrected."""
MAX_GAUSS_NEWTON_STEPS = 3
"""Each fits the curve anew, in every evaluation, and the first steps gain the most."""
KNOTTED_DEVIATIONS = 3.3
"""Knots lie within so many standard deviations of the index's mean, 99.9% of a Gaussian, so
that outliers do not draw them away from the rows. Beyond, the curve runs straight on."""
MIN_INDEX_RANGE = 1e-12
KNOT_RIDGE = 1e-6
"""These keep the fit defined if the index is constant, or a knot has no rows near it."""


@dataclass(frozen=True)
class _Curve:
    knots: int
    residuals: Array
    slopes: Array
    """At each row."""

    @property
    def sum_of_squares(self) -> float:
        return float(self.residuals @ self.residuals)


def single_index_fit(regression: NumberRegression) -> NumberFit:
    """The weights start as those of least squares, and are corrected if the curve bends."""
    parents = regression.parents.nodes
    target = regression.target
    charge = regression.charge
    columns = [column for parent in parents for column in parent.plain_columns]
    features = regression.parents.features[:, columns]
    weights = regression.coefficients_on(columns)
    index = features @ weights

    # The index may be as much a person's own as any of its parents.
    inflation = max(parent.inflation for parent in parents)
    fine_knots = int(np.clip(len(target) // ROWS_PER_FINE_KNOT, COARSE_KNOTS, MAX_FINE_KNOTS))
    curves = [_broken_line(index, target, knots) for knots in sorted({COARSE_KNOTS, fine_knots})]
    costs = [NumberFit(curve.residuals, inflation * curve.knots).cost(charge) for curve in curves]
    curve = curves[np.argmin(costs)]

    line_cost = NumberFit(target - index, inflation).cost(charge)
    may_bend = min(costs) < line_cost + CHARGES_OF_DOUBT_IN_A_CURVE * charge * inflation
    if may_bend and len(weights) > 1:
        curve = _with_corrected_weights(curve, features, weights, target)
    # The target is centred and the index has no scale, which frees two parameters.
    for_weights = sum(parent.inflation * len(parent.plain_columns) for parent in parents)
    return NumberFit(curve.residuals, inflation * (curve.knots - 2) + for_weights)


def _with_corrected_weights(
    curve: _Curve, features: Array, weights: Array, target: Array
) -> _Curve:
    """Gauss–Newton steps, for as long as each gains more than one row's share of the squares."""
    for _ in range(MAX_GAUSS_NEWTON_STEPS):
        jacobian = features * curve.slopes[:, None]
        jacobian -= jacobian.mean(axis=0)
        step = np.linalg.lstsq(jacobian.T @ jacobian, jacobian.T @ curve.residuals)[0]
        weights = weights + step
        corrected = _broken_line(features @ weights, target, curve.knots)
        if corrected.sum_of_squares > curve.sum_of_squares * (1 - 1 / len(target)):
            break
        curve = corrected
    return curve


def _broken_line(index: Array, target: Array, knots: int) -> _Curve:
    """By least squares, with evenly spaced knots."""
    reach = KNOTTED_DEVIATIONS * index.std() + MIN_INDEX_RANGE
    first_knot = max(index.min(), -reach)
    last_knot = min(index.max(), reach)
    segments_per_unit = (knots - 1) / (last_knot - first_knot + MIN_INDEX_RANGE)
    position = (index - first_knot) * segments_per_unit
    segment = position.astype(int).clip(0, knots - 2)
    # A row's fitted value is a weighted mean of the heights at the two ends of its segment.
    right = position - segment
    left = 1 - right

    def sum_by_knot(for_left_end: Array, for_right_end: Array) -> Array:
        from_right = np.bincount(segment, for_left_end, knots)
        from_left = np.bincount(segment + 1, for_right_end, knots)
        return from_right + from_left

    diagonal = sum_by_knot(left * left, right * right) + KNOT_RIDGE
    off_diagonal = np.bincount(segment, left * right, knots - 1)
    above_diagonal = np.diag(off_diagonal, 1)
    gram = np.diag(diagonal) + above_diagonal + above_diagonal.T
    heights = np.linalg.solve(gram, sum_by_knot(left * target, right * target))
    rises = np.diff(heights)[segment]
    residuals = target - heights[segment] - rises * right
    return _Curve(knots, residuals, slopes=rises * segments_per_unit)
