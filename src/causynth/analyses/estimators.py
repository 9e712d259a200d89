"""Estimators of an average treatment effect. Each returns the estimate and its standard error.

`clusters` numbers each row's independent unit, such as its person, from 0 without gaps. By default
each row is one.
"""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.preprocessing import SplineTransformer
from statsmodels.regression.linear_model import OLS

from causynth.analyses.models import Sample, fit_model, sandwich_errors, scores
from causynth.arrays import count_true
from causynth.records import Array

MIN_SINGULAR_SHARE = 1e-8
"""Of the covariates' largest singular value. A smaller one is rounding error, not a direction."""
CROSS_FITTING_FOLDS = 5
"""Each model then sees four fifths of the rows, at five fits."""
MIN_CURVED_VALUES = 11
"""A covariate with fewer distinct values is an indicator or a short scale, and gets no spline."""
ROWS_PER_CURVE = 100
"""With fewer rows for each spline, the curves would add more noise than they remove bias."""
SPLINE_KNOTS = 5
"""Enough for a hump or an S, the shapes that confounding commonly has."""
LEAST_PROPENSITY = 0.02
"""No row weighs more than 50 others, so that a few rows cannot decide the estimate."""
MAX_LONE_SHARE = 0.25
"""Of the rows. With more that the other arm has nothing like, weighting has nothing to weigh, and
its curves run wild far from their own arm, with errors that do not show it."""
RIDGE_PENALTIES = np.logspace(-2, 3, 6)
"""From next to none to heavy shrinkage of standardised covariates."""
MAX_LOGISTIC_STEPS = 500
"""Splines are strongly correlated, which slows the solver past its default of 100."""


def adjusted_difference(
    y: Array, treated: Array, covariates: Array, clusters: Array | None = None
) -> tuple[float, float]:
    """The treatment's coefficient in a linear regression, with a sandwich standard error.

    That is HC2 for independent rows, and Liang and Zeger's (1986) for clusters.
    """
    design = np.column_stack([treated, np.ones(len(y)), _independent_directions(covariates)])
    with warnings.catch_warnings(action="ignore"):
        fit = OLS(y, design).fit()
        if clusters is None or clusters.max() + 1 == len(y):
            error = fit.HC2_se[0]
        else:
            error = fit.get_robustcov_results("cluster", groups=clusters).bse[0]
    if not np.isfinite(error):
        error = fit.bse[0]  # A row that a covariate fits exactly leaves HC2 undefined.
    return float(fit.params[0]), float(error)


def doubly_robust(
    y: Array,
    treated: Array,
    covariates: Array,
    rng: np.random.Generator,
    people: Array | None = None,
    clusters: Array | None = None,
) -> tuple[float, float]:
    """Augmented inverse probability weighting (Robins et al. 1994), cross-fitted on splines.

    The estimate is the mean of each row's score, and its variance that of the clusters' sums.
    No model scores a person whom it has seen. By default, the people are the clusters.
    """
    if people is None:
        people = np.arange(len(y))
    if clusters is None:
        clusters = people
    x = _with_splines(covariates, len(y))
    folds = _folds(treated, people, rng)
    row_scores = np.empty(len(y))
    for fold in np.unique(folds):
        held_out = folds == fold
        row_scores[held_out] = _scores(y, treated, x, held_out)
    estimate = row_scores.mean()
    cluster_sums = np.bincount(clusters, row_scores - estimate)
    error = np.sqrt(len(cluster_sums) * cluster_sums.var(ddof=1)) / len(y)
    return float(estimate), float(error)


def arms_overlap(treated: Array, covariates: Array) -> bool:
    """Whether most rows have counterparts in the other arm. Under a cut-off, none has."""
    x = _with_splines(covariates, len(treated))
    # The arms count alike, so that a rare treatment is not taken for an impossible one.
    propensity = LogisticRegression(max_iter=MAX_LOGISTIC_STEPS, class_weight="balanced")
    least_chances = propensity.fit(x, treated).predict_proba(x).min(axis=1)
    return bool(np.mean(least_chances < LEAST_PROPENSITY) <= MAX_LONE_SHARE)


