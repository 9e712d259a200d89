"""Figures of the answers: forest plots, and survival curves."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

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
from causynth.report.canvas import FULL_WIDTH, REAL_COLOUR, SYNTHETIC_COLOUR, embedded, short

# The characters that a label has room for.
MAX_CONTRAST_LENGTH = 60
MAX_SUBGROUP_LENGTH = 50

CURVE_POINTS = 20
"""The real curve is read only at so many even times, which are nobody's own."""
CURVE_DECIMALS = 2
"""A drawing gives its values exactly, and the real table's are to be shown only roughly."""


@embedded
def effects_figure(effects: Sequence[Effect]) -> Figure | None:
    """Each effect's real and synthetic estimates. They are all ratios, or all differences."""
    if not effects:
        return None
    figure = _forest_canvas(len(effects))
    panels.draw_intervals(
        figure.subplots(),
        real=[effect.real for effect in effects],
        synthetic=[effect.synthetic for effect in effects],
        labels=[_effect_label(effect) for effect in effects],
        no_effect=1 if effects[0].is_ratio else 0,
    )
    figure.legend(loc="outside upper right", ncols=2)
    return figure


@embedded
def regression_figure(result: RegressionResult) -> Figure:
    """Terms differ in their units, so each is drawn in margins of its real interval."""
    coefficients = result.coefficients
    figure = _forest_canvas(len(coefficients))
    axes = figure.subplots()
    panels.draw_intervals(
        axes,
        real=[_in_margins(each, each.real) for each in coefficients],
        synthetic=[each.synthetic and _in_margins(each, each.synthetic) for each in coefficients],
        labels=[short(each.term, MAX_CONTRAST_LENGTH) for each in coefficients],
        no_effect=0,
    )
    axes.set_xlabel("distance from no effect, in half-widths of the real interval")
    figure.legend(loc="outside upper right", ncols=2)
    return figure


@embedded
def survival_figure(
    effect: TreatmentEffect | None, real: Dataset, synthetic: Dataset, min_people: int
) -> Figure | None:
    """Kaplan–Meier curves, with a panel for each arm."""
    if effect is None or effect.event is None or effect.treatment.span is not None:
        return None
    arms = compared_levels(real, effect.treatment)
    curves = SurvivalCurves(effect.outcome, effect.event, effect.treatment, arms, max_knots=0)
    times = np.linspace(0, follow_up(real, effect.treatment, effect.outcome), CURVE_POINTS + 1)
    figure = Figure((FULL_WIDTH, 3.2))
    (all_axes,) = figure.subplots(ncols=len(arms), sharey=True, squeeze=False)
    for axes, arm in zip(all_axes, arms, strict=True):
        rows, time, happened = curves.of_arm(real, arm)
        shown = _times_with_enough_events(times, time, happened, real.people[rows], min_people)
        survival = Hazard.of(time, happened).survival(shown).round(CURVE_DECIMALS)
        axes.plot(shown, survival, "o-", color=REAL_COLOUR, markersize=3, label="real")
        synthetic_hazard = Hazard.of(*curves.of_arm(synthetic, arm)[1:])
        axes.plot(
            times, synthetic_hazard.survival(times), color=SYNTHETIC_COLOUR, label="synthetic"
        )
        title = f"{effect.treatment.name} = {effect.treatment.label(arm)}"
        axes.set(title=short(title), xlabel=short(effect.outcome.name), ylim=(0, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(xmax=1))
    all_axes[0].set_ylabel("without the event")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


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


def _forest_canvas(rows: int) -> Figure:
    return Figure((FULL_WIDTH, 1.0 + 0.45 * rows))


def _in_margins(compared: Compared, interval: Interval) -> Interval:
    return compared.linear(interval).mapped(lambda end: end / (compared.tolerance + MIN_MARGIN))


def _effect_label(effect: Effect) -> str:
    label = short(effect.contrast, MAX_CONTRAST_LENGTH)
    if effect.subgroup:
        label += "\n" + short(effect.subgroup, MAX_SUBGROUP_LENGTH)
    return label
