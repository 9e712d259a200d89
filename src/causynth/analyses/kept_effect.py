"""The treatment's effect as statistics to keep: one for each comparison."""

from dataclasses import dataclass
from enum import IntEnum
from itertools import product

import numpy as np
from sklearn.linear_model import LogisticRegression

from causynth.analyses.contrasts import Exposure, Response, compared_levels, exposures
from causynth.analyses.effects import MIN_ARM_PEOPLE, TreatmentEffect
from causynth.analyses.estimators import LEAST_PROPENSITY, MAX_LOGISTIC_STEPS
from causynth.arrays import indicators
from causynth.data.dataset import Dataset
from causynth.data.limits import MAX_CAUSE_LEVELS
from causynth.records import Array

MAX_CODES = 150
"""A number with more shared values is a measurement, and not a code such as a hospital's."""
MIN_GAP_OF_CODES = 1
"""In standard errors. Adjusting for each value moves an estimate far less by chance."""
RIDGE = 1e-9
"""For each row. It only settles the weights of covariates that repeat each other."""


class Estimator(IntEnum):
    REGRESSION = 0
    WEIGHTED = 1
    """Augmented inverse probability weighting, as in the doubly robust check."""
    BY_VALUE = 2
    """A regression with an indicator for each value of a number, in case the values are codes."""


@dataclass(frozen=True)
class Rows:
    """Those that have both the treatment and the outcome of a comparison."""

    used: Array
    y: Array
    dose: Array
    x: Array
    """A constant, and the covariates."""


@dataclass(frozen=True)
class KeptEffect:
    """It is the treatment's weight in a linear regression.

    With confounders, other estimators are kept too. Otherwise the choice of rows could meet the
    regression by changing the effect, where it should have changed the confounding.
    """

    effect: TreatmentEffect
    most: int
    """Statistics."""

    @property
    def title(self) -> str:
        effect = self.effect
        outcome = effect.outcome.name if effect.event is None else "the restricted mean time"
        return f"the effect of {effect.treatment.name} on {outcome}"

    def statistics(self, real: Dataset) -> Array | None:
        """For each: its two arms, its level and horizon, its estimator, and its value.

        What does not apply is NaN.
        """
        effect = self.effect
        real = effect.analysed(real)
        # Once each arm is held against one, all other pairs follow.
        control = effect.control
        if control is None and effect.treatment.span is None:
            control = min(compared_levels(real, effect.treatment), default=None)
        means = [response for response in effect.responses(real) if not response.is_hazard]
        comparisons = list(product(means, exposures(real, effect.treatment, control)))
        kept = []
        for estimator, (response, exposure) in product(self._estimators, comparisons):
            rows = self._rows(real, exposure, response, estimator)
            if _smallest_arm(rows, real.people) < MIN_ARM_PEOPLE:
                continue
            value, error = _estimate(rows, estimator)
            if estimator == Estimator.BY_VALUE:
                linear = self._rows(real, exposure, response, Estimator.REGRESSION)
                gap = abs(value - _estimate(linear, Estimator.REGRESSION)[0])
                if gap < MIN_GAP_OF_CODES * error:
                    continue
            which = [*(exposure.arms or (None, None)), response.level, response.horizon]
            kept.append([*which, estimator, value])
        return np.array(kept[: self.most], dtype=float) if kept else None

    def scores(self, statistics: Array, dataset: Dataset, reference: Dataset) -> Array:
        scores = np.zeros((dataset.n_rows, len(statistics)))
        for position, (first, second, level, horizon, estimator, value) in enumerate(statistics):
            exposure = Exposure("", None if np.isnan(first) else (int(first), int(second)))
            response = Response(
                description="",
                column=self.effect.outcome,
                level=None if np.isnan(level) else int(level),
                event=self.effect.event,
                horizon=None if np.isnan(horizon) else horizon,
            )
            rows = self._rows(dataset, exposure, response, estimator)
            of_reference = self._rows(reference, exposure, response, estimator)
            if len(rows.y) and len(np.unique(of_reference.dose)) > 1:
                numerators, denominators = _terms(rows, of_reference, estimator)
                scores[rows.used, position] = numerators - value * denominators
        return scores

    @property
    def _estimators(self) -> list[Estimator]:
        estimators = [Estimator.REGRESSION]
        if self.effect.method == "doubly robust":
            estimators.append(Estimator.WEIGHTED)
        if self.effect.adjustment and not self.effect.randomized:
            estimators.append(Estimator.BY_VALUE)
        return estimators

    def _rows(
        self, dataset: Dataset, exposure: Exposure, response: Response, estimator: Estimator
    ) -> Rows:
        """The covariates are coded by the schema alone, and so alike in every table."""
        dose = exposure.of(dataset.cells(self.effect.treatment.name))
        y = response.of(dataset, exposure, dose)
        used = ~np.isnan(dose) & ~np.isnan(y)
        blocks = [np.ones((np.count_nonzero(used), 1))]
        for column in self.effect.adjustment:
            cells = dataset.cells(column.name)[used]
            if span := column.span:
                scaled = (cells - span.centre) / (span.high - span.low or 1.0)
                blocks.append(np.column_stack([np.nan_to_num(scaled), np.isnan(cells)]))
                if estimator == Estimator.BY_VALUE and len(span.shared) <= MAX_CODES:
                    blocks.append(indicators(cells, span.shared))
            else:
                blocks.append(indicators(cells, np.arange(min(column.n_states, MAX_CAUSE_LEVELS))))
        return Rows(used, y[used], dose[used], np.hstack(blocks))


def _smallest_arm(rows: Rows, people: Array) -> int:
    """In people. Of a dose, the arms are those above its mean and the rest."""
    if not len(rows.dose):
        return 0
    is_high = rows.dose > rows.dose.mean()
    return min(len(np.unique(people[rows.used][arm])) for arm in (is_high, ~is_high))


def _estimate(rows: Rows, estimator: Estimator) -> tuple[float, float]:
    """With a rough standard error."""
    numerators, denominators = _terms(rows, rows, estimator)
    total = denominators.sum()
    value = numerators.sum() / total
    return value, np.linalg.norm(numerators - value * denominators) / total


def _terms(rows: Rows, reference: Rows, estimator: Estimator) -> tuple[Array, Array]:
    """The estimate is the sum of the first over that of the second. The models of the covariates
    are fitted on `reference`."""

    def expected(values: Array, among: Array | slice = slice(None)) -> Array:
        x = reference.x[among]
        gram = x.T @ x + RIDGE * max(len(x), 1) * np.eye(x.shape[1])
        return rows.x @ np.linalg.solve(gram, x.T @ values[among])

    if estimator != Estimator.WEIGHTED:  # Frisch and Waugh's theorem.
        new_dose = rows.dose - expected(reference.dose)
        return new_dose * (rows.y - expected(reference.y)), np.square(new_dose)

    spreads = reference.x.std(axis=0)
    scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
    propensity = LogisticRegression(max_iter=MAX_LOGISTIC_STEPS)
    propensity.fit(reference.x * scales, reference.dose)
    chances = propensity.predict_proba(rows.x * scales).clip(LEAST_PROPENSITY, 1 - LEAST_PROPENSITY)

    def outcome_under(arm: int) -> Array:
        mean = expected(reference.y, among=reference.dose == arm)
        return mean + np.where(rows.dose == arm, (rows.y - mean) / chances[:, arm], 0)

    return outcome_under(1) - outcome_under(0), np.ones(len(rows.y))
