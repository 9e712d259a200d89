"""Fetching public datasets once, into `~/.cache/causynth` or the folder in `CAUSYNTH_CACHE`."""

import io
import json
import os
import zipfile
from pathlib import Path
from urllib.request import urlopen

from causynth.errors import InputError
from causynth.graph.files import to_csv
from causynth.graph.graph import CausalGraph
from causynth.storage import write_bytes

CSUITE = (
    "nonlin_simpson",
    "symprod_simpson",
    "mixed_simpson",
    "mixed_confounding",
    "large_backdoor",
    "weak_arrows",
)
CSUITE_URL = "https://github.com/microsoft/csuite/releases/download/v0.1"
SIMGLUCOSE_URL = (
    "https://raw.githubusercontent.com/DavideTugnoli/tabpfn-causal-synthetic"
    "/066bc35798ac309279b8821ed0e277134379a317/causal_experiments/real_dataset_simglucose"
    "/acyclic_scm_simglucose_complete/generated_static_scm"
)
MAX_SILENT_SECONDS = 60
"""A server that sends nothing for this long is given up. Without a limit a study could hang."""


def downloaded(name: str) -> str:
    """The dataset's folder in the cache."""
    folder = _cache_folder() / name
    marker = folder / "complete"  # Written last, so that a broken download is begun again.
    if not marker.exists():
        files = _simglucose_files() if name == "simglucose" else _csuite_files(name)
        for file, content in files.items():
            write_bytes(folder / file, content)
        write_bytes(marker, b"")
    return str(folder)


def _cache_folder() -> Path:
    chosen = os.environ.get("CAUSYNTH_CACHE")
    return Path(chosen) if chosen else Path.home() / ".cache" / "causynth"


def _csuite_files(name: str) -> dict[str, bytes]:
    """The archive's data files, without their folders."""
    content = _fetch(f"{CSUITE_URL}/{name}.zip")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        paths = [path for path in archive.namelist() if path.endswith((".csv", ".json"))]
        return {Path(path).name: archive.read(path) for path in paths}


def _simglucose_files() -> dict[str, bytes]:
    """The table, and its graph as a list of edges. The source numbers each column's parents."""
    stem = f"{SIMGLUCOSE_URL}/simglucose_static_scm_with_params"
    description = json.loads(_fetch(f"{stem}.graphs.json"))
    names = description["column_names"]
    edges = []
    for child, parents in description["dag_dict"].items():
        edges += [(names[parent], names[int(child)]) for parent in parents]
    graph = CausalGraph.from_edges(edges)
    return {"data.csv": _fetch(f"{stem}_6000.csv"), "graph.csv": to_csv(graph).encode()}


def _fetch(url: str) -> bytes:
    try:
        with urlopen(url, timeout=MAX_SILENT_SECONDS) as response:
            return response.read()
    except OSError as error:
        raise InputError(
            f"{url} could not be downloaded ({error}). "
            "Fetch it by hand, and name its folder with --data."
        ) from None
