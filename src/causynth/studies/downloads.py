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
    "https://raw.githubusercontent.com/DavideTugnoli/tabpfn-causal-synthetic/066bc35798ac309279b8821ed0e277134379a317"
    "/causal_experiments/real_dataset_simglucose/acyclic_scm_simglucose_complete/generated_static_scm"
)


def downloaded(name: str) -> str:
    """The dataset's folder in the cache."""
    folder = Path(os.environ.get("CAUSYNTH_CACHE") or Path.home() / ".cache" / "causynth") / name
    if not (folder / "complete").exists():
        for file, content in (_simglucose() if name == "simglucose" else _csuite(name)).items():
            write_bytes(folder / file, content)
        write_bytes(folder / "complete", b"")
    return str(folder)


def _csuite(name: str) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(_fetch(f"{CSUITE_URL}/{name}.zip"))) as archive:
        return {
            Path(file).name: archive.read(file)
            for file in archive.namelist()
            if file.endswith((".csv", ".json"))
        }


def _simglucose() -> dict[str, bytes]:
    stem = f"{SIMGLUCOSE_URL}/simglucose_static_scm_with_params"
    graphs = json.loads(_fetch(f"{stem}.graphs.json"))
    names = graphs["column_names"]
    edges = [
        (names[parent], names[int(child)])
        for child, parents in graphs["dag_dict"].items()
        for parent in parents
    ]
    return {
        "data.csv": _fetch(f"{stem}_6000.csv"),
        "graph.csv": to_csv(CausalGraph.from_edges(edges)).encode(),
    }


def _fetch(url: str) -> bytes:
    try:
        with urlopen(url, timeout=60) as response:
            return response.read()
    except OSError as error:
        raise InputError(
            f"{url} could not be downloaded ({error}). Fetch it by hand, and name its folder with --data."
        ) from None
