"""Helpers for the tests of the flows."""

import json
import socket
import sys
import time
from pathlib import Path

import fsspec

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


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def latest(out):
    with fsspec.open(f"{out}/release/latest.json") as file:
        return f"{out}/release/{json.load(file)['run']}"
