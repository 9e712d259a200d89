"""What a release keeps: declared answers first, then dependence, then that within subgroups."""

import numpy as np
from scipy.special import expit, logit

from causynth.analyses.curves import SurvivalCurves
from causynth.analyses.declared import analysed_rows
from causynth.arrays import count_true
from causynth.data.dataset import Dataset
from causynth.records import Array
from causynth.synthesis.calibration.budget import Allowance
from causynth.synthesis.calibration.computed import (
    leaving_to_formulas,
    missed_quantiles,
    with_quantiles,
)
from causynth.synthesis.calibration.likeness import correlations, steered_terms, terms_within_grid
from causynth.synthesis.calibration.pool import kept_analyses
from causynth.synthesis.calibration.real_lines import RealLines
from causynth.synthesis.calibration.secret import key_of
from causynth.synthesis.calibration.subgroups import missed_contrasts
from causynth.synthesis.calibration.targets import (
    Calibration,
    Line,
    Precedent,
    Variable,
)
from causynth.synthesis.model import Model

THRESHOLD_AMONG_MANY = 3
"""If only the strongest inputs can be taken, weaker ones than this are picked by chance."""
MAX_SHARE_FOR_LIKENESS = 1 / 3
"""Of the budget, if the lines need all of it. Change within people is what a panel is for."""
MAX_CELLS = 20_000_000
"""Of the real variables, which are held in memory at once."""


def calibration_of(
    model: Model, dataset: Dataset, precedent: Precedent, rng: np.random.Generator
) -> Calibration:
    declared = _declared_statistics(model, analysed_rows(dataset))
    calibration = Calibration(
        declared=declared, precedent=precedent, key=precedent.key or key_of(dataset)
    )
    real = dataset.sample(MAX_CELLS // max(len(dataset.compared.columns), 1), rng)
    lines = RealLines.of(real, model)
    if not lines.variables:
        return calibration
    allowance = Allowance.of(model.people, model.recipe.disclosure_budget, precedent)
    allowance = allowance.less(sum(map(len, declared.values())))
    budget = allowance.spare_beside(0)
    is_flat = model.hierarchy is None
    quantiles = missed_quantiles(model, real, budget, rng) if is_flat else []
    likeness = _likeness(real, lines, budget)
    allowance = allowance.less(len(quantiles) + len(likeness))

    calibration = _with_lines(calibration, lines, allowance)
    if not calibration.lines:
        return calibration
    calibration = calibration.model_copy(update={"likeness": likeness})
    spare = allowance.spare_beside(lines.statistics)
    if not calibration.blur.is_exact:
        calibration = leaving_to_formulas(calibration, model)
    elif is_flat and spare >= 1:
        contrasts = missed_contrasts(model, calibration, real, spare, rng)
        calibration = calibration.model_copy(update={"contrasts": contrasts})
    if calibration.blur.noise and _keeps_curves(model, declared):
        calibration = _leaving_to_curves(calibration, lines, model)
    return with_quantiles(calibration, quantiles)


def _declared_statistics(model: Model, real: Dataset) -> dict[str, Array]:
    declared = {}
    for analysis in kept_analyses(model):
        statistics = analysis.statistics(real)
        if statistics is not None:
            declared[analysis.title] = statistics
    return declared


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


def _keeps_curves(model: Model, declared: dict[str, Array]) -> bool:
    curves = [each for each in kept_analyses(model) if isinstance(each, SurvivalCurves)]
    return any(each.title in declared for each in curves)


def _leaving_to_curves(calibration: Calibration, real: RealLines, model: Model) -> Calibration:
    """Each arm's curve is kept exactly. A blur of its mean time or events would only bend it."""
    lines = list(calibration.lines)
    for position, variable in enumerate(real.variables):
        if variable.column in model.design.outcome:
            free = {"margins": 0, "free_inputs": count_true(real.lines[position].is_spared)}
            lines[position] = lines[position].model_copy(update=free)
    return calibration.model_copy(update={"lines": lines})


def _with_lines(calibration: Calibration, real: RealLines, allowance: Allowance) -> Calibration:
    """The lines, as blurred as the allowance asks."""
    least_threshold = THRESHOLD_AMONG_MANY if real.is_cut_short else 0
    claims = (real.claim(~real.is_of_visits), real.claim(real.is_of_visits))
    chosen = allowance.least_harmful_blurs(*claims, least_threshold)
    shown_share = allowance.share_to_show(real.statistics)
    if chosen is None:
        return calibration.model_copy(
            update={"is_within_budget": False, "shown_share": shown_share}
        )
    least_noise = allowance.noise_of_means(len(real.variables))
    of_people, of_visits = (
        blur.model_copy(update={"noise_of_means": max(blur.noise, least_noise)}) for blur in chosen
    )
    blurs = [of_visits if is_of_visits else of_people for is_of_visits in real.is_of_visits]

    lines = []
    dropped_slopes = 0
    squared_error = 0.0
    noises = real.noise_from(calibration.key, blurs)
    for position, (line, blur, noise) in enumerate(zip(real.lines, blurs, noises, strict=True)):
        lines.append(line.blurred(blur, noise, real.unrelated(position)))
        scores = line.blurred_scores(blur, noise)
        dropped_slopes += count_true(scores == 0) if blur.threshold else 0
        squared_error += np.square(scores - line.scores).sum() + line.margins * blur.noise**2
    return calibration.model_copy(
        update={
            "variables": real.variables,
            "lines": losing_no_level(lines, real.variables),
            "blur": of_people,
            "blur_of_visits": of_visits if real.is_of_visits.any() else None,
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
