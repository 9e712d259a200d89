"""The Dask cluster on which a flow runs its heavy tasks."""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import dask
from dask.system import CPU_COUNT
from distributed import LocalCluster
from prefect import Task
from prefect.client.orchestration import get_client
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect_dask import DaskTaskRunner, PrefectDaskClient

from causynth.errors import CausynthError, InputError
from causynth.threads import one_blas_thread
from causynth_flows.job import Compute
from causynth_flows.progress import logger

T = TypeVar("T")

MAX_LOCAL_WORKERS = 8
PATIENCE_SECONDS = 40.0
"""How long work waits for a worker that can take it. Dask itself would wait forever."""


class _RunnerOn(DaskTaskRunner):
    """Left to itself, the runner adopts the caller's Dask client, whose cluster may not be cleared for real rows."""

    def __init__(self, client: PrefectDaskClient) -> None:
        super().__init__()
        self._own_client = client

    @property
    def client(self) -> PrefectDaskClient:
        return self._own_client


class Cluster:
    def __init__(self, runner: DaskTaskRunner, compute: Compute) -> None:
        self.runner = runner
        self.compute = compute

    def run(self, task: Task[..., T], parameters: dict[str, Any], torch: bool = False) -> T:
        return self._gather(task, [parameters], torch)[0]

    def map(
        self,
        task: Task[..., T],
        shared: dict[str, Any],
        name: str,
        values: Sequence[Any],
        torch: bool = False,
    ) -> list[T]:
        """Run the task once for each value of its parameter `name`. `torch` work goes to GPU workers."""
        return self._gather(task, [shared | {name: value} for value in values], torch)

    def require_gpu(self) -> None:
        if self.compute.gpu and not self.compute.dask_address:
            from causynth.devices import torch_device

            torch_device("cuda")
        elif self.compute.gpu:
            self._await_worker(needs_gpu=True)

    def _gather(self, task: Task[..., T], calls: list[dict[str, Any]], torch: bool) -> list[T]:
        if not calls:
            return []
        gpus, cpus = self._workers()
        needs_gpu = (
            torch
            and bool(self.compute.dask_address)
            and (bool(gpus) if self.compute.gpu is None else self.compute.gpu)
        )
        preferred = {"workers": cpus, "allow_other_workers": True} if gpus and cpus else {}
        with dask.annotate(**({"resources": {"GPU": 1}} if needs_gpu else preferred)):
            futures = [self.runner.submit(task, parameters) for parameters in calls]
        results = []
        for future in futures:
            future.wait(timeout=2)
            while not future.wrapped_future.done():
                self._await_worker(needs_gpu)
                future.wait(timeout=2)
            results.append(future.result())
            if len(futures) > 1:
                logger.info(f"{task.name.capitalize()}: {len(results)} of {len(futures)}")
        return results

    def _workers(self) -> tuple[list[str], list[str]]:
        workers = self.runner.client.scheduler_info(n_workers=-1)["workers"]
        gpus = [
            address for address, worker in workers.items() if worker["resources"].get("GPU", 0) >= 1
        ]
        return gpus, [address for address in workers if address not in gpus]

    def _await_worker(self, needs_gpu: bool) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not any(self._workers()[: 1 if needs_gpu else 2]):
            if time.monotonic() > deadline:
                what = (
                    'advertises a GPU. Start one with --resources "GPU=1"'
                    if needs_gpu
                    else "is running. Start one"
                )
                raise CausynthError(f"No worker of the Dask cluster {what}.")
            time.sleep(1)


@contextmanager
def dask_cluster(compute: Compute, processes: bool = False) -> Iterator[Cluster]:
    """The user's cluster, or a local one. Its workers are threads unless `processes`, because a new
    process imports the user's script again."""
    compute = compute.model_copy(
        update={"dask_address": compute.dask_address or os.environ.get("CAUSYNTH_DASK_ADDRESS")}
    )
    local = {
        "n_workers": compute.workers or min(CPU_COUNT, MAX_LOCAL_WORKERS),
        "threads_per_worker": 1,
        "processes": processes,
        "memory_limit": None,
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
        "silence_logs": logging.CRITICAL,
    }
    # Without the address of a temporary Prefect server, each worker would start one of its own.
    server = temporary_settings({PREFECT_API_URL: str(get_client(sync_client=True).api_url)})
    # The thread limit is the process's, so workers that share it must not lift it for each other.
    with server, one_blas_thread(), ExitStack() as stack:
        scheduler = compute.dask_address or stack.enter_context(LocalCluster(**local))
        try:
            client = stack.enter_context(PrefectDaskClient(scheduler, set_as_default=False))
        except OSError:
            raise InputError("compute.dask_address: no Dask scheduler answers there.") from None
        cluster = Cluster(stack.enter_context(_RunnerOn(client)), compute)
        cluster.require_gpu()
        yield cluster
