"""Schedules, the UI, S3, a Dask cluster of separate processes, and faults."""

import hashlib
import io
import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import deltalake
import distributed
import httpx
import pandas as pd
import pytest
import s3fs
import yaml
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import DeploymentFilter
from prefect.client.schemas.schedules import IntervalSchedule
from prefect.states import Completed
from support import BIN, QUICK, ROOT, free_port, is_listening, latest, wait_for

from causynth import read_table, storage
from causynth.errors import CausynthError
from causynth.storage import children, exists, read_bytes, write_bytes
from causynth_flows import Job, cluster, synthesize
from causynth_flows.server import prefect_server_process
from causynth_flows.study import StudyJob, study

pytestmark = pytest.mark.usefixtures("prefect_home")


@contextmanager
def running(*command, **options):
    process = subprocess.Popen(
        list(map(str, command)), start_new_session=True, text=True, **options
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def serving(folder, port, *options):
    """`causynth serve` with a database of its own, from when its server answers until it has stopped cleanly."""
    variables = os.environ | {"PREFECT_HOME": str(folder / "home")}
    command = BIN / "causynth", "serve", "--port", port, *options
    with running(*command, env=variables, stdout=subprocess.PIPE, cwd=folder) as server:
        try:
            assert f"The Prefect UI is at http://127.0.0.1:{port}" in server.stdout.readline()
            yield
        finally:
            server.terminate()
            assert server.wait(60) == 0


def whole(release):
    """The release's table, once every file is seen to match the manifest."""
    hashes = json.loads(read_bytes(f"{release}/manifest.json"))["sha256"]
    assert {
        name: hashlib.sha256(read_bytes(f"{release}/{name}")).hexdigest() for name in hashes
    } == hashes
    return pd.read_parquet(io.BytesIO(read_bytes(f"{release}/synthetic.parquet")))


@pytest.fixture
def job(s3, trial):
    bucket = s3.bucket()
    write_bytes(f"{bucket}/input.csv", read_bytes(trial))
    return {"input": f"{bucket}/input.csv", "out": bucket, **QUICK}


@pytest.fixture(scope="module")
def dask(prefect_home, s3, tmp_path_factory):
    """A scheduler, two CPU workers and one that advertises a GPU, started as in infra/compose.yaml."""
    port, quiet = free_port(), {"stderr": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    with ExitStack() as stack:
        stack.enter_context(running(BIN / "dask", "scheduler", "--port", port, *local, **quiet))
        workers = {
            name: stack.enter_context(
                running(
                    BIN / "dask",
                    "worker",
                    address,
                    "--name",
                    name,
                    "--nthreads",
                    1,
                    "--no-nanny",
                    *local,
                    *extra,
                    cwd=tmp_path_factory.mktemp(name),
                    **quiet,
                )
            )
            for name, extra in {"cpu-1": [], "cpu-2": [], "gpu": ["--resources", "GPU=1"]}.items()
        }
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(3, timeout=90)
        yield client, workers


def test_torch_work_goes_to_the_gpu_worker(dask, job):
    client, _ = dask
    settings = {
        "engine": "dagaf",
        "engine_options": {"steps": 150, "adversarial": 0},
        "strategy": "sequential",
    }
    with distributed.get_task_stream(client) as stream:
        release = synthesize(
            Job(**job, **settings, compute={"dask_address": client.scheduler.address, "gpu": True})
        )
    names = {
        address: worker["name"] for address, worker in client.scheduler_info()["workers"].items()
    }
    ran_on = {(task["key"].rpartition("-")[0], names[task["worker"]][:3]) for task in stream.data}
    assert ran_on == {
        ("learn_structure", "cpu"),
        ("train", "gpu"),
        ("synthesize_part", "gpu"),
        ("refit", "gpu"),
    }
    assert len(whole(latest(job["out"]))) == release.rows


def test_killing_workers_loses_no_repetition_and_repeats_none(dask, job, monkeypatch):
    client, workers = dask
    settings = {
        "name": "spurious",
        "datasets": ["collider"],
        "sizes": [20],
        "methods": ["dag", "sequential_original"],
        "repetitions": 48,
    }
    compute = {"dask_address": client.scheduler.address}
    with ThreadPoolExecutor(1) as pool:

        def kill_when_busy():
            wait_for(
                lambda: (
                    children(f"{job['out']}/spurious/batches")
                    and sum(map(len, client.processing().values())) > 3
                )
            )
            workers["cpu-1"].kill(), workers["gpu"].kill()

        killed = pool.submit(kill_when_busy)
        result = study(StudyJob(**settings, out=job["out"], compute=compute))
        killed.result()
    results = pd.read_parquet(io.BytesIO(read_bytes(result.results)))
    assert sorted(zip(results["method"], results["repetition"], strict=True)) == [
        (m, r) for m in settings["methods"] for r in range(48)
    ]

    again = study(StudyJob(**settings | {"repetitions": 49}, out=job["out"], compute=compute))
    assert set(results["seconds"]) < set(
        pd.read_parquet(io.BytesIO(read_bytes(again.results)))["seconds"]
    )

    assert cluster.MAX_WORKER_WAIT_SECONDS < 60
    monkeypatch.setattr(cluster, "MAX_WORKER_WAIT_SECONDS", 1)
    with pytest.raises(CausynthError, match="advertises a GPU"):
        synthesize(Job(**job, engine="dagaf", compute=compute | {"gpu": True}))


def test_killing_the_flow_at_each_stage_leaves_the_last_release(job, tmp_path):
    synthesize(Job(**job))
    before, undisturbed = (
        latest(job["out"]),
        synthesize(Job(**job | {"out": str(tmp_path), "seed": 1})),
    )
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(job | {"seed": 1}))
    for finished in ("Ingest", "Validate", "Learn", "Train", "Synthesize", "Check"):
        with running(
            BIN / "causynth", "run", "--config", tmp_path / "job.yaml", stdout=subprocess.PIPE
        ) as process:
            assert any(line.startswith(f"✓ {finished}") for line in process.stdout)
        assert latest(job["out"]) == before
        whole(before)
    synthesize(Job(**job, seed=1))
    pd.testing.assert_frame_equal(whole(latest(job["out"])), pd.read_parquet(undisturbed.table))


def test_stopping_s3_during_the_release_is_retried(job, s3, monkeypatch):
    first, seen, locate = synthesize(Job(**job)), [], storage.locate

    def locate_around_an_outage(url):
        if "/release/" in str(url) and url.endswith("report.html") and not seen:
            s3.stop()
        elif str(url).endswith("error.txt"):
            s3.start()
            begun = max(name for name in children(f"{job['out']}/release") if name != "latest.json")
            seen.append((latest(job["out"]), children(f"{job['out']}/release/{begun}")))
        return locate(url)

    monkeypatch.setattr(storage, "locate", locate_around_an_outage)
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    second = synthesize(Job(**job))
    assert seen == [(f"{job['out']}/release/{first.run}", ["synthetic.parquet"])]
    pd.testing.assert_frame_equal(
        *(whole(f"{job['out']}/release/{each.run}") for each in (first, second))
    )


def test_four_runs_at_once(job, tmp_path):
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(job))
    with ExitStack() as stack:
        command = BIN / "causynth", "run", "--config", tmp_path / "job.yaml"
        processes = [
            stack.enter_context(running(*command, stdout=subprocess.DEVNULL)) for _ in range(4)
        ]
        assert [process.wait(300) for process in processes] == [0] * 4
    releases = [
        f"{job['out']}/release/{name}"
        for name in children(f"{job['out']}/release")
        if name != "latest.json"
    ]
    assert [len(whole(release)) for release in releases] == [400] * 4
    assert latest(job["out"]) in releases


