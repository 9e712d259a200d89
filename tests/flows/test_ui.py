"""`causynth serve`, and runs and schedules from the Prefect UI in a real browser."""

import asyncio
import os
import re
import subprocess
import time
from contextlib import contextmanager

import httpx
import pytest
import yaml
from prefect.client.orchestration import get_client
from starlette.requests import Request
from starlette.responses import Response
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
from causynth_flows import synthesize
from causynth_flows.commands import serve
from causynth_flows.steady_api import SteadyApi

pytestmark = pytest.mark.usefixtures("prefect_home")

FORM_PAUSE_MILLISECONDS = 1_500
"""A form of the UI passes its values on only after a pause."""
EDIT_SECONDS = 35
"""The UI fetches a deployment anew every 30."""
PLAIN = "make-a-synthetic-table"
ON_LEAP_DAYS = "0 0 29 2 *"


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


def filled(page, **fields):
    for label, text in fields.items():
        page.get_by_role("textbox", name=f"{label} (Optional)", exact=True).fill(text)
    page.wait_for_timeout(FORM_PAUSE_MILLISECONDS)


def submitted(page, url, **fields):
    """The id of the run."""
    page.goto(f"{url}/run")
    page.get_by_text("The folder or s3:// prefix under which").wait_for()
    filled(page, **fields)
    with page.expect_response("**/create_flow_run") as submission:
        page.get_by_role("button", name="Submit").click()
    assert submission.value.ok
    return submission.value.json()["id"]


def shown_once_it_ends(page, address, run):
    """The verdict in the run's log, and the text of its page of artifacts."""
    state = f"{address}/api/flow_runs/{run}"
    wait_for(lambda: httpx.get(state).json()["state_type"] in ("COMPLETED", "FAILED"), 240)
    query = {"logs": {"flow_run_id": {"any_": [run]}}, "sort": "TIMESTAMP_DESC"}

    def verdicts():
        lines = httpx.post(f"{address}/api/logs/filter", json=query).json()
        return [line["message"] for line in lines if line["message"].startswith("Verdict:")]

    page.goto(f"{address}/v2/runs/flow-run/{run}?tab=Artifacts")
    page.get_by_text("Verdict:").first.wait_for()
    return wait_for(verdicts)[0], page.locator("body").inner_text()


def add_schedule(page, url):
    page.goto(url)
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


def test_the_form_edit_a_schedule_and_a_restart(s3_job, browser, tmp_path):
    """They share a server, and the long wait under Edit is spent on the runs."""
    settings = {"min_people": 11, "kinds": {"smoker": "text"}, **QUICK}
    (tmp_path / "my job.yaml").write_text(
        yaml.safe_dump({"input": "trial.csv", "out": "out", **settings})
    )
    held = write_job(
        tmp_path, input="trial.csv", out="held", gate={"refits": 1, "max_membership_auc": 0.501}
    )
    config = ["--config", "my job.yaml"]
    port = free_port()
    with serving(tmp_path, port, *config, "--cron", ON_LEAP_DAYS) as address:
        editing, page = (page_confined_to(address, browser) for _ in range(2))
        url = wait_for_deployment_url(page, address, PLAIN)
        editing.goto(f"{url}/edit")
        filled(editing, treatment="treated")
        may_save = time.monotonic() + EDIT_SECONDS

        run = submitted(page, url, job_file=str(held), out=f"{s3_job['out']}/held\n")
        log, artifacts = shown_once_it_ends(page, address, run)
        for text in (log, artifacts):
            assert "Held, so nothing was published" in text
            assert f"{s3_job['out']}/held/private/" in text
        assert "Held by the gate" in artifacts

        time.sleep(max(may_save - time.monotonic(), 0))
        with editing.expect_response(lambda reply: reply.request.method == "PATCH"):
            editing.get_by_role("button", name="Save").click()
        edited = deployment(address, PLAIN)
        assert edited["parameters"]["treatment"] == "treated"
        by_hand = {"tags": ["mine"], "description": "Ours"}
        httpx.patch(f"{address}/api/deployments/{edited['id']}", json=by_hand).raise_for_status()
        add_schedule(page, wait_for_deployment_url(page, address, "my-job.yaml"))

    with serving(tmp_path, port, *config) as address:
        wait_for_a_release(tmp_path / "out")
        restarted = deployment(address, PLAIN)
        assert restarted.items() >= (by_hand | {"parameters": edited["parameters"]}).items()
        schedules = deployment(address, "my-job.yaml")["schedules"]
        assert ON_LEAP_DAYS in [each["schedule"].get("cron") for each in schedules]
        query = {"flow_runs": {"state": {"type": {"any_": ["COMPLETED"]}}}}
        runs = wait_for(lambda: httpx.post(f"{address}/api/flow_runs/filter", json=query).json())
        log, _ = shown_once_it_ends(page, address, runs[0]["id"])
        assert re.search(r"Verdict: pass. Published.\s+Table: \S+/synthetic.parquet", log)
    assert not is_listening(port)

    release = latest(tmp_path / "out")
    manifest = read_json(f"{release}/manifest.json")
    assert len(verified_table(release)) == 123
    assert manifest["settings"]["min_people"] == 11
    assert manifest["settings"]["gate"]["refits"] == 2
    assert {"name": "smoker", "kind": "text"} in manifest["columns"]


def test_a_wrong_schedule_is_refused(trial, cli, tmp_path):
    write_job(tmp_path, input="trial.csv", out="out")
    refused = cli(f"serve --port {free_port()} --config job.yaml --cron nightly")
    assert refused.returncode == 2
    assert "five fields" in refused.stderr


def test_what_an_earlier_version_stored_under_local_is_carried_over():
    client = get_client(sync_client=True)
    stored = {"cron": ON_LEAP_DAYS, "parameters": {"out": "there"}}
    earlier = synthesize.to_deployment("local", **stored).apply()
    try:
        carried = serve._deployment(synthesize, {"name": PLAIN})
        assert carried.parameters == {"out": "there"}
        assert carried.schedules[0].schedule.cron == ON_LEAP_DAYS
        assert client.read_deployment(earlier).paused
    finally:
        client.delete_deployment(earlier)


def test_a_request_that_finds_the_database_locked_is_tried_again():
    statuses = [503, 503, 201]

    async def busy(scope, receive, send):
        body = await Request(scope, receive).body()
        await Response(body, statuses.pop(0))(scope, receive, send)

    async def post():
        transport = httpx.ASGITransport(SteadyApi(busy))
        async with httpx.AsyncClient(transport=transport, base_url="http://server") as client:
            return await client.post("/api/flow_runs/", content=b"form")

    reply = asyncio.run(post())
    assert (reply.status_code, reply.content) == (201, b"form")
