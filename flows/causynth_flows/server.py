"""The Prefect server of a command: the configured one, a temporary one, or one that it keeps up.

Prefect takes seconds to import, so a server is started first, and the two load side by side.
"""

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.request import urlopen

from causynth.errors import CausynthError, InputError

if TYPE_CHECKING:
    from prefect.client.orchestration import SyncPrefectClient

HOST = "127.0.0.1"
"""Only this machine may reach the server."""
MAX_START_SECONDS = 180
"""Generous, since a first start builds the database. A server that exits is noticed at once."""
MAX_STOP_SECONDS = 20
MAX_DRAIN_SECONDS = 3
"""For the last records of a run. A server that is up takes them in far less."""

_TEMPORARY = {
    "PREFECT_UI_ENABLED": "false",
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    "PREFECT_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
}
"""A server that only records one run starts sooner without pages, blocks and automations."""


@dataclass(frozen=True)
class OwnServer:
    process: subprocess.Popen[bytes]
    address: str
    password: str | None

    def await_start(self) -> None:
        """Its port is open from the first, so the request waits there."""
        try:
            urlopen(f"{self.address}/api/health", timeout=MAX_START_SECONDS).close()
        except OSError:
            raise CausynthError(
                'The Prefect server did not start. Run "prefect server start" to see why.'
            ) from None


@contextmanager
def temporary_server() -> Iterator[OwnServer | None]:
    """Begin to start one, unless the environment names another. It ends with this process."""
    if os.environ.get("PREFECT_API_URL"):
        yield None
        return
    with _own_server(port=0, is_temporary=True) as server:
        yield server


@contextmanager
def connected(temporary: OwnServer | None) -> Iterator[None]:
    """Reach the configured server, or else the temporary one. On leaving, send it every record."""
    from prefect.client.orchestration import get_client
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

    with ExitStack() as stack:
        if temporary and not PREFECT_API_URL.value():
            temporary.await_start()
            own: dict[Any, Any] = {
                PREFECT_API_URL: f"{temporary.address}/api",
                PREFECT_API_AUTH_STRING: temporary.password,
            }
            stack.enter_context(temporary_settings(own))
        else:
            _check_access(stack.enter_context(get_client(sync_client=True)))
        try:
            yield
        finally:
            EventsWorker.drain_all(timeout=MAX_DRAIN_SECONDS)
            APILogWorker.drain_all(timeout=MAX_DRAIN_SECONDS)


@contextmanager
def prefect_server_process(port: int) -> Iterator[OwnServer]:
    """Begin to start a server with the UI on this port. On leaving, wait until it has stopped."""
    with ExitStack() as stack:
        server = stack.enter_context(_own_server(port, is_temporary=False))
        try:
            yield server
        finally:
            stack.close()
            with suppress(subprocess.TimeoutExpired):
                server.process.wait(MAX_STOP_SECONDS)


@contextmanager
def _own_server(port: int, is_temporary: bool) -> Iterator[OwnServer]:
    try:
        listener = socket.create_server((HOST, port))
    except OSError:
        raise InputError(f"Port {port} is in use. Choose another with --port.") from None
    with listener:
        port = listener.getsockname()[1]
        address = f"http://{HOST}:{port}"
        password = f"causynth:{secrets.token_hex()}" if is_temporary else None
        settings = {
            # By default any web page that the user opens could start runs.
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"{address},http://localhost:{port}",
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        }
        if password:
            settings |= _TEMPORARY | {"PREFECT_SERVER_API_AUTH_STRING": password}
        else:
            settings["PREFECT_API_URL"] = f"{address}/api"
        command = [sys.executable, "-m", "causynth_flows.server_process", str(listener.fileno())]
        process = subprocess.Popen(
            command,
            env=os.environ | settings,
            stdin=subprocess.PIPE,  # It stops when this closes, however this process ends.
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            start_new_session=True,  # So Ctrl-C stops it only after the flows that report to it.
        )
    assert process.stdin is not None
    with process.stdin:
        yield OwnServer(process, address, password)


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
