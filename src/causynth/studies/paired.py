"""Paired comparisons as in section 4.1 of the paper."""

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import wilcoxon
from statsmodels.stats.multitest import multipletests

from causynth.checks.findings import Interval
from causynth.records import Array

ALPHA = 0.05
SETTING = ["engine", "dataset", "train_size"]


def hodges_lehmann(differences: Array) -> Interval:
    """The median of the pairwise means, and the interval that inverts the signed-rank test."""
    n = len(differences)
    means = np.sort(np.add.outer(differences, differences)[np.triu_indices(n)] / 2)
    outside = int(len(means) / 2 + ndtri(ALPHA / 2) * np.sqrt(n * (n + 1) * (2 * n + 1) / 24))
    edge = max(outside - 1, 0)
    return Interval(value=np.median(means), low=means[edge], high=means[-1 - edge])


def wilcoxon_pratt(differences: Array) -> float:
    return float(wilcoxon(differences, zero_method="pratt").pvalue) if differences.any() else 1.0


def compare(results: pd.DataFrame, baseline: str, measures: list[str]) -> pd.DataFrame:
    """Each method against the baseline; a positive gain favours the method. Holm's correction runs over
    the datasets and sizes of one method, measure and engine."""
    rows = []
    for measure in measures:
        wide = results.pivot(index=[*SETTING, "repetition"], columns="method", values=measure)
        for method in wide.columns.drop(baseline):
            for setting, gains in (wide[baseline] - wide[method]).dropna().groupby(level=SETTING):
                estimate = hodges_lehmann(gains.to_numpy())
                rows.append(
                    dict(zip(SETTING, setting, strict=True))
                    | {
                        "method": method,
                        "measure": measure,
                        "gain": estimate.value,
                        "low": estimate.low,
                        "high": estimate.high,
                    }
                    | {"p": wilcoxon_pratt(gains.to_numpy())}
                )
    table = pd.DataFrame(rows)
    table["p_holm"] = table.groupby(["engine", "method", "measure"])["p"].transform(
        lambda p: multipletests(p, method="holm")[1]
    )
    return table.assign(significant=table["p_holm"] < ALPHA)


def order_ranges(
    results: pd.DataFrame, measures: list[str], rng: np.random.Generator
) -> pd.DataFrame:
    """Appendix B: the median range of each measure over the column orders, with a bootstrap interval."""
    grouped = results[results["method"].str.startswith("sequential")].groupby(
        [*SETTING, "repetition"]
    )[measures]
    rows = []
    for setting, ranges in (grouped.max() - grouped.min()).groupby(level=SETTING):
        for measure in measures:
            low, high = np.quantile(
                np.median(rng.choice(ranges[measure], (1_000, len(ranges))), axis=1),
                [ALPHA / 2, 1 - ALPHA / 2],
            )
            rows.append(
                dict(zip(SETTING, setting, strict=True))
                | {"measure": measure, "range": ranges[measure].median(), "low": low, "high": high}
            )
    return pd.DataFrame(rows)