def test_a_schedule_and_an_upstream_flow_each_publish_to_s3(job):
    write_bytes(
        f"{job['out']}/job.yaml",
        yaml.safe_dump(job | {"input": "input.csv", "min_people": 11}).encode(),
    )
    variables = os.environ | {
        "CAUSYNTH_JOB": f"{job['out']}/job.yaml",
        "CAUSYNTH_OUT": job["out"],
        "PATH": f"{BIN}:{os.environ['PATH']}",
    }
    subprocess.run(["bash", ROOT / "deployments" / "deploy.sh"], env=variables, check=True)
    client = get_client(sync_client=True)
    assert sorted(each.name for each in client.read_deployments()) == [
        "after-extract",
        "nightly",
        *["on-demand"] * 3,
    ]
    nightly = client.read_deployment_by_name("synthesize/nightly")
    assert nightly.schedules[0].schedule.cron == "0 2 * * *"
    client.create_deployment_schedules(nightly.id, [(IntervalSchedule(interval=10), True)])
    extract = client.create_deployment(client.create_flow_from_name("upstream"), "extract")

    def completed(name):
        by_name = DeploymentFilter(name={"any_": [name]})
        return [
            run
            for run in client.read_flow_runs(deployment_filter=by_name)
            if run.state.is_completed()
        ]

    with running(
        BIN / "prefect", "worker", "start", "--pool", "causynth", "--limit", 1, env=variables
    ):
        wait_for(lambda: completed("nightly"), 240)
        client.delete_deployment(nightly.id)
        scheduled = latest(job["out"])
        client.set_flow_run_state(
            client.create_flow_run_from_deployment(extract).id, Completed(), force=True
        )
        wait_for(lambda: completed("after-extract"), 240)
        on_demand = client.read_deployment_by_name("synthesize/on-demand")
        own = {"job": {"input": job["input"], "out": f"{job['out']}/own"}}
        client.create_flow_run_from_deployment(on_demand.id, parameters=own)
        wait_for(lambda: completed("on-demand"), 240)
    assert latest(job["out"]) != scheduled
    assert (
        json.loads(read_bytes(f"{latest(own['job']['out'])}/manifest.json"))["settings"][
            "min_people"
        ]
        == 11
    )
    assert json.loads(read_bytes(f"{scheduled}/manifest.json"))["settings"]["min_people"] == 11
    assert len(whole(latest(job["out"]))) == 400


