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
        # A term's name may quote a level, and findings go to the terminal and to Prefect.
        detail=f"{len(kept)} of {len(estimates)} estimates lie within the real interval. For the "
        f'furthest off, in "{regression.title}", the {worst.spelled()}',
        advice='Release more rows, with "calibrate" on and the strategy "auto".',
    )
