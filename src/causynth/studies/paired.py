"""Paired comparisons as in section 4.1 of the paper."""

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import wilcoxon
from statsmodels.stats.multitest import multipletests

from causynth.analyses.intervals import Interval
from causynth.records import Array

ALPHA = 0.05
"""The paper's level for its tests. Intervals have the coverage 1 − `ALPHA`."""
BOOTSTRAP_RESAMPLES = 1_000
"""As in the paper. It leaves 25 resamples beyond each end of an interval."""
SETTING = ["engine", "dataset", "train_size"]
"""The columns of the results that stay fixed while methods are compared over repetitions."""


def hodges_lehmann(differences: Array) -> Interval:
    """The median of the pairwise means, and the interval that inverts the signed-rank test.

    The test's statistic counts the pairwise means above the true centre. It is taken as normal.
    """
    n = len(differences)
    first, second = np.triu_indices(n)
    pairwise_means = np.sort((differences[first] + differences[second]) / 2)

    null_mean = n * (n + 1) / 4
    null_variance = n * (n + 1) * (2 * n + 1) / 24
    critical_count = int(null_mean + ndtri(ALPHA / 2) * np.sqrt(null_variance))
    trimmed = max(critical_count - 1, 0)
    return Interval(
        value=np.median(pairwise_means),
        low=pairwise_means[trimmed],
        high=pairwise_means[-1 - trimmed],
    )


def wilcoxon_pratt(differences: Array) -> float:
    """The p-value of the signed-rank test, with zeros ranked by Pratt's method."""
    if not differences.any():
        return 1.0
    return float(wilcoxon(differences, zero_method="pratt").pvalue)


def compare(results: pd.DataFrame, baseline: str, measures: list[str]) -> pd.DataFrame:
    """Each method against the baseline. Less is better, so a positive gain favours the method.

    Holm's correction runs over the datasets and sizes of one method, measure and engine.
    """
    rows = []
    for measure in measures:
        by_method = results.pivot(index=[*SETTING, "repetition"], columns="method", values=measure)
        for method in by_method.columns.drop(baseline):
            all_gains = (by_method[baseline] - by_method[method]).dropna()
            for setting, gains in all_gains.groupby(level=SETTING):
                labels = _named(setting) | {"method": method, "measure": measure}
                rows.append(labels | _gain_and_test(gains.to_numpy()))

    table = pd.DataFrame(rows)
    families = table.groupby(["engine", "method", "measure"])
    table["p_holm"] = families["p"].transform(_holm)
    table["significant"] = table["p_holm"] < ALPHA
    return table


def order_ranges(
    results: pd.DataFrame, measures: list[str], rng: np.random.Generator
) -> pd.DataFrame:
    """The median range of each measure over the column orders, with an interval (appendix B)."""
    is_sequential = results["method"].str.startswith("sequential")
    repetitions = results[is_sequential].groupby([*SETTING, "repetition"])[measures]
    all_ranges = repetitions.max() - repetitions.min()

    rows = []
    for setting, ranges in all_ranges.groupby(level=SETTING):
        for measure in measures:
            median = ranges[measure].median()
            low, high = _bootstrap_median(ranges[measure].to_numpy(), rng)
            figures = {"measure": measure, "range": median, "low": low, "high": high}
            rows.append(_named(setting) | figures)
    return pd.DataFrame(rows)


def _named(setting: tuple[object, ...]) -> dict[str, object]:
    return dict(zip(SETTING, setting, strict=True))


def _gain_and_test(gains: Array) -> dict[str, float]:
    estimate = hodges_lehmann(gains)
    return {
        "gain": estimate.value,
        "low": estimate.low,
        "high": estimate.high,
        "p": wilcoxon_pratt(gains),
    }


def _holm(p_values: pd.Series) -> Array:
    _, corrected, *_ = multipletests(p_values, method="holm")
    return corrected


def _bootstrap_median(values: Array, rng: np.random.Generator) -> Array:
    """The ends of the percentile interval."""
    resamples = rng.choice(values, size=(BOOTSTRAP_RESAMPLES, len(values)))
    medians = np.median(resamples, axis=1)
    return np.quantile(medians, [ALPHA / 2, 1 - ALPHA / 2])
