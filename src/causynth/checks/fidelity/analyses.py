"""Whether the user's own regressions give the real table's estimates."""

from collections.abc import Iterator

from causynth.checks.comparison import Comparison
from causynth.checks.findings import Result, passes


def judge(comparison: Comparison) -> Iterator[Result]:
    """Every synthetic estimate must lie within the real one's interval."""
    estimates = [
        (coefficient, regression)
        for regression in comparison.regressions
        for coefficient in regression.coefficients
    ]
    if not estimates:
        return
    worst, regression = max(estimates, key=lambda pair: pair[0].error)
    kept = [coefficient for coefficient, _ in estimates if coefficient.error <= 1]
    yield Result(
        verdict=passes(len(kept) == len(estimates)),
        detail=f"{len(kept)} of {len(estimates)} estimates lie within the real interval. The "
        f'furthest off is the {regression.unit} of {worst.term} in "{regression.title}": the '
        f"{worst.spelled()}",
        advice='Release more rows, with "calibrate" on and the strategy "auto".',
    )
