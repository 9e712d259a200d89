"""`causynth check`: the gate on a table that any tool made."""

import pandas as pd

from causynth.checks.audit import audit_split
from causynth.checks.findings import Audit
from causynth.checks.gate import Assessment, Comparison
from causynth.data.comparable import ComparedColumns, same_columns
from causynth.data.settings import TableSettings
from causynth.reading.ingestion import ingest
from causynth.report.page import ReportContext, render_report
from causynth.storage import write_bytes
from causynth.synthesis.synthesizer import Synthesizer
from causynth_flows.commands.outputs import check_output
from causynth_flows.job import Job
from causynth_tasks.sources import read_given_graph, read_input


def check_files(
    job: Job, synthetic_urls: list[str], holdout_url: str | None, report: str | None
) -> Assessment:
    if report:
        check_output(report, (".html", ".htm"), [])
    real, plain = read_input(job).frame, job.read.model_copy(update={"query": None, "sheet": None})
    holdout = (
        same_columns(ingest(holdout_url, plain, job).frame, list(real.columns), holdout_url)
        if holdout_url
        else None
    )
    synthesizer = Synthesizer.of(job, read_given_graph(job, real.columns))
    schema = synthesizer.describe(pd.concat([real, holdout], ignore_index=True))
    space, known = ComparedColumns.of(schema), job.on_columns(list(real.columns))
    tables = [
        space.checked(ingest(url, plain, TableSettings()).frame, url) for url in synthetic_urls
    ]
    synthetic = pd.concat(tables, ignore_index=True)
    if holdout is None:
        detail = "It cannot be measured without real rows that the generator never saw."
        audit = Audit.impossible(detail, "Give such rows as --holdout.")
    else:
        audit = audit_split(real, synthetic, holdout, schema, job.gate, known.outcome)
    comparison = Comparison(real, lambda: [synthetic], schema, declared=known)
    assessment = comparison.assess(audit, job.gate, known, synthesizer.graph, synthesizer.graph)
    if report:
        facts = {"Real rows": f"{len(real):,}", "Synthetic rows": f"{len(synthetic):,}"}
        context = ReportContext(
            facts,
            graph=synthesizer.graph,
            studied=known.studied,
            min_people=job.min_people,
            is_release=False,
        )
        page = render_report(comparison, assessment, context)
        write_bytes(report, page.public.encode())
        return page.assessment
    return assessment