def test_a_run_from_the_ui_form_publishes_to_s3(job, browser, tmp_path):
    port = free_port()
    address = f"http://127.0.0.1:{port}"
    with serving(tmp_path, port):
        page = browser.new_page()
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        found = wait_for(
            lambda: (
                (reply := page.request.get(f"{address}/api/deployments/name/synthesize/local")).ok
                and reply.json()
            )
        )
        page.goto(f"{address}/v2/deployments/deployment/{found['id']}/run")
        page.get_by_text("The folder or s3:// prefix under which").wait_for()
        for label in ("input", "out"):
            page.get_by_role("textbox", name=f"{label} (Optional)", exact=True).fill(job[label])
        page.wait_for_timeout(1_500)  # The form passes its values on after a pause.
        with page.expect_response("**/create_flow_run"):
            page.get_by_role("button", name="Submit").click()
        wait_for(lambda: exists(f"{job['out']}/release/latest.json"), 240)
    assert not is_listening(port)
    assert len(whole(latest(job["out"]))) == 400


def test_a_schedule_added_in_the_ui_runs_with_the_job_files_settings(trial, browser, tmp_path):
    settings = {
        "min_people": 11,
        "kinds": {"smoker": "text"},
        "treatment": "treated",
        "outcome": "sbp_12_weeks",
    }
    (tmp_path / "job.yaml").write_text(
        yaml.safe_dump({"input": "trial.csv", "out": "out", **settings, **QUICK})
    )
    port = free_port()
    address = f"http://127.0.0.1:{port}"
    with serving(tmp_path, port, "--config", "job.yaml"):
        page = browser.new_page()
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        named = f"{address}/api/deployments/name/synthesize/job.yaml"
        found = wait_for(lambda: (reply := page.request.get(named)).ok and reply.json())
        page.goto(f"{address}/v2/deployments/deployment/{found['id']}")
        page.get_by_role("button", name="Schedule", exact=True).click()
        dialog = page.get_by_role("dialog")
        dialog.get_by_role("textbox", name="Value").fill("15")
        dialog.get_by_role("combobox", name="Interval").click()
        page.get_by_role("option", name="Seconds").click()
        dialog.get_by_role("spinbutton", name="rows").fill("123")
        for text in ("a slip", ""):
            dialog.get_by_role("textbox", name="job_file").fill(text)
        page.wait_for_timeout(1_500)  # The form passes its values on after a pause.
        with page.expect_response("**/schedules"):
            dialog.get_by_role("button", name="Save").click()
        wait_for((tmp_path / "out" / "release" / "latest.json").exists, 240)
    manifest = json.loads(read_bytes(f"{latest(tmp_path / 'out')}/manifest.json"))
    used = manifest["settings"]
    assert (manifest["rows"], used["min_people"], used["treatment"], used["gate"]["refits"]) == (
        123,
        11,
        "treated",
        2,
    )
    assert {"name": "smoker", "kind": "text"} in manifest["columns"]


def test_a_delta_table_on_s3(s3):
    url = f"{s3.bucket()}/table"
    deltalake.write_deltalake(
        url, pd.DataFrame({"n": range(100)}), storage_options={"allow_http": "true"}
    )
    deltalake.DeltaTable(url, storage_options={"allow_http": "true"}).delete("n < 10")
    assert read_table(url)["n"].tolist() == list(range(10, 100))


