"""The main flow: a real table goes in, and a checked synthetic table comes out."""

from prefect import flow

from causynth.errors import InputError
from causynth_flows.cluster import dask_cluster
from causynth_flows.job import Job
from causynth_flows.progress import Progress
from causynth_tasks.checking import check, plan_refits, refit
from causynth_tasks.ingestion import ingest, validate
from causynth_tasks.publishing import Release, publish
from causynth_tasks.store import Run
from causynth_tasks.synthesis import learn_structure, plan_parts, synthesize_part, train


@flow(name="synthesize", persist_result=False)
def synthesize(job: Job) -> Release:
    """Turn a sensitive table into a synthetic one, and publish it if it passes the privacy and fidelity checks."""
    run, progress = Run.start(job.out), Progress(stages=7)
    try:
        with progress.stage("Ingest"):
            run = ingest(run, job)
        with progress.stage("Validate"):
            validate(run)
        with dask_cluster(job.compute) as cluster:
            with progress.stage("Learn structure"):
                learn_structure(run)
            with progress.stage("Train"):
                train(run)
            with progress.stage("Synthesize"):
                parts = plan_parts(run)
                cluster.map(synthesize_part, {"run": run}, "part", parts)
            with progress.stage("Check"):
                batches = plan_refits(run)
                cluster.map(refit, {"run": run}, "indices", batches)
                check(run, parts, batches)
        with progress.stage("Publish"):
            return publish(run, parts)
    except InputError:
        run.discard()  # Nothing can be resumed, so no copy of the real rows should stay.
        raise
