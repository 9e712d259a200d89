"""What deployments/ and infra/ ship: schedules, triggers, the example ETL and the Compose file."""

import os
import runpy
import subprocess

import pytest
import yaml
from prefect import Flow
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import DeploymentFilter
from prefect.client.schemas.schedules import IntervalSchedule
from prefect.states import Completed
from support import BIN, ROOT, first_on_path, latest, read_json, running, verified_table, wait_for

from causynth.storage import write_bytes

pytestmark = pytest.mark.usefixtures("prefect_home")


def wait_for_a_completed_run(client, deployment):
    by_name = DeploymentFilter(name={"any_": [deployment]})

    def has_completed():
        runs = client.read_flow_runs(deployment_filter=by_name)
        return any(run.state.is_completed() for run in runs)

    wait_for(has_completed, 240)


def test_a_schedule_and_an_upstream_flow_each_publish_to_s3(s3_job):
    out = s3_job["out"]
    job_file = f"{out}/job.yaml"
    settings = s3_job | {"input": "input.csv", "min_people": 11}
    write_bytes(job_file, yaml.safe_dump(settings).encode())
    variables = os.environ | first_on_path(BIN) | {"CAUSYNTH_JOB": job_file, "CAUSYNTH_OUT": out}
    subprocess.run(["bash", ROOT / "deployments" / "deploy.sh"], env=variables, check=True)

    client = get_client(sync_client=True)
    names = sorted(deployment.name for deployment in client.read_deployments())
    assert names == ["after-extract", "find-a-causal-graph", "nightly", "on-demand", "run-a-study"]
    nightly = client.read_deployment_by_name("synthesize/nightly")
    assert nightly.schedules[0].schedule.cron == "0 2 * * *"
    client.create_deployment_schedules(nightly.id, [(IntervalSchedule(interval=10), True)])
    extract = client.create_deployment(client.create_flow_from_name("upstream"), "extract")

    own_job = {"input": s3_job["input"], "out": f"{out}/own"}
    worker = [BIN / "prefect", "worker", "start", "--pool", "causynth", "--limit", 1]
    with running(*worker, env=variables):
        wait_for_a_completed_run(client, "nightly")
        client.delete_deployment(nightly.id)
        scheduled = latest(out)

        upstream = client.create_flow_run_from_deployment(extract)
        client.set_flow_run_state(upstream.id, Completed(), force=True)
        wait_for_a_completed_run(client, "after-extract")

        on_demand = client.read_deployment_by_name("synthesize/on-demand")
        client.create_flow_run_from_deployment(on_demand.id, parameters={"job": own_job})
        wait_for_a_completed_run(client, "on-demand")

    assert latest(out) != scheduled
    for release in (latest(own_job["out"]), scheduled):
        assert read_json(f"{release}/manifest.json")["settings"]["min_people"] == 11
    assert len(verified_table(latest(out))) == 400


def test_the_example_etl(narrow_trial, tmp_path):
    nightly = runpy.run_path(str(ROOT / "deployments" / "etl_example.py"))["nightly"]
    assert isinstance(nightly, Flow)
    assert nightly(narrow_trial, str(tmp_path)) == 400


def test_compose_file_has_no_default_password_and_no_open_port(program, tmp_path):
    env_file = tmp_path / "env"
    compose = [program("docker-compose"), "-f", ROOT / "infra" / "compose.yaml"]
    command = [*compose, "--profile", "gpu", "--env-file", env_file, "config"]

    env_file.touch()
    refused = subprocess.run(command, capture_output=True, text=True)
    assert "make-env.sh" in refused.stderr

    env_file.unlink()
    subprocess.run([ROOT / "infra" / "make-env.sh", env_file], check=True)
    resolved = subprocess.run(command, capture_output=True, text=True, check=True)
    services = yaml.safe_load(resolved.stdout)["services"]
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert "GPU=1" in services["gpu-worker"]["command"]
    built = sorted(service["image"] for service in services.values() if "build" in service)
    assert built == ["causynth:cpu", "causynth:cuda", "causynth:s3"]
    for worker in ("cpu-worker", "gpu-worker"):
        assert "--memory-limit 0" in " ".join(services[worker]["command"])
