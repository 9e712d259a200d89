"""The checks: refits on half the people, and the judgement of the synthetic table."""

from functools import partial

from causynth.checks.comparison import Comparison, Origin
from causynth.checks.findings import Assessment
from causynth.checks.gate import judge_tables, with_attacks
from causynth.checks.privacy.refitting import procedure_of
from causynth.checks.privacy.rehearsal import Refit, Rehearsal, attacks_of
from causynth.checks.privacy.splits import Attacks
from causynth.graph.graph import CausalGraph
from causynth.report.gallery import Gallery
from causynth.report.page import render_report
from causynth.storage import children, write_bytes
from causynth_tasks.ingestion import SUITE, RunInputs
from causynth_tasks.notes import report_context
from causynth_tasks.processes import heavy
from causynth_tasks.stage import stage
from causynth_tasks.store import Run
from causynth_tasks.structure import fitted_graph
from causynth_tasks.synthesis import PLAIN_LINKED, PLAIN_SAMPLE, Part, load_model

MIN_REFITS_IN_TASK = 2
MAX_REFIT_TASKS = 8
"""A Prefect task costs more than a small refit, so refits go to Dask in batches, unless that
would leave a thread idle."""
CHECKS = "checks.json"
TABLE_CHECKS = "table-checks.json"
FIGURES = "figures.json"
PUBLIC_REPORT = "public-report.html"


@stage
def plan_refits(run: Run, threads: int) -> list[list[int]]:
    """The batches of refits that the audit still needs. A table that has failed gets no more."""
    finished = _finished_refits(run)
    if finished and run.read(TABLE_CHECKS, Assessment).verdict == "fail":
        return []
    due = _rehearsal(run).still_due(finished)
    wanted = min(len(due) // MIN_REFITS_IN_TASK, MAX_REFIT_TASKS)
    batch_count = min(max(wanted, threads), len(due))
    return [list(due[first::batch_count]) for first in range(batch_count)]


@stage
@heavy
def refit(run: Run, indices: list[int]) -> None:
    """Another stage may refuse the job meanwhile, and then nothing of the run may be left."""
    pending = [index for index in indices if not run.take_over(_refit_name(index))]
    if not pending:
        return
    try:
        inputs = RunInputs.of(run)
        rehearsal = _rehearsal(run)
    except FileNotFoundError:
        if run.is_discarded:
            return
        raise
    settings = inputs.settings
    procedure = partial(procedure_of, inputs.synthesizer(), rehearsal.real)
    released = procedure(settings.do, settings.given)
    plain = procedure() if settings.asks_question else None
    for index in pending:
        finished = rehearsal.refit(index, released, plain)
        if run.is_discarded:
            return
        run.write(_refit_name(index), finished)


@stage
@heavy
def examine(run: Run, parts: list[Part]) -> None:
    """The checks and figures that need no refit."""
    if run.take_over(TABLE_CHECKS) and run.take_over(FIGURES):
        return
    synthesizer = load_model(run)
    unattacked = Attacks(RunInputs.of(run).settings.gate, splits=[])
    comparison = _comparison(run, parts, unattacked, synthesizer.graph_)
    run.write(TABLE_CHECKS, judge_tables(comparison))
    run.write(FIGURES, Gallery.of(comparison, synthesizer.model.calibration))


@stage
def check(run: Run, parts: list[Part]) -> None:
    attacks = attacks_of(_finished_refits(run), RunInputs.of(run).settings.gate)
    comparison = _comparison(run, parts, attacks, fitted_graph(run))
    assessment = with_attacks(run.read(TABLE_CHECKS, Assessment), comparison)
    report = render_report(comparison, assessment, report_context(run), run.read(FIGURES, Gallery))
    run.write(CHECKS, report.assessment)
    write_bytes(run.private("report.html"), report.private.encode())
    write_bytes(run.private(PUBLIC_REPORT), report.public.encode())


def _comparison(run: Run, parts: list[Part], attacks: Attacks, graph: CausalGraph) -> Comparison:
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
        graph=graph,
        expectations=run.private(SUITE) if settings.expectations else None,
        origin=Origin(
            list(settings.do), list(settings.given), plain, run.read_linked(PLAIN_LINKED)
        ),
        linked=linked,
    )


def _rehearsal(run: Run) -> Rehearsal:
    inputs = RunInputs.of(run)
    settings = inputs.settings
    real = run.read_dataset()
    return Rehearsal(
        real=real,
        gate=settings.gate,
        released_rows=inputs.expected_rows(real) * settings.datasets,
        target=settings.outcome,
        seed=settings.seed,
        do=settings.do,
        given=settings.given,
    )


def _finished_refits(run: Run) -> list[Refit]:
    return [run.read(f"refits/{name}", Refit) for name in children(run.private("refits"))]


def _refit_name(index: int) -> str:
    return f"refits/{index:04}.json"
