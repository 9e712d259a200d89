"""The treatment effect in the real and the synthetic table, by the estimator that the declarations allow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.stats import t as student

from causynth.analyses.estimators import adjusted_difference, doubly_robust
from causynth.arrays import frequent_levels, indicators, some_rows
from causynth.checks.adjustment import adjustment_set
from causynth.checks.findings import Finding, Interval, passes
from causynth.data.columns import Column
from causynth.data.comparable import ComparedColumns
from causynth.data.limits import MAX_CAUSE_LEVELS
from causynth.data.schema import Schema
from causynth.errors import InputError, find_column
from causynth.graph.graph import CausalGraph
from causynth.graph.knowledge import Knowledge
from causynth.records import Array, Name, Record

MAX_CELLS = 20_000_000
MIN_ARM = 5
MIN_SUBGROUP_ARM = 10
COMPARED_LEVELS = 6

Method = Literal[
    "difference", "adjusted difference", "doubly robust", "adjusted slope", "association"
]


class Effect(Record):
    contrast: str
    subgroup: str | None
    method: Method
    adjusted_for: list[Name]
    real: Interval
    synthetic: Interval | None
    """None if the synthetic table has too few rows in an arm."""

    @property
    def error(self) -> float:
        """How far the synthetic estimate is from the real one, where 1 is the end of the real interval."""
        margin = self.real.high - self.real.value + 1e-6 * abs(self.real.value) + 1e-12
        return abs(self.synthetic.value - self.real.value) / margin if self.synthetic else np.inf


@dataclass(frozen=True)
class Question:
    space: ComparedColumns
    treatment: Column
    outcome: Column
    adjustment: list[Name]
    method: Method

    @classmethod
    def of(cls, schema: Schema, knowledge: Knowledge, graph: CausalGraph | None) -> Self | None:
        if knowledge.treatment is None or knowledge.outcome is None:
            return None
        space, treatment, outcome = (
            ComparedColumns.of(schema),
            schema.named[knowledge.treatment],
            schema.named[knowledge.outcome],
        )
        if flat := [column.name for column in (treatment, outcome) if column.is_constant]:
            raise InputError(
                f'"{flat[0]}" has the same value in every row, so no effect can be studied with it.'
            )
        declared = adjustment_set(
            knowledge, graph, [name for name in space.names if name in schema.nodes]
        )
        # A recoding of the treatment would adjust the effect away.
        adjustment = [
            name
            for name in declared or ()
            if name in space.names and schema.sources[name] != schema.sources[treatment.name]
        ]
        method: Method = "adjusted difference" if adjustment else "difference"
        if not knowledge.randomized and declared is None:
            method = "association"
        elif treatment.span:
            method = "adjusted slope"
        elif not knowledge.randomized and adjustment:
            method = "doubly robust"
        return cls(space, treatment, outcome, adjustment, method)

    def compare(
        self, real: Array, synthetic: Array, subgroups: Sequence[Name] = ()
    ) -> list[Effect]:
        """One effect for each arm against the first, overall and in each subgroup that is large enough."""
        width = sum(
            column.n_states + 1 for column in self.space.columns if column.name in self.adjustment
        )
        real, synthetic = (
            some_rows(rows, MAX_CELLS // (width + 1), np.random.default_rng(0))
            for rows in (real, synthetic)
        )
        effects = []
        for subgroup, (real_rows, synthetic_rows) in self._groups(real, synthetic, subgroups):
            for contrast, arms, level in self._contrasts(real):
                least = MIN_SUBGROUP_ARM if subgroup else MIN_ARM
                if truth := self._estimate(real_rows, arms, level, least):
                    effects.append(
                        Effect(
                            contrast=contrast,
                            subgroup=subgroup,
                            method=self.method,
                            adjusted_for=self.adjustment,
                            real=truth,
                            synthetic=self._estimate(synthetic_rows, arms, level, MIN_ARM),
                        )
                    )
        return effects

    def _groups(
        self, real: Array, synthetic: Array, names: Sequence[Name]
    ) -> Iterator[tuple[str | None, list[Array]]]:
        yield None, [real, synthetic]
        for column in subgroup_columns(self.space, names):
            j = self.space.names.index(column.name)
            for level in self._levels(real, column):
                yield (
                    f"{column.name} = {column.label(level)}",
                    [rows[rows[:, j] == level] for rows in (real, synthetic)],
                )

    def _contrasts(self, real: Array) -> Iterator[tuple[str, tuple[int, int] | None, int | None]]:
        """A description, the two arms (None for a dose), and the outcome's level (None for a number)."""
        treatment, outcome = self.treatment, self.outcome
        arms = self._levels(real, treatment) if treatment.span is None else []
        causes = [
            (
                f"{treatment.name} = {treatment.label(b)} against {treatment.label(arms[0])}",
                (arms[0], b),
            )
            for b in arms[1:]
        ]
        is_number = outcome.span or (outcome.is_numeric and len(outcome.points) > 2)
        levels = [] if is_number else self._levels(real, outcome)[1:]
        results = [
            (f"the share with {outcome.name} = {outcome.label(level)}", level) for level in levels
        ]
        for cause, pair in [(f"one unit of {treatment.name}", None)] if treatment.span else causes:
            for result, level in [(f"mean {outcome.name}", None)] if is_number else results:
                yield f"{cause}, on {result}", pair, level

    def _levels(self, real: Array, column: Column) -> list[int]:
        states = self._values(real, column)
        return (
            frequent_levels(states[states < len(column.points)], COMPARED_LEVELS)
            .astype(int)
            .tolist()
        )

    def _values(self, rows: Array, column: Column) -> Array:
        return rows[:, self.space.names.index(column.name)]

    def _estimate(
        self, rows: Array, arms: tuple[int, int] | None, level: int | None, least: int
    ) -> Interval | None:
        dose, y = self._values(rows, self.treatment), self._values(rows, self.outcome)
        if self.outcome.span is None:
            numbers = (
                self.outcome.points
                if level is None
                else np.arange(len(self.outcome.points)) == level
            )
            y = np.append(numbers, np.nan)[y.astype(int)]
        used = ~np.isnan(y) & (np.isin(dose, arms) if arms else ~np.isnan(dose))
        y, dose = y[used], 1.0 * (dose[used] == arms[1]) if arms else dose[used]
        if (min(dose.sum(), (1 - dose).sum()) if arms else len(y) / 2) < least:
            return None
        covariates = self._design(rows[used])
        freedom = len(y) - 2 - np.linalg.matrix_rank(covariates) if covariates.size else len(y) - 2
        if freedom < 3:
            return None
        if self.method == "doubly robust":
            value, error = doubly_robust(y, dose, covariates, np.random.default_rng(0))
        else:
            value, error = adjusted_difference(y, dose, covariates)
        margin = student.ppf(0.975, freedom) * error
        return Interval(value=value, low=value - margin, high=value + margin)

    def _design(self, rows: Array) -> Array:
        parts = [np.empty((len(rows), 0))]
        for column in (column for column in self.space.columns if column.name in self.adjustment):
            values = self._values(rows, column)
            if column.span is None:
                parts.append(indicators(values, frequent_levels(values, MAX_CAUSE_LEVELS)))
            elif (present := ~np.isnan(values)).any():
                standard = (values - values[present].mean()) / (values[present].std() or 1)
                parts.append(np.column_stack([np.nan_to_num(standard), ~present]))
        design = np.hstack(parts)
        return design - design.mean(axis=0)


