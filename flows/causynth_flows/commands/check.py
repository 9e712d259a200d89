"""`causynth check`: the gate on a table that any tool made."""

from collections.abc import Iterator

from causynth.checks.assessing import compare
from causynth.checks.findings import Assessment
from causynth.checks.gate import run_gate
from causynth.data.settings import TableSettings
from causynth.reading.ingestion import ingest
from causynth.report.page import ReportContext, render_report
from causynth.storage import write_bytes
from causynth.synthesis.synthesizer import Synthesizer
from causynth_flows.commands.outputs import check_output
from causynth_flows.job import Job
from causynth_tasks.sources import read_input, read_user_graph

VERDICT_WIDTH = len("inconclusive ")


def check_files(
    job: Job, synthetic_urls: list[str], holdout_url: str | None, report_url: str | None
) -> Assessment:
    if report_url:
        check_output(report_url, (".html", ".htm"), [])
    real = read_input(job).frame
    as_file = job.read.model_copy(update={"query": None, "sheet": None})
    holdout = ingest(holdout_url, as_file, job).frame if holdout_url else None
    tables = {url: ingest(url, as_file, TableSettings(person=[])).frame for url in synthetic_urls}
    declared = Synthesizer.of(job, read_user_graph(job, real.columns))

    comparison = compare(real, tables, holdout, declared, job.gate, job.expectations)
    assessment = run_gate(comparison)
    if not report_url:
        return assessment
    synthetic_rows = sum(len(table) for table in tables.values())
    facts = {"Real rows": f"{len(real):,}", "Synthetic rows": f"{synthetic_rows:,}"}
    report = render_report(comparison, assessment, ReportContext(facts))
    write_bytes(report_url, report.public.encode())
    return report.assessment


def result_lines(assessment: Assessment) -> Iterator[str]:
    for finding in assessment.findings:
        verdict = finding.verdict.ljust(VERDICT_WIDTH)
        line = f"{verdict}{finding.check}: {finding.detail}"
        if finding.verdict != "pass":
            line += f" {finding.advice}"
        yield line
    indent = " " * VERDICT_WIDTH
    for score in assessment.scores:
        figures = f"{score.synthetic:.3f} (real rows: {score.real:.3f})"
        yield f"{indent}{score.name}: {figures}"
