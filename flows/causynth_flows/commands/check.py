"""`causynth check`: the gate on a table that any tool made."""

from collections.abc import Iterator

import pandas as pd

from causynth.checks.assessing import compare
from causynth.checks.findings import Assessment
from causynth.checks.gate import run_gate
from causynth.data.links import MAIN_TABLE
from causynth.data.settings import TableSettings
from causynth.reading.compounds import without_reasons
from causynth.reading.ingestion import Ingested, ingest
from causynth.report.page import ReportContext, render_report
from causynth.storage import write_bytes
from causynth.synthesis.synthesizer import Synthesizer
from causynth_flows.commands.outputs import check_output, linked_url
from causynth_flows.job import Job
from causynth_tasks.sources import read_input, read_linked, read_user_graph

VERDICT_WIDTH = len("inconclusive ")


def check_files(
    job: Job, synthetic_urls: list[str], holdout_url: str | None, report_url: str | None
) -> Assessment:
    if report_url:
        check_output(report_url, (".html", ".htm"), [])
    main = read_input(job)
    read = {MAIN_TABLE: main, **read_linked(job, main)}
    all_real = {name: _compared(table) for name, table in read.items()}
    real = all_real[MAIN_TABLE]
    holdout = _tables_at(holdout_url, job, job, read) if holdout_url else None
    tables = {url: _tables_at(url, job, TableSettings(person=[]), read) for url in synthetic_urls}
    declared = Synthesizer.of(job, read_user_graph(job, real.columns))

    comparison = compare(all_real, tables, holdout, declared, job.gate, job.expectations)
    assessment = run_gate(comparison)
    if not report_url:
        return assessment
    synthetic_rows = sum(len(table[MAIN_TABLE]) for table in tables.values())
    report = render_report(comparison, assessment, ReportContext(synthetic_rows))
    write_bytes(report_url, report.public.encode())
    return report.assessment


def _tables_at(
    url: str, job: Job, settings: TableSettings, real: dict[str, Ingested]
) -> dict[str, pd.DataFrame]:
    sources = {MAIN_TABLE: (url, job.read, settings)}
    for name, source in job.linked.items():
        sources[name] = linked_url(url, name), source.read, job.of_linked(name)
    tables = {}
    for name, (own_url, read, table) in sources.items():
        as_file = read.model_copy(update={"query": None, "sheet": None, "encoding": None})
        tables[name] = _compared(ingest(own_url, as_file, table, like=real[name].codebook))
    return tables


def _compared(table: Ingested) -> pd.DataFrame:
    """Most formats cannot say why a cell is empty, so a table is not judged on that."""
    return without_reasons(table.frame, table.codebook)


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
