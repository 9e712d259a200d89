"""The Prefect server that a command talks to: the configured one, a temporary one, or one that it keeps up."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.request import urlopen

from causynth.errors import CausynthError, InputError

HOST = "127.0.0.1"
START_SECONDS = 180


@contextmanager
def prefect_server() -> Iterator[None]:
    """Reach the configured server or start a temporary one, and let it record everything before leaving."""
    from prefect.client.orchestration import get_client
    from prefect.events.worker import EventsWorker
    from prefect.exceptions import PrefectHTTPStatusError
    from prefect.logging.handlers import APILogWorker

    with get_client(sync_client=True) as client:
        if client.api_healthcheck() is not None:
            raise CausynthError(
                f"No Prefect server answers at {client.api_url}. Start it, or unset PREFECT_API_URL."
            )
        try:
            client.api_version()  # The health check needs no password.
        except PrefectHTTPStatusError:
            raise CausynthError(
                f"The Prefect server at {client.api_url} refuses access. Set PREFECT_API_AUTH_STRING or an API key."
            ) from None
        try:
            yield
        finally:
            EventsWorker.drain_all()
            APILogWorker.drain_all()


@contextmanager
def prefect_server_process(port: int) -> Iterator[None]:
    with socket.socket() as probe:
        if probe.connect_ex((HOST, port)) == 0:
            raise InputError(f"Port {port} is in use. Choose another with --port.")
    address = f"http://{HOST}:{port}"
    settings = {
        "PREFECT_API_URL": f"{address}/api",
        # By default any web page that the user opens could start runs.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"{address},http://localhost:{port}",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    factory = ["--factory", "prefect.server.api.server:create_app", "--log-level", "critical"]
    server = subprocess.Popen(
        [sys.executable, "-m", "uvicorn", *factory, "--host", HOST, "--port", str(port)],
        env=os.environ | settings,
        start_new_session=True,  # Ctrl-C must not stop it before the flows that report to it.
    )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _answers(f"{address}/api/health"):
            if server.poll() is not None or time.monotonic() > deadline:
                raise CausynthError(
                    'The Prefect server did not start. Run "prefect server start" to see why.'
                )
            time.sleep(0.2)
        yield
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(timeout=20)
        server.kill()


def _answers(url: str) -> bool:
    try:
        with urlopen(url, timeout=2):
            return True
    except OSError:
        return False
