"""A command that is stopped leaves no process, and the next one takes up its work."""

import os
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from support import BIN, QUICK, latest, running, verified_table, wait_for, write_job

from causynth_flows import Job, synthesize

MAX_SECONDS = 10


@pytest.fixture
def stopped(prefect_home, narrow_trial, tmp_path):
    """Runs a job on a temporary server until a stage has finished, and then calls `stop`."""
    home = tmp_path / "home"
    home.mkdir()
    with sqlite3.connect(prefect_home / "prefect.db") as built:
        built.backup(sqlite3.connect(home / "prefect.db"))
    variables = os.environ | {"PREFECT_HOME": str(home)}
    del variables["PREFECT_API_URL"]
    job = write_job(tmp_path, input=narrow_trial, out="out", compute={"workers": 2}, **QUICK)

    def stopped(stage, stop):
        command = [BIN / "causynth", "run", "--config", job]
        with running(*command, env=variables, stdout=subprocess.PIPE) as process:
            assert any(line.startswith(f"✓ {stage}") for line in process.stdout)
            children = psutil.Process(process.pid).children(recursive=True)
            stop(process, children)
            status = process.wait(MAX_SECONDS)
        assert len(children) >= 3
        wait_for(lambda: not any(map(is_alive, children)), MAX_SECONDS)
        return status

    return stopped


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_ctrl_c_ends_the_run_on_its_server_too(stopped, tmp_path):
    assert stopped("Learn", lambda process, _: os.killpg(process.pid, signal.SIGINT)) == 130
    with sqlite3.connect(tmp_path / "home" / "prefect.db") as database:
        newest = "select state_type from flow_run order by created desc limit 1"
        assert database.execute(newest).fetchone() == ("CRASHED",)


@pytest.mark.parametrize(
    ("work", "status"),
    [
        ("signal.raise_signal(signal.SIGINT)", 130),
        ("signal.raise_signal(signal.SIGTERM)", 130),
        ("1 / 0", 1),
    ],
)
def test_a_stop_is_a_stop_though_a_library_wraps_it_in_its_own_error(work, status):
    program = f"""
import signal
from typing import Annotated
from pydantic import PlainSerializer, TypeAdapter
from causynth_flows.terminal import stopping_promptly

with stopping_promptly():
    TypeAdapter(Annotated[int, PlainSerializer(lambda _: {work})]).dump_json(0)
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ended.returncode == status
    assert ("Stopped." in ended.stderr) == (status == 130)


def test_after_a_kill_the_rerun_resumes(stopped, narrow_trial, tmp_path):
    def kill(process, children):
        (server,) = [each for each in children if "server_process" in " ".join(each.cmdline())]
        (port,) = [each.laddr.port for each in server.net_connections() if each.status == "LISTEN"]
        process.send_signal(signal.SIGSTOP)
        assert httpx.get(f"http://127.0.0.1:{port}/api/admin/version").status_code == 401
        process.kill()

    stopped("Train", kill)
    (model,) = (tmp_path / "out" / "private").glob("2*/model/model.json")
    # A model that was trained again would lack the mark.
    marked = model.read_text().replace('"engine_reason": "', '"engine_reason": "Resumed. ')
    model.write_text(marked)
    release = synthesize(Job(input=narrow_trial, out=str(tmp_path / "out"), **QUICK))
    assert "Resumed. " in Path(release.private, "report.html").read_text()
    assert len(verified_table(latest(tmp_path / "out"))) == 400
