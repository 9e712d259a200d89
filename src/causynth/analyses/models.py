"""The models of a regression. Each estimate is where the sum of the rows' scores is 0.

That one fact gives the sandwich standard errors, and tells calibration what to keep.
"""

import warnings
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import WLS

from causynth.analyses.hazards import RiskSets
from causynth.records import Array

ModelName: TypeAlias = Literal["linear", "logistic", "poisson", "cox"]

MAX_LINK_ERROR = 30
"""The standard error of a row's log odds, rate or hazard. Past this a weight has no finite best
value, as when a level has no events, and its sandwich error would look falsely small."""

FAMILIES = {
    "linear": families.Gaussian(),
    "logistic": families.Binomial(),
    "poisson": families.Poisson(),
}


@dataclass(frozen=True)
class Sample:
    """Rows without gaps, ready for a model."""

    x: Array
    """With a first column of ones, except in Cox's model and under fixed effects."""
    y: Array
    happened: Array
    """In Cox's model, whether `y` is an event's time."""
    instruments: Array
    """What the residuals must not depend on. That is `x` itself, except in a second stage."""
    survey_weights: Array | None = None
    """With a mean of 1."""
    entry: Array | None = None
    """In Cox's model, the time after which each row is at risk."""


def fit_model(
    model: ModelName, sample: Sample, needed: slice = slice(None)
) -> tuple[Array, Array] | None:
    """The weights, and the inverse of the information. None unless the rows decide the `needed`."""
    # On one scale, since regressors in very different units would pass for collinear.
    scales = np.abs(sample.instruments).max(axis=0, initial=0)
    if not scales.all():
        return None
    x = sample.instruments / scales
    spanning = x - x[0] if model == "cox" else x  # Cox's baseline absorbs a constant.
    if np.linalg.matrix_rank(spanning) < x.shape[1]:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            if model == "cox":
                # statsmodels would count a row as at risk at the very time of its entry.
                entry = None if sample.entry is None else np.nextafter(sample.entry, np.inf)
                fit = PHReg(sample.y, x - x.mean(axis=0), sample.happened, entry).fit()
                inverse = fit.cov_params()
            elif model == "linear":
                weights = 1.0 if sample.survey_weights is None else sample.survey_weights
                fit = WLS(sample.y, x, weights, hasconst=False).fit()
                inverse = fit.normalized_cov_params
            else:
                family = FAMILIES[model]
                fit = GLM(sample.y, x, family, var_weights=sample.survey_weights).fit(scale=1.0)
                inverse = fit.normalized_cov_params
    except (np.linalg.LinAlgError, ValueError, IndexError):
        return None
    if not (np.isfinite(fit.params).all() and np.isfinite(inverse).all()):
        return None
    centred = (x - x.mean(axis=0))[:, needed]
    if model != "linear" and _has_run_away(centred, inverse[needed, needed]):
        return None
    return fit.params / scales, inverse / np.outer(scales, scales)


def _has_run_away(centred: Array, inverse_information: Array) -> bool:
    variances = np.sum(centred @ inverse_information * centred, axis=1)
    return bool(variances.max() > MAX_LINK_ERROR**2)


def scores(model: ModelName, weights: Array, sample: Sample, reference: Sample) -> Array:
    """Rows × weights. Cox's depend on who else is at risk, for which `reference` stands."""
    if model == "cox":
        if not reference.happened.any():
            return np.zeros_like(sample.x)
        risk_sets = RiskSets.of(
            reference.x, reference.y, reference.happened, reference.entry, weights
        )
        return risk_sets.scores(sample.x, sample.y, sample.happened, sample.entry)
    residuals = sample.y - FAMILIES[model].link.inverse(sample.x @ weights)
    if sample.survey_weights is not None:
        residuals = residuals * sample.survey_weights
    return sample.instruments * residuals[:, None]


def information_roots(model: ModelName, weights: Array, sample: Sample, row_scores: Array) -> Array:
    """Rows × weights, whose cross product is the information. Cox's scores stand in for its own."""
    if model == "cox":
        return row_scores
    family = FAMILIES[model]
    variances = family.variance(family.link.inverse(sample.x @ weights))
    if sample.survey_weights is not None:
        variances = variances * sample.survey_weights
    return sample.instruments * np.sqrt(variances)[:, None]


def sandwich_errors(row_scores: Array, inverse_information: Array, clusters: Array) -> Array:
    """Robust standard errors (Liang and Zeger 1986). With a cluster for each row, these are HC1."""
    rows, weights = row_scores.shape
    influences = row_scores @ inverse_information
    sums = np.column_stack([np.bincount(clusters, influence) for influence in influences.T])
    count = len(np.unique(clusters))
    small_sample = count / max(count - 1, 1) * (rows - 1) / max(rows - weights, 1)
    return np.sqrt(small_sample * np.square(sums).sum(axis=0))
