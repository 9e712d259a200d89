"""The command line in a process of its own, which finds the library already loaded.

Importing it would take longer than most commands do. Prefect is loaded afresh, since it reads its
settings then.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

MAX_SECONDS = 300
LOADED = [
    "causynth_tasks",  # It turns telemetry off before the others load.
    "causynth.synthesis.synthesizer",
    "causynth.reading.ingestion",
    "causynth.checks.gate",
    "causynth.checks.fidelity.expectations",
    "causynth.report.gallery",
    "causynth.report.page",
    "matplotlib.backends.backend_svg",
    "distributed",
]

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(LOADED)


def run_command(words, folder, variables):
    with tempfile.TemporaryDirectory() as streams:
        outputs = [Path(streams, name) for name in ("stdout", "stderr")]
        process = PROCESSES.Process(target=_as_command, args=(words, folder, variables, outputs))
        process.start()
        try:
            process.join(MAX_SECONDS)
        finally:
            process.kill()
        texts = [path.read_text() for path in outputs]
    return subprocess.CompletedProcess(words, process.exitcode, *texts)


def _as_command(words, folder, variables, outputs):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    for stream, path in zip((sys.stdout, sys.stderr), outputs, strict=True):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), stream.fileno())

    from causynth_flows.cli import app

    app(words, prog_name="causynth")
