"""The checks: refits on half the people, and the judgement of the synthetic table."""

from itertools import islice

import pandas as pd

from causynth.checks.findings import Finding, passes
from causynth.checks.gate import Assessment, Comparison
from causynth.checks.privacy.rehearsal import Refit, Rehearsal, judge_refits, refitter
from causynth.data.schema import Schema
from causynth.errors import find_column
from causynth.report.page import render_report
from causynth.storage import children, write_bytes
from causynth_tasks.ingestion import RunInputs
from causynth_tasks.notes import report_context
from causynth_tasks.stage import stage
from causynth_tasks.store import Run
from causynth_tasks.synthesis import PLAIN, Part, load_model

BATCHES = 8
"""A Prefect task costs more than a small refit, so refits go to Dask in this many batches at most."""
SUITE_PARTS = 10
PUBLIC_REPORT = "public-report.html"


@stage
def plan_refits(run: Run) -> list[list[int]]:
    """The batches of refits that the audit still needs."""
    due = _rehearsal(run).still_due(_finished_refits(run))
    return [list(due[first::BATCHES]) for first in range(min(BATCHES, len(due)))]


@stage
def refit(run: Run, indices: list[int]) -> None:
    if pending := [index for index in indices if not run.take_over(_refit_name(index))]:
        rehearsal, model, job = _rehearsal(run), load_model(run), RunInputs.of(run).settings
        released = refitter(model, job.do, job.given)
        plain = refitter(model) if job.do or job.given else None
        for index in pending:
            run.write(_refit_name(index), rehearsal.refit(index, released, plain))


@stage
def check(run: Run, parts: list[Part]) -> None:
    inputs, synthesizer, names = RunInputs.of(run), load_model(run), [part.name for part in parts]
    plain = run.read_frame(PLAIN) if inputs.settings.do or inputs.settings.given else None
    comparison = Comparison(
        run.read_frame("real.parquet"),
        lambda: run.read_frames(names),
        synthesizer.model.table,
        plain,
        inputs.settings,
    )
    if not run.take_over("checks.json"):
        gate = inputs.settings.gate
        valid = _validity(run, parts, comparison.schema, inputs)
        run.write(
            "checks.json",
            comparison.assess(
                judge_refits(_finished_refits(run), gate),
                gate,
                inputs.settings,
                inputs.graph,
                synthesizer.graph_,
                [valid],
            ),
        )
    report = render_report(
        comparison, run.read("checks.json", Assessment), report_context(run, inputs, synthesizer)
    )
    run.write("checks.json", report.assessment)
    write_bytes(run.private("report.html"), report.private.encode())
    write_bytes(run.private(PUBLIC_REPORT), report.public.encode())


def _validity(run: Run, parts: list[Part], schema: Schema, inputs: RunInputs) -> Finding:
    from causynth.checks.fidelity.validation import read_suite, unmet, unmet_schema

    failed = unmet_schema(
        run.read_frames([part.name for part in parts]), schema, within_ranges=not inputs.settings.do
    )
    if inputs.settings.expectations:
        by_dataset = [
            [part.name for part in parts if part.dataset == i]
            for i in range(inputs.settings.datasets)
        ]
        tables = (
            pd.concat(islice(run.read_frames(names), SUITE_PARTS), ignore_index=True)
            for names in by_dataset
        )
        failed += unmet(tables, read_suite(run.private("expectations.json")))
    return Finding(
        check="Valid table",
        verdict=passes(not failed),
        detail=f"It fails {'; '.join(failed)}." if failed else "It meets every expectation.",
        advice='Declare what the suite expects under "rules", so that every row keeps it.',
    )


def _rehearsal(run: Run) -> Rehearsal:
    inputs, real = RunInputs.of(run), run.read_frame("real.parquet")
    settings = inputs.settings
    released = inputs.rows * settings.datasets
    schema = run.read("schema.json", Schema)
    # A column that is set by intervention says nothing of who the real people are.
    set_columns = [find_column(name, schema.named, "do") for name in settings.do]
    given = {
        k: v
        for k, v in settings.given.items()
        if find_column(k, schema.named, "given") not in set_columns
    }
    return Rehearsal(
        real, schema, settings.gate, released, settings.outcome, settings.seed, given=given
    )


def _finished_refits(run: Run) -> list[Refit]:
    return [run.read(f"refits/{name}", Refit) for name in children(run.private("refits"))]


def _refit_name(index: int) -> str:
    return f"refits/{index:04}.json"
