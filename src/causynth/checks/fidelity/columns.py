"""Whether the synthetic columns, each taken alone, are like the real ones."""

from collections.abc import Iterator

import numpy as np

from causynth.checks.comparison import Comparison
from causynth.checks.findings import Result, passes
from causynth.text import quoted

MEAN_CHANCE_RATIO = 1.5
"""The mean distance may be this many times that of two real samples, which is only estimated."""
MAX_QUOTED_RUINED_COLUMNS = 5
"""The report's table shows the rest."""


def judge(comparison: Comparison) -> Iterator[Result]:
    """One ruined column hardly moves the mean, so each is judged alone too."""
    tests = comparison.column_tests
    if not tests:
        yield Result("pass", "No column varies, apart from ids and free text.")
        return
    limit = comparison.gate.max_column_distance
    distance = np.mean([test.distance for test in tests])
    chance = np.mean([test.chance for test in tests])
    worst_first = sorted(tests, key=lambda test: test.chance - test.distance)
    ruined = [test.column for test in worst_first if test.is_ruined(limit)]

    detail = (
        f"Real and synthetic columns differ by {distance:.3f} on average (0 to 1). "
        f"Two real samples differ by {chance:.3f}."
    )
    worst = worst_first[0].column
    if ruined:
        detail += f" Far from the real one: {quoted(ruined[:MAX_QUOTED_RUINED_COLUMNS])}."
        worst = ruined[0]
    is_close = distance <= MEAN_CHANCE_RATIO * chance + limit
    advice = f'Check the kind of "{worst}", or try another engine.'
    yield Result(passes(is_close and not ruined), detail, advice)
