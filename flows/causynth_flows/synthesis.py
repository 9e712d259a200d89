"""The main flow, and its first half as a flow that only finds a graph."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from prefect import flow

from causynth.discovery import TORCH_METHODS
from causynth.errors import InputError
from causynth.synthesis.engines import TORCH_ENGINES
from causynth_flows.cluster import Cluster, dask_cluster
from causynth_flows.job import Job
from causynth_flows.progress import Progress
from causynth_tasks.checking import check, plan_refits, refit
from causynth_tasks.ingestion import ingest, validate
from causynth_tasks.publishing import Release, publish
from causynth_tasks.store import Run
from causynth_tasks.structure import learn_structure, resample_graph, settle_structure
from causynth_tasks.synthesis import synthesize_part, train


@flow(name="synthesize", persist_result=False)
def synthesize(job: Job) -> Release:
    """Turn a sensitive table into a synthetic one, and publish it if it passes the privacy and fidelity checks."""
    progress, torch = Progress(stages=7), job.engine in TORCH_ENGINES
    with _validated_run(job, progress) as run:
        with dask_cluster(job.compute) as cluster:
            with progress.stage("Learn structure"):
                _structure(run, job, cluster)
            with progress.stage("Train"):
                parts = cluster.run(train, {"run": run}, torch)
            with progress.stage("Synthesize"):
                cluster.map(synthesize_part, {"run": run}, "part", parts, torch)
            with progress.stage("Check"):
                while batches := plan_refits(run):
                    cluster.map(refit, {"run": run}, "indices", batches, torch or job.discovery in TORCH_METHODS)
                check(run, parts)
        with progress.stage("Publish"):
            return publish(run, parts)


@flow(name="discover", persist_result=False)
def discover_graph(job: Job) -> str:
    """Find a table's causal graph. Returns its URL, which is under private/."""
    progress = Progress(stages=3)
    with _validated_run(job, progress) as run, dask_cluster(job.compute) as cluster, progress.stage("Learn structure"):
        return _structure(run, job, cluster)


@contextmanager
def _validated_run(job: Job, progress: Progress) -> Iterator[Run]:
    run = Run.start(job.out)
    try:
        with progress.stage("Ingest"):
            run = ingest(run, job)
        with progress.stage("Validate"):
            validate(run)
        yield run
    except InputError:
        run.discard()  # Nothing can be resumed, so no copy of the real rows should stay.
        raise


def _structure(run: Run, job: Job, cluster: Cluster) -> str:
    batches = cluster.run(learn_structure, {"run": run}, job.discovery in TORCH_METHODS)
    return settle_structure(run, cluster.map(resample_graph, {"run": run, "started": time.time()}, "numbers", batches))
