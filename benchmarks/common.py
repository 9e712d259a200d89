"""What the benchmark scripts share."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil

T = TypeVar("T")

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results"
MEMORY_POLL_SECONDS = 0.1
"""Often enough to see a stage's peak, and too seldom to slow the run."""

sys.path.append(str(ROOT / "tests"))  # For the leaking generators and the untrained TabPFN.


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    data = ROOT.parent / "shared" / "data"
    parser.add_argument("--data", type=Path, default=data, help="the public datasets")
    parser.add_argument("--peers", type=Path, default=ROOT / ".peers", help="the peers' venv")
    parser.add_argument("--workers", type=int, default=2)
    RESULTS.mkdir(exist_ok=True)
    return parser


def in_parallel(function: Callable[..., T], cases: Iterable[tuple], workers: int) -> list[T]:
    """The function's result for each tuple of arguments, in their order."""
    with ProcessPoolExecutor(workers) as pool:
        futures = [pool.submit(function, *case) for case in cases]
        return [future.result() for future in futures]


def run_peer(peers: Path, *args: object) -> str:
    """The last line that `peers.py` prints."""
    command = [peers / "bin" / "python", ROOT / "benchmarks" / "peers.py", *map(str, args)]
    quiet = os.environ | {"DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=quiet)
    return done.stdout.splitlines()[-1]


def timed_command(*args: object) -> tuple[int, float, float]:
    """Run causynth. Returns its exit status, its seconds, and the peak GB of all its processes."""
    started = time.monotonic()
    peak_bytes = 0
    command = psutil.Popen([Path(sys.executable).with_name("causynth"), *map(str, args)])
    while command.poll() is None:
        with suppress(psutil.Error):  # A process may end while it is looked at.
            processes = [command, *command.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(process.memory_info().rss for process in processes))
        time.sleep(MEMORY_POLL_SECONDS)
    return command.returncode, time.monotonic() - started, peak_bytes / 1e9
