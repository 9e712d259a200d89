"""Whether pairs of columns depend on each other in the synthetic table as in the real one."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from causynth.checks.comparison import Comparison
from causynth.checks.fidelity.measures import associations
from causynth.checks.findings import Result, passes
from causynth.discovery.charges import design_effects
from causynth.records import Array

MIN_CLEAR_ASSOCIATION = 0.1
"""A weaker one changes few answers, and is not demanded however many rows show it."""
MIN_CLEAR_ERRORS = 4
"""In standard errors, about 1 / √rows. Chance reaches this in one of some 15,000 pairs."""
MIN_VARIED_ROWS = 15
"""A dependence is not demanded if it rests on fewer rows off a column's commonest value."""


def judge(comparison: Comparison) -> Iterator[Result]:
    """The share kept is 1 − (the synthetic table's error) / (that of shuffled columns).

    The errors are root sums of squares over the pairs that clearly depend on each other.
    """
    categorical = comparison.compared.categorical
    real, synthetic = (_ranked(each, categorical) for each in comparison.likeness_matrices)
    shuffled = np.random.default_rng(0).permuted(real, axis=0)
    real_associations = associations(real, categorical)
    shuffled_errors = associations(shuffled, categorical) - real_associations
    synthetic_errors = associations(synthetic, categorical) - real_associations

    units = comparison.likeness_samples[0].units
    is_clear = _clearly_dependent(np.abs(shuffled_errors), real, units, len(synthetic))
    if not is_clear.any():
        yield Result("pass", "No two real columns clearly depend on each other.")
        return
    lost = np.linalg.norm(synthetic_errors[is_clear]) / np.linalg.norm(shuffled_errors[is_clear])
    kept = float(1 - lost)
    losses = np.where(is_clear, np.abs(synthetic_errors), 0)
    first, second = np.unravel_index(losses.argmax(), losses.shape)
    names = comparison.compared.names
    yield Result(
        verdict=passes(kept >= comparison.gate.min_dependence_kept),
        detail=f"{max(kept, 0):.0%} of the clear dependence between pairs of columns is kept. "
        "Shuffled columns keep none.",
        advice=f'The largest loss is between "{names[first]}" and "{names[second]}". '
        'Use the strategy "auto", or join them in the graph.',
    )


def _ranked(rows: Array, categorical: Array) -> Array:
    """Otherwise one extreme number would make its row's rare level look like a clear cause."""
    return np.where(categorical, rows, pd.DataFrame(rows).rank())


def _clearly_dependent(strengths: Array, real: Array, units: Array, synthetic_rows: int) -> Array:
    """A mask of the pairs, each once, whose dependence both tables have the rows to show."""
    is_present = (~np.isnan(real)).astype(float)
    rows_with_both = (is_present.T @ is_present).clip(1)
    shorter_table_share = min(synthetic_rows / len(real), 1)
    rows_in_shorter_table = rows_with_both * shorter_table_share / _design_effects(real, units)
    beyond_chance = MIN_CLEAR_ERRORS / np.sqrt(rows_in_shorter_table)
    is_strong = strengths > np.maximum(MIN_CLEAR_ASSOCIATION, beyond_chance)

    varied_rows = np.array([_varied_rows(cells) for cells in real.T])
    is_varied = varied_rows >= MIN_VARIED_ROWS
    are_both_varied = np.outer(is_varied, is_varied)
    return np.triu(is_strong & are_both_varied, 1)


def _design_effects(real: Array, units: Array) -> Array:
    """For each pair, how many rows say as much as one, since those of a unit are alike."""
    ranks = pd.DataFrame(real).rank()
    scores = ((ranks - ranks.mean()) / ranks.std(ddof=0)).fillna(0).to_numpy()
    return design_effects([column[:, None] for column in scores.T], units)


def _varied_rows(cells: Array) -> int:
    _, counts = np.unique(cells, return_counts=True)
    return len(cells) - counts.max()
