"""Whether regressions that nobody declared give the real table's findings."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import binom

from causynth.analyses.battery import Slope, battery, between_arms
from causynth.analyses.contrasts import exposures
from causynth.analyses.intervals import CONFIDENCE, Interval
from causynth.checks.comparison import MAX_LIKENESS_ROWS, Comparison
from causynth.checks.findings import Result, passes
from causynth.checks.privacy.contrast import Z_95
from causynth.data.dataset import Dataset
from causynth.logic.grids import GRID_REMEDY
from causynth.records import Array
from causynth.text import quoted

MIN_CLEAR_ERRORS = 4
"""A second real sample repeats 98% of such findings, but only half of those at the margin."""
FALSE_ALARM = 0.05
"""At the limit itself, which a sound table is far above. One or two lost findings never decide."""


def judge(comparison: Comparison) -> Iterator[Result]:
    """The share of all findings is reported. The clear ones, of either table, decide."""
    rng = np.random.default_rng(0)
    real = comparison.real_sample.sample(MAX_LIKENESS_ROWS, rng)
    synthetic = comparison.synthetic_sample.sample(MAX_LIKENESS_ROWS, rng)
    slopes = battery(real, synthetic, rng)
    if not slopes:
        return
    real_z, synthetic_z = np.array([[slope.real, slope.synthetic] for slope in slopes]).T
    is_finding = np.abs(real_z) > Z_95
    is_found = np.abs(synthetic_z) > Z_95
    agrees = is_finding & is_found & (real_z * synthetic_z > 0)
    detail = (
        f"In random linear regressions, {agrees.sum()} of the real table's {is_finding.sum()} "
        f"significant slopes are kept{_share(agrees[is_finding])}, and "
        f"{is_found[~is_finding].sum()} of the other {(~is_finding).sum()} become significant. "
        f"Nine in ten slopes are within {np.quantile(np.abs(real_z - synthetic_z), 0.9):.1f} "
        "standard errors of the real ones."
    )

    is_clear = np.maximum(np.abs(real_z), np.abs(synthetic_z)) > _least_clear(real, synthetic)
    is_within = np.array([slope.is_within for slope in slopes])
    limit = comparison.gate.min_findings_kept
    faults = []
    for within, which in ((False, "in either table"), (True, "with fixed effects")):
        by_pair = _by_pair(slopes, agrees, is_clear & (is_within == within))
        if not len(by_pair):
            continue
        detail += (
            f" Of the clear ones {which}, {by_pair.mean():.0%} are in both, which must not "
            f"be clearly under {limit:.0%}."
        )
        if binom.cdf(round(by_pair.sum()), len(by_pair), limit) < FALSE_ALARM:
            faults.append(_advice(by_pair, within and bool(comparison.schema.grid)))
    yield Result(passes(not faults), detail, " ".join(faults), _figure(agrees[is_finding]))


def judge_arms(comparison: Comparison) -> Iterator[Result]:
    """In a trial, each column's difference between the arms is an effect, so each one decides."""
    effect = comparison.treatment_effect
    if effect is None or not effect.randomized:
        return
    real, synthetic = comparison.real_sample, comparison.synthetic_sample
    slopes = [
        slope
        for exposure in exposures(real, effect.treatment, effect.control)
        for slope in between_arms(real, synthetic, effect.treatment.name, exposure)
    ]
    least = _least_clear(real, synthetic)
    changes = {
        "only in the real table": [s for s in slopes if _is_lost(s.real, s.synthetic, least)],
        "only in the synthetic table": [s for s in slopes if _is_lost(s.synthetic, s.real, least)],
    }
    faults = [
        f"The arms clearly differ in {quoted(dict.fromkeys(s.response for s in changed))} {where}."
        for where, changed in changes.items()
        if changed
    ]
    if slopes:
        detail = " ".join(faults) or "No clear difference between the arms is lost or made up."
        advice = (
            'Name a column that was known before the treatment under "covariates". Name the '
            'regression of any other on the treatment under "analyses", or leave out columns.'
        )
        yield Result(passes(not faults), detail, advice)


def _is_lost(score: float, in_other_table: float, least_clear: float) -> bool:
    return abs(score) > least_clear and np.sign(score) * in_other_table < Z_95


def _least_clear(real: Dataset, synthetic: Dataset) -> float:
    """In real standard errors. A shorter synthetic table cannot show as much."""
    return MIN_CLEAR_ERRORS * np.sqrt(max(real.n_people / synthetic.n_rows, 1))


def _advice(by_pair: pd.Series, is_within_grid: bool) -> str:
    first, second = by_pair.idxmin()
    remedy = (
        'Name the regressions that matter under "analyses", leave out columns, or correct '
        "the graph."
    )
    if is_within_grid:
        remedy = GRID_REMEDY
    return f'One that changes is between "{first}" and "{second}". {remedy}'


def _by_pair(slopes: list[Slope], agrees: Array, is_clear: Array) -> pd.Series:
    """Two columns meet in many of the regressions, and count once."""
    pairs = [sorted([str(slope.response), str(slope.regressor)]) for slope in slopes]
    table = pd.DataFrame(pairs, columns=["first", "second"]).assign(agrees=agrees)
    return table[is_clear].groupby(["first", "second"])["agrees"].mean()


def _share(kept: Array) -> str:
    return f" ({kept.mean():.0%})" if len(kept) else ""


def _figure(kept: Array) -> Interval | None:
    """The interval is rough, since the slopes are not independent."""
    if not len(kept):
        return None
    low, high = binom.interval(CONFIDENCE, len(kept), kept.mean())
    return Interval(value=kept.mean(), low=low / len(kept), high=high / len(kept))
