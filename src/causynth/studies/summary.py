"""From a study's results to its tables, by name."""

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from causynth.studies.generation import BASELINE
from causynth.studies.paired import SETTING, compare, order_ranges
from causynth.studies.recovery import VARIANTS, published_shd

TABLE_MEASURES = ["cmd", "kmtvd", "nnaa", "nnaa_gap", "ate_error"]
PAPER_GRAPH_MEASURES = [
    "skeleton_recall",
    "direction_recall",
    "oriented_fraction",
    "direction_precision",
]
THESIS_GRAPH_MEASURES = ["shd", "tpr", "fdr", "fpr"]
THESIS_SETTING = ["dataset", "nodes", "width", "train_size", "standardized"]


def summarize(name: str, results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The first table is the study's headline."""
    if name in VARIANTS:
        return {"means": _means_beside_thesis(results)}
    return _paper_tables(name, results)


def _means_beside_thesis(results: pd.DataFrame) -> pd.DataFrame:
    repetitions = results.groupby([*THESIS_SETTING, "method"], sort=False, as_index=False)
    means = repetitions[[*THESIS_GRAPH_MEASURES, "seconds"]].mean()
    published = published_shd().rename(columns={"shd": "thesis_shd"})
    return means.merge(published, how="left")


def _paper_tables(name: str, results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each table that the results have the columns and the methods for."""
    repetitions = results.groupby([*SETTING, "method"], sort=False)
    measures = [measure for measure in TABLE_MEASURES if measure in results]
    methods = set(results["method"])
    has_orders = any(method.startswith("sequential") for method in methods)

    tables = {}
    if name == "spurious" and "corr_X0_X2" in results:
        tables["correlations"] = _correlations(repetitions)
    if name == "order" and has_orders:
        ranged = [measure for measure in measures if measure != "nnaa_gap"]
        tables["ranges"] = order_ranges(results, ranged, np.random.default_rng(0))

    medians = repetitions[[*measures, "seconds"]].median()
    tables["medians"] = medians.reset_index()

    if BASELINE in methods and len(methods) > 1:
        # A lower NNAA is not always better, so its gap from the ideal is compared instead.
        compared = [measure for measure in measures if measure != "nnaa"]
        tables["comparisons"] = compare(results, BASELINE, compared)
    if "skeleton_recall" in results:
        means = repetitions[PAPER_GRAPH_MEASURES].mean()
        tables["recovery"] = means.dropna(how="all").reset_index()
    return tables


def _correlations(repetitions: DataFrameGroupBy) -> pd.DataFrame:
    """The mean and the standard deviation of each correlation that should be 0."""
    table = repetitions[["corr_X0_X3", "corr_X0_X2"]].agg(["mean", "std"])
    table.columns = [f"{correlation}_{statistic}" for correlation, statistic in table.columns]
    return table.reset_index()