def test_serve_runs_a_job_file_on_a_schedule_that_outlasts_a_restart(trial, cli, tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs" / "my trial.yaml").write_text(
        yaml.safe_dump({"input": "../trial.csv", "out": "out", **QUICK})
    )
    port, job = (
        free_port(),
        {"job": {"input": trial, "out": "elsewhere", "required": [["age", "bmi"]]}},
    )
    command, api = ("--config", "jobs/my trial.yaml"), f"http://127.0.0.1:{port}/api/deployments"
    refused = cli("serve", "--port", port, *command, "--cron", "nightly")
    assert (refused.returncode, "five fields" in refused.stderr) == (2, True)

    def deployed(name):
        return (reply := httpx.get(f"{api}/name/synthesize/{name}")).is_success and reply.json()

    with serving(tmp_path, port, *command, "--cron", "* * * * *"):
        wait_for(lambda: deployed("my-trial.yaml"))
        # What the UI's Edit and Schedule buttons send.
        edit = {"parameters": job, "schedules": [{"schedule": {"cron": "0 0 29 2 *"}}]}
        httpx.patch(f"{api}/{deployed('local')['id']}", json=edit).raise_for_status()
        first_start = deployed("my-trial.yaml")["updated"]
    with serving(tmp_path, port, *command):
        wait_for(lambda: deployed("my-trial.yaml")["updated"] != first_start)
        wait_for((tmp_path / "jobs" / "out" / "release" / "latest.json").exists, 240)
        crons = [
            deployed(name)["schedules"][0]["schedule"]["cron"]
            for name in ("local", "my-trial.yaml")
        ]
        assert (crons, deployed("local")["parameters"]) == (["0 0 29 2 *", "* * * * *"], job)
    assert len(whole(latest(tmp_path / "jobs" / "out"))) == 400


def test_a_server_with_a_password_is_named_as_the_cause(cli, trial, prefect_home, monkeypatch):
    monkeypatch.setenv("PREFECT_SERVER_API_AUTH_STRING", "admin:sesame")
    with prefect_server_process(port := free_port()):
        done = cli("run", trial, "--out", "out", PREFECT_API_URL=f"http://127.0.0.1:{port}/api")
    assert (done.returncode, "Set PREFECT_API_AUTH_STRING" in done.stderr) == (1, True)


def test_consumers_can_read_releases_only(s3, program, trial):
    secrets = {"S3_PIPELINE_SECRET": "pipeline-secret", "S3_CONSUMER_SECRET": "consumer-secret"}
    root = {"MINIO_ROOT_USER": s3.key, "MINIO_ROOT_PASSWORD": s3.secret}
    variables = (
        os.environ | secrets | root | {"PATH": f"{Path(program('mc')).parent}:{os.environ['PATH']}"}
    )
    subprocess.run(["bash", ROOT / "infra" / "setup-bucket.sh"], env=variables, check=True)
    pipeline, consumer = (
        s3fs.S3FileSystem(key=name, secret=f"{name}-secret") for name in ("pipeline", "consumer")
    )
    pipeline.pipe({"causynth/release/1/table": b"synthetic", "causynth/private/1/table": b"real"})
    assert consumer.cat_file("causynth/release/1/table") == b"synthetic"
    assert consumer.ls("causynth/release") == ["causynth/release/1"]
    for attempt in (
        lambda: consumer.cat_file("causynth/private/1/table"),
        lambda: consumer.ls("causynth/private"),
        lambda: consumer.pipe_file("causynth/release/latest.json", b"{}"),
    ):
        with pytest.raises(PermissionError):
            attempt()


def test_compose_file_has_no_default_password_and_no_open_port(program, tmp_path):
    command = [
        program("docker-compose"),
        "-f",
        ROOT / "infra" / "compose.yaml",
        "--profile",
        "gpu",
        "--env-file",
        tmp_path / "env",
        "config",
    ]
    (tmp_path / "env").touch()
    assert "make-env.sh" in subprocess.run(command, capture_output=True, text=True).stderr
    (tmp_path / "env").unlink()
    subprocess.run([ROOT / "infra" / "make-env.sh", tmp_path / "env"], check=True)
    services = yaml.safe_load(
        subprocess.run(command, capture_output=True, text=True, check=True).stdout
    )["services"]
    assert {
        port["host_ip"] for service in services.values() for port in service.get("ports", ())
    } == {"127.0.0.1"}
    assert "GPU=1" in services["gpu-worker"]["command"]
