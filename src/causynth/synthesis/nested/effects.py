"""A group's own level and slope in a column, for rows that have no order.

In training, each real group gets a draw from what its rows say of these. The column is then learned
given them, as any other input. New groups get fresh ones, so no real group's mean is released.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from causynth.analyses.mixed import MixedFit, posterior
from causynth.arrays import codes_of, frequent_levels, unit_sums
from causynth.data.columns import Column
from causynth.data.encoding import Encoder
from causynth.records import Array, Name, Record
from causynth.synthesis.engines.signs import is_skewed_amount, softness_of
from causynth.synthesis.nested.helpers import Cells, helper_name, input_column
from causynth.synthesis.nested.learning import Lesson, Teacher
from causynth.synthesis.nested.slopes import Slopes, likely_slopes
from causynth.synthesis.rows import Rows

MAX_LEVELS = 3
"""Of a category. Each of the commonest gets an effect of its own."""
MAX_INPUT_LEVELS = 8
MAX_FITTED_ROWS = 20_000
"""They give the variances well enough."""
MIN_GAIN_OF_A_LEVEL = 2.0
"""In deviance. It is AIC's charge."""
SIGNIFICANCE_OF_SLOPES = 0.05
"""Of the likelihood ratio test. Needless slopes cost time, and widen clustered errors."""


class GroupEffect(Record):
    names: list[Name]
    """Of the level, and of any slopes."""
    covariance: Array

    def fresh(self, groups: int, rng: np.random.Generator) -> Cells:
        drawn = rng.multivariate_normal(np.zeros(len(self.names)), self.covariance, groups)
        return dict(zip(self.names, drawn.T, strict=True))


@dataclass(frozen=True)
class _Target:
    title: str
    cells: Array
    x: Array
    slopes: Sequence[Slopes] = ()
    """Those in which groups may differ. The first in which they do is kept."""


def with_effects(
    teacher: Teacher, lesson: Lesson, whose: str, names: list[Name], groups: Array, counted: Array
) -> tuple[Lesson, list[GroupEffect]]:
    """The effects on these columns, judged by the rows that are `counted`, as further inputs."""
    rows = Rows(teacher.schema, lesson.values, len(groups))
    effects = []
    for step in teacher.steps_of(names):
        for name in step.columns:
            if name in teacher.design.roots:
                continue
            # A treatment that does nothing on average may still differ between groups.
            doubtful = set(step.doubtful) - set(teacher.design.treatment)
            sure = [each for each in step.inputs_of(name) if each not in doubtful]
            column = teacher.schema.named[name]
            for target in _targets(column, rows, sure, teacher.design.treatment, lesson):
                is_counted = counted & ~np.isnan(target.cells)
                found = _drawn_effects(target, rows, groups, is_counted, teacher.rng)
                if found is not None:
                    lesson, effect = _with_inputs(lesson, whose, name, target, *found, groups)
                    effects.append(effect)
    return lesson, effects


def tamed(cells: Array) -> tuple[Array, float | None]:
    """A skewed amount's logarithm and its softness, or else the number itself."""
    present = cells[~np.isnan(cells)]
    if not (len(np.unique(present)) > 2 and is_skewed_amount(present)):
        return cells, None
    softness = softness_of(present)
    return np.arcsinh(cells / softness), softness


def _targets(
    column: Column, rows: Rows, parents: list[Name], treatment: list[Name], lesson: Lesson
) -> Iterator[_Target]:
    inputs = list(dict.fromkeys([*parents, *lesson.known]))
    blocks = [np.ones((rows.count, 1))]
    for variable in (each for name in inputs for each in rows.variables(name)):
        levels = MAX_INPUT_LEVELS if variable.levels else 0
        blocks.append(Encoder.fit(variable.values, levels).encode(variable.values))
    x = np.hstack(blocks)

    cells = rows.values[column.name]
    is_present = ~np.isnan(cells)
    if column.gaps:
        yield _Target(f"gaps in {column.name}", is_present.astype(float), x)
    if column.span is None and not column.is_numeric and len(column.points) > 2:
        for level in frequent_levels(cells[is_present], MAX_LEVELS):
            yield _Target(f"{column.name} {level + 1:.0f}", (cells == level).astype(float), x)
    elif is_present.any():
        numbers, _ = tamed(cells)
        varying = [name for name in parents if name not in lesson.known]
        slopes = list(likely_slopes(numbers, varying, treatment, rows))
        yield _Target(str(column.name), numbers, x, slopes)


