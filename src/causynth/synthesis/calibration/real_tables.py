"""What there is to keep of the main table and of each linked one, before the budget is shared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from causynth.analyses.declared import adjusted_regression, analysed_rows
from causynth.analyses.refusals import fault_of
from causynth.analyses.regressions import Regression
from causynth.data.dataset import Dataset
from causynth.data.schema import Link, Schema
from causynth.graph.declarations import Declarations
from causynth.graph.resolution import resolve_design
from causynth.records import Array, Name
from causynth.synthesis.calibration.pool import kept_analyses
from causynth.synthesis.calibration.real_lines import RealLines
from causynth.synthesis.calibration.rival_pools import COUNT
from causynth.synthesis.model import Model
from causynth.synthesis.nested.helpers import drawn_column, encoded
from causynth.synthesis.plans import Plan, Step

MAX_CELLS = 20_000_000
"""Of a table's real variables, which are held in memory at once."""


@dataclass(frozen=True)
class RealTable:
    sample: Dataset
    people: int
    """Who have rows in it."""
    lines: RealLines
    treatment: Sequence[Name]
    declared: dict[str, Array] = field(default_factory=dict)
    variances: dict[str, Array] = field(default_factory=dict)
    """Of the declared estimates. The report gives them anyway, so they cost no budget."""
    analysed: frozenset[Name] = frozenset()
    """The nodes that the declared answers rest on."""
    if_blurred: dict[str, Array] = field(default_factory=dict)
    """Further answers. Exact lines keep them anyway."""

    @classmethod
    def of_main(cls, model: Model, dataset: Dataset, rng: np.random.Generator) -> Self:
        sample = _sample(dataset, rng)
        design = model.design
        lines = RealLines.of(sample, model.structure.plan, design, design.treatment)
        of_effect = frozenset([*design.outcome, *design.covariates])
        table = cls(sample, model.people, lines, design.treatment, analysed=of_effect)
        if not model.recipe.analyses:
            table = replace(table, if_blurred=_further_answers(model, dataset))
        table = table.with_analyses(model, dataset, None)
        return replace(table, variances=_variances(model, dataset, table.declared))

    @classmethod
    def of_linked(
        cls, table: Dataset, link: Link, treatment: Sequence[Name], rng: np.random.Generator
    ) -> Self:
        """Nothing orders its columns, so each may depend on all before it."""
        sample = _sample(table, rng)
        plan = Plan(steps=tuple(Step(columns=(name,)) for name in table.schema.nodes))
        design = resolve_design(Declarations(), None, table.schema.sources)
        lines = RealLines.of(sample, plan, design, treatment, list(link.renamed.values()))
        return cls(sample, table.n_people, lines, treatment)

    def with_analyses(self, model: Model, main: Dataset, name: str | None) -> Self:
        real = analysed_rows(main, name)
        declared = {}
        analysed = set(self.analysed)
        for analysis in kept_analyses(model, name):
            statistics = analysis.statistics(real)
            if statistics is not None:
                declared[analysis.title] = statistics
            if isinstance(analysis, Regression):
                analysed.update(*(real.schema.sources[column] for column in analysis.columns))
        return replace(self, declared=declared, analysed=frozenset(analysed))

    @property
    def declared_statistics(self) -> int:
        return sum(map(len, self.declared.values()))


def linked_tables(
    model: Model, main: Dataset, rng: np.random.Generator
) -> Iterator[tuple[str, RealTable, RealTable]]:
    """Each one's name, its parents with their numbers of rows, and its rows."""

    def below(
        parent: Dataset, of_parent: Sequence[Name]
    ) -> Iterator[tuple[str, RealTable, RealTable]]:
        for name, child in parent.linked.items():
            link = parent.schema.linked[name]
            treatment = [link.renamed[node] for node in of_parent]
            counts = _with_counts(parent, child, link, model.recipe.min_people)
            of_counts = RealTable.of_linked(counts, link, treatment, rng)
            of_rows = RealTable.of_linked(child, link, treatment, rng)
            yield name, of_counts, of_rows.with_analyses(model, main, name)
            yield from below(child, treatment)

    return below(main, model.design.treatment)


def _variances(model: Model, main: Dataset, declared: dict[str, Array]) -> dict[str, Array]:
    real = analysed_rows(main, None)
    analyses = [each for each in kept_analyses(model) if each.title in declared]
    precisions = {each.title: each.precision(declared[each.title], real, real) for each in analyses}
    return {title: each.variances for title, each in precisions.items() if each is not None}


def _further_answers(model: Model, main: Dataset) -> dict[str, Array]:
    """The adjusted regression, if a user could have declared it."""
    regression = adjusted_regression(main.schema, model.design)
    real = analysed_rows(main, None)
    if regression is None or fault_of(regression, real, model.recipe.min_people):
        return {}
    statistics = regression.statistics(real)
    return {} if statistics is None else {regression.title: statistics}


def _with_counts(parent: Dataset, child: Dataset, link: Link, min_people: int) -> Dataset:
    """A row for each parent, childless or not."""
    counts = np.bincount(child.parent_rows, minlength=parent.n_rows).astype(float)
    column = drawn_column(COUNT, counts, parent.people, min_people)
    frame = parent.frame[list(link.renamed)].rename(columns=link.renamed)
    frame[COUNT] = encoded(column, counts)
    inherited = [link.table.named[name] for name in link.renamed.values()]
    return Dataset(frame, Schema(columns=[*inherited, column]), parent.people)


def _sample(table: Dataset, rng: np.random.Generator) -> Dataset:
    return table.sample(MAX_CELLS // max(len(table.compared.columns), 1), rng)
