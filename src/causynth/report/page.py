"""The report: one HTML file that needs nothing else, and shows real data only as aggregates."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from causynth.analyses.contrasts import MAX_COMPARED_LEVELS
from causynth.checks.comparison import Comparison
from causynth.checks.findings import Assessment
from causynth.checks.questions import is_about_privacy, question_of
from causynth.checks.registry import check_named
from causynth.data.columns import Column
from causynth.data.schema import Schema
from causynth.graph.graph import CausalGraph
from causynth.logic.wording import found_logic
from causynth.records import Name
from causynth.report import summary
from causynth.report.forest import forest_figure
from causynth.report.gallery import Gallery
from causynth.report.graph_figure import graph_figure, shown_nodes
from causynth.report.likeness import MAX_SHOWN_DISTRIBUTIONS
from causynth.report.shown_text import shown_text
from causynth.synthesis.calibration.targets import Calibration
from causynth.text import number_text, quoted

T = TypeVar("T")

_PAGES = Environment(
    loader=PackageLoader("causynth.report", "."), autoescape=True, undefined=StrictUndefined
)
_PAGES.filters |= {"number": number_text, "question": question_of}
_PAGES.tests["about_privacy"] = is_about_privacy


@dataclass(frozen=True)
class ReportContext:
    """What the report says beside the checks. None of it may quote the data."""

    synthetic_rows: int
    facts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    engine_reason: str = ""
    models: Mapping[Name, list[str]] = field(default_factory=dict)
    """Each column's model, and why it was chosen. Only the private report shows these two."""
    kept: Mapping[str, str] = field(default_factory=dict)
    how_to_analyse: list[str] = field(default_factory=list)
    calibration: Calibration | None = None
    files: list[str] = field(default_factory=list)
    """Those of the release."""


@dataclass(frozen=True)
class Report:
    assessment: Assessment
    """With the check of the page itself."""
    public: str
    private: str
    """The same page, with every label that would be released, and each column's model."""


def render_report(
    comparison: Comparison,
    assessment: Assessment,
    context: ReportContext,
    gallery: Gallery | None = None,
) -> Report:
    """The page is searched for identifying values too, so making it may change the verdict."""
    schema = comparison.schema
    graph = comparison.graph or CausalGraph()
    drawn_nodes = shown_nodes(graph, comparison.declared.studied)
    render = partial(
        _PAGES.get_template("report.html").render,
        context=context,
        is_release=comparison.origin is not None,
        min_people=comparison.declared.min_people,
        labels=dict(_of_all_tables(schema, lambda table: table.labels)),
        logic=found_logic(schema),
        columns=dict(_of_all_tables(schema, _columns_of)),
        tests={test.column: test for test in assessment.columns},
        graph=graph,
        drawn_nodes=len(drawn_nodes),
        graph_image=graph_figure(graph, comparison.declared.studied),
        compared_levels=MAX_COMPARED_LEVELS,
        max_distributions=MAX_SHOWN_DISTRIBUTIONS,
        what_it_is=summary.what_it_is(comparison, context.synthetic_rows),
        what_was_replaced=summary.what_was_replaced(comparison),
        good_for=list(summary.good_for(comparison, assessment, context.calibration)),
        not_for=list(summary.not_for(comparison, assessment, context.calibration)),
    )
    gallery = gallery or Gallery.of(comparison, context.calibration)
    render_public = partial(
        render, is_private=False, figures=gallery.public, shown_people=gallery.shown_people
    )
    draft = render_public(assessment=assessment)
    for table in (comparison, *(child for _, child in comparison.descendants())):
        on_page = table.pointing.judge_page(shown_text(draft))
        assessment = assessment.overruled_by(check_named("identifying_values").finding(on_page))
    return Report(
        assessment,
        public=render_public(assessment=assessment),
        private=render(
            assessment=assessment, is_private=True, figures=gallery.private, shown_people=None
        ),
    )


def render_study(name: str, tables: dict[str, pd.DataFrame]) -> str:
    plots = {}
    if "comparisons" in tables:
        groups = tables["comparisons"].groupby(["measure", "engine"], sort=False)
        for (measure, engine), rows in groups:
            plots[f"{measure}, engine {engine}"] = forest_figure(rows)
    return _PAGES.get_template("study.html").render(name=name, tables=tables, figures=plots)


def _of_all_tables(
    schema: Schema, describe: Callable[[Schema], Mapping[Name, T]]
) -> Iterator[tuple[Name, T]]:
    """By column. One of a linked table follows that table's name."""
    yield from describe(schema).items()
    for table, link in schema.linked.items():
        for name, description in _of_all_tables(link.table, describe):
            if name not in link.renamed.values():
                yield f"{table}: {name}", description


def _columns_of(schema: Schema) -> dict[Name, tuple[Column, str]]:
    return {column.name: (column, _handling_of(column, schema)) for column in schema.columns}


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
