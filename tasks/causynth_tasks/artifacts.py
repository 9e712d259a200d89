"""What a run shows in the Prefect UI. It holds column names and aggregates, and no cell."""

import re
from collections.abc import Iterable, Mapping, Sequence

from prefect.artifacts import create_image_artifact, create_markdown_artifact
from prefect.logging import get_run_logger

from causynth.checks.findings import Assessment
from causynth.graph.graph import CausalGraph
from causynth.records import Name
from causynth.report.graph_figure import graph_figure

_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&~!#@$]|:(?=//)|(?<=www)\.")
"""Markdown's signs, and what turns a bare address into a link."""


def show_summary(assessment: Assessment, places: Mapping[str, str]) -> None:
    """In an artifact and in the log. `places` has the files' URLs, by what they are."""
    fate = "Published" if assessment.may_release else "Held, so nothing was published"
    verdict = f"Verdict: {assessment.verdict}. {fate}."
    files = [f"{what}: {url}" for what, url in places.items()]
    get_run_logger().info("\n".join([verdict, *files]))
    reasons = [f"{each.check}: {each.detail} {each.advice}" for each in assessment.reasons]
    checks = [(finding.check, finding.verdict, finding.detail) for finding in assessment.findings]
    scores = [
        (score.name, f"{score.synthetic:.3f}", f"{score.real:.3f}") for score in assessment.scores
    ]
    sections = [
        f"# {verdict}",
        *map(plain, [*files, *reasons]),
        markdown_table(("Check", "Result", "What was measured"), checks),
        markdown_table(("Measure", "Synthetic rows", "Real rows"), scores),
    ]
    # A run's page lists each artifact by its description alone.
    in_brief = "\n\n".join([verdict, *map(plain, files)])
    create_markdown_artifact("\n\n".join(sections), key="causynth-summary", description=in_brief)


def show_kept(note: str, report: str) -> None:
    sections = ["# The last release was kept", plain(note), f"Report: {plain(report)}"]
    create_markdown_artifact(
        "\n\n".join(sections), key="causynth-summary", description="Nothing new was published"
    )


def show_graph(graph: CausalGraph, studied: Sequence[Name]) -> None:
    if image := graph_figure(graph, studied):
        create_image_artifact(image, key="causynth-graph", description="The causal graph")


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [[plain(cell) for cell in header], ["---"] * len(header)]
    lines += [[plain(cell) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def plain(text: object) -> str:
    """Text that Markdown shows as it is: no markup, link or HTML comes of it."""
    one_line = " ".join(str(text).split())
    return _MARKDOWN_SIGNS.sub(lambda sign: f"&#{ord(sign[0])};", one_line)
