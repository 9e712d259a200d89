"""One table's targets, as blurred as its share of the budget asks."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from causynth.arrays import count_true
from causynth.data.dataset import Dataset
from causynth.records import Array
from causynth.synthesis.calibration.budget import WEIGHT_OF_VISITS, Allowance
from causynth.synthesis.calibration.likeness import (
    correlations,
    steered_terms,
    terms_within_grid,
    terms_within_groups,
)
from causynth.synthesis.calibration.real_lines import RealLines
from causynth.synthesis.calibration.real_tables import RealTable
from causynth.synthesis.calibration.targets import (
    Calibration,
    Line,
    Variable,
)

THRESHOLD_AMONG_MANY = 3
"""If only the strongest inputs can be taken, weaker ones than this are picked by chance."""
MAX_SHARE_FOR_LIKENESS = 1 / 3
"""Of the budget, if the lines need all of it. Change within people is what a panel is for."""
MAX_SHARE_FOR_FURTHER_ANSWERS = 1 / 3
"""Of the budget. The noise of all else then grows by about a quarter at most."""


def targets_within(
    allowance: Allowance, start: Calibration, table: RealTable, reserved: int = 0
) -> Calibration:
    """The table's lines, and the likeness within its units. So many statistics are `reserved`."""
    calibration = _beside_the_declared(allowance, start, table, reserved)
    further = sum(map(len, table.if_blurred.values()))
    is_affordable = 0 < further <= MAX_SHARE_FOR_FURTHER_ANSWERS * allowance.spare_beside(0)
    if calibration.is_exact or not is_affordable:
        return calibration
    with_further = replace(table, declared=table.declared | table.if_blurred)
    beside_them = _beside_the_declared(allowance.less(further), start, with_further, reserved)
    return beside_them if beside_them.is_within_budget else calibration


def _beside_the_declared(
    allowance: Allowance, start: Calibration, table: RealTable, reserved: int
) -> Calibration:
    favours_outcome = not table.sample.schema.nesting.has_visits
    answers = {"declared": table.declared, "variances": table.variances}
    start = start.model_copy(update=answers | {"favours_outcome": favours_outcome})
    if not table.lines.statistics:
        return start
    likeness = _likeness(table.sample, table.lines, allowance.spare_beside(0))
    allowance = allowance.less(reserved + len(likeness))
    calibration = _with_lines(start, table.lines, allowance)
    computed = {relation.column for relation in table.sample.schema.relations}
    if computed and not calibration.is_exact:
        # They are blurred through their sources. Only odd rows could meet a blur of their own.
        start = start.model_copy(update={"leaves_computed": True})
        calibration = _with_lines(start, table.lines.leaving_out(computed), allowance)
    if not calibration.lines:
        return calibration
    spare = allowance.spare_beside(table.lines.statistics) if calibration.is_exact else 0
    within = _slopes_within(table.sample, table.lines, int(spare))
    return calibration.model_copy(update={"likeness": likeness, "slopes_within": within})


def _slopes_within(real: Dataset, lines: RealLines, most: int) -> Array:
    nesting = real.schema.nesting
    if nesting.is_flat or most < 1:
        return np.empty(0)
    values = real.numbered_values
    return correlations(*terms_within_groups(lines.variables, nesting, values, most))


def _likeness(real: Dataset, lines: RealLines, budget: float) -> Array:
    schema = real.schema
    if schema.grid:
        terms = terms_within_grid(lines.variables, schema.grid, real.values, real.values)
    elif schema.nesting.is_flat:
        return np.empty(0)
    else:
        terms = steered_terms(lines.variables, schema.nesting, real.in_order().numbered_values)
    likeness = correlations(*terms)
    most = max(MAX_SHARE_FOR_LIKENESS * budget, budget - lines.statistics, 0)
    return likeness[: int(most)]


def _with_lines(calibration: Calibration, real: RealLines, allowance: Allowance) -> Calibration:
    """The lines, as blurred as the allowance asks."""
    least_threshold = THRESHOLD_AMONG_MANY if real.is_cut_short else 0
    claims = real.claims()
    if calibration.favours_outcome:
        chosen = allowance.blurs_sparing_the_outcome(*claims, least_threshold)
    else:
        chosen = allowance.least_harmful_blurs(*claims, WEIGHT_OF_VISITS, least_threshold)
    shown_share = allowance.share_to_show(real.statistics)
    if chosen is None:
        return calibration.model_copy(
            update={"is_within_budget": False, "shown_share": shown_share}
        )
    least_noise = allowance.noise_of_means(count_true(real.is_own))
    ordinary, favoured = (
        blur.model_copy(update={"noise_of_means": max(blur.noise, least_noise)}) for blur in chosen
    )
    if real.is_favoured[real.is_own].all():
        ordinary = favoured
    blurs = [favoured if is_favoured else ordinary for is_favoured in real.is_favoured]

    lines = []
    dropped_slopes = 0
    squared_error = 0.0
    noises = real.noise_from(calibration.key, ordinary, favoured)
    for position, (line, blur, noise) in enumerate(zip(real.lines, blurs, noises, strict=True)):
        if not real.is_own[position]:
            lines.append(Line(inputs=[], slopes=[], intercept=0, spread=1, margins=0))
            continue
        lines.append(line.blurred(blur, noise, real.unrelated(position)))
        scores = line.blurred_scores(blur, noise)
        dropped_slopes += count_true(scores == 0) if blur.threshold else 0
        squared_error += np.square(scores - line.scores).sum() + line.margins * blur.noise**2
    # Arms of other sizes would give the effect another interval. Equal ones disclose nothing.
    for position, mean in real.equal_arms.items() if ordinary.noise else ():
        lines[position] = lines[position].model_copy(update={"intercept": mean})
    return calibration.model_copy(
        update={
            "variables": real.variables,
            "lines": losing_no_level(lines, real.variables),
            "blur": ordinary,
            "blur_of_visits": favoured if real.is_favoured.any() or real.other_effects else None,
            "favours_effects": bool(real.other_effects),
            "dropped_slopes": dropped_slopes,
            "squared_error": float(squared_error) / max(real.statistics, 1),
            "shown_share": shown_share,
        }
    )


def losing_no_level(lines: list[Line], variables: list[Variable]) -> list[Line]:
    """Noise that takes a share towards 0 or 1 acts on its log odds, and so never gets there."""
    means = np.zeros(len(lines))
    kept = []
    for position, (line, variable) in enumerate(zip(lines, variables, strict=True)):
        blurred_mean = line.intercept + line.slopes @ means[line.inputs]
        means[position] = blurred_mean
        if variable.reads != "number":
            share = variable.mean
            change = blurred_mean * variable.spread
            by_odds = expit(logit(share) + change / (share * (1 - share))) - share
            means[position] = min(change, by_odds, key=abs) / variable.spread
        intercept = line.intercept + means[position] - blurred_mean
        kept.append(line.model_copy(update={"intercept": float(intercept)}))
    return kept
