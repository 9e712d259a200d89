"""Real parts for the flows: a Prefect server, an S3 server, and the command line in a process of its own."""

import os
import secrets
import subprocess

import numpy as np
import pytest
import s3fs
from support import BIN, free_port, is_listening, wait_for

from causynth.studies.trial import simulate_trial
from causynth_flows.server import prefect_server_process


@pytest.fixture(scope="session")
def prefect_home(tmp_path_factory):
    """Starts a Prefect server, and points this process and its children at it."""
    from prefect.settings import PREFECT_API_URL, temporary_settings

    home, port = tmp_path_factory.mktemp("prefect"), free_port()
    url = f"http://127.0.0.1:{port}/api"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_HOME", str(home))
        patch.setenv("PREFECT_API_URL", url)
        with prefect_server_process(port), temporary_settings({PREFECT_API_URL: url}):
            yield home
            from prefect.events.worker import EventsWorker
            from prefect.logging.handlers import APILogWorker

            EventsWorker.drain_all()
            APILogWorker.drain_all()


@pytest.fixture
def cli(prefect_home, tmp_path):
    def run(*args, **variables):
        command = [BIN / "causynth", *map(str, args)]
        return subprocess.run(
            command,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            env=os.environ | variables,
            timeout=300,
        )

    return run


@pytest.fixture
def trial(tmp_path):
    simulate_trial(400, np.random.default_rng(0)).to_csv(tmp_path / "trial.csv", index=False)
    return str(tmp_path / "trial.csv")


class S3Server:
    def __init__(self, program, folder):
        self.port, self.key, self.secret = free_port(), secrets.token_hex(8), secrets.token_hex(16)
        self.command = [program, "server", folder, "--quiet", "--address", f"127.0.0.1:{self.port}"]
        self.variables = {
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def start(self):
        own = {
            "MINIO_ROOT_USER": self.key,
            "MINIO_ROOT_PASSWORD": self.secret,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        self.process = subprocess.Popen(
            self.command, env=os.environ | own, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        wait_for(lambda: is_listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def bucket(self):
        s3fs.S3FileSystem().mkdir(name := f"b{secrets.token_hex(4)}")
        return f"s3://{name}"


@pytest.fixture(scope="session")
def s3(program, tmp_path_factory):
    server = S3Server(program("minio"), tmp_path_factory.mktemp("s3"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in server.variables.items():
            patch.setenv(name, value)
        server.start()
        yield server
        server.stop()
