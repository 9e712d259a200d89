"""The treatment effect in the real and the synthetic table, by the estimator the design allows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from causynth.analyses.clusters import assigned_group, clusters_of
from causynth.analyses.contrasts import Exposure, Response, compared_levels, contrasts
from causynth.analyses.estimators import adjusted_difference, doubly_robust
from causynth.analyses.intervals import Interval
from causynth.data.columns import Column
from causynth.data.comparable import ComparedColumns
from causynth.data.dataset import Dataset
from causynth.data.encoding import Encoder
from causynth.data.limits import MAX_CAUSE_LEVELS
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.graph.design import CausalDesign
from causynth.records import Array, Name, Record

MAX_DESIGN_CELLS = 20_000_000
"""Of the regressions' matrix, which is held in memory several times over."""
MIN_ARM_PEOPLE = 5
"""With fewer, an arm's variance cannot be estimated, and its mean would describe individuals."""
MIN_SUBGROUP_ARM_PEOPLE = 10
"""Subgroups are many, and the smallest would only fill the report with wide intervals."""
MIN_DEGREES_OF_FREEDOM = 3
"""With fewer, Student's t has no variance, and the interval says nothing."""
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

    @property
    def error(self) -> float:
        """How far the synthetic estimate is from the real one. 1 is the real interval's end."""
        if self.synthetic is None:
            return np.inf
        rounding = MIN_RELATIVE_MARGIN * abs(self.real.value) + MIN_MARGIN
        margin = self.real.high - self.real.value + rounding
        return abs(self.synthetic.value - self.real.value) / margin


@dataclass(frozen=True)
class TreatmentEffect:
    treatment: Column
    outcome: Column
    adjustment: list[Column]
    method: Method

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
        if design.effect.adjustment is None:
            return cls(treatment, outcome, [], "association")
        wanted = design.effect.adjustment
        adjustment = [each for each in ComparedColumns.of(schema).columns if each.name in wanted]
        method: Method
        if treatment.span:
            method = "adjusted slope"
        elif not adjustment:
            method = "difference"
        else:
            method = "adjusted difference" if design.randomized else "doubly robust"
        return cls(treatment, outcome, adjustment, method)

    def compare(
        self, real: Dataset, synthetic: Dataset, subgroups: Sequence[Name] = ()
    ) -> list[Effect]:
        """An effect for each contrast, overall and in each subgroup that is large enough."""
        width = 1 + sum(column.n_states + 1 for column in self.adjustment)
        real = real.sample(MAX_DESIGN_CELLS // width, np.random.default_rng(0))
        synthetic = synthetic.sample(MAX_DESIGN_CELLS // width, np.random.default_rng(0))
        group = assigned_group(real, self.treatment.name, self.outcome.name)
        clustered_by = list(real.schema.people.columns) if group is None else [group]
        compared = contrasts(real, self.treatment, self.outcome)
        effects = []
        for subgroup, real_part, synthetic_part in _subgroups(real, synthetic, subgroups):
            min_people = MIN_ARM_PEOPLE if subgroup is None else MIN_SUBGROUP_ARM_PEOPLE
            for exposure, response in compared:
                in_real = self._estimate(real_part, exposure, response, group, min_people)
                if in_real is None:
                    continue
                effect = Effect(
                    contrast=f"{exposure.description}, on {response.description}",
                    subgroup=subgroup,
                    method=self.method,
                    adjusted_for=[column.name for column in self.adjustment],
                    clustered_by=clustered_by,
                    real=in_real,
                    synthetic=self._estimate(synthetic_part, exposure, response, group),
                )
                effects.append(effect)
        return effects

    def _estimate(
        self,
        dataset: Dataset,
        exposure: Exposure,
        response: Response,
        group: Name | None,
        min_people: int = MIN_ARM_PEOPLE,
    ) -> Interval | None:
        """None if the rows are too few."""
        dose = exposure.of(dataset.cells(self.treatment.name))
        y = response.of(dataset.cells(self.outcome.name))
        used = ~np.isnan(dose) & ~np.isnan(y)
        dose = dose[used]
        y = y[used]
        clusters = np.unique(clusters_of(dataset, group)[used], return_inverse=True)[1]
        if _smallest_arm(dataset.people[used], dose, exposure) < min_people:
            return None
        if _smallest_arm(clusters, dose, exposure) < 2:
            return None  # One cluster shows nothing of how clusters vary.
        covariates = self._covariates(dataset, used)
        freedom = _degrees_of_freedom(covariates, clusters)
        if freedom < MIN_DEGREES_OF_FREEDOM:
            return None
        if self.method == "doubly robust":
            value, error = doubly_robust(y, dose, covariates, np.random.default_rng(0), clusters)
        else:
            value, error = adjusted_difference(y, dose, covariates, clusters)
        return Interval.around(value, error, freedom)

    def _covariates(self, dataset: Dataset, used: Array) -> Array:
        """Centred regressors. A number's gaps get its mean, and an indicator of their own."""
        blocks = [np.empty((np.count_nonzero(used), 0))]
        for column in self.adjustment:
            cells = dataset.cells(column.name)[used]
            is_missing = np.isnan(cells)
            if column.span is None:
                blocks.append(Encoder.fit(cells, MAX_CAUSE_LEVELS).encode(cells))
            elif not is_missing.all():
                scores = np.nan_to_num(Encoder.fit(cells).encode(cells))
                blocks.append(np.column_stack([scores, is_missing]))
        design = np.hstack(blocks)
        return design - design.mean(axis=0)


def subgroup_columns(compared: ComparedColumns, names: Sequence[Name]) -> list[Column]:
    columns = [compared.columns[compared.position(name, "gate.subgroups")] for name in names]
    for column in columns:
        if column.span:
            raise InputError(f'gate.subgroups: "{column.name}" is a number. Name a category.')
    return columns


def _subgroups(
    real: Dataset, synthetic: Dataset, names: Sequence[Name]
) -> Iterator[tuple[str | None, Dataset, Dataset]]:
    """Everyone, and then the rows of each level of the named columns."""
    yield None, real, synthetic
    for column in subgroup_columns(real.compared, names):
        for level in compared_levels(real, column):
            yield (
                f"{column.name} = {column.label(level)}",
                real.take(real.cells(column.name) == level),
                synthetic.take(synthetic.cells(column.name) == level),
            )


def _smallest_arm(units: Array, dose: Array, exposure: Exposure) -> float:
    """In distinct units. The two halves of a dose's range count as its arms."""
    if exposure.arms is None:
        return len(np.unique(units)) / 2
    return min(len(np.unique(units[dose == arm])) for arm in (0, 1))


def _degrees_of_freedom(covariates: Array, clusters: Array) -> int:
    """The rows less the fitted weights, or the clusters less the two arms' means if fewer."""
    covariate_weights = np.linalg.matrix_rank(covariates) if covariates.size else 0
    return int(min(len(clusters) - covariate_weights, clusters.max() + 1)) - 2
