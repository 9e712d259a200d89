"""The linear models that help the trees: a number's trend, and the correction of a choice."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from causynth.data.encoding import Encoder, design_matrix
from causynth.records import Array, Record
from causynth.synthesis.engines.model_choice import MAX_TREE_ROWS
from causynth.synthesis.engines.smooth.families import damped

MAX_WEIGHTED_LEVELS = 24
"""Of each parent. Rarer levels are left to the trees, which keeps these fits quick."""
RIDGE_ROUNDS = 4
NEWTON_STEPS = 6
"""Neither fit need be exact, and each round costs a pass over the rows."""
MIN_RIDGE_PENALTY = 1e-6
MIN_SQUARED_WEIGHTS = 1e-300
"""They keep the ridge solvable where the parents explain everything, or nothing."""
CORRECTION_VARIANCE = 1.0
"""Of the prior on each standardised weight. It keeps one finite where a level has no event."""


class Linear(Record):
    """A weighted sum of some parents: numbers as they are, and categories as indicators."""

    parents: list[int]
    levels: list[Array]
    """Of each of these parents, those that have an indicator."""
    weights: Array
    intercept: float

    def design(self, x: Array) -> Array:
        encoders = [Encoder(levels=levels) for levels in self.levels]
        return design_matrix(encoders, x[:, self.parents])

    def predict(self, x: Array) -> Array:
        return self.design(x) @ self.weights + self.intercept


def fit_ridge(x: Array, levels: Sequence[int], y: Array) -> Linear:
    """Ridge regression on all parents, penalised by the noise's variance over the weights'."""
    blank = _blank(x, levels, range(len(levels)))
    step = math.ceil(len(x) / MAX_TREE_ROWS)
    design = _StandardDesign(blank, x[::step])
    y = y[::step]

    centred = y - y.mean()
    gram = design.matrix.T @ design.matrix
    moments = design.matrix.T @ centred
    identity = np.eye(len(gram))
    penalty = 1.0
    for _ in range(RIDGE_ROUNDS):
        weights = np.linalg.solve(gram + penalty * identity, moments)
        noise = np.var(centred - design.matrix @ weights)
        squares = weights @ weights + MIN_SQUARED_WEIGHTS
        penalty = max(noise * len(weights) / squares, MIN_RIDGE_PENALTY)
    return design.linear(weights, y.mean())


def fit_logistic(
    x: Array, levels: Sequence[int], parents: Sequence[int], y: Array, offset: Array
) -> Linear:
    """What these parents add to the log odds in `offset`, by Newton's method with a light ridge."""
    design = _StandardDesign(_blank(x, levels, parents), x)
    matrix = np.column_stack([design.matrix, np.ones(len(x))])
    weights = np.zeros(matrix.shape[1])
    prior_curvature = np.eye(len(weights)) / CORRECTION_VARIANCE
    for _ in range(NEWTON_STEPS):
        chances = expit(offset + matrix @ weights)
        variances = chances * (1 - chances)
        weighted = matrix * variances[:, None]
        curvature = matrix.T @ weighted + prior_curvature
        residuals = y - chances
        gradient = matrix.T @ residuals - weights / CORRECTION_VARIANCE
        stepped = weights + np.linalg.solve(curvature, gradient)
        weights = damped("logit", weights, stepped, matrix, y, CORRECTION_VARIANCE, offset)
    slopes = weights[:-1]
    intercept = weights[-1]
    return design.linear(slopes, intercept)


def _blank(x: Array, levels: Sequence[int], parents: Sequence[int]) -> Linear:
    """A model of these parents that has no weights yet."""
    kept_levels = []
    for j in parents:
        if levels[j]:
            kept_levels.append(Encoder.fit(x[:, j], MAX_WEIGHTED_LEVELS).levels)
        else:
            kept_levels.append(np.empty(0))
    return Linear(parents=parents, levels=kept_levels, weights=[], intercept=0)


class _StandardDesign:
    """A model's regressors as standard scores, indicators too, so that one penalty suits all."""

    def __init__(self, blank: Linear, x: Array) -> None:
        design = blank.design(x)
        self.blank = blank
        self.means = design.mean(axis=0)
        self.spreads = design.std(axis=0)
        is_constant = np.ptp(design, axis=0) == 0
        self.spreads[is_constant] = 1
        self.matrix = (design - self.means) / self.spreads

    def linear(self, weights: Array, intercept: float) -> Linear:
        """The model of the raw regressors that equals this one of the standard scores."""
        raw_weights = weights / self.spreads
        raw_intercept = float(intercept - weights @ (self.means / self.spreads))
        return self.blank.model_copy(update={"weights": raw_weights, "intercept": raw_intercept})
