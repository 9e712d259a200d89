"""One repetition of the thesis's experiments: find a graph, and compare it with the true one."""

import time
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LassoLarsIC, LinearRegression

from causynth.discovery import TORCH_METHODS
from causynth.discovery.finding import discover
from causynth.errors import InputError
from causynth.graph.distances import recovery
from causynth.graph.files import read_graph
from causynth.graph.graph import CausalGraph
from causynth.reading.ingestion import read_table
from causynth.storage import exists
from causynth.studies.simulations import SIMULATIONS, simulate

BASELINES = ("empty", "variance-sorting")
NETWORKS = (
    "sachs",
    "sachs_discrete",
    "child",
    "alarm",
    "hailfinder",
    "pathfinder",
    "ecoli70",
    "magic-irri",
    "arth150",
)
_SACHS_FILES = "sachs_853_observational.csv", "sachs_edges_17.csv"

_STEP_ONE = {"learning_rate": 3e-3, "dropout": 0.5, "noise_size": 1, "batch_rows": 100}

VARIANTS: dict[str, dict[str, tuple[str, Any]]] = {
    "discovery": {name: (name, {}) for name in (*BASELINES, "pc", "auto", *TORCH_METHODS)}
    | {"dagaf, PNL": ("dagaf", {"model": "pnl"})},
    # Tables 4.23 and 5.9, and DAGAF without its critic.
    "ablation": {
        "empty": ("empty", {}),
        "dag-wgan-plus": ("dag-wgan-plus", {}),
        "dag-wgan-plus, no critic": ("dag-wgan-plus", {"adversarial": 0}),
        "dag-wgan-plus, no autoencoder": ("dag-wgan-plus", {"autoencoder": False}),
        "dag-wgan-plus, 6 steps": ("dag-wgan-plus", {"final_projection": True}),
        "dag-wgan-plus, no MMD": ("dag-wgan-plus", {"mmd": 0}),
        "dagaf": ("dagaf", {}),
        "dagaf, no critic": ("dagaf", {"adversarial": 0}),
        "dagaf, critic alone": ("dagaf", {"reconstruction": "none", "kl": 0, "mmd": 0}),
    }
    | {
        f"dagaf, {loss.upper()}{' + KL' * kl}{' + MMD' * mmd}": (
            "dagaf",
            {"reconstruction": loss, "kl": kl, "mmd": mmd},
        )
        for loss in ("mse", "nll")
        for kl in (0, 1)
        for mmd in (0, 1)
    },
    # Table 5.10.
    "sensitivity": {"empty": ("empty", {}), "dagaf, baseline": ("dagaf", _STEP_ONE)}
    | {
        f"dagaf, {option} {value}": ("dagaf", _STEP_ONE | {option: value})
        for option, values in (
            ("dropout", [0.0]),
            ("noise_size", [2, 5]),
            ("batch_rows", [500, 1_000]),
            ("learning_rate", [2e-4, 1e-3]),
        )
        for value in values
    },
}


def graph_data(
    name: str, folder: str | None, nodes: int, rows: int, width: int, seed: int
) -> tuple[pd.DataFrame, CausalGraph]:
    """A simulation, or a network's rows and edges from `folder/NAME.parquet` and `folder/NAME_edges.csv`."""
    if name in SIMULATIONS:
        return simulate(name, nodes, rows, np.random.default_rng(seed), width)
    table, edges = (
        f"{folder}/{file}"
        for file in (_SACHS_FILES if name == "sachs" else (f"{name}.parquet", f"{name}_edges.csv"))
    )
    if folder is None or not exists(table):
        raise InputError(
            f'"{name}" is not one of {", ".join(SIMULATIONS)}, so --data must name '
            f"a folder with {table.rpartition('/')[2]}."
        )
    frame = read_table(table)
    return frame, CausalGraph.of(read_graph(edges, list(frame.columns)).edges, frame.columns)


def run_recovery(
    frame: pd.DataFrame,
    truth: CausalGraph,
    method: str,
    options: dict[str, Any],
    standardize: bool,
    seed: int,
) -> dict[str, Any]:
    """A method that takes no groups of columns sees the first column of each vector."""
    groups = {
        str(node): [name for name in frame if name.startswith(f"{node}.")]
        for node in truth.nodes
        if node not in frame
    }
    if groups and method.startswith("dag-wgan"):
        options = options | {"groups": groups}
    elif groups:
        frame = pd.DataFrame({node: frame[names[0]] for node, names in groups.items()})
    if standardize:
        numbers = frame.select_dtypes("float")
        frame = frame.assign(**((numbers - numbers.mean()) / numbers.std()))
    started = time.monotonic()
    if method in BASELINES:
        found = variance_sorting(frame) if method == "variance-sorting" else CausalGraph()
    else:
        scale: dict[str, Any] = {"standardize": standardize} if method in TORCH_METHODS else {}
        found = discover(frame, method, seed, **options, **scale, stability_seconds=0)
    return dict(recovery(found, truth)) | {"seconds": time.monotonic() - started}


def variance_sorting(frame: pd.DataFrame) -> CausalGraph:
    """Sortnregress (Reisach et al. 2021): what the columns' scales alone give away."""
    numbers = frame.apply(
        lambda series: series if pd.api.types.is_numeric_dtype(series) else series.factorize()[0]
    ).astype(float)
    order, edges = list(numbers.var().round(6).sort_values(kind="stable").index), []
    for i, name in list(enumerate(order))[1:]:
        x, y = numbers[order[:i]].to_numpy(), numbers[name]
        weights = LassoLarsIC("bic").fit(x * np.abs(LinearRegression().fit(x, y).coef_), y).coef_
        edges += [(order[j], name) for j in np.flatnonzero(weights)]
    return CausalGraph.from_edges(edges, nodes=order, declared=False)


@cache
def thesis_figures() -> pd.DataFrame:
    """The mean SHD that Petkov (2025) reports in Tables 4.6 to 4.10, 5.1 to 5.7 and 5.9."""
    with (files("causynth.studies") / "thesis_shd.csv").open() as file:
        return pd.read_csv(file)
