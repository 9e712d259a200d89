"""A smooth regression on the parents, with the terms that the evidence supports."""

from itertools import combinations

import numpy as np
from scipy.special import chdtrc, expit, logit

from causynth.records import Array
from causynth.synthesis.engines.base import FitRequest, Role
from causynth.synthesis.engines.smooth.basis import MAX_LEVELS, Scale, Term
from causynth.synthesis.engines.smooth.evidence import UNSHRUNK, Family, Prior, fit_groups
from causynth.synthesis.engines.splits import Predictor

MAX_CURVES = 12
MAX_FREE_PARENTS = 6
ROWS_PER_PARENT = 50
MAX_INTERACTING = 5
MAX_PRODUCT_FEATURES = 24

LIKELY_MAIN = Prior(2.0, 0.4)
LIKELY_CURVE = Prior(0.3, 0.4)
POSSIBLE_MAIN = Prior(0.01, 0.05, doubt=1.2)
POSSIBLE_CURVE = Prior(0.01, 0.05, doubt=0.8)
INTERACTION = Prior(0.003, 0.05, doubt=1.0)
SCALE = Prior(0.001, 0.05, doubt=2.5)
TREATMENT_ON_LINK = Prior(2.0, 100.0)
"""Wide but proper, since an arm may have no event at all."""


def held_out(residuals: Array, leverage: Array) -> Array:
    """What the residuals would be if each row were left out of the fit."""
    return residuals / (1 - leverage.clip(0, 0.8))


class Regression(Predictor):
    scales: list[Scale]
    terms: list[Term]
    weights: list[Array]
    intercept: float

    def predict(self, x: Array) -> Array:
        result = np.full(len(x), self.intercept)
        for term, weights in zip(self.terms, self.weights, strict=True):
            result += term.features(x, self.scales) @ weights
        return result


