"""From a study's results to its tables, by name."""

import numpy as np
import pandas as pd

from causynth.studies.generation import BASELINE
from causynth.studies.paired import SETTING, compare, order_ranges
from causynth.studies.recovery import VARIANTS, thesis_figures

MEASURES = ("cmd", "kmtvd", "nnaa", "nnaa_gap", "ate_error")
RECOVERY = ["skeleton_recall", "direction_recall", "oriented_fraction", "direction_precision"]


def summarize(name: str, results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The first table is the study's headline."""
    if name in VARIANTS:
        setting = ["dataset", "nodes", "width", "train_size", "standardized", "method"]
        means = results.groupby(setting, sort=False, as_index=False)[
            ["shd", "tpr", "fdr", "fpr", "seconds"]
        ].mean()
        return {
            "means": means.merge(thesis_figures().rename(columns={"shd": "thesis_shd"}), how="left")
        }
    grouped, tables = results.groupby([*SETTING, "method"], sort=False), {}
    measures = [measure for measure in MEASURES if measure in results]
    compared = [measure for measure in measures if measure != "nnaa"]
    if name == "spurious" and "corr_X0_X2" in results:
        spread = grouped[["corr_X0_X3", "corr_X0_X2"]].agg(["mean", "std"])
        tables["correlations"] = spread.set_axis(
            ["_".join(parts) for parts in spread.columns], axis=1
        ).reset_index()
    if name == "order" and results["method"].str.startswith("sequential").any():
        tables["ranges"] = order_ranges(
            results, [m for m in measures if m != "nnaa_gap"], np.random.default_rng(0)
        )
    tables["medians"] = grouped[[*measures, "seconds"]].median().reset_index()
    if BASELINE in set(results["method"]) and results["method"].nunique() > 1:
        tables["comparisons"] = compare(results, BASELINE, compared)
    if RECOVERY[0] in results:
        tables["recovery"] = grouped[RECOVERY].mean().dropna(how="all").reset_index()
    return tables
