"""What a release keeps: declared answers first, then dependence, then that within subgroups."""

import numpy as np

from causynth.analyses.declared import analysed_rows, analyses_to_keep
from causynth.data.dataset import Dataset
from causynth.records import Array
from causynth.synthesis.calibration import budget
from causynth.synthesis.calibration.lines import RealLine
from causynth.synthesis.calibration.secret import SecretNoise, key_of
from causynth.synthesis.calibration.subgroups import missed_contrasts
from causynth.synthesis.calibration.targets import (
    Calibration,
    Precedent,
    Variable,
    standard_scores,
)
from causynth.synthesis.calibration.variables import in_order_of, links_of, variables_of
from causynth.synthesis.model import Model

MAX_SLOPES = 900
"""Of all lines together, which is every pair of 42 variables. Each slows the choice of rows."""
MIN_PEOPLE_PER_INPUT = 4
"""With fewer, a line's residuals say too little about its errors."""
THRESHOLD_AMONG_MANY = 3
"""If only the strongest inputs can be taken, weaker ones than this are picked by chance."""
MAX_CELLS = 20_000_000
"""Of the real variables, which are held in memory at once."""


def calibration_of(
    model: Model, dataset: Dataset, precedent: Precedent, rng: np.random.Generator
) -> Calibration:
    key = precedent.key or key_of(dataset)
    declared = {}
    allowed = budget.statistics_allowed(dataset.n_people)
    analyses = analyses_to_keep(model.recipe.analyses, dataset.schema, model.design, model.people)
    for analysis in analyses:
        statistics = analysis.statistics(analysed_rows(dataset))
        if statistics is not None:
            declared[analysis.title] = statistics
            allowed -= len(statistics)
    calibration = Calibration(declared=declared, precedent=precedent, key=key)

    plan = model.structure.plan
    columns = in_order_of(plan, dataset.schema, dataset.compared.columns)
    real = dataset.sample(MAX_CELLS // max(len(columns), 1), np.random.default_rng(0))
    variables = variables_of(real, columns)
    links = links_of(variables, plan, dataset.schema, model.design)
    variables, links, real_lines = _real_lines(real, variables, links)
    if not variables:
        return calibration

    slopes = np.concatenate([line.scores for line in real_lines])
    margins = sum(line.margins for line in real_lines)
    is_cut_short = links.sum(axis=1).max() > _most_inputs(links, real.n_people)
    exposed_share = min((precedent.changed_people or np.inf) / dataset.n_people, 1)
    least_threshold = THRESHOLD_AMONG_MANY if is_cut_short else 0
    blur = budget.least_harmful_blur(slopes, margins, allowed, exposed_share, least_threshold)
    shown_share = budget.share_to_show(margins + len(slopes), allowed, exposed_share)
    calibration = calibration.model_copy(update={"shown_share": shown_share})
    if blur is None:
        return calibration.model_copy(update={"is_within_budget": False})
    noise_of_means = max(blur.noise, budget.noise_of_means(len(variables), dataset.n_people))
    blur = blur.model_copy(update={"noise_of_means": noise_of_means})

    z = standard_scores(variables, real.values, real.n_rows)
    noise = SecretNoise.of(key, variables, z.T @ z / len(z), blur)
    lines = [
        line.blurred(blur, noise, _unrelated(position, variables, links))
        for position, line in enumerate(real_lines)
    ]
    blurred = np.concatenate([line.blurred_scores(blur, noise) for line in real_lines])
    squared_error = np.square(blurred - slopes).sum() + margins * blur.noise**2
    calibration = calibration.model_copy(
        update={
            "variables": variables,
            "lines": lines,
            "blur": blur,
            "dropped_slopes": int(np.count_nonzero(blurred == 0)),
            "squared_error": squared_error / (margins + len(slopes)),
        }
    )
    spare = allowed * exposed_share - margins - len(slopes)
    if not blur.is_exact or spare < 1:
        return calibration
    contrasts = missed_contrasts(model, calibration, real, spare, rng)
    return calibration.model_copy(update={"contrasts": contrasts})


def _real_lines(
    real: Dataset, variables: list[Variable], links: Array
) -> tuple[list[Variable], Array, list[RealLine]]:
    """Without the variables that are sums of others, and so need no line."""
    z = standard_scores(variables, real.values, real.n_rows)
    covariance = z.T @ z / len(z)
    most = _most_inputs(links, real.n_people)
    lines = [
        RealLine.of(position, np.flatnonzero(candidates), most, z, covariance, real.people)
        for position, candidates in enumerate(links)
    ]
    needed = [position for position, line in enumerate(lines) if not line.is_identity]
    if len(needed) == len(variables):
        return variables, links, lines
    variables = [variables[position] for position in needed]
    return _real_lines(real, variables, links[np.ix_(needed, needed)])


def _most_inputs(links: Array, people: int) -> int:
    candidates = links.sum(axis=1)
    most = min(candidates.max(initial=0), people // MIN_PEOPLE_PER_INPUT)
    while candidates.clip(max=most).sum() > MAX_SLOPES:
        most -= 1
    return int(most)


def _unrelated(position: int, variables: list[Variable], links: Array) -> list[int]:
    column = variables[position].column
    return [
        earlier
        for earlier in range(position)
        if not links[position, earlier] and variables[earlier].column != column
    ]
