"""A group's own level and slope in a column, for rows that have no order.

In training, each real group gets a draw from what its rows say of these. The column is then learned
given them, as any other input. New groups get fresh ones, so no real group's mean is released.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import stats

from causynth.analyses.mixed import MixedFit, posterior
from causynth.arrays import codes_of, frequent_levels, unit_sums
from causynth.data.columns import Column
from causynth.data.encoding import Encoder
from causynth.data.relations import Fraction, Polynomial
from causynth.records import Array, Name, Record
from causynth.synthesis.engines.signs import is_skewed_amount, softness_of
from causynth.synthesis.nested.helpers import Cells, helper_name, input_column
from causynth.synthesis.nested.learning import Lesson, Teacher
from causynth.synthesis.rows import Rows

MAX_LEVELS = 3
"""Of a category. Each of the commonest gets an effect of its own."""
MAX_INPUT_LEVELS = 8
MAX_FITTED_ROWS = 20_000
"""They give the variances well enough."""
MIN_GAIN_OF_A_LEVEL = 2.0
MIN_GAIN_OF_A_SLOPE = 6.0
"""In deviance. The first is AIC's charge, and the second is χ² at 5% on two parameters."""


class GroupEffect(Record):
    names: list[Name]
    """Of the level, and of the slope if there is one."""
    covariance: Array

    def fresh(self, groups: int, rng: np.random.Generator) -> Cells:
        drawn = rng.multivariate_normal(np.zeros(len(self.names)), self.covariance, groups)
        return dict(zip(self.names, drawn.T, strict=True))


@dataclass(frozen=True)
class _Target:
    title: str
    cells: Array
    x: Array
    along: Name | None
    """The input in which groups may differ by a slope."""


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
            sure = [each for each in step.inputs_of(name) if each not in step.doubtful]
            for target in _targets(teacher.schema.named[name], rows, sure, lesson):
                is_counted = counted & ~np.isnan(target.cells)
                drawn = _drawn_effects(target, rows, groups, is_counted, teacher.rng)
                if drawn is not None:
                    lesson, effect = _with_inputs(lesson, whose, name, target, drawn, groups)
                    effects.append(effect)
    return lesson, effects


def tamed(cells: Array) -> tuple[Array, float | None]:
    """A skewed amount's logarithm and its softness, or else the number itself."""
    present = cells[~np.isnan(cells)]
    if not (len(np.unique(present)) > 2 and is_skewed_amount(present)):
        return cells, None
    softness = softness_of(present)
    return np.arcsinh(cells / softness), softness


def _targets(column: Column, rows: Rows, parents: list[Name], lesson: Lesson) -> Iterator[_Target]:
    inputs = list(dict.fromkeys([*parents, *lesson.known]))
    blocks = [np.ones((rows.count, 1))]
    for variable in (each for name in inputs for each in rows.variables(name)):
        levels = MAX_INPUT_LEVELS if variable.levels else 0
        blocks.append(Encoder.fit(variable.values, levels).encode(variable.values))
    x = np.hstack(blocks)

    cells = rows.values[column.name]
    is_present = ~np.isnan(cells)
    if column.gaps:
        yield _Target(f"gaps in {column.name}", is_present.astype(float), x, None)
    if column.span is None and not column.is_numeric and len(column.points) > 2:
        for level in frequent_levels(cells[is_present], MAX_LEVELS):
            yield _Target(f"{column.name} {level + 1:.0f}", (cells == level).astype(float), x, None)
    elif is_present.any():
        numbers, _ = tamed(cells)
        yield _Target(str(column.name), numbers, x, _strongest(numbers, parents, rows, lesson))


def _strongest(numbers: Array, parents: list[Name], rows: Rows, lesson: Lesson) -> Name | None:
    """Of the complete numbers that vary within groups, the one that is most related."""
    is_present = ~np.isnan(numbers)
    strengths = {}
    for name in parents:
        column = rows.schema.named[name]
        if column.span and not column.gaps and name not in lesson.known:
            with np.errstate(all="ignore"):
                related = np.corrcoef(numbers[is_present], rows.values[name][is_present])[0, 1]
            strengths[name] = np.nan_to_num(abs(related))
    return max(strengths, key=strengths.__getitem__, default=None)


def _drawn_effects(
    target: _Target, rows: Rows, groups: Array, is_counted: Array, rng: np.random.Generator
) -> Array | None:
    """Groups × effects, or None if the groups do not differ."""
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
    if not plain_noise or len(fitted) * np.log(plain_noise) - fit.deviance < MIN_GAIN_OF_A_LEVEL:
        return None
    if target.along is not None:
        along = rows.values[target.along]
        with_slope = np.hstack([z, Encoder.fit(along).encode(along)])
        sloped = MixedFit.of(y[fitted], x, with_slope[fitted], units)
        if fit.deviance - sloped.deviance >= MIN_GAIN_OF_A_SLOPE:
            fit, z = sloped, with_slope

    z = z * is_counted[:, None]
    z_z = unit_sums(z[:, :, None] * z[:, None, :], groups)
    z_residuals = unit_sums(z * (y - target.x @ fit.weights)[:, None], groups)
    means, spreads = posterior(z_z, z_residuals, fit.effects_covariance, fit.noise)
    variances, directions = np.linalg.eigh(spreads)
    noise = np.sqrt(variances.clip(0)) * rng.standard_normal(means.shape)
    drawn = means + (directions @ noise[:, :, None])[:, :, 0]
    return _made_normal(drawn)


def _made_normal(effects: Array) -> Array:
    """In the same order and as spread. Fresh ones are normal, so the engine learns the shape."""
    scores = stats.norm.ppf(stats.rankdata(effects, axis=0) / (len(effects) + 1))
    return scores * effects.std(axis=0) / np.maximum(scores.std(axis=0), np.finfo(float).tiny)


def _with_inputs(
    lesson: Lesson, whose: str, column: Name, target: _Target, drawn: Array, groups: Array
) -> tuple[Lesson, GroupEffect]:
    names: list[Name] = [helper_name(f"{whose}'s level of", target.title)]
    if drawn.shape[1] > 1:
        names.append(helper_name(f"{whose}'s slope of", target.title))
    values: Cells = dict(zip(names, drawn[groups].T, strict=True))
    inputs = names[:1]
    relations = []
    if len(names) > 1 and target.along is not None:
        centre = lesson.values[target.along].mean()
        rise = Fraction(
            column=helper_name(f"{whose}'s rise in", target.title),
            sources=[names[1], target.along],
            dividend=Polynomial(powers=[[1, 1], [1, 0]], weights=[1, -centre]),
            divisor=Polynomial(powers=[[0, 0]], weights=[1]),
        )
        values[rise.column] = rise.compute(lesson.values | values)
        inputs = [*inputs, rise.column]
        relations.append(rise)
    helpers = [input_column(name, cells) for name, cells in values.items()]
    effect = GroupEffect(names=names, covariance=drawn.T @ drawn / (len(drawn) - 1))
    return lesson.adding(values, helpers, relations, {column: inputs}), effect
