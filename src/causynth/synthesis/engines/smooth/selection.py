"""Which terms a regression is offered. The evidence then shrinks those that it does not need.

A fit's time grows as the square of its features, so where terms could be many, score tests on the
residuals of a simpler fit pick the most promising.
"""

from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from causynth.records import Array
from causynth.synthesis.engines.base import Role
from causynth.synthesis.engines.model_choice import MAX_PARENT_LEVELS
from causynth.synthesis.engines.smooth.basis import Term
from causynth.synthesis.engines.smooth.families import Family
from causynth.synthesis.engines.smooth.regression import Fit, Regression, Regressor

MAX_CURVES = 12
"""Each adds up to 12 features. With more numbers, those that bend least keep only their lines."""
MAX_PAIRED_PARENTS = 12
"""Pairs grow as the square of the parents, and each needs a score test. The 12 most important make
66, and an interaction with a lesser parent is missed."""
MAX_PRODUCTS = 10
"""The best of those pairs. Each more would widen the fit, for a weaker sign of an interaction."""
MAX_PRODUCT_FEATURES = 24
"""A product has a feature for each pair of its parents' levels. Two categories of many levels would
make a term wider than several curves, with few rows behind each weight."""
MAX_JOINT_PARENTS = 5
"""A joint term has at most 64 features however many its parents, so it follows more of them only
more coarsely."""

ROWS_PER_FEATURE = 8
CURVE_FEATURES = (5, 12)
JOINT_FREQUENCIES = (10, 32)
"""A term grows finer with the rows, within these bounds. The least can follow a simple bend, and
the most bound the time."""
MAX_UNSCREENED_PARENTS = 3
"""So few have at most three products, which cost less to fit than to screen."""

SCREENED_CURVE_FEATURES = 5
"""A curve is tested on its smoothest features. The rest would dilute the test's power."""
COST_PER_FEATURE = 1.5
"""Noise adds 1 on average to a χ² for each feature. Charging more favours the narrower term."""
CODE_TEST_LEVEL = 0.01
"""Strict, since a weight for each value is a wide term, and most numbers are not codes."""
SCORE_RIDGE = 1e-9
TINY = 1e-300
"""They keep a score test finite where features are collinear, or residuals are all 0."""


def select_and_fit(regressor: Regressor, y: Array, family: Family) -> Fit:
    return regressor.fit(y, family, select_terms(regressor, y, family, family == "count"))


def select_terms(regressor: Regressor, y: Array, family: Family, is_logged: bool) -> list[Term]:
    """Each parent's own terms, then interactions between the parents that matter most."""
    terms = _main_terms(regressor)
    if is_logged:  # One amount is often in proportion to another.
        amounts = [j for j in regressor.varying if regressor.scales[j].logarithm]
        terms += [Term(shape="log", parents=(j,)) for j in amounts if regressor.n_values[j] > 2]
    terms += _curves(regressor, y, family, terms)
    if family == "scale":
        return [term for term in terms if term.parents[0] in regressor.bending]
    terms += _group_terms(regressor, y, family, terms)

    if len(regressor.bending) <= MAX_UNSCREENED_PARENTS:
        parents = regressor.bending
        products = _most_promising(regressor, _products(regressor, parents), y, MAX_PRODUCTS)
    else:
        additive = regressor.fit(y, family, terms)
        terms = additive.regression.terms
        parents = _by_importance(regressor, additive.regression)
        products = _screened_products(regressor, parents, additive.residuals)
    return terms + products + _joint_terms(regressor, parents)


def _main_terms(regressor: Regressor) -> list[Term]:
    """A line for each parent, and for a category also a weight for each level."""
    categories = [j for j in regressor.varying if regressor.scales[j].is_category]
    lines = [Term(shape="linear", parents=(j,)) for j in regressor.varying]
    levels = [Term(shape="levels", parents=(j,)) for j in categories]
    return lines + levels


