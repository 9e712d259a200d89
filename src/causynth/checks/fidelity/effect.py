"""Whether the synthetic table gives the real table's treatment effect."""

from collections.abc import Iterator

from causynth.analyses.effects import MIN_ARM_PEOPLE
from causynth.checks.comparison import Comparison
from causynth.checks.findings import Result, passes
from causynth.text import quoted

ROUNDING = 1e-9
"""A ratio's margin has been through exp and log."""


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
            f"The real table has too few people or events in an arm (under {MIN_ARM_PEOPLE}), "
            "or too many covariates.",
            "Use more people or fewer covariates.",
        )
        return
    worst = max(overall, key=lambda effect: effect.error)
    lead = "The"
    if len(overall) > 1:
        has_two_kinds = any(effect.is_ratio for effect in overall)
        which = f", a {worst.estimand}" if has_two_kinds else ""
        lead = f"In the furthest off of {len(overall)} comparisons{which}, the"
    detail = f"{lead} {worst.spelled()}"
    is_widened = worst.tolerance < worst.linear(worst.real).margin - ROUNDING
    if worst.error > 1 and worst.synthetic is not None and is_widened:
        detail += " That is further than its interval by person allows."
    title = "Association" if worst.method == "association" else ""
    if comparison.undeclared_events:
        title = "Difference in recorded times"
        detail += (
            " The outcome looks like a censored time, so this says nothing of survival. If it is "
            f'one, set "event", perhaps to {quoted(comparison.undeclared_events)}.'
        )
    advice = (
        "Release more rows, name the covariates, or correct the graph around the treatment and "
        "the outcome."
    )
    yield Result(passes(worst.error <= 1), detail, advice, title=title)
