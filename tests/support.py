"""Helpers for the tests of the flows."""

import hashlib
import io
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import fsspec
import pandas as pd
import yaml

from causynth.storage import read_bytes
from causynth.studies.trial import COVARIATES

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
TRIAL = {
    "treatment": "treated",
    "outcome": "sbp_12_weeks",
    "covariates": COVARIATES,
    "randomized": True,
}
QUICK = {"gate": {"refits": 2, "max_membership_auc": 0.7}, "stability_seconds": 0}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


@contextmanager
def running(*command, **options):
    """A process that is killed, with its children, if it outlasts the block."""
    words = [str(word) for word in command]
    process = subprocess.Popen(words, start_new_session=True, text=True, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def first_on_path(folder):
    """The environment variable under which the programs in `folder` are found first."""
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


def write_job(folder, /, **settings):
    path = folder / "job.yaml"
    path.write_text(yaml.safe_dump(settings))
    return path


def latest(out):
    """The folder of the latest release under `out`."""
    with fsspec.open(f"{out}/release/latest.json") as file:
        return f"{out}/release/{json.load(file)['run']}"


def read_json(url):
    return json.loads(read_bytes(str(url)))


def read_parquet(url):
    return pd.read_parquet(io.BytesIO(read_bytes(str(url))))


def verified_table(release):
    """The release's table, once every file is seen to match the manifest."""
    for name, listed in read_json(f"{release}/manifest.json")["sha256"].items():
        found = hashlib.sha256(read_bytes(f"{release}/{name}")).hexdigest()
        assert found == listed, f"{name} does not match the manifest"
    return read_parquet(f"{release}/synthetic.parquet")
