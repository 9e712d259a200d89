"""The Dask cluster on which a flow runs its heavy tasks."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, NamedTuple, TypeVar

import dask
from dask.system import CPU_COUNT
from distributed import LocalCluster
from prefect import Task
from prefect.client.orchestration import get_client
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect_dask import DaskTaskRunner, PrefectDaskClient
from prefect_dask.task_runners import PrefectDaskFuture

from causynth.discovery import TORCH_METHODS
from causynth.errors import CausynthError, InputError
from causynth.synthesis.engines import TORCH_ENGINES
from causynth.threads import one_blas_thread
from causynth_flows.job import Compute, Job
from causynth_flows.progress import logger
from causynth_tasks.processes import stage_processes

T = TypeVar("T")

MAX_LOCAL_WORKERS = 8
"""Unless the job asks for more. Each busy worker holds its own rows and model in memory."""
MAX_WORKER_WAIT_SECONDS = 40.0
"""How long work waits for a worker that can take it. Dask itself would wait forever."""
RESULT_POLL_SECONDS = 2
WORKER_POLL_SECONDS = 1
"""How often the scheduler is asked for its workers: while work runs, and while one is awaited.
Asking more often would notice a change sooner, but load the scheduler."""

ANY_LOOPBACK_PORT = "127.0.0.1:0"


class _Workers(NamedTuple):
    """The addresses of a cluster's workers."""

    with_gpu: list[str]
    without_gpu: list[str]

    def can_take_work(self, needs_gpu: bool) -> bool:
        if needs_gpu:
            return bool(self.with_gpu)
        return bool(self.with_gpu or self.without_gpu)


class _RunnerWithClient(DaskTaskRunner):
    """A runner that submits only through the client that it is given.

    Left to itself, it adopts the caller's client, whose cluster may not be cleared for real rows.
    """

    def __init__(self, client: PrefectDaskClient) -> None:
        super().__init__()
        self._own_client = client

    @property
    def client(self) -> PrefectDaskClient:
        return self._own_client


class Cluster:
    """Runs tasks and waits for their results. Work marked `torch` goes to the GPU workers."""

    def __init__(self, runner: DaskTaskRunner, compute: Compute) -> None:
        self.runner = runner
        self.compute = compute

    @property
    def threads(self) -> int:
        """How many tasks can run at once."""
        return max(sum(self.runner.client.nthreads().values()), 1)

    def run(self, task: Task[..., T], parameters: dict[str, Any], torch: bool = False) -> T:
        (result,) = self.start(task, [parameters], torch)()
        return result

    def map(
        self,
        task: Task[..., T],
        shared: dict[str, Any],
        name: str,
        values: Sequence[Any],
        torch: bool = False,
    ) -> list[T]:
        """Run the task with the `shared` parameters, once for each value of the one `name`d."""
        calls = [shared | {name: value} for value in values]
        return self.start(task, calls, torch)()

    def require_gpu(self) -> None:
        """Fail early if the job asks for a GPU, and there is none."""
        if not self.compute.gpu:
            return
        if self.compute.dask_address:
            self._await_worker(needs_gpu=True)
        else:
            from causynth.devices import torch_device

            torch_device("cuda")

    def start(
        self,
        task: Task[..., T],
        calls: list[dict[str, Any]],
        torch: bool = False,
        can_wait: bool = False,
    ) -> Callable[[], list[T]]:
        """Submit the task once for each set of parameters. Returns what waits for the results.

        Work that `can_wait` lets later work go first.
        """
        if not calls:
            return list
        workers = self._workers()
        needs_gpu = torch and self._sends_torch_to_gpu(workers)
        with dask.annotate(priority=-can_wait, **_placement(workers, needs_gpu)):
            futures = [self.runner.submit(task, parameters) for parameters in calls]

        def wait() -> list[T]:
            results = []
            for future in futures:
                results.append(self._await_result(future, needs_gpu))
                if len(futures) > 1:
                    logger.info(f"{task.name.capitalize()}: {len(results)} of {len(futures)}")
            return results

        return wait

    def _sends_torch_to_gpu(self, workers: _Workers) -> bool:
        if not self.compute.dask_address:
            return False  # Local workers advertise no GPU: they all share the machine's.
        if self.compute.gpu is None:
            return bool(workers.with_gpu)
        return self.compute.gpu

    def _workers(self) -> _Workers:
        scheduler = self.runner.client.scheduler_info(n_workers=-1)  # −1 lists them all.
        workers = _Workers(with_gpu=[], without_gpu=[])
        for address, worker in scheduler["workers"].items():
            if worker["resources"].get("GPU", 0) >= 1:
                workers.with_gpu.append(address)
            else:
                workers.without_gpu.append(address)
        return workers

    def _await_result(self, future: PrefectDaskFuture[T], needs_gpu: bool) -> T:
        """Wait for as long as some worker could take the work."""
        future.wait(timeout=RESULT_POLL_SECONDS)
        while not future.wrapped_future.done():
            self._await_worker(needs_gpu)
            future.wait(timeout=RESULT_POLL_SECONDS)
        return future.result()

    def _await_worker(self, needs_gpu: bool) -> None:
        deadline = time.monotonic() + MAX_WORKER_WAIT_SECONDS
        while not self._workers().can_take_work(needs_gpu):
            if time.monotonic() > deadline:
                raise _no_worker_error(needs_gpu)
            time.sleep(WORKER_POLL_SECONDS)


