"""`causynth serve`: a Prefect server and UI on loopback, with the flows and the user's job deployed."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from causynth.errors import InputError
from causynth.storage import absolute
from causynth_flows.job import Job, job_of_run, preflight
from causynth_flows.server import HOST, prefect_server_process


def serve_flows(
    port: int, config: str | None, cron: str | None, timezone: str, say: Callable[[str], None]
) -> None:
    """Run until interrupted. Call it before Prefect is imported, which reads the address."""
    if cron and not config:
        raise InputError("--cron needs --config, the job file to run.")
    address = f"http://{HOST}:{port}"
    os.environ["PREFECT_API_URL"] = f"{address}/api"
    from prefect import serve
    from prefect.types.entrypoint import EntrypointType

    from causynth_flows.study import study
    from causynth_flows.synthesis import discover_graph, synthesize

    wanted: list[tuple[Any, dict[str, Any]]] = [
        (each, {"name": "local"}) for each in (synthesize, discover_graph, study)
    ]
    wanted += [(synthesize, _job_deployment(config, cron, timezone))] if config else []
    with suppress(KeyboardInterrupt), prefect_server_process(port):
        deployments = [
            each.to_deployment(
                **_set_earlier(f"{each.name}/{how['name']}") | how,
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            for each, how in wanted
        ]
        say(f"The Prefect UI is at {address}/v2/deployments. Press Ctrl-C to stop.")
        if config:
            when = (
                f'on the schedule "{cron}" ({timezone})'
                if cron
                else "when you start or schedule it there"
            )
            say(f'The deployment "{deployments[-1].name}" runs {when}.')
        serve(
            *deployments,
            limit=2,
            query_seconds=2,
            print_starting_message=False,
            pause_on_shutdown=False,
        )


def _set_earlier(name: str) -> dict[str, Any]:
    """The parameters and schedules that a deployment has, which serving it again would otherwise wipe."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.actions import DeploymentScheduleCreate
    from prefect.exceptions import ObjectNotFound

    try:
        found = get_client(sync_client=True).read_deployment_by_name(name)
    except ObjectNotFound:
        return {}
    schedules = [
        DeploymentScheduleCreate(
            schedule=each.schedule, active=each.active, parameters=each.parameters, slug=each.slug
        )
        for each in found.schedules
    ]
    return {"parameters": found.parameters, "schedules": schedules, "paused": found.paused}


def _job_deployment(config: str, cron: str | None, timezone: str) -> dict[str, Any]:
    from prefect.client.schemas.objects import ConcurrencyLimitConfig
    from prefect.client.schemas.schedules import CronSchedule

    preflight(job_of_run(Job, None, absolute(config)))
    try:
        timing = {"schedules": [CronSchedule(cron=cron, timezone=timezone)]} if cron else {}
    except ValueError:
        raise InputError(
            '--cron takes five fields, such as "0 2 * * *", and --timezone a name such as Europe/Paris.'
        ) from None
    return {
        "name": re.sub(r"[^\w.]", "-", Path(config).name),
        "parameters": {"job_file": absolute(config)},
        **timing,
        # Runs that fell due while the server was down, or during a long run, do not pile up.
        "concurrency_limit": ConcurrencyLimitConfig(limit=1, collision_strategy="CANCEL_NEW"),
    }
