"""Real parts for the flows: a Prefect server, an S3 server, and the command line."""

import os
import secrets
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest
import s3fs
from commands import run_command
from support import QUICK, free_port, is_listening, wait_for

from causynth.storage import read_bytes, write_bytes
from causynth.studies.trial import simulate_trial
from causynth_flows.server import prefect_server_process

UNUSED_SERVICES = [
    "CANCELLATION_CLEANUP",
    "CLEANUP_RECONCILER",
    "FOREMAN",
    "LATE_RUNS",
    "PAUSE_EXPIRATIONS",
    "REPOSSESSOR",
]
"""Of Prefect's server. Their polling would take a tenth of a core."""
FEW_COLUMNS = ["patient_id", "smoker", "treated", "sbp_12_weeks"]
"""For tests of where a job runs, and not of what it makes."""


def server_without_unused_services(stack, port):
    with pytest.MonkeyPatch.context() as patch:
        for name in UNUSED_SERVICES:
            patch.setenv(f"PREFECT_SERVER_SERVICES_{name}_ENABLED", "false")
        return stack.enter_context(prefect_server_process(port))


@pytest.fixture(scope="package")
def prefect_home(tmp_path_factory):
    """Starts a Prefect server, and points this process and its children at it."""
    from prefect.settings import PREFECT_API_URL, temporary_settings

    home = tmp_path_factory.mktemp("prefect")
    port = free_port()
    url = f"http://127.0.0.1:{port}/api"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_HOME", str(home))
        patch.setenv("PREFECT_API_URL", url)
        with ExitStack() as stack, temporary_settings({PREFECT_API_URL: url}):
            server_without_unused_services(stack, port).await_start()
            yield home
            from prefect.events.worker import EventsWorker
            from prefect.logging.handlers import APILogWorker

            EventsWorker.drain_all()
            APILogWorker.drain_all()


@pytest.fixture
def cli(prefect_home, tmp_path):
    """Runs `causynth` in `tmp_path`, in a process of its own.

    The first argument is split at spaces. Later ones, such as paths, are passed whole. Keywords
    set environment variables.
    """

    def run(line, *arguments, **variables):
        words = [*line.split(), *map(str, arguments)]
        return run_command(words, tmp_path, os.environ | variables)

    return run


@pytest.fixture
def trial(tmp_path):
    path = tmp_path / "trial.csv"
    simulate_trial(400, np.random.default_rng(0)).to_csv(path, index=False)
    return str(path)


@pytest.fixture
def narrow_trial(tmp_path):
    path = tmp_path / "trial.csv"
    simulate_trial(400, np.random.default_rng(0))[FEW_COLUMNS].to_csv(path, index=False)
    return str(path)


class S3Server:
    def __init__(self, program, folder):
        self.port = free_port()
        self.key = secrets.token_hex(8)
        self.secret = secrets.token_hex(16)
        self.command = [program, "server", folder, "--quiet", "--address", f"127.0.0.1:{self.port}"]
        self.variables = {
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def start(self):
        variables = os.environ | {
            "MINIO_ROOT_USER": self.key,
            "MINIO_ROOT_PASSWORD": self.secret,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        self.process = subprocess.Popen(
            self.command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        wait_for(lambda: is_listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def bucket(self):
        name = f"b{secrets.token_hex(4)}"
        s3fs.S3FileSystem().mkdir(name)
        return f"s3://{name}"


@pytest.fixture(scope="package")
def s3(program, tmp_path_factory):
    server = S3Server(program("minio"), tmp_path_factory.mktemp("s3"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in server.variables.items():
            patch.setenv(name, value)
        server.start()
        yield server
        server.stop()


@pytest.fixture
def s3_job(s3, narrow_trial):
    """The settings of a quick job that reads the trial from a new bucket, and publishes to it."""
    bucket = s3.bucket()
    write_bytes(f"{bucket}/input.csv", read_bytes(narrow_trial))
    return {"input": f"{bucket}/input.csv", "out": bucket, **QUICK}
