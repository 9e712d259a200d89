"""The analyses that the settings name, and those that a censored outcome implies."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from causynth.analyses.curves import SurvivalCurves
from causynth.analyses.effects import TreatmentEffect
from causynth.analyses.regressions import Regression
from causynth.analyses.settings import AnalysisSettings
from causynth.analyses.terms import BoundFactor, Terms
from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.data.schema import Schema
from causynth.graph.design import CausalDesign
from causynth.records import Array

MAX_ANALYSED_ROWS = 200_000
"""More would take long to fit. Calibration and the gate take the same sample of so many."""
MIN_PEOPLE_PER_STATISTIC = 16
"""p exact statistics of n people let an attacker who knows the population trace them with an AUC
of about Φ(√(p / 2n)) (Dwork et al. 2015). With so many people for each, that is 0.57."""


class Analysis(Protocol):
    """What calibration needs of a question: the statistics that a release must keep for it."""

    @property
    def title(self) -> str: ...

    def statistics(self, real: Dataset) -> Array | None:
        """None if the rows are too few."""

    def scores(self, statistics: Array, dataset: Dataset, reference: Dataset) -> Array:
        """Rows × equations, which sum to 0 in a table that has these statistics.

        Where a row's score depends on the other rows, `reference` stands for them.
        """


def regressions_of(
    analyses: Sequence[AnalysisSettings], schema: Schema, design: CausalDesign
) -> list[Regression]:
    """The treatment's reference level is the `control` arm."""
    effect = TreatmentEffect.of(schema, design) if analyses else None
    references = {}
    if effect is not None and effect.control is not None:
        references[effect.treatment.name] = effect.control
    return [Regression.of(settings, schema, references) for settings in analyses]


def analyses_to_keep(
    analyses: Sequence[AnalysisSettings], schema: Schema, design: CausalDesign, people: int
) -> list[Analysis]:
    """The user's regressions, and a censored outcome's effect as far as the people allow."""
    regressions = regressions_of(analyses, schema, design)
    is_censored = design.effect is not None and design.effect.event is not None
    effect = TreatmentEffect.of(schema, design) if is_censored else None
    if effect is None or effect.event is None:
        return list(regressions)
    room = people // MIN_PEOPLE_PER_STATISTIC - sum(each.size for each in regressions)
    wanted = [_cox_of(effect, "the hazard ratios", adjustment=[])]
    if effect.adjustment:
        wanted.append(_cox_of(effect, "the adjusted hazard ratios", effect.adjustment))
    for hazard_ratios in wanted:
        if hazard_ratios.size <= room:
            regressions.append(hazard_ratios)
            room -= hazard_ratios.size
    if effect.treatment.span is not None:
        return list(regressions)
    arms = list(range(len(effect.treatment.points)))
    knots = max(room, 0) // len(arms)
    curves = SurvivalCurves(effect.outcome, effect.event, effect.treatment, arms, knots)
    return [*regressions, curves]


def analysed_rows(real: Dataset) -> Dataset:
    return real.sample(MAX_ANALYSED_ROWS, np.random.default_rng(0))


def _cox_of(effect: TreatmentEffect, what: str, adjustment: list[Column]) -> Regression:
    factors = [
        BoundFactor(column) if column.span else BoundFactor.category(column)
        for column in (effect.treatment, *adjustment)
    ]
    terms = Terms([[factor] for factor in factors if factor.names])
    title = f"{what} of {effect.treatment.name}"
    return Regression(title, "cox", BoundFactor(effect.outcome), terms, effect.event)
