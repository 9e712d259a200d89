"""Loading the paper's datasets, or a user's table in their place."""

import io
import json
from functools import cache

import numpy as np
import pandas as pd

from causynth.errors import InputError, check_choice
from causynth.graph.declarations import Declarations
from causynth.graph.files import read_graph
from causynth.graph.graph import CausalGraph
from causynth.reading.ingestion import read_table
from causynth.records import Name
from causynth.storage import exists, read_text
from causynth.studies.downloads import CSUITE, downloaded
from causynth.studies.splits import SplitData

# The collider is simulated as the authors' own files were.
COLLIDER_NOISE = {"collider": 1e-5, "collider_noisy": 1e-2}
"""The standard deviation of the noise, in each version."""
COLLIDER_ROWS = 6_000
COLLIDER_ARM_ROWS = 2_000
"""As in their `data.csv`, and in each of their two files of interventions. A study then splits as
many rows whether it reads those files or simulates them."""

DATASETS = (*COLLIDER_NOISE, *(f"csuite_{name}" for name in CSUITE), "simglucose")


@cache
def load_dataset(name: str, folder: str | None, as_trial: bool) -> SplitData:
    """From `folder/name` if it is there. Otherwise it is simulated or downloaded.

    `as_trial` gives rows from two interventions on the treatment, in place of observed ones.
    """
    check_choice(name, DATASETS, "dataset")
    own_folder = None
    if folder and exists(f"{folder}/{name}"):
        own_folder = f"{folder}/{name}"

    if name in COLLIDER_NOISE:
        return _collider(own_folder, COLLIDER_NOISE[name], as_trial)
    if name == "simglucose":
        return _simglucose(own_folder, as_trial)
    return _csuite(own_folder or downloaded(name), as_trial)


@cache
def user_dataset(
    table_url: str, graph_url: str, treatment: Name | None = None, outcome: Name | None = None
) -> SplitData:
    """With a treatment, the table is taken as a trial of two arms."""
    frame = read_table(table_url)
    columns = list(frame.columns)
    graph = read_graph(graph_url, columns)
    if treatment is None:
        return SplitData.of_table(frame, graph)

    declarations = Declarations(treatment=treatment, outcome=outcome).on_columns(columns)
    treatment, outcome = declarations.studied
    arms = [arm for _, arm in frame.groupby(treatment)]
    if len(arms) != 2 or not pd.api.types.is_numeric_dtype(frame[outcome]):
        raise InputError(
            f'An effect study needs two levels in "{treatment}" and numbers in "{outcome}".'
        )
    return SplitData.of_trial(arms, graph, treatment, outcome)


def simulate_collider(
    rows: int, noise: float, rng: np.random.Generator, x3: float | None = None
) -> pd.DataFrame:
    """Equations 5 to 8 of the paper: X3 → X2 → X1 ← X0. `x3` sets X3 by intervention."""
    x0 = rng.normal(size=rows)
    cause = rng.normal(size=rows)
    if x3 is not None:
        cause = np.full(rows, x3)
    x2 = 0.5 * cause + rng.normal(0, noise, rows)
    x1 = 5 * x0 + 10 * x2 + rng.normal(0, noise, rows)
    return pd.DataFrame({"X0": x0, "X1": x1, "X2": x2, "X3": cause})


def _collider(folder: str | None, noise: float, as_trial: bool) -> SplitData:
    graph = CausalGraph.from_edges([("X3", "X2"), ("X2", "X1"), ("X0", "X1")])
    rng = np.random.default_rng(0)

    def read_or_simulate(file: str, rows: int, x3: float | None = None) -> pd.DataFrame:
        if folder:
            return _read_csv(f"{folder}/{file}")
        return simulate_collider(rows, noise, rng, x3)

    if not as_trial:
        return SplitData.of_table(read_or_simulate("data.csv", COLLIDER_ROWS), graph)
    arms = [
        read_or_simulate("do_X3_0.csv", COLLIDER_ARM_ROWS, x3=0.0),
        read_or_simulate("do_X3_1.csv", COLLIDER_ARM_ROWS, x3=1.0),
    ]
    return SplitData.of_trial(arms, graph, treatment="X3", outcome="X1")


def _simglucose(folder: str | None, as_trial: bool) -> SplitData:
    if as_trial:
        raise InputError(
            "The trial behind the paper's SimGlucose effects is not public. "
            "Leave it out of this study."
        )
    folder = folder or downloaded("simglucose")
    frame = _read_csv(f"{folder}/data.csv")
    graph = read_graph(f"{folder}/graph.csv")
    return SplitData.of_table(frame, graph)


def _csuite(folder: str, as_trial: bool) -> SplitData:
    """A folder in CSuite's format, whose CSV files have no headers."""
    variables = json.loads(read_text(f"{folder}/variables.json"))["variables"]
    names = [variable["name"] for variable in variables]
    categorical = [variable["name"] for variable in variables if variable["type"] != "continuous"]

    adjacency = _read_csv(f"{folder}/adj_matrix.csv", names).to_numpy()
    edges = [(names[cause], names[effect]) for cause, effect in np.argwhere(adjacency)]
    graph = CausalGraph.from_edges(edges, nodes=names)

    if not as_trial:
        pool = _read_csv(f"{folder}/train.csv", names)
        test = _read_csv(f"{folder}/test.csv", names)
        return SplitData([pool], test, graph, categorical)

    interventions = json.loads(read_text(f"{folder}/interventions.json"))
    trial = interventions["environments"][0]
    arms = [
        pd.DataFrame(trial["reference_data"], columns=names),
        pd.DataFrame(trial["test_data"], columns=names),
    ]
    treatment = names[trial["intervention_idxs"][0]]
    outcome = names[trial["effect_idxs"][0]]
    return SplitData.of_trial(arms, graph, treatment, outcome, categorical)


def _read_csv(url: str, names: list[str] | None = None) -> pd.DataFrame:
    text = read_text(url)
    return pd.read_csv(io.StringIO(text), names=names)
