"""Flows on a Dask cluster of separate processes, and beside a cluster that is not theirs."""

import itertools
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from distributed import Client, LocalCluster, default_client, get_task_stream
from support import BIN, QUICK, free_port, latest, read_parquet, running, verified_table, wait_for

from causynth.errors import CausynthError
from causynth.storage import children
from causynth_flows import Job, cluster, synthesize
from causynth_flows.study import StudyJob, study

pytestmark = pytest.mark.usefixtures("prefect_home")

WORKER_OPTIONS = {"cpu-1": "", "cpu-2": "", "gpu": "--resources GPU=1"}


def running_dask(arguments, **options):
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    quiet = {"stderr": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    return running(BIN / "dask", *arguments.split(), *local.split(), **quiet, **options)


@pytest.fixture(scope="module")
def dask(prefect_home, s3, tmp_path_factory):
    """A scheduler, two CPU workers and one that advertises a GPU, as in infra/compose.yaml."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:
        stack.enter_context(running_dask(f"scheduler --port {port}"))
        workers = {}
        for name, options in WORKER_OPTIONS.items():
            arguments = f"worker {address} --name {name} --nthreads 1 --no-nanny {options}"
            worker = running_dask(arguments, cwd=tmp_path_factory.mktemp(name))
            workers[name] = stack.enter_context(worker)
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(3, timeout=90)
        yield client, workers


def test_torch_work_goes_to_the_gpu_worker(dask, s3_job):
    client, _ = dask
    job = Job(
        **s3_job,
        engine="dagaf",
        engine_options={"steps": 150, "adversarial": 0},
        strategy="sequential",
        compute={"dask_address": client.scheduler.address, "gpu": True},
    )
    with get_task_stream(client) as stream:
        release = synthesize(job)

    workers = client.scheduler_info()["workers"]
    ran_on = set()
    for task in stream.data:
        step = task["key"].rpartition("-")[0]
        device = workers[task["worker"]]["name"].partition("-")[0]
        ran_on.add((step, device))
    assert ran_on == {
        ("learn_structure", "cpu"),
        ("train", "gpu"),
        ("synthesize_part", "gpu"),
        ("refit", "gpu"),
        ("examine", "cpu"),
    }
    assert len(verified_table(latest(job.out))) == release.rows


def test_killing_workers_loses_no_repetition_and_repeats_none(dask, s3_job, monkeypatch):
    client, workers = dask
    out = s3_job["out"]
    compute = {"dask_address": client.scheduler.address}
    methods = ["dag", "sequential_original"]
    design = {"name": "spurious", "datasets": ["collider"], "sizes": [20], "methods": methods}

    def is_busy():
        if not children(f"{out}/spurious/batches"):
            return False
        return sum(len(tasks) for tasks in client.processing().values()) > 3

    def kill_when_busy():
        wait_for(is_busy)
        workers["cpu-1"].kill()
        workers["gpu"].kill()

    with ThreadPoolExecutor(1) as pool:
        killed = pool.submit(kill_when_busy)
        disturbed = study(StudyJob(**design, repetitions=48, out=out, compute=compute))
        killed.result()
    results = read_parquet(disturbed.results)
    done = zip(results["method"], results["repetition"], strict=True)
    assert sorted(done) == list(itertools.product(methods, range(48)))

    # A repetition that ran again would not take exactly the same time.
    extended = study(StudyJob(**design, repetitions=49, out=out, compute=compute))
    assert set(results["seconds"]) < set(read_parquet(extended.results)["seconds"])

    # The only worker with a GPU is dead now.
    assert cluster.MAX_WORKER_WAIT_SECONDS < 60
    monkeypatch.setattr(cluster, "MAX_WORKER_WAIT_SECONDS", 1)
    with pytest.raises(CausynthError, match="advertises a GPU"):
        synthesize(Job(**s3_job, engine="dagaf", compute=compute | {"gpu": True}))


def cluster_in_this_process():
    return LocalCluster(
        processes=False, n_workers=1, dashboard_address="127.0.0.1:0", protocol="tcp://"
    )


def test_an_etls_own_dask_client_gets_no_work(narrow_trial, tmp_path):
    settings = {"input": narrow_trial, "out": str(tmp_path), **QUICK}
    with (
        cluster_in_this_process() as named_cluster,
        cluster_in_this_process() as etl_cluster,
        Client(etl_cluster) as etl_client,
    ):
        synthesize(Job(**settings, compute={"dask_address": named_cluster.scheduler_address}))
        synthesize(Job(**settings))
        assert named_cluster.scheduler.task_prefixes
        assert not etl_cluster.scheduler.task_prefixes
        assert default_client() is etl_client
        assert etl_client.submit(abs, -1).result() == 1
