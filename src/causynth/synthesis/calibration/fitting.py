"""What a release keeps: declared answers first, then dependence, then that within subgroups."""

import numpy as np
from scipy.special import expit, logit

from causynth.analyses.curves import SurvivalCurves
from causynth.arrays import count_true
from causynth.data.dataset import Dataset
from causynth.records import Array
from causynth.synthesis.calibration.budget import Allowance, shares_of_tables
from causynth.synthesis.calibration.computed import (
    leaving_to_formulas,
    missed_quantiles,
    with_quantiles,
)
from causynth.synthesis.calibration.likeness import correlations, steered_terms, terms_within_grid
from causynth.synthesis.calibration.linked_pool import COUNT
from causynth.synthesis.calibration.pool import kept_analyses
from causynth.synthesis.calibration.real_lines import RealLines
from causynth.synthesis.calibration.real_tables import RealTable, linked_tables
from causynth.synthesis.calibration.secret import key_of
from causynth.synthesis.calibration.subgroups import missed_contrasts
from causynth.synthesis.calibration.targets import (
    Calibration,
    Line,
    LinkedCalibration,
    Precedent,
    Variable,
)
from causynth.synthesis.model import Model

THRESHOLD_AMONG_MANY = 3
"""If only the strongest inputs can be taken, weaker ones than this are picked by chance."""
MAX_SHARE_FOR_LIKENESS = 1 / 3
"""Of the budget, if the lines need all of it. Change within people is what a panel is for."""


def calibration_of(
    model: Model, dataset: Dataset, precedent: Precedent, rng: np.random.Generator
) -> Calibration:
    key = precedent.key or key_of(dataset)
    main = RealTable.of_main(model, dataset, rng)
    linked = list(linked_tables(model, dataset, rng))
    tables = [main, *(table for _, *pair in linked for table in pair)]
    allowances = iter(_allowances(tables, model.recipe.disclosure_budget, precedent))

    start = Calibration(declared=main.declared, precedent=precedent, key=key)
    calibration = _of_main(start, model, main, next(allowances), rng)
    of_linked = {}
    for name, counts, rows in linked:
        start = Calibration(precedent=precedent, key=f"{key} {name}")
        of_rows = start.model_copy(update={"declared": rows.declared})
        of_linked[name] = LinkedCalibration(
            counts=_within(next(allowances), start, counts),
            rows=_within(next(allowances), of_rows, rows),
            rows_per_parent=counts.sample.values[COUNT].mean(),
        )
    return calibration.model_copy(update={"linked": of_linked})


def _allowances(
    tables: list[RealTable], per_person: float, precedent: Precedent
) -> list[Allowance]:
    """A person is exposed by all tables together, so they share what declared answers leave."""
    people = np.array([table.people for table in tables])
    declared = np.array([table.declared_statistics for table in tables]) / people
    needs = np.array([table.lines.statistics for table in tables]) / people
    budgets = declared + shares_of_tables(needs, per_person) * (per_person - declared.sum())
    return [
        Allowance.of(table.people, budget, precedent).less(table.declared_statistics)
        for table, budget in zip(tables, budgets, strict=True)
    ]


def _of_main(
    start: Calibration,
    model: Model,
    table: RealTable,
    allowance: Allowance,
    rng: np.random.Generator,
) -> Calibration:
    """With the statistics that are chosen by what the model misses."""
    is_flat = model.hierarchy is None
    budget = allowance.spare_beside(0)
    quantiles = missed_quantiles(model, table.sample, budget, rng) if is_flat else []
    calibration = _within(allowance, start, table, len(quantiles))
    if not calibration.lines:
        return calibration
    spent = table.lines.statistics + len(calibration.likeness)
    spare = allowance.less(len(quantiles)).spare_beside(spent)
    if calibration.blur.is_exact and is_flat and spare >= 1:
        contrasts = missed_contrasts(model, calibration, table.sample, spare, rng)
        calibration = calibration.model_copy(update={"contrasts": contrasts})
    if calibration.blur.noise and _keeps_curves(model, table.declared):
        calibration = _leaving_to_curves(calibration, table.lines, model)
    return with_quantiles(calibration, quantiles)


def _within(
    allowance: Allowance, start: Calibration, table: RealTable, reserved: int = 0
) -> Calibration:
    """The table's lines, and the likeness within its units. So many statistics are `reserved`."""
    if not table.lines.statistics:
        return start
    likeness = _likeness(table.sample, table.lines, allowance.spare_beside(0))
    calibration = _with_lines(start, table.lines, allowance.less(reserved + len(likeness)))
    if not calibration.lines:
        return calibration
    if not calibration.blur.is_exact:
        calibration = leaving_to_formulas(calibration, table.sample.schema)
    return calibration.model_copy(update={"likeness": likeness})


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
    least_noise = allowance.noise_of_means(count_true(real.is_own))
    of_people, of_visits = (
        blur.model_copy(update={"noise_of_means": max(blur.noise, least_noise)}) for blur in chosen
    )
    if real.is_of_visits[real.is_own].all():
        of_people = of_visits
    blurs = [of_visits if is_of_visits else of_people for is_of_visits in real.is_of_visits]

    lines = []
    dropped_slopes = 0
    squared_error = 0.0
    noises = real.noise_from(calibration.key, blurs)
    for position, (line, blur, noise) in enumerate(zip(real.lines, blurs, noises, strict=True)):
        if not real.is_own[position]:
            lines.append(Line(inputs=[], slopes=[], intercept=0, spread=1, margins=0))
            continue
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
