"""The report: one HTML file that needs nothing else, and shows real data only as aggregates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from causynth.analyses.contrasts import MAX_COMPARED_LEVELS
from causynth.checks.comparison import Comparison
from causynth.checks.fidelity.marginals import ColumnTest
from causynth.checks.fidelity.measures import associations
from causynth.checks.findings import Assessment
from causynth.checks.registry import check_named
from causynth.data.columns import Column
from causynth.data.schema import Schema
from causynth.graph.graph import CausalGraph
from causynth.records import Array, Name
from causynth.report import answers, figures
from causynth.report.aggregates import ShownTables
from causynth.report.forest import forest_figure
from causynth.report.graph_figure import graph_figure, shown_nodes
from causynth.report.shown_text import shown_text
from causynth.text import quoted

MAX_SHOWN_DISTRIBUTIONS = 24
MAX_SHOWN_PAIRS = 4
"""Each of the two figures then fits on a screen. The table of columns lists them all."""
RECODING_STRENGTH = 0.995
"""A stronger association is one column twice over, and its picture would show nothing."""

_PAGES = Environment(
    loader=PackageLoader("causynth.report", "."), autoescape=True, undefined=StrictUndefined
)


@dataclass(frozen=True)
class ReportContext:
    """What the report says beside the checks. None of it may quote the data."""

    facts: dict[str, str]
    notes: list[str] = field(default_factory=list)
    engine_reason: str = ""
    models: Mapping[Name, list[str]] = field(default_factory=dict)
    """Each column's model, and why it was chosen. Only the private report shows these two."""


@dataclass(frozen=True)
class Report:
    assessment: Assessment
    """With the check of the page itself."""
    public: str
    private: str
    """The same page, with every label that would be released, and each column's model."""


def render_report(comparison: Comparison, assessment: Assessment, context: ReportContext) -> Report:
    """The page is searched for identifying values too, so making it may change the verdict."""
    schema = comparison.schema
    graph = comparison.graph or CausalGraph()
    joined_nodes = {name for edge in graph.edges for name in edge.pair}
    drawn_nodes = shown_nodes(graph, comparison.declared.studied)
    render = partial(
        _PAGES.get_template("report.html").render,
        context=context,
        is_release=comparison.origin is not None,
        min_people=comparison.declared.min_people,
        labels=schema.labels,
        columns=[(column, _handling_of(column, schema)) for column in schema.columns],
        tests={test.column: test for test in assessment.columns},
        graph=graph,
        drawn_nodes=len(drawn_nodes),
        joined_nodes=len(joined_nodes),
        compared_levels=MAX_COMPARED_LEVELS,
        max_distributions=MAX_SHOWN_DISTRIBUTIONS,
        looks_censored=bool(comparison.undeclared_events),
        forests=[answers.regression_figure(result) for result in assessment.analyses],
        figures=_figures(comparison, assessment, graph),
    )
    draft = render(assessment=assessment, is_private=False)
    on_page = comparison.pointing.judge_page(shown_text(draft))
    assessment = assessment.overruled_by(check_named("identifying_values").finding(on_page))
    return Report(
        assessment,
        public=render(assessment=assessment, is_private=False),
        private=render(assessment=assessment, is_private=True),
    )


def render_study(name: str, tables: dict[str, pd.DataFrame]) -> str:
    plots = {}
    if "comparisons" in tables:
        groups = tables["comparisons"].groupby(["measure", "engine"], sort=False)
        for (measure, engine), rows in groups:
            plots[f"{measure}, engine {engine}"] = forest_figure(rows)
    return _PAGES.get_template("study.html").render(name=name, tables=tables, figures=plots)


def _figures(
    comparison: Comparison, assessment: Assessment, graph: CausalGraph
) -> dict[str, str | None]:
    studied = comparison.declared.studied
    names = comparison.compared.names
    min_people = comparison.declared.min_people
    tables = ShownTables(comparison.real_sample, comparison.synthetic_sample, min_people)
    real, synthetic = comparison.likeness_matrices
    real_strengths = associations(real, comparison.compared.categorical)
    synthetic_strengths = associations(synthetic, comparison.compared.categorical)
    shown_columns = _shown_columns(assessment.columns, studied)
    predicted = (
        names.index(comparison.declared.outcome or studied[-1]) if studied else len(names) - 1
    )
    effects = assessment.effects
    return {
        "graph": graph_figure(graph, studied),
        "effects": answers.effects_figure([each for each in effects if not each.is_ratio]),
        "ratios": answers.effects_figure([each for each in effects if each.is_ratio]),
        "survival": answers.survival_figure(
            comparison.treatment_effect,
            comparison.real_sample,
            comparison.synthetic_sample,
            min_people,
        ),
        "distributions": figures.distributions_figure(tables, shown_columns),
        "pairs": figures.pairs_figure(tables, _strong_pairs(synthetic_strengths)),
        "correlations": figures.correlations_figure(real_strengths, synthetic_strengths, names),
        "components": figures.components_figure(tables),
        "importance": figures.importance_figure(tables, predicted),
    }


def _shown_columns(tests: list[ColumnTest], studied: Sequence[Name]) -> list[int]:
    """The positions of the studied columns and of those that differ most."""

    def priority(position: int) -> tuple[bool, float]:
        return tests[position].column in studied, tests[position].distance

    by_priority = sorted(range(len(tests)), key=priority, reverse=True)
    return sorted(by_priority[:MAX_SHOWN_DISTRIBUTIONS])


def _strong_pairs(associations: Array) -> list[tuple[int, int]]:
    """The most dependent pairs that share no column, leaving out mere recodings."""
    strengths = np.triu(np.abs(associations), 1)
    strengths[strengths >= RECODING_STRENGTH] = 0
    pairs: list[tuple[int, int]] = []
    while len(pairs) < MAX_SHOWN_PAIRS and strengths.any():
        first, second = np.unravel_index(strengths.argmax(), strengths.shape)
        pairs.append((int(first), int(second)))
        strengths[[first, second], :] = 0
        strengths[:, [first, second]] = 0
    return pairs


def _handling_of(column: Column, schema: Schema) -> str:
    """What was replaced in the column, or how it was made."""
    phrases = []
    if column.is_replaced:
        phrases.append(
            "replaced by fresh ids" if column.kind == "id" else "replaced by placeholders"
        )
    for relation in schema.relations:
        if relation.column == column.name:
            phrases.append(f"computed from {quoted(relation.sources)}")
    if column.pooled:
        phrases.append(f"rare levels {_fate_of_rare_levels(column)}")
    if column.extremes:
        phrases.append("lone extreme values pulled in")
    if column.marks:
        phrases.append("missing marks left empty")
    if column.is_constant and not column.is_replaced:
        phrases.append("constant" if len(column.points) else "empty")
    return "; ".join(phrases)


def _fate_of_rare_levels(column: Column) -> str:
    if column.labels:
        return 'pooled as "other"'
    return "joined to the nearest level" if column.merge_rare else "left empty"
