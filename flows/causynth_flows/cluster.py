"""The Dask cluster on which a flow runs its repetitions."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from dask.system import CPU_COUNT
from prefect import Task
from prefect_dask import DaskTaskRunner

from causynth.threads import one_blas_thread
from causynth_flows.job import Compute

T = TypeVar("T")

MAX_LOCAL_WORKERS = 8


class Cluster:
    def __init__(self, runner: DaskTaskRunner) -> None:
        self.runner = runner

    def map(self, task: Task[..., T], shared: dict[str, Any], name: str, values: Sequence[Any]) -> list[T]:
        """Run the task once for each value of its parameter `name`, and wait for all."""
        futures = [self.runner.submit(task, shared | {name: value}) for value in values]
        return [future.result() for future in futures]


@contextmanager
def dask_cluster(compute: Compute) -> Iterator[Cluster]:
    """The user's cluster, or workers in this process: separate ones would import the user's script again."""
    local = {
        "n_workers": compute.workers or min(CPU_COUNT, MAX_LOCAL_WORKERS),
        "threads_per_worker": 1,
        "processes": False,
        "memory_limit": None,
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
        "silence_logs": logging.CRITICAL,
    }
    runner = (
        DaskTaskRunner(address=compute.dask_address)
        if compute.dask_address
        else DaskTaskRunner(cluster_kwargs=local)
    )
    # The thread limit is the process's, so workers that share it must not lift it for each other.
    with runner, one_blas_thread():
        yield Cluster(runner)
