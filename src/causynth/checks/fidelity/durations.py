"""Whether the times between dates, such as a length of stay, are like the real ones.

They may be hours in a table that spans years, so neither column alone shows them.
"""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from causynth.checks.comparison import Comparison
from causynth.checks.fidelity.marginals import column_tests
from causynth.checks.findings import Result, passes
from causynth.data.limits import MIN_INPUT_ROWS
from causynth.records import Array, Name

MAX_DATES = 15
"""The first so many columns make about a hundred pairs."""
MIN_ORDERED_SHARE = 0.95
"""Of the rows with both dates. It allows for typing errors."""


def judge(comparison: Comparison) -> Iterator[Result]:
    real, synthetic = comparison.likeness_matrices
    columns = comparison.compared.columns
    dates = [j for j, column in enumerate(columns) if column.span and column.dtype.is_time]
    units = comparison.likeness_samples[0].units
    is_category = np.zeros(1, dtype=bool)
    tests = []
    for start, end in permutations(dates[:MAX_DATES], 2):
        real_gaps, gaps = (table[:, end] - table[:, start] for table in (real, synthetic))
        if not _is_a_duration(real_gaps):
            continue
        title: Name = f'from "{columns[start].name}" to "{columns[end].name}"'
        rng = np.random.default_rng(0)
        tests += column_tests(real_gaps[:, None], gaps[:, None], [title], is_category, units, rng)
    if not tests:
        return
    ruined = [test for test in tests if test.is_ruined(comparison.gate.max_column_distance)]
    worst = max(ruined or tests, key=lambda test: test.distance - test.chance)
    detail = (
        f"Of {len(tests)} time(s) between two dates, that {worst.column} differs most: by "
        f"{worst.distance:.3f} (0 to 1), where two real samples differ by {worst.chance:.3f}."
    )
    advice = 'Add that time as a column, and declare it under "rules.derived".'
    yield Result(passes(not ruined), detail, advice)


def _is_a_duration(gaps: Array) -> bool:
    gaps = gaps[~np.isnan(gaps)]
    if len(gaps) < MIN_INPUT_ROWS or not gaps.any():
        return False
    return bool(np.mean(gaps >= 0) >= MIN_ORDERED_SHARE)
