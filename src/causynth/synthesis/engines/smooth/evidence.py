"""Generalised linear models whose groups of weights are shrunk as far as the evidence says.

Each group has a Gaussian prior whose variance follows MacKay's (1992) fixed point, so this is a
Gaussian process with one kernel for each group.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from causynth.records import Array

Family: TypeAlias = Literal["mean", "logit", "scale", "count"]

MIN_NOISE = 1e-12
FLAT = 1e3
_PARTITIONS = {"logit": lambda x: np.logaddexp(0, x), "count": lambda x: np.exp(np.minimum(x, 50))}
"""The log partition functions of the families whose rows' weights follow the fit."""


@dataclass(frozen=True)
class Prior:
    """A group's variance is pulled towards `size` × the noise variance, as by `strength` weights."""

    size: float
    strength: float
    doubt: float = 0.0
    """Extra degrees of freedom charged to the group, so that noise alone does not switch it on."""


UNSHRUNK = Prior(np.inf, 1.0)


def fit_groups(
    design: Array,
    groups: Array,
    priors: list[Prior],
    y: Array,
    family: Family,
    precision: Array,
    start: float,
) -> tuple[Array, Array]:
    """The weights, and each row's leverage: how far its fitted value follows its own response.

    `groups` numbers each column's group, `precision` weights the rows, and `start` is a first weight for the
    first column, which holds ones.
    Responses are standardised for "mean", 0 or 1 for "logit", and have a log link for "scale" (whose
    variance grows as the mean squared) and "count" (as the mean).
    """
    size, strength, doubt = np.array([(p.size, p.strength, p.doubt) for p in priors]).T
    flat = np.isinf(size)
    variances = np.where(flat, FLAT, 1 / len(priors))
    weights = np.r_[start, np.zeros(len(groups) - 1)]
    predictor, noise = design @ weights, 1.0 if family == "logit" else 0.5
    gram = None
    for _ in range(40):
        response, row_weights = _linearised(family, y, predictor, precision)
        if gram is None or family in _PARTITIONS:
            weighted = design * np.sqrt(row_weights)[:, None]
            gram = weighted.T @ weighted
        root = np.sqrt(variances[groups] / noise)
        system = gram * np.outer(root, root)
        system[np.diag_indices_from(system)] += 1 + 1e-13 * system.diagonal()
        inverse = lapack.dtrtri(np.linalg.cholesky(system), lower=True)[0]
        solved = root * (inverse.T @ (inverse @ (root * (design.T @ (row_weights * response)))))
        weights = (
            damped(family, weights, solved, design, y, variances[groups] / noise)
            if family in _PARTITIONS
            else solved
        )
        used = np.bincount(groups, 1 - np.einsum("ij,ij->j", inverse, inverse))
        previous, predictor = predictor, design @ weights
        if family != "logit":
            noise = max(
                row_weights @ (response - predictor) ** 2 / max(len(y) - used.sum(), 1), MIN_NOISE
            )
        pull = strength * np.where(flat, 0, size) * {"logit": 4, "count": 1}.get(family, noise)
        charged = used + doubt * np.minimum(used, 1) + strength
        variances = np.where(
            flat, FLAT, np.minimum((np.bincount(groups, weights**2) + pull) / charged, FLAT)
        )
        if np.mean(row_weights * (predictor - previous) ** 2) < 1e-5 * noise:
            break
    leverage = row_weights * np.square((design * root) @ inverse.T).sum(axis=1)
    return weights, leverage


def damped(
    family: Family,
    old: Array,
    new: Array,
    design: Array,
    y: Array,
    variances: Array | float,
    offset: Array | float = 0.0,
) -> Array:
    """Newton's step, halved until it lowers the loss. Where a parent nearly decides the response,
    whole steps overshoot, and each is then wilder than the last."""

    def loss(weights: Array) -> float:
        predictor = offset + design @ weights
        return (
            _PARTITIONS[family](predictor).sum()
            - y @ predictor
            + (weights**2 / variances).sum() / 2
        )

    before = loss(old)
    steps = (old + (new - old) / 2**halvings for halvings in range(20))
    return next((weights for weights in steps if loss(weights) <= before), old)


def _linearised(
    family: Family, y: Array, predictor: Array, precision: Array
) -> tuple[Array, Array]:
    """The working response and weights of iteratively reweighted least squares."""
    if family == "mean":
        return y, precision
    if family == "scale":
        return predictor + np.minimum(y * np.exp(-predictor), 6) - 1, precision
    if family == "count":
        mean = np.exp(predictor.clip(-20, 20))
        return predictor + y / mean - 1, precision * mean
    chance = expit(predictor)
    variance = np.maximum(chance * (1 - chance), 1e-3)
    return predictor + (y - chance) / variance, precision * variance
