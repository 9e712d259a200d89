"""`causynth serve`, and runs and schedules from the Prefect UI in a real browser."""

import os
import subprocess
from contextlib import contextmanager

import httpx
import pytest
import yaml
from support import (
    BIN,
    QUICK,
    free_port,
    is_listening,
    latest,
    read_json,
    running,
    verified_table,
    wait_for,
    write_job,
)

from causynth.storage import exists

pytestmark = pytest.mark.usefixtures("prefect_home")

FORM_PAUSE_MILLISECONDS = 1_500
"""A form of the UI passes its values on only after a pause."""


@contextmanager
def serving(folder, port, *options):
    """`causynth serve` with a database of its own, from its first answer to its clean stop."""
    address = f"http://127.0.0.1:{port}"
    variables = os.environ | {"PREFECT_HOME": str(folder / "home")}
    command = [BIN / "causynth", "serve", "--port", port, *options]
    with running(*command, env=variables, stdout=subprocess.PIPE, cwd=folder) as server:
        try:
            assert f"The Prefect UI is at {address}" in server.stdout.readline()
            yield address
        finally:
            server.terminate()
            assert server.wait(60) == 0


def deployment(address, name):
    """The deployment as the server describes it, or None while there is none."""
    reply = httpx.get(f"{address}/api/deployments/name/synthesize/{name}")
    return reply.json() if reply.is_success else None


def page_confined_to(address, browser):
    page = browser.new_page()
    page.route(lambda url: not url.startswith(address), lambda route: route.abort())
    return page


def wait_for_deployment_url(page, address, name):
    """Where the UI shows the deployment, once the server has it."""

    def find():
        reply = page.request.get(f"{address}/api/deployments/name/synthesize/{name}")
        return reply.json() if reply.ok else None

    found = wait_for(find)
    return f"{address}/v2/deployments/deployment/{found['id']}"


def wait_for_a_release(out):
    wait_for(lambda: exists(f"{out}/release/latest.json"), 240)


def test_a_run_from_the_ui_form_publishes_to_s3(s3_job, browser, tmp_path):
    port = free_port()
    with serving(tmp_path, port) as address:
        page = page_confined_to(address, browser)
        url = wait_for_deployment_url(page, address, "local")
        page.goto(f"{url}/run")
        page.get_by_text("The folder or s3:// prefix under which").wait_for()
        for label in ("input", "out"):
            field = page.get_by_role("textbox", name=f"{label} (Optional)", exact=True)
            field.fill(s3_job[label])
        page.wait_for_timeout(FORM_PAUSE_MILLISECONDS)

        def is_submitted():
            """Prefect answers 503 while its SQLite file is locked, and a user clicks again."""
            with page.expect_response("**/create_flow_run") as submission:
                page.get_by_role("button", name="Submit").click()
            assert submission.value.ok or submission.value.status == 503
            return submission.value.ok

        wait_for(is_submitted, seconds=30)
        wait_for_a_release(s3_job["out"])
    assert not is_listening(port)
    assert len(verified_table(latest(s3_job["out"]))) == 400


def test_a_schedule_added_in_the_ui_runs_with_the_job_files_settings(trial, browser, tmp_path):
    write_job(
        tmp_path,
        input="trial.csv",
        out="out",
        min_people=11,
        kinds={"smoker": "text"},
        treatment="treated",
        outcome="sbp_12_weeks",
        **QUICK,
    )
    with serving(tmp_path, free_port(), "--config", "job.yaml") as address:
        page = page_confined_to(address, browser)
        page.goto(wait_for_deployment_url(page, address, "job.yaml"))
        page.get_by_role("button", name="Schedule", exact=True).click()
        dialog = page.get_by_role("dialog")
        dialog.get_by_role("textbox", name="Value").fill("15")
        dialog.get_by_role("combobox", name="Interval").click()
        page.get_by_role("option", name="Seconds").click()
        dialog.get_by_role("spinbutton", name="rows").fill("123")
        for text in ("a slip", ""):
            dialog.get_by_role("textbox", name="job_file").fill(text)
        page.wait_for_timeout(FORM_PAUSE_MILLISECONDS)
        with page.expect_response("**/schedules"):
            dialog.get_by_role("button", name="Save").click()
        wait_for_a_release(tmp_path / "out")

    release = latest(tmp_path / "out")
    manifest = read_json(f"{release}/manifest.json")
    assert manifest["rows"] == 123
    assert manifest["settings"]["min_people"] == 11
    assert manifest["settings"]["treatment"] == "treated"
    assert manifest["settings"]["gate"]["refits"] == 2
    assert {"name": "smoker", "kind": "text"} in manifest["columns"]


def test_serve_runs_a_job_file_on_a_schedule_that_outlasts_a_restart(trial, cli, tmp_path):
    jobs = tmp_path / "jobs"
    jobs.mkdir()
    settings = {"input": "../trial.csv", "out": "out", **QUICK}
    (jobs / "my trial.yaml").write_text(yaml.safe_dump(settings))
    config = ["--config", "jobs/my trial.yaml"]
    port = free_port()

    refused = cli(f"serve --port {port} --cron nightly", *config)
    assert refused.returncode == 2
    assert "five fields" in refused.stderr

    every_minute = "* * * * *"
    on_leap_days = "0 0 29 2 *"
    parameters = {"job": {"input": trial, "out": "elsewhere", "required": [["age", "bmi"]]}}
    with serving(tmp_path, port, *config, "--cron", every_minute) as address:
        wait_for(lambda: deployment(address, "my-trial.yaml"))
        # What the UI's Edit and Schedule buttons send.
        edit = {"parameters": parameters, "schedules": [{"schedule": {"cron": on_leap_days}}]}
        local = deployment(address, "local")
        httpx.patch(f"{address}/api/deployments/{local['id']}", json=edit).raise_for_status()
        first_start = deployment(address, "my-trial.yaml")["updated"]

    with serving(tmp_path, port, *config) as address:
        wait_for(lambda: deployment(address, "my-trial.yaml")["updated"] != first_start)
        wait_for_a_release(jobs / "out")
        local = deployment(address, "local")
        from_file = deployment(address, "my-trial.yaml")
        assert local["parameters"] == parameters
        assert local["schedules"][0]["schedule"]["cron"] == on_leap_days
        assert from_file["schedules"][0]["schedule"]["cron"] == every_minute
    assert len(verified_table(latest(jobs / "out"))) == 400
