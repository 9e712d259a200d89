"""Scores of synthetic rows against real people who were held out. They decide nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from causynth.arrays import some_rows
from causynth.checks.fidelity.learners import detection_auc, prediction_score
from causynth.checks.fidelity.measures import cmd, kmtvd, nnaa
from causynth.checks.findings import FidelityScore
from causynth.data.dataset import Dataset
from causynth.records import Array, Name

MAX_SCORED_ROWS = 5_000
"""Of each table. More would slow the learners, and move a score only in its third decimal."""
MAX_NEIGHBOUR_ROWS = 2_000
"""The time of NNAA grows with its square."""
MIN_SCORED_ROWS = 6
"""Each of the detector's three folds needs two rows of each table."""


def held_out_scores(
    real: Dataset, is_member: Array, synthetic: Array, target: Name | None, rng: np.random.Generator
) -> list[FidelityScore]:
    """Each measure of the synthetic rows, beside that of as many members' rows.

    Most measures depend on the number of rows, so all three tables are cut to one length. The
    `target` of prediction is by default the last column.
    """
    names = real.compared.names
    categorical = real.compared.categorical
    members = real.matrix[is_member]
    holdout = real.matrix[~is_member]
    size = min(len(members), len(synthetic), len(holdout), MAX_SCORED_ROWS)
    if size < MIN_SCORED_ROWS or not names:
        return []
    members = rng.permutation(some_rows(members, size, rng))
    synthetic = rng.permutation(some_rows(synthetic, size, rng))
    holdout = rng.permutation(some_rows(holdout, size, rng))
    scores = []

    def add(name: str, ideal: str, measure: Callable[[Array], float | None]) -> None:
        of_synthetic = measure(synthetic)
        of_real = measure(members)
        if of_synthetic is not None and of_real is not None:
            scores.append(
                FidelityScore(name=name, ideal=ideal, synthetic=of_synthetic, real=of_real)
            )

    few = slice(MAX_NEIGHBOUR_ROWS)
    add("CMD", "0", lambda rows: cmd(holdout, rows, categorical))
    add("kMTVD", "0", lambda rows: kmtvd(holdout, rows, categorical))
    add("NNAA", "0.5", lambda rows: nnaa(holdout[few], rows[few], categorical))
    add("Detection AUC", "0.5", lambda rows: detection_auc(holdout, rows, categorical, rng))
    predicted = names.index(target) if target in names else len(names) - 1
    unit = "AUC" if categorical[predicted] else "R²"
    title = f"Predicting {names[predicted]} ({unit})"
    add(title, "1", lambda rows: prediction_score(rows, holdout, categorical, predicted))
    return scores


def mean_scores(scores: Iterable[FidelityScore]) -> list[FidelityScore]:
    """Each measure's mean over several refits."""
    by_measure = defaultdict(list)
    for score in scores:
        by_measure[score.name, score.ideal].append(score)
    return [
        FidelityScore(
            name=name,
            ideal=ideal,
            synthetic=np.mean([score.synthetic for score in repeats]),
            real=np.mean([score.real for score in repeats]),
        )
        for (name, ideal), repeats in by_measure.items()
    ]
