"""The treatment's effect as statistics to keep: one for each comparison."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from causynth.analyses.contrasts import Exposure, Response, compared_levels, exposures
from causynth.analyses.effects import MIN_ARM_PEOPLE, TreatmentEffect
from causynth.analyses.estimation import Observations, covariates_of
from causynth.analyses.estimators import doubly_robust_scores, partial_terms
from causynth.analyses.precision import Precision
from causynth.data.dataset import Dataset
from causynth.records import Array


@dataclass(frozen=True)
class KeptEffect:
    effect: TreatmentEffect
    most: int
    """Statistics."""
    is_weighted: bool = False
    """Whether it is the doubly robust estimate, or the treatment's weight in a regression."""

    @property
    def title(self) -> str:
        effect = self.effect
        outcome = effect.outcome.name if effect.event is None else "the restricted mean time"
        kind = "doubly robust effect" if self.is_weighted else "effect"
        return f"the {kind} of {effect.treatment.name} on {outcome}"

    def statistics(self, real: Dataset) -> Array | None:
        """For each: its two arms, its level, its horizon and its value. NaN if it has none."""
        if self.most < 1:
            return None
        effect = self.effect
        real = effect.analysed(real)
        # Once each arm is held against one, all other pairs follow.
        control = effect.control
        if control is None and effect.treatment.span is None:
            control = min(compared_levels(real, effect.treatment), default=None)
        means = [response for response in effect.responses(real) if not response.is_hazard]
        kept = []
        for response, exposure in product(means, exposures(real, effect.treatment, control)):
            observed = effect.observations(real, exposure, response)
            if observed.smallest_arm(observed.people) < MIN_ARM_PEOPLE:
                continue
            if self.is_weighted and not observed.can_be_weighted:
                continue
            if estimate := observed.estimate(self.is_weighted):
                arms = exposure.arms or (None, None)
                kept.append([*arms, response.level, response.horizon, estimate.value])
        return np.array(kept[: self.most], dtype=float) if kept else None

    def scores(self, statistics: Array, dataset: Dataset, reference: Dataset) -> Array:
        """The models of the covariates are fitted on `reference`."""
        return self._terms(statistics, dataset, reference)[0]

    def precision(
        self, statistics: Array, dataset: Dataset, reference: Dataset
    ) -> Precision | None:
        """None if it is weighted, since that error rests on the few rows of great weight."""
        if self.is_weighted:
            return None
        scores, information = self._terms(statistics, dataset, reference)
        return Precision.of(scores, information, dataset.units)

    def _terms(self, statistics: Array, dataset: Dataset, reference: Dataset) -> Array:
        """The scores and the information, each as rows × statistics."""
        terms = np.zeros((2, dataset.n_rows, len(statistics)))
        for position, (first, second, level, horizon, value) in enumerate(statistics):
            exposure = Exposure("", None if np.isnan(first) else (int(first), int(second)))
            response = Response(
                description="",
                column=self.effect.outcome,
                level=None if np.isnan(level) else int(level),
                event=self.effect.event,
                horizon=None if np.isnan(horizon) else horizon,
            )
            rows = self.effect.observations(dataset, exposure, response)
            fitted = self.effect.observations(reference, exposure, response)
            if len(rows.y) and fitted.smallest_arm(fitted.people) >= MIN_ARM_PEOPLE:
                products, squares = self._ratio_terms(rows, fitted)
                terms[:, rows.used, position] = products - value * squares, squares
        return terms

    def _ratio_terms(self, rows: Observations, fitted: Observations) -> tuple[Array, Array]:
        """The estimate is the ratio of their sums."""
        y = np.concatenate([rows.y, fitted.y])
        dose = np.concatenate([rows.dose, fitted.dose])
        covariates = covariates_of(np.vstack([rows.cells, fitted.cells]), rows.adjustment)
        is_scored = np.arange(len(y)) < len(rows.y)
        if self.is_weighted and covariates.size:
            return doubly_robust_scores(y, dose, covariates, is_scored), np.ones(len(rows.y))
        return partial_terms(y, dose, covariates, is_scored)
