"""Which columns, pairs and people the figures of likeness show."""

from collections.abc import Sequence

import numpy as np

from causynth.checks.comparison import MAX_LIKENESS_ROWS, Comparison
from causynth.checks.fidelity.marginals import ColumnTest
from causynth.checks.fidelity.measures import associations
from causynth.data.dataset import Dataset
from causynth.data.limits import MIN_INPUT_ROWS
from causynth.records import Array, Name
from causynth.report import figures
from causynth.report.aggregates import ShownTables
from causynth.report.canvas import Panel
from causynth.report.courses import course_panels
from causynth.synthesis.calibration.secret import secret_sample
from causynth.synthesis.calibration.targets import Calibration

MAX_SHOWN_DISTRIBUTIONS = 24
MAX_SHOWN_PAIRS = 4
"""Each of the two figures then fits on a screen. The table of columns lists them all."""
RECODING_STRENGTH = 0.995
"""A stronger association is one column twice over, and its picture would show nothing."""


def part_to_show(comparison: Comparison, calibration: Calibration | None) -> Dataset | None:
    """The real people for the public figures, if those of everyone would undo the blur."""
    if calibration is None:
        return None
    share = min(each.shown_share for each in calibration.of_all_tables)
    people = max(round(share * comparison.real.n_people), MIN_INPUT_ROWS)
    if people >= comparison.real_sample.n_people:
        return None
    return secret_sample(comparison.real_sample, people, calibration.key)


def likeness_figures(comparison: Comparison, real: Dataset) -> dict[str, list[Panel]]:
    declared = comparison.declared
    names = comparison.compared.names
    categorical = comparison.compared.categorical
    tables = ShownTables(real, comparison.synthetic_sample, declared.min_people)
    real_rows = real.sample_whole(MAX_LIKENESS_ROWS, np.random.default_rng(0)).matrix
    real_strengths = associations(real_rows, categorical)
    synthetic_strengths = associations(comparison.likeness_matrices[1], categorical)
    shown_columns = _shown_columns(list(comparison.column_tests), declared.studied)
    predicted = len(names) - 1
    if declared.studied:
        predicted = names.index(declared.outcome or declared.studied[-1])
    return {
        "distributions": list(figures.distributions(tables, shown_columns)),
        "courses": list(course_panels(real, comparison.synthetic_sample, declared.min_people)),
        "pairs": [
            *figures.pairs(tables, _strong_pairs(synthetic_strengths)),
            *figures.components(tables),
        ],
        "correlations": list(figures.correlations(real_strengths, synthetic_strengths, names)),
        "importance": list(figures.importance(tables, predicted)),
    }


def _shown_columns(tests: list[ColumnTest], studied: Sequence[Name]) -> list[int]:
    """The positions of the studied columns and of those that differ most."""

    def priority(position: int) -> tuple[bool, float]:
        return tests[position].column in studied, tests[position].distance

    by_priority = sorted(range(len(tests)), key=priority, reverse=True)
    return sorted(by_priority[:MAX_SHOWN_DISTRIBUTIONS])


def _strong_pairs(associations: Array) -> list[tuple[int, int]]:
    """The most dependent pairs that share no column, leaving out mere recodings."""
    strengths = np.triu(np.abs(associations), 1)
    strengths[strengths >= RECODING_STRENGTH] = 0
    pairs: list[tuple[int, int]] = []
    while len(pairs) < MAX_SHOWN_PAIRS and strengths.any():
        first, second = np.unravel_index(strengths.argmax(), strengths.shape)
        pairs.append((int(first), int(second)))
        strengths[[first, second], :] = 0
        strengths[:, [first, second]] = 0
    return pairs