def subgroup_columns(space: ComparedColumns, names: Sequence[Name]) -> list[Column]:
    columns = [
        space.columns[space.names.index(find_column(name, space.names, "gate.subgroups"))]
        for name in names
    ]
    if numbers := [column.name for column in columns if column.span]:
        raise InputError(f'gate.subgroups: "{numbers[0]}" is a number. Name a category.')
    return columns


def judge_effects(effects: Sequence[Effect]) -> Finding:
    """Subgroups are shown but do not decide: among many, some would stray by chance."""
    main = [effect for effect in effects if effect.subgroup is None]
    if not main:
        detail = (
            f"The real table has too few rows in an arm (under {MIN_ARM}), or too many covariates."
        )
        return Finding(
            check="Treatment effect",
            verdict="inconclusive",
            detail=detail,
            advice="Use more rows or fewer covariates.",
        )
    shown = max(main, key=lambda effect: effect.error)
    lead = f"In the furthest off of {len(main)} comparisons, the" if len(main) > 1 else "The"
    synthetic = f"{shown.synthetic.value:.4g}" if shown.synthetic else "too few rows to estimate it"
    return Finding(
        check="Association" if shown.method == "association" else "Treatment effect",
        verdict=passes(shown.error <= 1),
        detail=f"{lead} real table gives {shown.real.value:.4g} (95%: {shown.real.low:.4g} to "
        f"{shown.real.high:.4g}), and the synthetic one {synthetic}.",
        advice="Release more rows, name the covariates, or correct the graph around the treatment and the outcome.",
    )
