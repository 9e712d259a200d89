"""The treatment effect in the real and the synthetic table, by the estimator the design allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from causynth.analyses.clusters import clusters_of, treated_group
from causynth.analyses.contrasts import Exposure, Response, contrasts
from causynth.analyses.estimation import Observations
from causynth.analyses.intervals import Interval
from causynth.analyses.subgroups import Subgroup, subgroups_of
from causynth.data.columns import Column
from causynth.data.comparable import ComparedColumns
from causynth.data.dataset import Dataset
from causynth.data.relations import Lookup
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.graph.design import CausalDesign
from causynth.records import Name, Record

MAX_DESIGN_CELLS = 20_000_000
"""Of the regressions' matrix, which is held in memory several times over."""
MIN_ARM_PEOPLE = 5
"""With fewer, an arm's variance cannot be estimated, and its mean would describe individuals."""
MIN_SUBGROUP_ARM_PEOPLE = 10
"""Subgroups are many, and the smallest would only fill the report with wide intervals."""
MIN_RELATIVE_MARGIN = 1e-6
MIN_MARGIN = 1e-12
"""An outcome that its causes fix has an interval of no width, which rounding must not miss."""

Method = Literal[
    "difference", "adjusted difference", "doubly robust", "adjusted slope", "association"
]


class Effect(Record):
    contrast: str
    subgroup: str | None
    method: Method
    adjusted_for: list[Name]
    clustered_by: list[Name] = []
    """The columns that tell the people, or the treated groups, whose rows count together."""
    real: Interval
    synthetic: Interval | None
    """None if the synthetic table has too few rows in an arm."""
    tolerance: float
    """How far the two may differ: the margin of the real interval, when clustered by person.

    Groups are only inferred, so their wider interval does not loosen the gate."""

    @property
    def error(self) -> float:
        """How far the synthetic estimate is from the real one. 1 is the `tolerance`."""
        if self.synthetic is None:
            return np.inf
        rounding = MIN_RELATIVE_MARGIN * abs(self.real.value) + MIN_MARGIN
        return abs(self.synthetic.value - self.real.value) / (self.tolerance + rounding)


@dataclass(frozen=True)
class TreatmentEffect:
    treatment: Column
    outcome: Column
    adjustment: list[Column]
    method: Method
    randomized: bool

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
        declared = design.effect.adjustment
        learned = ComparedColumns.of(schema).columns
        wanted = [column for column in learned if column.name in (declared or ())]
        adjustment = [column for column in wanted if not _restates(column, treatment, schema)]
        # No data can tell the treatment's effect from that of a confounder which fixes it.
        lost = {column.name for column in wanted} - {column.name for column in adjustment}
        is_inseparable = not design.randomized and bool(lost.intersection(design.covariates))
        if declared is None or is_inseparable:
            return cls(treatment, outcome, [], "association", design.randomized)
        method: Method
        if treatment.span:
            method = "adjusted slope"
        elif not adjustment:
            method = "difference"
        else:
            method = "adjusted difference" if design.randomized else "doubly robust"
        return cls(treatment, outcome, adjustment, method, design.randomized)

    def compare(
        self, real: Dataset, synthetic: Dataset, subgroups: Sequence[Name] = ()
    ) -> list[Effect]:
        """An effect for each contrast, overall and in each subgroup that is large enough."""
        width = 1 + sum(column.n_states + 1 for column in self.adjustment)
        real = real.sample(MAX_DESIGN_CELLS // width, np.random.default_rng(0))
        synthetic = synthetic.sample(MAX_DESIGN_CELLS // width, np.random.default_rng(0))
        group = treated_group(real, self.treatment.name, self.outcome.name, self.randomized)
        compared = contrasts(real, self.treatment, self.outcome)
        effects = [
            self._effect(subgroup, exposure, response, group)
            for subgroup in subgroups_of(real, synthetic, subgroups)
            for exposure, response in compared
        ]
        return [effect for effect in effects if effect is not None]

    def _effect(
        self, subgroup: Subgroup, exposure: Exposure, response: Response, group: Name | None
    ) -> Effect | None:
        """None if the real table has too few people for it."""
        real = self._observations(subgroup.real, exposure, response)
        min_people = MIN_ARM_PEOPLE if subgroup.label is None else MIN_SUBGROUP_ARM_PEOPLE
        if real.smallest_arm(real.people) < min_people:
            return None
        by_person = real.estimate(self._is_doubly_robust)
        if by_person is None:
            return None
        in_real = self._widened(by_person, real, subgroup.real, group)
        clustered_by = list(subgroup.real.schema.people.columns)
        if group is not None and in_real != by_person:
            clustered_by = [group]

        synthetic = self._observations(subgroup.synthetic, exposure, response)
        in_synthetic = None
        if synthetic.smallest_arm(synthetic.people) >= MIN_ARM_PEOPLE:
            in_synthetic = synthetic.estimate(self._is_doubly_robust)
        if in_synthetic is not None:
            in_synthetic = self._widened(in_synthetic, synthetic, subgroup.synthetic, group)
        return Effect(
            contrast=f"{exposure.description}, on {response.description}",
            subgroup=subgroup.label,
            method=self.method,
            adjusted_for=[column.name for column in self.adjustment],
            clustered_by=clustered_by,
            real=in_real,
            synthetic=in_synthetic,
            tolerance=by_person.margin,
        )

    def _widened(
        self, by_person: Interval, observations: Observations, dataset: Dataset, group: Name | None
    ) -> Interval:
        """The interval by group, if it is wider. It need not be, where people cross groups."""
        if group is None:
            return by_person
        by_group = observations.estimate(self._is_doubly_robust, clusters_of(dataset, group))
        if by_group is None or by_group.margin <= by_person.margin:
            return by_person
        return by_group

    @property
    def _is_doubly_robust(self) -> bool:
        return self.method == "doubly robust"

    def _observations(
        self, dataset: Dataset, exposure: Exposure, response: Response
    ) -> Observations:
        y = response.of(dataset.cells(self.outcome.name))
        dose = exposure.of(dataset.cells(self.treatment.name))
        return Observations.of(dataset, y, dose, exposure.arms is not None, self.adjustment)


def _restates(covariate: Column, treatment: Column, schema: Schema) -> bool:
    """Whether the covariate is the treatment in another form, and would adjust its effect away.

    Two recodings of one category need not be: a hospital sets both its policy and its region.
    """
    if schema.sources[covariate.name] != schema.sources[treatment.name]:
        return False
    node, *_ = schema.sources[treatment.name]
    by_level = {node: schema.named[node].points}
    for relation in schema.relations:
        if isinstance(relation, Lookup) and relation.sources[0] in by_level:
            by_level[relation.column] = relation.compute(by_level)
    if treatment.name == node or not {covariate.name, treatment.name} <= by_level.keys():
        return True
    treatments = pd.Series(by_level[treatment.name]).groupby(by_level[covariate.name])
    return treatments.nunique().max() <= 1
