"""The report: one HTML file that needs nothing else, and shows real data only as aggregates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from causynth.analyses.effects import COMPARED_LEVELS
from causynth.checks.fidelity.measures import associations
from causynth.checks.gate import MAX_COMPARED_ROWS, Assessment, Comparison
from causynth.data.columns import Column
from causynth.data.schema import Schema
from causynth.graph.graph import CausalGraph
from causynth.records import Array, Name
from causynth.report import figures
from causynth.report.aggregates import Counter
from causynth.report.forest import forest_figure
from causynth.report.graph_figure import graph_figure, shown_nodes
from causynth.report.shown_text import shown_text
from causynth.text import quoted

MAX_DISTRIBUTIONS = 24
MAX_PAIRS = 4

_PAGES = Environment(
    loader=PackageLoader("causynth.report", "."), autoescape=True, undefined=StrictUndefined
)


@dataclass(frozen=True)
class ReportContext:
    """What the report says beside the checks. None of it may quote the data."""

    facts: dict[str, str]
    notes: list[str] = field(default_factory=list)
    graph: CausalGraph | None = None
    studied: Sequence[Name] = ()
    min_people: int = 5
    is_release: bool = True
    """False for a table that another tool made, of which nothing is published or replaced."""


@dataclass(frozen=True)
class Report:
    assessment: Assessment
    """With the check of the page itself."""
    public: str
    private: str
    """The same page, with every label that would be released."""


def render_report(comparison: Comparison, assessment: Assessment, context: ReportContext) -> Report:
    """The page is searched for identifying values as the table was, so making it may change the verdict."""
    graph = context.graph or CausalGraph()
    render = partial(
        _PAGES.get_template("report.html").render,
        context=context,
        columns=[
            (column, _treatment_of(column, comparison.schema))
            for column in comparison.schema.columns
        ],
        tests={test.column: test for test in assessment.columns},
        graph=graph,
        drawn_nodes=len(shown_nodes(graph, context.studied)),
        compared_levels=COMPARED_LEVELS,
        max_distributions=MAX_DISTRIBUTIONS,
        figures=_figures(comparison, assessment, context, graph),
    )
    on_page = comparison.pointing.judge([], shown_text(render(assessment=assessment, labels=None)))
    assessment = assessment.with_failure(on_page)
    labels = comparison.schema.labels if context.is_release else None
    return Report(
        assessment,
        render(assessment=assessment, labels=None),
        render(assessment=assessment, labels=labels),
    )


def _figures(
    comparison: Comparison, assessment: Assessment, context: ReportContext, graph: CausalGraph
) -> dict[str, Any]:
    counter, space = Counter(comparison, context.min_people), comparison.space
    tables = (comparison.real_rows, comparison.synthetic_rows)
    real, synthetic = (associations(rows[:MAX_COMPARED_ROWS], space.categorical) for rows in tables)
    target = space.names.index(context.studied[-1]) if context.studied else len(space.names) - 1
    return {
        "graph": graph_figure(graph, context.studied),
        "effects": figures.effects_figure(assessment.effects),
        "distributions": figures.distributions_figure(
            counter, _shown_columns(assessment, context.studied)
        ),
        "pairs": figures.pairs_figure(counter, _strong_pairs(synthetic)),
        "correlations": figures.correlations_figure(real, synthetic, space.names),
        "components": figures.components_figure(counter),
        "importance": figures.importance_figure(counter, target),
    }


def render_study(name: str, tables: dict[str, pd.DataFrame]) -> str:
    groups = (
        tables["comparisons"].groupby(["measure", "engine"], sort=False)
        if "comparisons" in tables
        else ()
    )
    plots = {
        f"{measure}, engine {engine}": forest_figure(rows) for (measure, engine), rows in groups
    }
    return _PAGES.get_template("study.html").render(name=name, tables=tables, figures=plots)


def _shown_columns(assessment: Assessment, studied: Sequence[Name]) -> list[int]:
    tests = assessment.columns
    worst_first = sorted(
        range(len(tests)), key=lambda j: (tests[j].column not in studied, -tests[j].distance)
    )
    return sorted(worst_first[:MAX_DISTRIBUTIONS])


def _strong_pairs(strengths: Array) -> list[tuple[int, int]]:
    """The most dependent pairs that share no column, leaving out mere recodings."""
    left = np.triu(np.where(np.abs(strengths) < 0.995, np.abs(strengths), 0), 1)
    pairs: list[tuple[int, int]] = []
    while len(pairs) < MAX_PAIRS and left.any():
        a, b = map(int, np.unravel_index(left.argmax(), left.shape))
        pairs.append((a, b))
        left[[a, b], :] = left[:, [a, b]] = 0
    return pairs


def _treatment_of(column: Column, schema: Schema) -> str:
    """What was replaced in the column, or how it was made."""
    said = {"id": ["replaced by fresh ids"], "text": ["replaced by placeholders"]}.get(
        column.kind, []
    )
    said += [
        f"computed from {quoted(each.sources)}"
        for each in schema.relations
        if each.column == column.name
    ]
    if column.pooled:
        fate = (
            'pooled as "other"'
            if column.labels
            else "joined to the nearest level"
            if column.merge_rare
            else "left empty"
        )
        said.append(f"rare levels {fate}")
    if column.extremes:
        said.append("lone extreme values pulled in")
    if column.marks:
        said.append("missing marks left empty")
    if column.is_constant and not column.is_replaced:
        said.append("constant" if len(column.points) else "empty")
    return "; ".join(said)