def _drawn_effects(
    target: _Target, rows: Rows, groups: Array, is_counted: Array, rng: np.random.Generator
) -> tuple[Array, Slopes | None] | None:
    """Groups × effects, and the slopes among them. It is None if the groups do not differ."""
    cells = target.cells[is_counted]
    if len(cells) <= target.x.shape[1] or not np.ptp(cells):
        return None
    y = np.nan_to_num((target.cells - cells.mean()) / cells.std())
    z = np.ones((len(y), 1))
    fitted = np.flatnonzero(is_counted)[:MAX_FITTED_ROWS]
    x = target.x[fitted]
    units = codes_of(groups[fitted])
    fit = MixedFit.of(y[fitted], x, z[fitted], units)
    plain_noise = np.var(y[fitted] - x @ np.linalg.lstsq(x, y[fitted])[0])
    if not plain_noise:
        return None
    is_level_clear = len(fitted) * np.log(plain_noise) - fit.deviance >= MIN_GAIN_OF_A_LEVEL
    kept = None
    for slopes in target.slopes:
        with_slopes = np.hstack([z, slopes.regressors(rows.values[slopes.along])])
        sloped = MixedFit.of(y[fitted], x, with_slopes[fitted], units)
        further_variances = math.comb(with_slopes.shape[1] + 1, 2) - 1
        if (
            stats.chi2.sf(fit.deviance - sloped.deviance, further_variances)
            < SIGNIFICANCE_OF_SLOPES
        ):
            fit, z, kept = sloped, with_slopes, slopes
            break
    if not (is_level_clear or kept):
        return None

    z = z * is_counted[:, None]
    z_z = unit_sums(z[:, :, None] * z[:, None, :], groups)
    z_residuals = unit_sums(z * (y - target.x @ fit.weights)[:, None], groups)
    means, spreads = posterior(z_z, z_residuals, fit.effects_covariance, fit.noise)
    variances, directions = np.linalg.eigh(spreads)
    noise = np.sqrt(variances.clip(0)) * rng.standard_normal(means.shape)
    drawn = means + (directions @ noise[:, :, None])[:, :, 0]
    return _made_normal(drawn), kept


def _made_normal(effects: Array) -> Array:
    """In the same order and as spread. Fresh ones are normal, so the engine learns the shape."""
    scores = stats.norm.ppf(stats.rankdata(effects, axis=0) / (len(effects) + 1))
    return scores * effects.std(axis=0) / np.maximum(scores.std(axis=0), np.finfo(float).tiny)


def _with_inputs(
    lesson: Lesson,
    whose: str,
    column: Name,
    target: _Target,
    drawn: Array,
    slopes: Slopes | None,
    groups: Array,
) -> tuple[Lesson, GroupEffect]:
    of_slopes: list[Name] = [
        helper_name(f"{whose}'s slope {number} of", target.title)
        for number in range(1, drawn.shape[1])
    ]
    names: list[Name] = [helper_name(f"{whose}'s level of", target.title), *of_slopes]
    values: Cells = dict(zip(names, drawn[groups].T, strict=True))
    inputs = names[:1]
    relations = []
    if slopes:
        rise = slopes.rise(helper_name(f"{whose}'s rise in", target.title), of_slopes)
        values[rise.column] = rise.compute(lesson.values | values)
        inputs = [*inputs, rise.column]
        relations.append(rise)
    helpers = [input_column(name, cells) for name, cells in values.items()]
    effect = GroupEffect(names=names, covariance=drawn.T @ drawn / (len(drawn) - 1))
    return lesson.adding(values, helpers, relations, {column: inputs}), effect
