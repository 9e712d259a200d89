"""Whether the synthetic table gives the real table's treatment effect."""

from collections.abc import Iterator

from causynth.analyses.effects import MIN_ARM_PEOPLE
from causynth.checks.comparison import Comparison
from causynth.checks.findings import Result, passes


def judge(comparison: Comparison) -> Iterator[Result]:
    """Every synthetic estimate must lie within the real one's interval by person.

    Subgroups are shown but do not decide: among many, some would stray by chance.
    """
    if comparison.design.effect is None:
        return
    overall = [effect for effect in comparison.effects if effect.subgroup is None]
    if not overall:
        yield Result(
            "inconclusive",
            f"The real table has too few people in an arm (under {MIN_ARM_PEOPLE}), "
            "or too many covariates.",
            "Use more people or fewer covariates.",
        )
        return
    worst = max(overall, key=lambda effect: effect.error)
    lead = "The"
    if len(overall) > 1:
        lead = f"In the furthest off of {len(overall)} comparisons, the"
    real_interval = f"{worst.real.low:.4g} to {worst.real.high:.4g}"
    real = f"{worst.real.value:.4g} (95%: {real_interval})"
    synthetic = f"{worst.synthetic.value:.4g}" if worst.synthetic else "too few rows to estimate it"
    detail = f"{lead} real table gives {real}, and the synthetic one {synthetic}."
    if worst.error > 1 and worst.tolerance < worst.real.margin:
        detail += f" They may differ by {worst.tolerance:.4g}."
    yield Result(
        verdict=passes(worst.error <= 1),
        detail=detail,
        advice="Release more rows, name the covariates, or correct the graph around the "
        "treatment and the outcome.",
        title="Association" if worst.method == "association" else "",
    )
