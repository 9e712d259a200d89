"""A smooth regression on the parents: a sum of terms, each shrunk by its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from causynth.records import Array
from causynth.synthesis.engines.base import FitRequest
from causynth.synthesis.engines.parent_choice import max_levels, treatment_contrasts
from causynth.synthesis.engines.smooth.basis import Scale, Term
from causynth.synthesis.engines.smooth.evidence import UNSHRUNK, fit_groups
from causynth.synthesis.engines.smooth.families import Family, expected_response
from causynth.synthesis.engines.smooth.priors import prior_of
from causynth.synthesis.engines.splits import Predictor

MIN_TERM_VARIANCE = 0.01
"""In units of the noise's variance ÷ rows, which is what one weight explains by chance. A term
that explains less changes no draw noticeably, and is dropped to save time."""
MAX_LEVERAGE = 0.8
"""A row that is alone in its level has a leverage near 1, and no finite held-out residual."""

TERM_NAMES = {
    "linear": "lines",
    "log": "powers",
    "levels": "a weight for each level",
    "values": "a weight for each code",
    "exposure": "the groups' mean treatment",
    "curve": "curves",
    "product": "interactions",
    "joint": "interactions",
}


class Regression(Predictor):
    scales: list[Scale]
    """One for each parent."""
    terms: list[Term]
    weights: list[Array]
    """Of each term's features."""
    intercept: float

    def predict(self, x: Array) -> Array:
        result = np.full(len(x), self.intercept)
        for term, weights in zip(self.terms, self.weights, strict=True):
            result += term.features(x, self.scales) @ weights
        return result

    @classmethod
    def describe_splits(cls, models: Sequence[Self]) -> list[str]:
        terms = [term for model in models for term in model.terms]
        if len(models) == 1:
            return ["Smooth logistic regression.", describe_terms(terms)]
        return [f"A tree of {len(models)} smooth logistic regressions.", describe_terms(terms)]


def describe_terms(terms: Sequence[Term]) -> str:
    if not terms:
        return "Every parent was shrunk away."
    shapes = {term.shape for term in terms}
    names = [name for shape, name in TERM_NAMES.items() if shape in shapes]
    listed = ", ".join(dict.fromkeys(names))
    return f"Its terms, each shrunk by its evidence: {listed}."


@dataclass(frozen=True)
class Fit:
    """A regression, and how it fits the rows that it learned from."""

    regression: Regression
    predictor: Array
    residuals: Array
    leverage: Array

    @property
    def held_out_residuals(self) -> Array:
        """What the residuals would be if each row were left out of the fit."""
        return self.residuals / (1 - self.leverage.clip(0, MAX_LEVERAGE))


class Regressor:
    """Fits regressions of several responses on the same parents, whose features it keeps."""

    def __init__(self, request: FitRequest) -> None:
        self.x = request.x
        self.roles = request.roles
        self.scales = _fit_scales(request)
        self.n_values = [len(np.unique(values)) for values in self.x.T]
        self.varying = [j for j, count in enumerate(self.n_values) if count > 1]
        kept_straight = request.choice.parents.straight
        self.bending = [j for j in self.varying if j not in kept_straight]
        self._features: dict[Term, Array] = {}

    def features(self, term: Term) -> Array:
        if term not in self._features:
            self._features[term] = term.features(self.x, self.scales)
        return self._features[term]

    def fit(
        self, y: Array, family: Family, terms: Sequence[Term], precision: Array | None = None
    ) -> Fit:
        """The regression on these terms, without those that turn out negligible."""
        blocks = [np.ones((len(y), 1))]
        priors = [UNSHRUNK]
        for term in terms:
            blocks.append(self.features(term))
            priors.append(prior_of(term, family, self.roles, self.scales))
        design = np.hstack(blocks)
        widths = [block.shape[1] for block in blocks]
        groups = np.repeat(np.arange(len(blocks)), widths)
        weights, leverage = fit_groups(design, groups, priors, y, family, precision)

        noise = 1.0
        if family == "mean":
            noise = float(np.var(y - design @ weights))
        intercept = weights[0]
        term_weights = {term: weights[groups == g] for g, term in enumerate(terms, start=1)}
        regression, predictor = self._pruned(intercept, term_weights, noise)
        residuals = y - expected_response(family, predictor)
        return Fit(regression, predictor, residuals, leverage)

    def _pruned(
        self, intercept: float, term_weights: dict[Term, Array], noise: float
    ) -> tuple[Regression, Array]:
        """The regression and its predictor. A negligible term leaves its mean in the intercept."""
        least_variance = MIN_TERM_VARIANCE * noise / len(self.x)
        kept = {}
        total_effect = np.zeros(len(self.x))
        for term, weights in term_weights.items():
            effect = self.features(term) @ weights
            if effect.var() > least_variance:
                kept[term] = weights
                total_effect += effect
            else:
                intercept += effect.mean()
        regression = Regression(
            scales=self.scales, terms=list(kept), weights=list(kept.values()), intercept=intercept
        )
        return regression, intercept + total_effect


def _fit_scales(request: FitRequest) -> list[Scale]:
    choice = request.choice.parents
    scales = []
    for j, values in enumerate(request.x.T):
        scale = Scale.fit(values, max_levels(request, j), may_be_codes=j in choice.possible_codes)
        if j in choice.exposed:
            scale = scale.with_exposure(values, treatment_contrasts(request))
        scales.append(scale)
    return scales
