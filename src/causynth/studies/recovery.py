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
from causynth.records import Array
from causynth.storage import exists
from causynth.studies.simulations import SIMULATIONS, simulate
from causynth.studies.variants import ablation_variants, discovery_variants, sensitivity_variants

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
"""The thesis's datasets that are read from files."""

VARIANTS = {
    "discovery": discovery_variants(),
    "ablation": ablation_variants(),
    "sensitivity": sensitivity_variants(),
}
"""What each of the thesis's studies compares."""

VARIANCE_DECIMALS = 6
"""Variances that agree this far are tied. Otherwise rounding errors would order the columns of a
standardised table."""


def graph_data(
    name: str, folder: str | None, nodes: int, rows: int, width: int, seed: int
) -> tuple[pd.DataFrame, CausalGraph]:
    """A table and its true graph. A simulation has the shape asked for, and a network its own."""
    if name in SIMULATIONS:
        return simulate(name, nodes, rows, np.random.default_rng(seed), width)
    return _read_network(name, folder)


def run_recovery(
    frame: pd.DataFrame,
    truth: CausalGraph,
    method: str,
    options: dict[str, Any],
    standardize: bool,
    seed: int,
) -> dict[str, Any]:
    """The distances from the found graph to the true one, and the time taken.

    A method that takes no groups of columns sees the first column of each vector.
    """
    vectors = _vector_columns(frame, truth)
    if vectors and method.startswith("dag-wgan"):
        options = options | {"groups": vectors}
    elif vectors:
        first_columns = {node: frame[columns[0]] for node, columns in vectors.items()}
        frame = pd.DataFrame(first_columns)
    if standardize:
        frame = _standardized(frame)

    started = time.monotonic()
    found = _find_graph(frame, method, options, standardize, seed)
    distances = dict(recovery(found, truth))
    return distances | {"seconds": time.monotonic() - started}


def variance_sorting(frame: pd.DataFrame) -> CausalGraph:
    """Sortnregress (Reisach et al. 2021): what the columns' scales alone give away.

    Columns are put in order of variance, and each is regressed on those before it.
    """
    numbers = frame.apply(_as_numbers).astype(float)
    variances = numbers.var().round(VARIANCE_DECIMALS)
    order = list(variances.sort_values(kind="stable").index)

    edges = []
    for i in range(1, len(order)):
        earlier = numbers[order[:i]].to_numpy()
        parents = _adaptive_lasso_support(earlier, numbers[order[i]])
        edges += [(order[j], order[i]) for j in parents]
    return CausalGraph.from_edges(edges, nodes=order, declared=False)


@cache
def published_shd() -> pd.DataFrame:
    """The mean SHD that Petkov (2025) reports in Tables 4.6 to 4.10, 5.1 to 5.7 and 5.9."""
    path = files("causynth.studies") / "thesis_shd.csv"
    with path.open() as file:
        return pd.read_csv(file)


def _read_network(name: str, folder: str | None) -> tuple[pd.DataFrame, CausalGraph]:
    if name == "sachs":
        table_file = "sachs_853_observational.csv"
        edges_file = "sachs_edges_17.csv"
    else:
        table_file = f"{name}.parquet"
        edges_file = f"{name}_edges.csv"
    if folder is None or not exists(f"{folder}/{table_file}"):
        raise InputError(
            f'"{name}" is not one of {", ".join(SIMULATIONS)}, so --data must name '
            f"a folder with {table_file}."
        )
    frame = read_table(f"{folder}/{table_file}")
    graph = read_graph(f"{folder}/{edges_file}", list(frame.columns))
    return frame, CausalGraph.of(graph.edges, frame.columns)


def _vector_columns(frame: pd.DataFrame, truth: CausalGraph) -> dict[str, list[str]]:
    """The columns `x3.0`, `x3.1`, … of each node `x3` that is a vector."""
    vectors = {}
    for node in truth.nodes:
        if node not in frame:
            vectors[str(node)] = [name for name in frame if name.startswith(f"{node}.")]
    return vectors


def _standardized(frame: pd.DataFrame) -> pd.DataFrame:
    numbers = frame.select_dtypes("float")
    scores = (numbers - numbers.mean()) / numbers.std()
    return frame.assign(**scores)


def _find_graph(
    frame: pd.DataFrame, method: str, options: dict[str, Any], standardize: bool, seed: int
) -> CausalGraph:
    if method == "empty":
        return CausalGraph()
    if method == "variance-sorting":
        return variance_sorting(frame)
    if method in TORCH_METHODS:
        options = options | {"standardize": standardize}
    # Each row of a network or a simulation is a draw of its own.
    return discover(frame, method, seed, stability_seconds=0, person=[], **options)


def _as_numbers(column: pd.Series) -> pd.Series | Array:
    if pd.api.types.is_numeric_dtype(column):
        return column
    codes, _ = column.factorize()
    return codes


def _adaptive_lasso_support(x: Array, y: pd.Series) -> Array:
    """The columns of `x` that the adaptive lasso keeps, with its penalty chosen by BIC."""
    least_squares = LinearRegression().fit(x, y)
    weighted_x = x * np.abs(least_squares.coef_)
    lasso = LassoLarsIC("bic").fit(weighted_x, y)
    return np.flatnonzero(lasso.coef_)
