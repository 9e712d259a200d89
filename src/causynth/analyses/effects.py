"""The treatment effect in the real and the synthetic table, by the estimator the design allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, Self

import numpy as np

from causynth.analyses.adjusting import restates
from causynth.analyses.clusters import clusters_of, treated_group
from causynth.analyses.compared import Compared
from causynth.analyses.contrasts import Exposure, Response, exposures, responses, survival_responses
from causynth.analyses.estimation import Observations
from causynth.analyses.events import Event, state_of
from causynth.analyses.intervals import Interval, as_ratio
from causynth.analyses.subgroups import Subgroup, subgroups_of
from causynth.data.columns import Column
from causynth.data.comparable import ComparedColumns
from causynth.data.dataset import Dataset
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.graph.design import CausalDesign, StudiedEffect
from causynth.records import Name

MAX_DESIGN_CELLS = 20_000_000
"""Of the regressions' matrix, which is held in memory several times over."""
MIN_ARM_PEOPLE = 5
"""With fewer, an arm's variance cannot be estimated, and its mean would describe individuals."""
MIN_SUBGROUP_ARM_PEOPLE = 10
"""Subgroups are many, and the smallest would only fill the report with wide intervals."""

Method = Literal[
    "difference", "adjusted difference", "doubly robust", "adjusted slope", "association"
]


class Effect(Compared):
    """Groups are only inferred, so their wider interval does not loosen the `tolerance`."""

    contrast: str
    estimand: str = ""
    unit: str = ""
    subgroup: str | None
    method: Method
    extrapolates: bool = False
    """Whether the arms are too unlike to be weighted, so that it rests on a regression's lines."""
    adjusted_for: list[Name]
    clustered_by: list[Name] = []
    """The columns that tell the people, or the treated groups, whose rows count together."""


@dataclass(frozen=True)
class TreatmentEffect:
    treatment: Column
    outcome: Column
    adjustment: list[Column]
    method: Method
    randomized: bool
    event: Event | None
    """If the outcome is a censored time."""
    control: int | None
    """The state of the arm that the others are compared with."""

    @classmethod
    def of(cls, schema: Schema, design: CausalDesign) -> Self | None:
        """None unless a treatment and an outcome are declared."""
        if design.effect is None:
            return None
        treatment = schema.named[design.effect.treatment]
        outcome = schema.named[design.effect.outcome]
        for column in (treatment, outcome):
            if column.is_constant:
                raise InputError(
                    f'"{column.name}" has the same value in every row, so no effect can be '
                    "studied with it."
                )
        event = _event_of(design.effect, outcome, schema)
        control = design.effect.control
        control_state = None if control is None else state_of(treatment, control, "control")
        declared = design.effect.adjustment
        learned = ComparedColumns.of(schema).columns
        wanted = [column for column in learned if column.name in (declared or ())]
        adjustment = [column for column in wanted if not restates(column, treatment, schema)]
        # No data can tell the treatment's effect from that of a confounder which fixes it.
        lost = {column.name for column in wanted} - {column.name for column in adjustment}
        is_inseparable = not design.randomized and bool(lost.intersection(design.covariates))
        method: Method
        if declared is None or is_inseparable:
            method = "association"
            adjustment = []
        elif treatment.span:
            method = "adjusted slope"
        elif not adjustment:
            method = "difference"
        else:
            method = "adjusted difference" if design.randomized else "doubly robust"
        return cls(treatment, outcome, adjustment, method, design.randomized, event, control_state)

    def compare(
        self, real: Dataset, synthetic: Dataset, subgroups: Sequence[Name] = ()
    ) -> list[Effect]:
        """An effect for each contrast, overall and in each subgroup that is large enough."""
        real = self.analysed(real)
        synthetic = self.analysed(synthetic)
        group = treated_group(real, self.treatment.name, self.outcome.name, self.randomized)
        compared = list(
            product(exposures(real, self.treatment, self.control), self.responses(real))
        )
        effects = [
            self._effect(subgroup, exposure, response, group)
            for subgroup in subgroups_of(real, synthetic, subgroups)
            for exposure, response in compared
        ]
        return [effect for effect in effects if effect is not None]

    def analysed(self, dataset: Dataset) -> Dataset:
        """As many of its people as memory allows."""
        width = 1 + sum(column.n_states + 1 for column in self.adjustment)
        return dataset.sample(MAX_DESIGN_CELLS // width, np.random.default_rng(0))

    def responses(self, real: Dataset) -> list[Response]:
        if self.event is None:
            return responses(real, self.outcome)
        return survival_responses(real, self.treatment, self.outcome, self.event)

    def _effect(
        self, subgroup: Subgroup, exposure: Exposure, response: Response, group: Name | None
    ) -> Effect | None:
        """None if the real table has too few people for it."""
        real = self.observations(subgroup.real, exposure, response)
        min_people = MIN_ARM_PEOPLE if subgroup.label is None else MIN_SUBGROUP_ARM_PEOPLE
        if real.smallest_arm(real.people) < min_people:
            return None
        extrapolates = self.method == "doubly robust" and not real.can_be_weighted
        method = "adjusted difference" if extrapolates else self.method
        is_weighted = method == "doubly robust"
        by_person = real.estimate(is_weighted)
        if by_person is None:
            return None
        in_real = _widened(by_person, real, is_weighted, subgroup.real, group)
        clustered_by = list(subgroup.real.schema.people.columns)
        if group is not None and in_real != by_person:
            clustered_by = [group]

        synthetic = self.observations(subgroup.synthetic, exposure, response)
        in_synthetic = None
        if synthetic.smallest_arm(synthetic.people) >= MIN_ARM_PEOPLE:
            in_synthetic = synthetic.estimate(is_weighted)
        if in_synthetic is not None:
            in_synthetic = _widened(in_synthetic, synthetic, is_weighted, subgroup.synthetic, group)
        if response.is_hazard:
            in_real = as_ratio(in_real)
            in_synthetic = in_synthetic and as_ratio(in_synthetic)
        return Effect(
            contrast=f"{exposure.description}, on {response.description}",
            estimand=response.estimand,
            unit=response.unit,
            subgroup=subgroup.label,
            method=method,
            extrapolates=extrapolates,
            adjusted_for=[column.name for column in self.adjustment],
            clustered_by=clustered_by,
            real=in_real,
            synthetic=in_synthetic,
            tolerance=by_person.margin,
            is_ratio=response.is_hazard,
        )

    def observations(
        self, dataset: Dataset, exposure: Exposure, response: Response
    ) -> Observations:
        dose = exposure.of(dataset.cells(self.treatment.name))
        y = response.of(dataset, exposure, dose)
        observations = Observations.of(dataset, y, dose, exposure.arms is not None, self.adjustment)
        if self.event is not None and response.is_hazard:
            return observations.censored(self.event.happened(dataset))
        return observations


def _widened(
    by_person: Interval,
    observations: Observations,
    is_weighted: bool,
    dataset: Dataset,
    group: Name | None,
) -> Interval:
    """The interval by group, if it is wider. It need not be, where people cross groups."""
    if group is None:
        return by_person
    by_group = observations.estimate(is_weighted, clusters_of(dataset, group))
    if by_group is None or by_group.margin <= by_person.margin:
        return by_person
    return by_group


def _event_of(effect: StudiedEffect, outcome: Column, schema: Schema) -> Event | None:
    if effect.event is None:
        return None
    if not outcome.is_from_zero_up:
        raise InputError(
            f'event: the outcome "{outcome.name}" must be the time until it, a number from 0 up.'
        )
    return Event.of(schema, effect.event, "event")
