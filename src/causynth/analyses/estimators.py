"""Estimators of an average treatment effect. Each returns the estimate and its standard error."""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.preprocessing import SplineTransformer
from statsmodels.regression.linear_model import OLS

from causynth.records import Array

FOLDS = 5
ROWS_PER_CURVE = 100


def adjusted_difference(y: Array, treated: Array, covariates: Array) -> tuple[float, float]:
    """The treatment's coefficient in a linear regression, with a robust (HC2) standard error."""
    basis, values, _ = np.linalg.svd(covariates - covariates.mean(axis=0), full_matrices=False)
    design = np.column_stack(
        [treated, np.ones(len(y)), basis[:, values > 1e-8 * values.max(initial=0)]]
    )
    with warnings.catch_warnings(action="ignore"):
        fit = OLS(y, design).fit()
        robust = fit.HC2_se[0]
    # A row that a covariate fits exactly leaves the robust error undefined.
    return float(fit.params[0]), float(robust if np.isfinite(robust) else fit.bse[0])


def doubly_robust(
    y: Array, treated: Array, covariates: Array, rng: np.random.Generator
) -> tuple[float, float]:
    """Augmented inverse probability weighting (Robins et al. 1994), cross-fitted on spline models."""
    curved = covariates[:, [len(np.unique(column)) > 10 for column in covariates.T]]
    x = covariates
    if 0 < curved.shape[1] <= len(y) / ROWS_PER_CURVE:
        x = np.hstack(
            [
                x,
                SplineTransformer(
                    n_knots=5, knots="quantile", extrapolation="linear"
                ).fit_transform(curved),
            ]
        )
    folds = np.empty(len(y), dtype=int)
    folds[np.lexsort((rng.random(len(y)), treated))] = np.arange(len(y)) % FOLDS
    influence = np.zeros(len(y))
    for held in (folds == k for k in range(FOLDS)):
        chance = (
            LogisticRegression(max_iter=500)
            .fit(x[~held], treated[~held])
            .predict_proba(x[held])
            .clip(0.02, 0.98)
        )
        for arm, sign in ((0, -1), (1, 1)):
            rows = ~held & (treated == arm)
            expected = RidgeCV(np.logspace(-2, 3, 6)).fit(x[rows], y[rows]).predict(x[held])
            influence[held] += sign * (
                expected + (treated[held] == arm) * (y[held] - expected) / chance[:, arm]
            )
    return float(influence.mean()), float(influence.std(ddof=1) / np.sqrt(len(y)))
