"""Whether the synthetic table gives the real table's treatment effect."""

import math
from collections.abc import Iterator

import numpy as np

from causynth.analyses.effects import MIN_ARM_PEOPLE, Effect
from causynth.checks.comparison import Comparison
from causynth.checks.findings import Result, passes
from causynth.data.columns import Column
from causynth.data.compositions import Switch
from causynth.data.dataset import Dataset
from causynth.data.nesting import OF_ROW
from causynth.errors import find_column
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


def judge_intervention(comparison: Comparison) -> Iterator[Result]:
    """Rows under `do` stand in for their arm, and are compared with the plain rows of the others.

    The two are drawn apart, so the luck of both is allowed for.
    """
    analysis = comparison.treatment_effect
    if analysis is None or not _sets_only_a_random_arm(comparison, analysis.treatment):
        return
    name = analysis.treatment.name
    released, plain = comparison.released_sample, comparison.synthetic_sample
    of_other_arms = plain.take(~np.isin(plain.cells(name), released.cells(name)))
    if not of_other_arms.n_rows:
        return
    stacked = Dataset.concatenated([released, of_other_arms])
    effects = analysis.compare(comparison.real_sample, stacked)
    if estimated := [effect for effect in effects if effect.synthetic is not None]:
        worst = max(estimated, key=_error_of_two_samples)
        detail = f'With the released rows as their arm of "{name}", the {worst.spelled()}'
        advice = 'Leave out "do" and release all arms, or correct the graph.'
        yield Result(passes(_error_of_two_samples(worst) <= 1), detail, advice)


def _sets_only_a_random_arm(comparison: Comparison, treatment: Column) -> bool:
    """Only then is a real arm what `do` should give. Not so if it changes in the course of time."""
    origin, schema = comparison.origin, comparison.schema
    if origin is None or origin.given or treatment.span is not None:
        return False
    varies = schema.nesting.has_visits and schema.nesting.depth(treatment.name) == OF_ROW
    varies |= any(
        isinstance(each, Switch) and each.column == treatment.name for each in schema.compositions
    )
    set_columns = [find_column(name, schema.named, "do") for name in origin.do]
    return set_columns == [treatment.name] and comparison.design.randomized and not varies


def _error_of_two_samples(effect: Effect) -> float:
    """1 is the 95% margin of a difference between independent estimates."""
    assert effect.synthetic is not None
    tolerance = math.hypot(effect.tolerance, effect.linear(effect.synthetic).margin)
    return effect.model_copy(update={"tolerance": tolerance}).error
