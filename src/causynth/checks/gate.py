"""The gate: every check of one synthetic table, and whether it may be released."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from causynth.analyses.effects import Effect, Question, judge_effects
from causynth.arrays import some_rows
from causynth.checks.fidelity.marginals import ColumnTest, column_tests, judge_columns
from causynth.checks.fidelity.usefulness import independences, judge_dependence
from causynth.checks.findings import Audit, Finding, GateSettings
from causynth.checks.privacy.direct import Parts, copied_rows, near_copies, reused_identifiers
from causynth.checks.privacy.pointing import Pointing
from causynth.data.comparable import ComparedColumns
from causynth.data.schema import Schema
from causynth.graph.graph import CausalGraph
from causynth.graph.knowledge import Knowledge
from causynth.records import Array
from causynth.synthesis.recipe import Recipe
from causynth.threads import one_blas_thread

MAX_CELLS = 4_000_000
MAX_COMPARED_ROWS = 20_000


class Assessment(Audit):
    effects: list[Effect]
    columns: list[ColumnTest]
    accept_inconclusive: bool

    @property
    def may_release(self) -> bool:
        return self.verdict == "pass" or (
            self.verdict == "inconclusive" and self.accept_inconclusive
        )

    def with_failure(self, finding: Finding) -> Self:
        """The same, with a failure in place of its check's earlier pass."""
        findings = [
            finding
            if each.check == finding.check and each.verdict == "pass" and finding.verdict == "fail"
            else each
            for each in self.findings
        ]
        return self.model_copy(update={"findings": findings})

    @property
    def reasons(self) -> list[Finding]:
        """What did not pass, failures first."""
        return sorted(
            (each for each in self.findings if each.verdict != "pass"),
            key=lambda each: each.verdict,
        )


@dataclass(frozen=True)
class Comparison:
    """A real and a synthetic table. Copies and ids are sought in all rows, and the rest is judged on a sample."""

    real: pd.DataFrame
    parts: Parts
    schema: Schema
    plain: pd.DataFrame | None = None
    """If the table is under an intervention or a condition, rows of its model that are not, to judge likeness on."""
    declared: Recipe = field(default_factory=Recipe)
    """What the user said of the table, as against what the schema inferred."""

    @cached_property
    def pointing(self) -> Pointing:
        return Pointing.of(self.real, self.schema.columns, self.declared)

    @cached_property
    def space(self) -> ComparedColumns:
        return ComparedColumns.of(self.schema)

    @cached_property
    def real_rows(self) -> Array:
        return self.space.matrix(self.real.iloc[self._sampled])

    @cached_property
    def people(self) -> Array:
        return self.schema.people(self.real)[self._sampled]

    @cached_property
    def synthetic_rows(self) -> Array:
        return self._first_rows if self.plain is None else self.space.matrix(self.plain)

    @cached_property
    def _first_rows(self) -> Array:
        """The first rows: each part is a random sample of its own."""
        taken: list[Array] = []
        for part in self.parts():
            taken.append(self.space.matrix(part))
            if sum(map(len, taken)) >= self._most_rows:
                break
        return some_rows(np.vstack(taken), self._most_rows, np.random.default_rng(0))

    def assess(
        self,
        audit: Audit,
        gate: GateSettings,
        knowledge: Knowledge,
        given: CausalGraph | None = None,
        fitted: CausalGraph | None = None,
        other_findings: Sequence[Finding] = (),
    ) -> Assessment:
        rng, space = np.random.default_rng(0), self.space
        real, synthetic = (
            some_rows(rows, MAX_COMPARED_ROWS, rng)
            for rows in (self.real_rows, self.synthetic_rows)
        )
        with one_blas_thread():
            question = Question.of(self.schema, knowledge, given)
            effects = (
                question.compare(self.real_rows, self.synthetic_rows, gate.subgroups)
                if question
                else []
            )
            columns = column_tests(real, synthetic, space, rng)
            findings = [
                *other_findings,
                reused_identifiers(self.real, self.parts, self.schema),
                self.pointing.judge(self.parts()),
                copied_rows(self.real, self.parts, self.schema, gate),
                near_copies(self.real_rows, self.people, self._first_rows, space.categorical, gate),
                judge_columns(columns, gate),
                judge_dependence(real, synthetic, space, gate, rng),
                *([judge_effects(effects)] if question else []),
            ]
            independent = independences(real, synthetic, space, fitted, rng) if fitted else None
        done = {finding.check for finding in findings}
        return Assessment(
            findings=[
                *findings,
                *(finding for finding in audit.findings if finding.check not in done),
            ],
            scores=[*audit.scores, *filter(None, [independent])],
            effects=effects,
            columns=columns,
            accept_inconclusive=gate.accept_inconclusive,
        )

    @property
    def _most_rows(self) -> int:
        return MAX_CELLS // max(len(self.space.columns), 20)

    @cached_property
    def _sampled(self) -> Array:
        return some_rows(np.arange(len(self.real)), self._most_rows, np.random.default_rng(0))
