"""The kinds of response that a smooth regression takes, and how each is made a least-squares fit.

| Family | Response | Link | Variance |
| --- | --- | --- | --- |
| mean | A standardised number | identity | constant |
| logit | 0 or 1 | logit | μ(1 − μ) |
| count | A count | log | in proportion to μ |
| scale | The size of a residual | log | in proportion to μ² |
"""

from typing import Literal, TypeAlias

import numpy as np
from scipy.special import expit, logit

from causynth.records import Array

Family: TypeAlias = Literal["mean", "logit", "scale", "count"]

REWEIGHTED_FAMILIES = ("logit", "count")
"""Those whose rows' weights follow the fit."""

MAX_SIZE_RATIO = 6
"""A residual counts as at most this many times its expected size, so that one outlier cannot set
the spread of the rows around it."""
MIN_BINOMIAL_VARIANCE = 1e-3
"""Errors are divided by it, so without a floor a nearly certain row could ask for any step."""
MAX_WORKING_LOG_MEAN = 20
MAX_LOSS_LOG_MEAN = 50
"""Far past any real count. They keep the exponential finite after a wild step."""
MAX_HALVINGS = 20
"""A step that still raises the loss at a millionth of its length is not taken."""


def expected_response(family: Family, predictor: Array) -> Array:
    """The inverse of the link."""
    if family == "mean":
        return predictor
    if family == "logit":
        return expit(predictor)
    return np.exp(predictor)


def first_intercept(family: Family, y: Array) -> float:
    """The link of the mean. One more row of ½ keeps it finite when all responses are equal."""
    if family == "mean":
        return 0.0
    mean = (y.sum() + 0.5) / (len(y) + 1)
    return logit(mean) if family == "logit" else np.log(mean)


def linearised(family: Family, y: Array, predictor: Array, precision: Array) -> tuple[Array, Array]:
    """The working response and the rows' weights of iteratively reweighted least squares."""
    if family == "mean":
        return y, precision
    if family == "scale":
        ratio = np.minimum(y * np.exp(-predictor), MAX_SIZE_RATIO)
        return predictor + ratio - 1, precision
    if family == "count":
        mean = np.exp(predictor.clip(-MAX_WORKING_LOG_MEAN, MAX_WORKING_LOG_MEAN))
        return predictor + y / mean - 1, precision * mean
    chance = expit(predictor)
    variance = np.maximum(chance * (1 - chance), MIN_BINOMIAL_VARIANCE)
    return predictor + (y - chance) / variance, precision * variance


def damped(
    family: Family,
    old: Array,
    new: Array,
    design: Array,
    y: Array,
    variances: Array | float,
    offset: Array | float = 0.0,
) -> Array:
    """Newton's step from the `old` weights to the `new`, halved until it lowers the loss.

    Where a parent nearly decides the response, whole steps overshoot, and each is then wilder than
    the last. The loss is minus the log posterior, under Gaussian priors with these `variances`.
    """

    def loss(weights: Array) -> float:
        predictor = offset + design @ weights
        penalty = np.sum(weights**2 / variances) / 2
        return penalty - _log_likelihood(family, y, predictor)

    old_loss = loss(old)
    for halvings in range(MAX_HALVINGS):
        weights = old + (new - old) / 2**halvings
        if loss(weights) <= old_loss:
            return weights
    return old


def _log_likelihood(family: Family, y: Array, predictor: Array) -> float:
    """Bernoulli or Poisson, up to a constant."""
    if family == "logit":
        log_partition = np.logaddexp(0, predictor)
    else:
        log_partition = np.exp(np.minimum(predictor, MAX_LOSS_LOG_MEAN))
    return y @ predictor - log_partition.sum()
