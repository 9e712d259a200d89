"""What a run shows in the Prefect UI. It holds column names and aggregates, and no cell."""

import re
from collections.abc import Iterable, Sequence

from prefect.artifacts import create_image_artifact, create_markdown_artifact

from causynth.checks.gate import Assessment
from causynth.graph.graph import CausalGraph
from causynth.records import Name
from causynth.report.graph_figure import graph_figure
from causynth_tasks.store import Run


def show_summary(run: Run, assessment: Assessment) -> None:
    report = run.release("report.html") if assessment.may_release else run.private("report.html")
    checks = [(each.check, each.verdict, each.detail) for each in assessment.findings]
    scores = [
        (each.name, f"{each.synthetic:.3f}", f"{each.real:.3f}") for each in assessment.scores
    ]
    sections = [
        f"# Verdict: {assessment.verdict}",
        f"Report: {plain(report)}",
        markdown_table(("Check", "Result", "What was measured"), checks),
        markdown_table(("Measure", "Synthetic rows", "Real rows"), scores),
    ]
    create_markdown_artifact(
        "\n\n".join(sections), key="causynth-summary", description="The verdict and the scores"
    )


def show_kept(note: str, report: str) -> None:
    sections = ["# The last release was kept", plain(note), f"Report: {plain(report)}"]
    create_markdown_artifact(
        "\n\n".join(sections), key="causynth-summary", description="Nothing new was published"
    )


def show_graph(graph: CausalGraph, studied: Sequence[Name]) -> None:
    if image := graph_figure(graph, studied):
        create_image_artifact(image, key="causynth-graph", description="The causal graph")


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [
        list(map(plain, header)),
        ["---"] * len(header),
        *(list(map(plain, row)) for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def plain(text: object) -> str:
    """Text that Markdown shows as it is: no markup, link or HTML comes of it."""
    return re.sub(
        r"[\\`*_\[\]<>|&~!#@$]|:(?=//)|(?<=www)\.",
        lambda found: f"&#{ord(found[0])};",
        " ".join(str(text).split()),
    )