def _curves(regressor: Regressor, y: Array, family: Family, terms: list[Term]) -> list[Term]:
    """A curve for each number that may bend, and has more values than a line can join."""
    size = int(np.clip(len(y) // ROWS_PER_FEATURE, *CURVE_FEATURES))
    curves = []
    for j in regressor.bending:
        if not regressor.scales[j].is_category and regressor.n_values[j] > 2:
            curves.append(Term(shape="curve", parents=(j,), size=size))
    if len(curves) <= MAX_CURVES:
        return curves
    residuals = regressor.fit(y, family, terms).residuals
    return _most_promising(regressor, curves, residuals, MAX_CURVES)


def _group_terms(regressor: Regressor, y: Array, family: Family, terms: list[Term]) -> list[Term]:
    """A weight for each value of a number that behaves like a code, and the groups' exposures."""
    scales = regressor.scales
    codes = [j for j in regressor.varying if len(scales[j].values)]
    if codes:
        residuals = regressor.fit(y, family, terms).residuals
        codes = [j for j in codes if _differs_by_value(residuals, regressor.x[:, j])]
    groupings = [j for j in regressor.varying if scales[j].is_category or j in codes]
    exposed = [j for j in groupings if len(scales[j].exposure)]
    values = [Term(shape="values", parents=(j,)) for j in codes]
    exposures = [Term(shape="exposure", parents=(j,)) for j in exposed]
    return values + exposures


def _by_importance(regressor: Regressor, additive: Regression) -> list[int]:
    """The parents that may bend: the treatment first, then by the variance that they explain."""
    explained = np.zeros(len(regressor.scales))
    for term, weights in zip(additive.terms, additive.weights, strict=True):
        (j,) = term.parents
        explained[j] += np.var(regressor.features(term) @ weights)
    ranked = sorted(regressor.bending, key=lambda j: -explained[j])
    treatments = [j for j in ranked if regressor.roles[j] == Role.TREATMENT]
    others = [j for j in ranked if j not in treatments]
    return treatments + others


def _products(regressor: Regressor, parents: list[int]) -> list[Term]:
    products = []
    for i, j in combinations(parents[:MAX_PAIRED_PARENTS], 2):
        width = regressor.scales[i].width * regressor.scales[j].width
        if width <= MAX_PRODUCT_FEATURES:
            products.append(Term(shape="product", parents=(i, j)))
    return products


def _screened_products(regressor: Regressor, parents: list[int], residuals: Array) -> list[Term]:
    """The best products. Each must pass 2 log m, about the largest of m χ² that are pure noise."""
    products = _products(regressor, parents)
    needed = 2 * np.log(len(products) + 1)
    best = _most_promising(regressor, products, residuals, MAX_PRODUCTS)
    return [term for term in best if _score(regressor, term, residuals) >= needed]


def _joint_terms(regressor: Regressor, parents: list[int]) -> list[Term]:
    """One smooth function of the first few parents together, if there are two."""
    narrow = [j for j in parents if regressor.scales[j].width <= MAX_PARENT_LEVELS]
    if len(narrow) < 2:
        return []
    frequencies = int(np.clip(len(regressor.x) // ROWS_PER_FEATURE, *JOINT_FREQUENCIES))
    size = 2 * frequencies  # A cosine and a sine for each.
    return [Term(shape="joint", parents=tuple(narrow[:MAX_JOINT_PARENTS]), size=size)]


def _most_promising(
    regressor: Regressor, terms: list[Term], residuals: Array, most: int
) -> list[Term]:
    ranked = sorted(terms, key=lambda term: -_score(regressor, term, residuals))
    return ranked[:most]


def _score(regressor: Regressor, term: Term, residuals: Array) -> float:
    """A robust score test of the term: its χ², less a cost for each feature after the first."""
    features = regressor.features(term)
    if term.shape == "curve":
        features = features[:, :SCREENED_CURVE_FEATURES]
    n_features = features.shape[1]
    row_scores = (features - features.mean(axis=0)) * residuals[:, None]
    total = row_scores.sum(axis=0)
    ridge = SCORE_RIDGE * (residuals @ residuals + TINY)
    covariance = row_scores.T @ row_scores + ridge * np.eye(n_features)
    chi_square = total @ np.linalg.solve(covariance, total)
    return float(chi_square - COST_PER_FEATURE * (n_features - 1))


def _differs_by_value(residuals: Array, values: Array) -> bool:
    """A robust score test of a mean for each value."""
    distinct, codes = np.unique(values, return_inverse=True)
    sums = np.bincount(codes, residuals)
    variances = np.bincount(codes, residuals**2) + TINY
    chi_square = np.sum(sums**2 / variances)
    p_value = chdtrc(len(distinct) - 1, chi_square)
    return bool(p_value < CODE_TEST_LEVEL)
