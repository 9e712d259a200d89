"""The paper's datasets, split as its authors split them, and a user's table split likewise."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd

from causynth.data.comparable import ComparedColumns
from causynth.data.settings import TableSettings, as_categories
from causynth.errors import InputError, check_choice
from causynth.graph.files import read_graph
from causynth.graph.graph import CausalGraph
from causynth.graph.declarations import Declarations
from causynth.profiling.schema import infer_schema
from causynth.reading.ingestion import read_table
from causynth.records import Name
from causynth.storage import exists, read_text
from causynth.studies.downloads import CSUITE, downloaded

COLLIDER_NOISE = {"collider": 1e-5, "collider_noisy": 1e-2}
DATASETS = (*COLLIDER_NOISE, *(f"csuite_{name}" for name in CSUITE), "simglucose")
SPLIT_SEED = 2_000
TEST_ROWS = 2_000


@dataclass(frozen=True)
class Dataset:
    pools: Sequence[pd.DataFrame]
    """Training rows come in equal numbers from each: one pool, or a trial's two arms."""
    test: pd.DataFrame
    graph: CausalGraph
    categorical: Sequence[Name] = ()
    knowledge: Declarations = Declarations()  # noqa: RUF009  (immutable)

    @cached_property
    def space(self) -> ComparedColumns:
        """The columns on which tables are scored, with every level of the test set."""
        settings = TableSettings(kinds=as_categories(self.categorical), min_people=1)
        return ComparedColumns.of(infer_schema(self.test, settings))

    def training_rows(self, size: int, seed: int) -> pd.DataFrame:
        rng, each = np.random.default_rng(seed), size // len(self.pools)
        if each > (least := min(map(len, self.pools))):
            raise InputError(
                f"A training size of {size} needs more rows than the {least} left beside the test rows."
            )
        return pd.concat(
            [pool.iloc[rng.choice(len(pool), each, replace=False)] for pool in self.pools],
            ignore_index=True,
        )


@cache
def load_dataset(name: str, folder: str | None, as_trial: bool) -> Dataset:
    """From `folder/name` if it is there. Otherwise the collider is simulated, and the others are downloaded."""
    check_choice(name, DATASETS, "dataset")
    place = f"{folder}/{name}" if folder and exists(f"{folder}/{name}") else None
    if name in COLLIDER_NOISE:
        return _collider(place, COLLIDER_NOISE[name], as_trial)
    if name != "simglucose":
        return _csuite(place or downloaded(name), as_trial)
    if as_trial:
        raise InputError(
            "The trial behind the paper's SimGlucose effects is not public. Leave it out of this study."
        )
    place = place or downloaded(name)
    return _observed(_frame(f"{place}/data.csv"), read_graph(f"{place}/graph.csv"))


@cache
def user_dataset(
    table: str, graph: str, treatment: Name | None = None, outcome: Name | None = None
) -> Dataset:
    """With a treatment, the table is taken as a trial of two arms."""
    frame = read_table(table)
    edges = read_graph(graph, list(frame.columns))
    if treatment is None:
        return _observed(frame, edges)
    treatment, outcome = (
        Declarations(treatment=treatment, outcome=outcome).on_columns(list(frame.columns)).studied
    )
    arms = [arm for _, arm in frame.groupby(treatment)]
    if len(arms) != 2 or not pd.api.types.is_numeric_dtype(frame[outcome]):
        raise InputError(
            f'An effect study needs two levels in "{treatment}" and numbers in "{outcome}".'
        )
    return _trial(arms, edges, [], treatment, outcome)


def simulate_collider(
    rows: int, noise: float, rng: np.random.Generator, x3: float | None = None
) -> pd.DataFrame:
    """Equations 5 to 8 of the paper: X3 → X2 → X1 ← X0. `x3` sets X3 by intervention."""
    x0, drawn = rng.normal(size=(2, rows))
    cause = drawn if x3 is None else np.full(rows, x3)
    x2 = 0.5 * cause + rng.normal(0, noise, rows)
    return pd.DataFrame(
        {"X0": x0, "X1": 5 * x0 + 10 * x2 + rng.normal(0, noise, rows), "X2": x2, "X3": cause}
    )


def _collider(place: str | None, noise: float, as_trial: bool) -> Dataset:
    graph = CausalGraph.from_edges([("X3", "X2"), ("X2", "X1"), ("X0", "X1")])
    rng = np.random.default_rng(0)
    if not as_trial:
        return _observed(
            _frame(f"{place}/data.csv") if place else simulate_collider(6_000, noise, rng), graph
        )
    arms = [
        _frame(f"{place}/do_X3_{x}.csv")
        if place
        else simulate_collider(2_000, noise, rng, float(x))
        for x in (0, 1)
    ]
    return _trial(arms, graph, [], "X3", "X1")


def _csuite(place: str, as_trial: bool) -> Dataset:
    variables = json.loads(read_text(f"{place}/variables.json"))["variables"]
    names = [variable["name"] for variable in variables]
    categorical = [variable["name"] for variable in variables if variable["type"] != "continuous"]
    adjacent = _frame(f"{place}/adj_matrix.csv", names).to_numpy()
    graph = CausalGraph.from_edges(
        [(names[a], names[b]) for a, b in np.argwhere(adjacent)], nodes=names
    )
    if not as_trial:
        return Dataset(
            [_frame(f"{place}/train.csv", names)],
            _frame(f"{place}/test.csv", names),
            graph,
            categorical,
        )
    setting = json.loads(read_text(f"{place}/interventions.json"))["environments"][0]
    arms = [pd.DataFrame(setting[key], columns=names) for key in ("reference_data", "test_data")]
    return _trial(
        arms,
        graph,
        categorical,
        names[setting["intervention_idxs"][0]],
        names[setting["effect_idxs"][0]],
    )


def _observed(frame: pd.DataFrame, graph: CausalGraph) -> Dataset:
    pool, test = _split(frame, min(TEST_ROWS, len(frame) // 3), np.random.default_rng(SPLIT_SEED))
    return Dataset([pool], test, CausalGraph.of(graph.edges, frame.columns))


def _trial(
    arms: list[pd.DataFrame],
    graph: CausalGraph,
    categorical: list[str],
    treatment: Name,
    outcome: Name,
) -> Dataset:
    rng = np.random.default_rng(SPLIT_SEED)
    pools, tests = zip(
        *(_split(arm, min(TEST_ROWS, len(arm)) // 2, rng) for arm in arms), strict=True
    )
    cut = CausalGraph.of(
        [edge for edge in graph.edges if edge.target != treatment], arms[0].columns
    )
    dataset = Dataset(pools, pd.concat(tests, ignore_index=True), cut, [*categorical, treatment])
    return replace(
        dataset, knowledge=Declarations(treatment=treatment, outcome=outcome, randomized=True)
    )


def _split(
    frame: pd.DataFrame, test_rows: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    chosen = rng.choice(len(frame), test_rows, replace=False)
    return frame.drop(frame.index[chosen]), frame.iloc[chosen]


def _frame(url: str, names: list[str] | None = None) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(read_text(url)), names=names)
