"""`causynth serve`: a Prefect server and UI on loopback, with the flows and a job deployed.

Prefect reads the server's address when it is imported, so it is imported inside the functions.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from causynth.errors import InputError
from causynth.storage import absolute
from causynth_flows.job import Job, job_of_run, preflight
from causynth_flows.loading import loading
from causynth_flows.server import HOST, prefect_server_process

MAX_CONCURRENT_RUNS = 2
"""One long run does not hold up every other. More would compete for the same cores and memory."""
DUE_RUNS_POLL_SECONDS = 2
"""Short, so that a run that is started in the UI begins while its user is watching."""
DEPLOYMENT_NAMES = {
    "synthesize": "make-a-synthetic-table",
    "discover": "find-a-causal-graph",
    "study": "run-a-study",
}
EARLIER_NAME = "local"
"""Version 0.4 stored those three, with users' schedules, under this name."""


def serve_flows(
    port: int, config: str | None, cron: str | None, timezone: str, say: Callable[[str], None]
) -> None:
    """Run until interrupted. Call it before Prefect is imported."""
    if cron and not config:
        raise InputError("--cron needs --config, the job file to run.")
    address = f"http://{HOST}:{port}"
    os.environ["PREFECT_API_URL"] = f"{address}/api"
    with suppress(KeyboardInterrupt), prefect_server_process(port) as server:
        with loading():
            from prefect import serve

            from causynth_flows.study import study
            from causynth_flows.synthesis import discover_graph, synthesize

        # A fault in the job shows here, before the wait for the server.
        job_options = _job_options(config, cron, timezone) if config else None
        server.await_start()
        flows = (synthesize, discover_graph, study)
        deployments = [_deployment(flow, {"name": DEPLOYMENT_NAMES[flow.name]}) for flow in flows]
        if job_options:
            deployments.append(_deployment(synthesize, job_options))

        say(f"The Prefect UI is at {address}/v2/deployments. Press Ctrl-C to stop.")
        if job_options:
            job_deployment = deployments[-1]
            say(f'The deployment "{job_deployment.name}" runs {_when(cron, timezone)}.')
        serve(
            *deployments,
            limit=MAX_CONCURRENT_RUNS,
            query_seconds=DUE_RUNS_POLL_SECONDS,
            print_starting_message=False,
            pause_on_shutdown=False,
        )


def _job_options(config: str, cron: str | None, timezone: str) -> dict[str, Any]:
    """The options of the deployment that runs the job file, once that is seen to be sound."""
    from prefect.client.schemas.objects import ConcurrencyLimitConfig

    job_file = absolute(config)
    preflight(job_of_run(Job, None, job_file))
    options: dict[str, Any] = {
        "name": re.sub(r"[^\w.]", "-", Path(config).name),
        "parameters": {"job_file": job_file},
        # Runs that fell due while the server was down, or during a long run, do not pile up.
        "concurrency_limit": ConcurrencyLimitConfig(limit=1, collision_strategy="CANCEL_NEW"),
    }
    if cron:
        options["schedules"] = [_cron_schedule(cron, timezone)]
    return options


def _cron_schedule(cron: str, timezone: str) -> Any:
    from prefect.client.schemas.schedules import CronSchedule

    try:
        return CronSchedule(cron=cron, timezone=timezone)
    except ValueError:
        raise InputError(
            '--cron takes five fields, such as "0 2 * * *", '
            "and --timezone a name such as Europe/Paris."
        ) from None


def _deployment(flow: Any, options: dict[str, Any]) -> Any:
    """The flow's deployment. What `options` leave out stays as the server has it."""
    from prefect.types.entrypoint import EntrypointType

    stored = _stored_options(f"{flow.name}/{options['name']}")
    if not stored and options["name"] in DEPLOYMENT_NAMES.values():
        stored = _stored_options(f"{flow.name}/{EARLIER_NAME}", is_retired=True)
    parameters = stored.get("parameters", {}) | options.get("parameters", {})
    merged = stored | options | {"parameters": parameters}
    return flow.to_deployment(**merged, entrypoint_type=EntrypointType.MODULE_PATH)


def _stored_options(deployment_name: str, is_retired: bool = False) -> dict[str, Any]:
    """What users may have edited, and serving the deployment again would otherwise wipe."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.actions import DeploymentScheduleCreate
    from prefect.exceptions import ObjectNotFound

    client = get_client(sync_client=True)
    try:
        deployment = client.read_deployment_by_name(deployment_name)
    except ObjectNotFound:
        return {}
    if is_retired:
        client.pause_deployment(deployment.id)
    limit = deployment.global_concurrency_limit
    schedules = [
        DeploymentScheduleCreate(
            schedule=stored.schedule,
            active=stored.active,
            parameters=stored.parameters,
            slug=stored.slug,
        )
        for stored in deployment.schedules
    ]
    return {
        "parameters": deployment.parameters,
        "schedules": schedules,
        "paused": deployment.paused,
        "tags": deployment.tags,
        "description": deployment.description,
        "job_variables": deployment.job_variables,
        "concurrency_limit": limit and limit.limit,
    }


def _when(cron: str | None, timezone: str) -> str:
    if cron:
        return f'on the schedule "{cron}" ({timezone})'
    return "when you start or schedule it there"
