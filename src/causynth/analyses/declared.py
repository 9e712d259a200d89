"""The analyses that the settings name, and those that the treatment's effect implies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from causynth.analyses.curves import SurvivalCurves
from causynth.analyses.effects import TreatmentEffect
from causynth.analyses.events import Event
from causynth.analyses.grouped import GroupedRegression
from causynth.analyses.kept_effect import KeptEffect
from causynth.analyses.precision import Precision
from causynth.analyses.regressions import Regression
from causynth.analyses.settings import AnalysisSettings
from causynth.analyses.terms import BoundFactor, Terms
from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.data.schema import Schema
from causynth.graph.design import CausalDesign
from causynth.records import Array, Name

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

    def precision(
        self, statistics: Array, dataset: Dataset, reference: Dataset
    ) -> Precision | None:
        """What the errors of its estimates are made of. None if they are not to be steered."""


def regressions_of(
    analyses: Sequence[AnalysisSettings], schema: Schema, design: CausalDesign
) -> list[Regression]:
    """The treatment's reference level is the `control` arm."""
    effect = TreatmentEffect.of(schema, design) if analyses else None
    references = {}
    if effect is not None and effect.control is not None:
        references[effect.treatment.name] = effect.control
    return [_regression_of(each, schema, references) for each in analyses]


def _regression_of(
    settings: AnalysisSettings, schema: Schema, references: Mapping[Name, int]
) -> Regression:
    """A linked table has what the main one says under its inherited names."""
    cluster = schema.nesting.cluster
    path = schema.links_to(settings.table)
    for link in path:
        inherited = link.renamed
        references = {inherited[name]: state for name, state in references.items()}
        cluster = None if cluster is None else inherited[cluster]
        schema = link.table
    kind = GroupedRegression if settings.model in ("mixed", "gee") else Regression
    return replace(kind.of(settings, schema, references), cluster=cluster if path else None)


def analyses_to_keep(
    analyses: Sequence[AnalysisSettings],
    schema: Schema,
    design: CausalDesign,
    people: int,
    table: str | None,
) -> list[Analysis]:
    """The user's regressions, and then the treatment's effect as far as the people allow."""
    of_all_tables = regressions_of(analyses, schema, design)
    regressions = [each for each in of_all_tables if each.table == table]
    effect = _effect_that_can_vary(schema, design)
    if effect is None or table is not None:
        return list(regressions)
    room = people // MIN_PEOPLE_PER_STATISTIC - sum(each.size for each in of_all_tables)
    if effect.event is None:
        return [*regressions, *_of_means(effect, room=max(room, 1))]
    return [*regressions, *_of_censored_time(effect, effect.event, room)]


def adjusted_regression(schema: Schema, design: CausalDesign) -> Regression | None:
    """That of the outcome on the treatment and its covariates, which most papers print whole."""
    effect = _effect_that_can_vary(schema, design)
    if effect is None or effect.event is not None or not effect.adjustment:
        return None
    outcome = effect.outcome
    title = f"the adjusted regression of {outcome.name}"
    factors = [
        BoundFactor(column) if column.is_quantity else BoundFactor.category(column)
        for column in (effect.treatment, *effect.adjustment)
    ]
    terms = Terms([[factor] for factor in factors if factor.names])
    if outcome.is_quantity:
        return Regression(title, "linear", BoundFactor(outcome), terms)
    if outcome.span is None and len(outcome.points) == 2:
        return Regression(title, "logistic", Event(outcome, 1), terms)
    return None


def _effect_that_can_vary(schema: Schema, design: CausalDesign) -> TreatmentEffect | None:
    studied = [design.effect.treatment, design.effect.outcome] if design.effect else []
    can_vary = not any(schema.named[name].is_constant for name in studied)
    return TreatmentEffect.of(schema, design) if can_vary else None


def _of_means(effect: TreatmentEffect, room: int) -> list[Analysis]:
    """With confounders, analysts adjust by regression as often as they weight."""
    if effect.method != "doubly robust":
        return [KeptEffect(effect, most=room)]
    half = room // 2
    return [KeptEffect(effect, most=half), KeptEffect(effect, room - half, is_weighted=True)]


def _of_censored_time(effect: TreatmentEffect, event: Event, room: int) -> list[Analysis]:
    """Hazard ratios, restricted means, and as many points of the curves as there is `room` for."""
    wanted = [_cox_of(effect, "the hazard ratios", adjustment=[])]
    if effect.adjustment:
        wanted.append(_cox_of(effect, "the adjusted hazard ratios", effect.adjustment))
    kept: list[Analysis] = []
    for hazard_ratios in wanted:
        if hazard_ratios.size <= room:
            kept.append(hazard_ratios)
            room -= hazard_ratios.size
    if effect.treatment.span is not None:
        return [*kept, KeptEffect(effect, most=min(room, 1))]
    arms = list(range(len(effect.treatment.points)))
    # Unadjusted, the restricted means are the areas under the curves.
    means = min(len(arms) - 1, max(room, 0)) if effect.adjustment else 0
    kept.append(KeptEffect(effect, means, is_weighted=effect.method == "doubly robust"))
    knots = max(room - means, 0) // len(arms)
    return [*kept, SurvivalCurves(effect.outcome, event, effect.treatment, arms, knots)]


def analysed_rows(real: Dataset, table: str | None) -> Dataset:
    return real.table(table).sample(MAX_ANALYSED_ROWS, np.random.default_rng(0))


def _cox_of(effect: TreatmentEffect, what: str, adjustment: list[Column]) -> Regression:
    factors = [
        BoundFactor(column) if column.span else BoundFactor.category(column)
        for column in (effect.treatment, *adjustment)
    ]
    terms = Terms([[factor] for factor in factors if factor.names])
    title = f"{what} of {effect.treatment.name}"
    return Regression(title, "cox", BoundFactor(effect.outcome), terms, effect.event)