def doubly_robust_scores(y: Array, treated: Array, covariates: Array, is_scored: Array) -> Array:
    """What each of some rows adds to that estimate, by models of the other rows."""
    return _scores(y, treated, _with_splines(covariates, count_true(~is_scored)), is_scored)


def partial_terms(
    y: Array, dose: Array, covariates: Array, is_scored: Array
) -> tuple[Array, Array]:
    """For some rows: the dose times y, and times itself, less what the covariates predict of both.

    The ratio of their sums is the adjusted difference (Frisch and Waugh). The predictions are
    fitted on the other rows.
    """
    x = np.column_stack([np.ones(len(y)), covariates])
    both = np.column_stack([dose, y])
    fitted = x[~is_scored]
    weights = np.linalg.pinv(fitted.T @ fitted, hermitian=True) @ (fitted.T @ both[~is_scored])
    new_dose, new_y = (both - x @ weights)[is_scored].T
    return new_dose * new_y, np.square(new_dose)


def log_hazard_ratio(
    time: Array, happened: Array, treated: Array, covariates: Array, clusters: Array
) -> tuple[float, float] | None:
    """The treatment's weight in Cox's model, with a sandwich standard error, if it has one."""
    x = np.column_stack([treated, _independent_directions(covariates)])
    sample = Sample(x, time, happened, instruments=x)
    # A covariate's level without any event has no finite weight, which does the treatment no harm.
    fit = fit_model("cox", sample, needed=slice(1))
    if fit is None:
        return None
    weights, inverse_information = fit
    errors = sandwich_errors(scores("cox", weights, sample, sample), inverse_information, clusters)
    return float(weights[0]), float(errors[0])


def _independent_directions(covariates: Array) -> Array:
    """An orthonormal basis of the centred covariates, which may be collinear."""
    centred = covariates - covariates.mean(axis=0)
    directions, singular_values, _ = np.linalg.svd(centred, full_matrices=False)
    return directions[:, singular_values > MIN_SINGULAR_SHARE * singular_values.max(initial=0)]


def _with_splines(covariates: Array, fitted_rows: int) -> Array:
    is_curved = [len(np.unique(column)) >= MIN_CURVED_VALUES for column in covariates.T]
    curved = covariates[:, is_curved]
    if not 0 < curved.shape[1] <= fitted_rows / ROWS_PER_CURVE:
        return covariates
    splines = SplineTransformer(n_knots=SPLINE_KNOTS, knots="quantile", extrapolation="linear")
    return np.hstack([covariates, splines.fit_transform(curved)])


def _folds(treated: Array, people: Array, rng: np.random.Generator) -> Array:
    """Each row's fold. A person's rows stay together, and each fold has its share of both arms."""
    treated_share = np.bincount(people, treated) / np.bincount(people)
    count = len(treated_share)
    by_arm_then_chance = np.lexsort((rng.random(count), treated_share))
    fold_of_person = np.empty(count, dtype=int)
    fold_of_person[by_arm_then_chance] = np.arange(count) % CROSS_FITTING_FOLDS
    return fold_of_person[people]


def _scores(y: Array, treated: Array, x: Array, held_out: Array) -> Array:
    """For the held-out rows, φ(1) − φ(0), from models of the others.

    φ(a) = m(a, x) + [treated = a] · (y − m(a, x)) / P(a | x), where m is the expected outcome.
    """
    propensity = LogisticRegression(max_iter=MAX_LOGISTIC_STEPS)
    propensity.fit(x[~held_out], treated[~held_out])
    chances = propensity.predict_proba(x[held_out]).clip(LEAST_PROPENSITY, 1 - LEAST_PROPENSITY)

    def outcome_under(arm: int) -> Array:
        fitted_rows = ~held_out & (treated == arm)
        regression = RidgeCV(RIDGE_PENALTIES).fit(x[fitted_rows], y[fitted_rows])
        expected = regression.predict(x[held_out])
        correction = (y[held_out] - expected) / chances[:, arm]
        return expected + np.where(treated[held_out] == arm, correction, 0)

    return outcome_under(1) - outcome_under(0)
