"""The main flow, and its first half as a flow that only finds a graph."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from prefect import flow
from pydantic.json_schema import SkipJsonSchema

from causynth.discovery import TORCH_METHODS
from causynth.errors import InputError
from causynth.synthesis.engines import TORCH_ENGINES
from causynth_flows.cluster import Cluster, dask_cluster, uses_torch
from causynth_flows.job import Job, job_of_run
from causynth_flows.progress import Progress
from causynth_tasks.checking import check, examine, plan_refits, refit
from causynth_tasks.ingestion import ingest, validate
from causynth_tasks.publishing import publish
from causynth_tasks.release import Release
from causynth_tasks.store import Run
from causynth_tasks.structure import learn_structure, resample_graph, settle_structure
from causynth_tasks.succession import follow_releases
from causynth_tasks.synthesis import synthesize_part, train

MAX_RESAMPLING_TASKS = 4
"""A Prefect task costs more than a small resample, so resamples go to Dask in batches."""

# A deployment's form has flat fields only. Prefect replaces a parameter whole, so a nested job
# would lose every setting that a schedule's form did not repeat.
Hidden = SkipJsonSchema[Job | None]


@flow(
    name="synthesize",
    description="Make a synthetic table, and publish it if it passes the checks.",
    persist_result=False,
)
def synthesize(
    job: Hidden = None,
    job_file: str = "",
    input: str = "",
    out: str = "",
    treatment: str = "",
    outcome: str = "",
    randomized: bool = False,
    rows: int = 0,
) -> Release:
    """Make a synthetic table, and publish it if it passes the privacy and fidelity checks.

    Args:
        job: The whole job, for callers in Python.
        job_file: A job file's path or URL. Fields that are left empty below stay as it has them.
        input: A table's file, or a folder. Never type a password here.
        out: The folder or s3:// prefix under which release/ and private/ are written.
        treatment: The column whose effect is studied.
        outcome: The column that the treatment may affect.
        randomized: Whether the treatment was assigned at random.
        rows: Rows to make. With 0, as many as the job file says, or as the input has.
    """
    question = {"treatment": treatment, "outcome": outcome, "randomized": randomized}
    job = job_of_run(Job, job, job_file, input=input, out=out, rows=rows, **question)
    progress = Progress(stages=7)
    engine_needs_torch = job.engine in TORCH_ENGINES
    with _validated_run(job, progress) as validated:
        run = follow_releases(validated)
    if isinstance(run, Release):
        progress.finish("The last release was kept")
        return run
    with _discarded_on_bad_input(run):
        if run.id != validated.id:
            validated.discard()
            validate(run)
        with dask_cluster(job.compute) as cluster:
            with progress.stage("Learn structure"):
                learned = _start_learning(run, job, cluster, resampling_tasks=1)
                # Neither the refits nor the edges' stability shape a row, so they run alongside.
                refitted = _start_refits(run, job, cluster)
                resampled = cluster.start(resample_graph, learned())
            with progress.stage("Train"):
                parts = cluster.run(train, {"run": run}, engine_needs_torch)
            with progress.stage("Synthesize"):
                cluster.map(synthesize_part, {"run": run}, "part", parts, engine_needs_torch)
            with progress.stage("Check"):
                cluster.run(examine, {"run": run, "parts": parts})
                while refitted():
                    refitted = _start_refits(run, job, cluster)
                settle_structure(run, resampled())
                check(run, parts)
        with progress.stage("Publish"):
            return publish(run, parts)


@flow(name="discover", description="Find a table's causal graph.", persist_result=False)
def discover_graph(job: Hidden = None, job_file: str = "", input: str = "", out: str = "") -> str:
    """Find a table's causal graph. Returns its URL, which is under private/.

    Args:
        job: The whole job, for callers in Python.
        job_file: A job file's path or URL. Fields that are left empty below stay as it has them.
        input: A table's file, or a folder. Never type a password here.
        out: The folder or s3:// prefix under which private/ is written.
    """
    job = job_of_run(Job, job, job_file, input=input, out=out)
    progress = Progress(stages=3)
    with (
        _validated_run(job, progress) as run,
        dask_cluster(job.compute) as cluster,
        progress.stage("Learn structure"),
    ):
        learned = _start_learning(run, job, cluster, min(cluster.threads, MAX_RESAMPLING_TASKS))
        resampled = cluster.start(resample_graph, learned())
        return settle_structure(run, resampled())


@contextmanager
def _validated_run(job: Job, progress: Progress) -> Iterator[Run]:
    started = Run.start(job.out)
    with _discarded_on_bad_input(started), progress.stage("Ingest"):
        run = ingest(started, job)
    with _discarded_on_bad_input(run):
        with progress.stage("Validate"):
            notices = validate(run)
        progress.notify(notices)
        yield run


@contextmanager
def _discarded_on_bad_input(run: Run) -> Iterator[None]:
    try:
        yield
    except InputError:
        run.discard()  # Nothing can be resumed, so no copy of the real rows should stay.
        raise


def _start_learning(
    run: Run, job: Job, cluster: Cluster, resampling_tasks: int
) -> Callable[[], list[dict[str, Any]]]:
    """Returns what waits for the graph, and gives the parameters of the tasks that resample it."""
    parameters = {"run": run, "tasks": resampling_tasks}
    learned = cluster.start(learn_structure, [parameters], job.discovery in TORCH_METHODS)
    return lambda: [{"run": run, "numbers": numbers} for numbers in learned()[0]]


def _start_refits(run: Run, job: Job, cluster: Cluster) -> Callable[[], list[None]]:
    """The audit's next round. Returns what waits for its batches, of which the last has none."""
    batches = plan_refits(run, cluster.threads)
    calls = [{"run": run, "indices": indices} for indices in batches]
    return cluster.start(refit, calls, uses_torch(job), can_wait=True)
