"""Figures of the answers: forest plots, and survival curves."""

from collections.abc import Iterator, Sequence

import numpy as np

from causynth.analyses.compared import MIN_MARGIN, Compared
from causynth.analyses.contrasts import compared_levels, follow_up
from causynth.analyses.curves import SurvivalCurves
from causynth.analyses.effects import Effect, TreatmentEffect
from causynth.analyses.hazards import Hazard
from causynth.analyses.intervals import Interval
from causynth.analyses.regressions import RegressionResult
from causynth.data.dataset import Dataset
from causynth.records import Array
from causynth.report import panels
from causynth.report.canvas import Panel

CURVE_POINTS = 20
"""The real curve is read only at so many even times, which are nobody's own."""
CURVE_DECIMALS = 2
"""A drawing gives its values exactly, and the real table's are to be shown only roughly."""


def effect_panels(effects: Sequence[Effect]) -> Iterator[Panel]:
    """The real and synthetic estimates, in a panel for each estimand and unit."""
    for scale in dict.fromkeys((effect.estimand, effect.unit) for effect in effects):
        alike = [effect for effect in effects if (effect.estimand, effect.unit) == scale]
        image = panels.intervals(
            real=[effect.real for effect in alike],
            synthetic=[effect.synthetic for effect in alike],
            labels=[_effect_label(effect) for effect in alike],
            no_effect=1 if alike[0].is_ratio else 0,
        )
        yield Panel("The {} ({})".format(*scale), image)


def regression_panel(result: RegressionResult) -> Panel:
    """Terms differ in their units, so each is drawn in margins of its real interval."""
    coefficients = result.coefficients
    image = panels.intervals(
        real=[_in_margins(each, each.real) for each in coefficients],
        synthetic=[each.synthetic and _in_margins(each, each.synthetic) for each in coefficients],
        labels=[each.term for each in coefficients],
        no_effect=0,
    )
    return Panel("Distance from no effect, in half-widths of the real interval", image)


def survival_panels(
    effect: TreatmentEffect | None, real: Dataset, synthetic: Dataset, min_people: int
) -> Iterator[Panel]:
    """Kaplan–Meier curves, for each arm."""
    if effect is None or effect.event is None or effect.treatment.span is not None:
        return
    arms = compared_levels(real, effect.treatment)
    curves = SurvivalCurves(effect.outcome, effect.event, effect.treatment, arms, max_knots=0)
    times = np.linspace(0, follow_up(real, effect.treatment, effect.outcome), CURVE_POINTS + 1)
    for arm in arms:
        rows, time, happened = curves.of_arm(real, arm)
        shown = _times_with_enough_events(times, time, happened, real.people[rows], min_people)
        survival = Hazard.of(time, happened).survival(shown).round(CURVE_DECIMALS)
        in_synthetic = Hazard.of(*curves.of_arm(synthetic, arm)[1:]).survival(times)
        title = f"{effect.treatment.name} = {effect.treatment.label(arm)}, by {effect.outcome.name}"
        yield Panel(title, panels.curves((shown, survival), (times, in_synthetic)))


def _times_with_enough_events(
    times: Array, time: Array, happened: Array, people: Array, min_people: int
) -> Array:
    """Those times between which at least `min_people` people had the event."""
    shown = [-np.inf]
    for at in times[1:]:
        since_last = (happened == 1) & (time > shown[-1]) & (time <= at)
        if len(np.unique(people[since_last])) >= min_people:
            shown.append(at)
    before_any_event = np.nextafter(0, -1)
    return np.array([before_any_event, *shown[1:]])


def _in_margins(compared: Compared, interval: Interval) -> Interval:
    return compared.linear(interval).mapped(lambda end: end / (compared.tolerance + MIN_MARGIN))


def _effect_label(effect: Effect) -> str:
    return f"{effect.contrast}, among {effect.subgroup}" if effect.subgroup else effect.contrast
