"""The Prefect server of a command: the configured one, a temporary one, or one that it keeps up.

Prefect reads its settings when it is imported, so that is put off until they are made.
"""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING
from urllib.request import urlopen

from causynth.errors import CausynthError, InputError

if TYPE_CHECKING:
    from prefect.client.orchestration import SyncPrefectClient

HOST = "127.0.0.1"
"""Only this machine may reach the server, which by default has no password."""
MAX_START_SECONDS = 180
"""Generous, since a first start builds the database. A server that exits is noticed at once."""
MAX_STOP_SECONDS = 20
"""The time that a server gets to finish its writes, before it is killed."""
HEALTH_POLL_SECONDS = 0.2
MAX_HEALTH_REPLY_SECONDS = 2
"""Both are short, because the user is waiting. A missed reply only leads to another try."""


@contextmanager
def prefect_server() -> Iterator[None]:
    """Reach the configured server or start a temporary one. On leaving, send it every record."""
    from prefect.client.orchestration import get_client
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    with get_client(sync_client=True) as client:
        _check_access(client)
        try:
            yield
        finally:
            EventsWorker.drain_all()
            APILogWorker.drain_all()


@contextmanager
def prefect_server_process(port: int) -> Iterator[None]:
    """Keep a server and its UI up on this port, in a process of its own."""
    if _is_in_use(port):
        raise InputError(f"Port {port} is in use. Choose another with --port.")
    address = f"http://{HOST}:{port}"
    server = _start(address, port)
    try:
        _await_health(server, address)
        yield
    finally:
        _stop(server)


def _check_access(client: "SyncPrefectClient") -> None:
    from prefect.exceptions import PrefectHTTPStatusError

    fault = client.api_healthcheck()
    if fault is not None:
        raise CausynthError(
            f"No Prefect server answers at {client.api_url}. Start it, or unset PREFECT_API_URL."
        )
    try:
        client.api_version()  # Unlike the health check, this needs the password.
    except PrefectHTTPStatusError:
        raise CausynthError(
            f"The Prefect server at {client.api_url} refuses access. "
            "Set PREFECT_API_AUTH_STRING or an API key."
        ) from None


def _is_in_use(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _start(address: str, port: int) -> subprocess.Popen[bytes]:
    settings = {
        "PREFECT_API_URL": f"{address}/api",
        # By default any web page that the user opens could start runs.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"{address},http://localhost:{port}",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    command = [sys.executable, "-m", "uvicorn"]
    command += ["--factory", "prefect.server.api.server:create_app"]
    command += ["--log-level", "critical"]
    command += ["--host", HOST, "--port", str(port)]
    # In a session of its own, Ctrl-C does not stop it before the flows that report to it.
    return subprocess.Popen(command, env=os.environ | settings, start_new_session=True)


def _await_health(server: subprocess.Popen[bytes], address: str) -> None:
    deadline = time.monotonic() + MAX_START_SECONDS
    while not _answers(f"{address}/api/health"):
        has_exited = server.poll() is not None
        if has_exited or time.monotonic() > deadline:
            raise CausynthError(
                'The Prefect server did not start. Run "prefect server start" to see why.'
            )
        time.sleep(HEALTH_POLL_SECONDS)


def _answers(url: str) -> bool:
    try:
        with urlopen(url, timeout=MAX_HEALTH_REPLY_SECONDS):
            return True
    except OSError:
        return False


def _stop(server: subprocess.Popen[bytes]) -> None:
    server.terminate()
    with suppress(subprocess.TimeoutExpired):
        server.wait(timeout=MAX_STOP_SECONDS)
    server.kill()
