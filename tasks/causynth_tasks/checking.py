"""The checks: refits on half the people, and the judgement of the synthetic table."""

from dataclasses import replace
from functools import partial

from causynth.checks.comparison import Comparison, Origin
from causynth.checks.findings import Assessment
from causynth.checks.gate import run_gate
from causynth.checks.privacy.refitting import procedure_of
from causynth.checks.privacy.rehearsal import Refit, Rehearsal, attacks_of
from causynth.checks.privacy.splits import Attacks
from causynth.report.gallery import Gallery
from causynth.report.page import render_report
from causynth.storage import children, write_bytes
from causynth_tasks.ingestion import SUITE, RunInputs
from causynth_tasks.notes import report_context
from causynth_tasks.processes import heavy
from causynth_tasks.stage import stage
from causynth_tasks.store import Run
from causynth_tasks.structure import fitted_graph
from causynth_tasks.synthesis import PLAIN_LINKED, PLAIN_SAMPLE, Part, load_model, rows_made

MAX_REFIT_TASKS = 8
"""A Prefect task costs more than a small refit, so refits go to Dask in batches."""
CHECKS = "checks.json"
FIGURES = "figures.json"
PUBLIC_REPORT = "public-report.html"


@stage
def plan_refits(run: Run) -> list[list[int]]:
    """The batches of refits that the audit still needs."""
    due = _rehearsal(run).still_due(_finished_refits(run))
    batch_count = min(MAX_REFIT_TASKS, len(due))
    return [list(due[first::batch_count]) for first in range(batch_count)]


@stage
@heavy
def refit(run: Run, indices: list[int]) -> None:
    pending = [index for index in indices if not run.take_over(_refit_name(index))]
    if not pending:
        return
    rehearsal = _rehearsal(run)
    settings = RunInputs.of(run).settings
    released = procedure_of(load_model(run), settings.do, settings.given)
    plain = procedure_of(load_model(run)) if settings.asks_question else None
    for index in pending:
        run.write(_refit_name(index), rehearsal.refit(index, released, plain))


@stage
@heavy
def draw_figures(run: Run, parts: list[Part]) -> None:
    if not run.take_over(FIGURES):
        model = load_model(run).model
        unattacked = Attacks(RunInputs.of(run).settings.gate, splits=[])
        run.write(FIGURES, Gallery.of(_comparison(run, parts, unattacked), model.calibration))


@stage
def check(run: Run, parts: list[Part]) -> None:
    attacks = attacks_of(_finished_refits(run), RunInputs.of(run).settings.gate)
    comparison = replace(_comparison(run, parts, attacks), graph=fitted_graph(run))
    if not run.take_over(CHECKS):
        run.write(CHECKS, run_gate(comparison))
    assessment = run.read(CHECKS, Assessment)
    report = render_report(comparison, assessment, report_context(run), run.read(FIGURES, Gallery))
    run.write(CHECKS, report.assessment)
    write_bytes(run.private("report.html"), report.private.encode())
    write_bytes(run.private(PUBLIC_REPORT), report.public.encode())


def _comparison(run: Run, parts: list[Part], attacks: Attacks) -> Comparison:
    settings = RunInputs.of(run).settings
    synthesizer = load_model(run)
    tables = []
    linked = []
    for dataset in range(settings.datasets):
        own = [part for part in parts if part.dataset == dataset]
        tables.append(partial(run.read_frames, [part.name for part in own]))
        files = {name: [part.of_linked(name) for part in own] for name in settings.linked}
        linked.append({name: partial(run.read_frames, each) for name, each in files.items()})
    plain = run.read_frame(PLAIN_SAMPLE) if settings.asks_question else None
    return Comparison(
        real=run.read_dataset(),
        tables=tables,
        design=synthesizer.model.design,
        declared=settings,
        gate=settings.gate,
        attacks=attacks,
        graph=synthesizer.graph_,
        expectations=run.private(SUITE) if settings.expectations else None,
        origin=Origin(bool(settings.do), plain, run.read_linked(PLAIN_LINKED)),
        linked=linked,
    )


def _rehearsal(run: Run) -> Rehearsal:
    inputs = RunInputs.of(run)
    settings = inputs.settings
    return Rehearsal(
        real=run.read_dataset(),
        gate=settings.gate,
        released_rows=rows_made(run) * settings.datasets,
        target=settings.outcome,
        seed=settings.seed,
        do=settings.do,
        given=settings.given,
    )


def _finished_refits(run: Run) -> list[Refit]:
    return [run.read(f"refits/{name}", Refit) for name in children(run.private("refits"))]


def _refit_name(index: int) -> str:
    return f"refits/{index:04}.json"
