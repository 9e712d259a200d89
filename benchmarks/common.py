"""What the benchmark scripts share."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results"

sys.path.append(str(ROOT / "tests"))  # For the leaking generators and the untrained TabPFN.


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data", type=Path, default=ROOT.parent / "shared" / "data", help="the public datasets"
    )
    parser.add_argument(
        "--peers", type=Path, default=ROOT / ".peers", help="the peers' virtual environment"
    )
    parser.add_argument("--workers", type=int, default=2)
    RESULTS.mkdir(exist_ok=True)
    return parser


def run_peer(peers: Path, *args: object) -> str:
    command = [peers / "bin" / "python", ROOT / "benchmarks" / "peers.py", *map(str, args)]
    quiet = os.environ | {"DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, env=quiet
    ).stdout.splitlines()[-1]


def timed_command(*args: object) -> tuple[int, float, float]:
    """Run causynth. Returns its exit status, its seconds, and the peak GB of all its processes together."""
    import psutil

    started, peak = time.monotonic(), 0
    process = psutil.Popen([Path(sys.executable).with_name("causynth"), *map(str, args)])
    while process.poll() is None:
        try:
            peak = max(
                peak,
                sum(
                    each.memory_info().rss for each in (process, *process.children(recursive=True))
                ),
            )
        except psutil.Error:
            continue
        time.sleep(0.1)
    return process.returncode, time.monotonic() - started, peak / 1e9