@contextmanager
def dask_cluster(compute: Compute, processes: bool = False) -> Iterator[Cluster]:
    """The user's cluster, or a local one.

    Local workers are threads unless `processes`, since a new process imports the user's script.
    A command gives them processes with `local_processes`.
    """
    address = compute.dask_address or os.environ.get("CAUSYNTH_DASK_ADDRESS")
    compute = compute.model_copy(update={"dask_address": address})
    prefect_url = str(get_client(sync_client=True).api_url)

    with ExitStack() as stack:
        # Without the address of a temporary Prefect server, each worker would start its own.
        stack.enter_context(temporary_settings({PREFECT_API_URL: prefect_url}))
        # The limit is the process's, so workers that share it must not lift it for each other.
        stack.enter_context(one_blas_thread())
        scheduler = address or stack.enter_context(_local_cluster(compute.workers, processes))
        try:
            client = stack.enter_context(PrefectDaskClient(scheduler, set_as_default=False))
        except OSError:
            raise InputError("compute.dask_address: no Dask scheduler answers there.") from None
        runner = stack.enter_context(_RunnerWithClient(client))

        cluster = Cluster(runner, compute)
        cluster.require_gpu()
        yield cluster


def local_processes(job: Job) -> AbstractContextManager[None]:
    """One for each local worker. Torch uses the cores, or the one GPU, by itself."""
    is_remote = job.compute.dask_address or os.environ.get("CAUSYNTH_DASK_ADDRESS")
    count = _local_workers(job.compute.workers)
    return nullcontext() if is_remote or uses_torch(job) or count == 1 else stage_processes(count)


def uses_torch(job: Job) -> bool:
    return job.engine in TORCH_ENGINES or job.discovery in TORCH_METHODS


def _local_workers(wanted: int | None) -> int:
    return wanted or min(CPU_COUNT, MAX_LOCAL_WORKERS)


@contextmanager
def _local_cluster(workers: int | None, processes: bool) -> Iterator[LocalCluster]:
    count = _local_workers(workers)
    cluster = LocalCluster(
        # Threads share one queue, so that none is idle while another has work waiting.
        n_workers=count if processes else 1,
        threads_per_worker=1 if processes else count,
        processes=processes,
        memory_limit=None,
        dashboard_address=ANY_LOOPBACK_PORT,
        worker_dashboard_address=ANY_LOOPBACK_PORT,
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )
    try:
        yield cluster
    except BaseException:
        # Closing waits for the work in hand, which nobody wants any more.
        cluster.shutdown_on_close = False  # Or Dask would close it a second time at exit.
        threading.Thread(target=cluster.close, daemon=True).start()
        raise
    cluster.close()


def _placement(workers: _Workers, needs_gpu: bool) -> dict[str, Any]:
    """Dask's annotations for where work runs. Work that needs no GPU prefers to leave them free."""
    if needs_gpu:
        return {"resources": {"GPU": 1}}
    if workers.with_gpu and workers.without_gpu:
        return {"workers": workers.without_gpu, "allow_other_workers": True}
    return {}


def _no_worker_error(needs_gpu: bool) -> CausynthError:
    if needs_gpu:
        return CausynthError(
            'No worker of the Dask cluster advertises a GPU. Start one with --resources "GPU=1".'
        )
    return CausynthError("No worker of the Dask cluster is running. Start one.")
