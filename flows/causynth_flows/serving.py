"""`causynth serve`: a Prefect server and UI on loopback, with the flows deployed."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from urllib.request import urlopen

from causynth.errors import CausynthError, InputError

HOST = "127.0.0.1"
START_SECONDS = 180


def serve_flows(port: int, on_ready: Callable[[str], None]) -> None:
    """Run until interrupted. Call it before Prefect is imported, which reads the address."""
    address = f"http://{HOST}:{port}"
    os.environ["PREFECT_API_URL"] = f"{address}/api"
    with suppress(KeyboardInterrupt), prefect_server_process(port):
        from prefect import serve
        from prefect.types.entrypoint import EntrypointType

        from causynth_flows.study import study
        from causynth_flows.synthesis import discover_graph, synthesize

        deployments = [
            each.to_deployment("local", entrypoint_type=EntrypointType.MODULE_PATH)
            for each in (synthesize, discover_graph, study)
        ]
        on_ready(address)
        serve(*deployments, limit=2, query_seconds=2, print_starting_message=False, pause_on_shutdown=False)  # type: ignore[arg-type]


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
                raise CausynthError('The Prefect server did not start. Run "prefect server start" to see why.')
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
