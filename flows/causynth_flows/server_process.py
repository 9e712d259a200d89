"""A Prefect server on a socket that its parent opened. It stops when its standard input closes."""

import os
import socket
import sys
import threading
import time

import uvicorn

from causynth_flows.loading import loading

MAX_STOP_SECONDS = 6
"""The time that it gets to finish its writes."""
POLL_SECONDS = 0.1


def main() -> None:
    listener = socket.socket(fileno=int(sys.argv[1]))
    running: list[uvicorn.Server] = []
    threading.Thread(target=_stop_with_parent, args=[running], daemon=True).start()
    with loading():
        from prefect.settings import get_current_settings

        settings = get_current_settings()
        is_temporary = not settings.server.ui.enabled
        if is_temporary and settings.api.url:  # A profile names another server.
            return
        from prefect.server.api.server import create_app

        from causynth_flows.steady_api import SteadyApi

        app = SteadyApi(create_app(ephemeral=is_temporary, final=True))
    running.append(uvicorn.Server(uvicorn.Config(app, log_level="critical", lifespan="on")))
    running[0].run([listener])
    os._exit(0)  # Tearing down its modules would take another second.


def _stop_with_parent(running: list[uvicorn.Server]) -> None:
    os.read(sys.stdin.fileno(), 1)
    for server in running:
        while not server.started:  # A database that was half built would stay broken.
            time.sleep(POLL_SECONDS)
        server.should_exit = True
        time.sleep(MAX_STOP_SECONDS)
    os._exit(0)


if __name__ == "__main__":
    main()