class Regressor:
    """Fits regressions of several responses on the same parents."""

    def __init__(self, request: FitRequest) -> None:
        self.x, self.roles = request.x, request.roles
        self.scales = _scales(request)
        self.distinct = [len(np.unique(values)) for values in self.x.T]
        self.varying = [j for j, count in enumerate(self.distinct) if count > 1]
        self._features: dict[Term, Array] = {}

    def select(self, y: Array, family: Family) -> list[Term]:
        """Each parent's own terms, then interactions between the parents that matter most."""
        terms = [Term(shape="linear", parents=(j,)) for j in self.varying]
        terms += [
            Term(shape="levels", parents=(j,)) for j in self.varying if len(self.scales[j].levels)
        ]
        size = int(np.clip(len(y) // 8, 5, 12))
        # Among many parents and few rows, bends cancel each other on the real rows and run wild on drawn ones.
        is_crowded = len(self.varying) > MAX_FREE_PARENTS and len(y) < ROWS_PER_PARENT * len(
            self.varying
        )
        bending = [j for j in self.varying if self.roles[j] >= Role.LIKELY or not is_crowded]
        numbers = [j for j in bending if self.distinct[j] > 2 and not len(self.scales[j].levels)]
        curves = [Term(shape="curve", parents=(j,), size=size) for j in numbers]
        if len(curves) > MAX_CURVES:
            rest = y - self._expected(self.fit(y, family, terms)[0], family)
            curves = sorted(curves, key=lambda term: -self._promise(term, rest))[:MAX_CURVES]
        terms = [
            term for term in (*terms, *curves) if family != "scale" or term.parents[0] in bending
        ]
        terms += self._group_terms(y, family, terms) if family != "scale" else []
        if family == "scale" or len(bending) < 2:
            return terms
        leading, rest = bending, y
        if len(leading) > 3:
            additive = self.fit(y, family, terms)[0]
            terms, rest = additive.terms, y - self._expected(additive, family)
            effect = np.zeros(len(self.scales))
            for term, weights in zip(terms, additive.weights, strict=True):
                effect[term.parents] += np.var(self._of(term) @ weights)
            leading = sorted(leading, key=lambda j: (self.roles[j] < Role.TREATMENT, -effect[j]))
        products = [
            Term(shape="product", parents=pair) for pair in combinations(leading[:MAX_CURVES], 2)
        ]
        products = [term for term in products if self._width(term) <= MAX_PRODUCT_FEATURES]
        # Products are screened on the residuals, so the more there are, the more each must show.
        needed = 0.0 if len(leading) <= 3 else 2 * np.log(len(products) + 1)
        products = sorted(products, key=lambda term: -self._promise(term, rest))[
            : 2 * MAX_INTERACTING
        ]
        terms += [term for term in products if self._promise(term, rest) >= needed or not needed]
        joint = tuple(j for j in leading if len(self.scales[j].levels) <= MAX_LEVELS)[
            :MAX_INTERACTING
        ]
        if len(joint) > 1:
            terms.append(
                Term(shape="joint", parents=joint, size=2 * int(np.clip(len(y) // 8, 10, 32)))
            )
        return terms

    def fit(
        self, y: Array, family: Family, terms: list[Term], precision: Array | None = None
    ) -> tuple[Regression, Array]:
        """The regression, without its negligible terms, and each row's leverage."""
        blocks = [np.ones((len(y), 1)), *map(self._of, terms)]
        groups = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        mean = (y.sum() + 0.5) / (len(y) + 1)
        start = {"mean": 0.0, "logit": logit(mean)}.get(family, np.log(abs(mean)))
        priors = [UNSHRUNK, *(self._prior(term, family) for term in terms)]
        precision = np.ones(len(y)) if precision is None else precision
        design = np.hstack(blocks)
        coefficients, leverage = fit_groups(design, groups, priors, y, family, precision, start)
        weights = [coefficients[groups == g] for g in range(len(blocks))]
        noise = np.var(y - design @ coefficients) if family == "mean" else 1.0
        effects = [block @ each for block, each in zip(blocks, weights, strict=True)]
        kept = [g for g in range(1, len(blocks)) if effects[g].var() > 0.01 * noise / len(y)]
        regression = Regression(
            scales=self.scales,
            terms=[terms[g - 1] for g in kept],
            weights=[weights[g] for g in kept],
            intercept=sum(effect.mean() for g, effect in enumerate(effects) if g not in kept),
        )
        return regression, leverage

    def _group_terms(self, y: Array, family: Family, terms: list[Term]) -> list[Term]:
        """A weight for each value of a number that behaves like a code, and the groups' exposures."""
        codes = [j for j in self.varying if len(self.scales[j].values)]
        if codes:
            rest = y - self._expected(self.fit(y, family, terms)[0], family)
            codes = [j for j in codes if _differs_by_value(rest, self.x[:, j])]
        groups = [j for j in self.varying if len(self.scales[j].levels) or j in codes]
        return [
            *(Term(shape="values", parents=(j,)) for j in codes),
            *(Term(shape="exposure", parents=(j,)) for j in groups if len(self.scales[j].exposure)),
        ]

    def _prior(self, term: Term, family: Family) -> Prior:
        if family == "scale":
            return SCALE
        if len(term.parents) > 1 or term.shape == "values":
            return INTERACTION
        (j,) = term.parents
        if term.shape == "curve":
            return LIKELY_CURVE if self.roles[j] >= Role.LIKELY else POSSIBLE_CURVE
        if term.shape == "linear" and len(self.scales[j].levels):
            return Prior(
                0.01, 0.05, doubt=0.5
            )  # A trend along the levels, in case they are ordered.
        if self.roles[j] == Role.TREATMENT or term.shape == "exposure":
            return UNSHRUNK if family == "mean" else TREATMENT_ON_LINK
        return LIKELY_MAIN if self.roles[j] == Role.LIKELY else POSSIBLE_MAIN

    def _of(self, term: Term) -> Array:
        if term not in self._features:
            self._features[term] = term.features(self.x, self.scales)
        return self._features[term]

    def _width(self, term: Term) -> int:
        return int(np.prod([max(len(self.scales[j].levels), 1) for j in term.parents]))

    def _expected(self, regression: Regression, family: Family) -> Array:
        predictor = regression.predict(self.x)
        return {"mean": np.positive, "logit": expit}.get(family, np.exp)(predictor)

    def _promise(self, term: Term, rest: Array) -> float:
        """A score test of the term on the residuals: its chi-square above the degrees of freedom."""
        features = self._of(term)[:, :5] if term.shape == "curve" else self._of(term)
        scores = (features - features.mean(axis=0)) * rest[:, None]
        total = scores.sum(axis=0)
        spread = scores.T @ scores + 1e-9 * (rest @ rest + 1e-300) * np.eye(len(total))
        return float(total @ np.linalg.solve(spread, total) - 1.5 * (len(total) - 1))


def _scales(request: FitRequest) -> list[Scale]:
    """A confounder, such as the hospital, is held level by level, even if its codes were read as numbers."""
    parents = list(zip(request.x.T, request.levels, request.roles, strict=True))
    scales = [
        Scale.fit(x, levels > 2, request.is_declared and role >= Role.LIKELY)
        for x, levels, role in parents
    ]
    both = list(zip(scales, parents, strict=True))
    treatment = [scale.contrasts(x) for scale, (x, _, role) in both if role == Role.TREATMENT]
    if not (request.is_declared and treatment):
        return scales
    return [
        scale.exposed(x, np.hstack(treatment)) if role == Role.LIKELY else scale
        for scale, (x, _, role) in both
    ]


def _differs_by_value(rest: Array, values: Array) -> bool:
    """A score test of a mean for each value."""
    codes = np.unique(values, return_inverse=True)[1]
    statistic = np.sum(np.bincount(codes, rest) ** 2 / (np.bincount(codes, rest**2) + 1e-300))
    return bool(chdtrc(codes.max(), statistic) < 0.01)
