"""The differences between subgroups that the model misses most, as far as the budget goes."""

from collections.abc import Iterator

import numpy as np

from causynth.data.dataset import Dataset
from causynth.records import Array
from causynth.synthesis.calibration.equations import residuals_of
from causynth.synthesis.calibration.targets import Calibration, Contrast, standard_scores
from causynth.synthesis.model import Model
from causynth.synthesis.sampling import sample_values

PILOT_ROWS = 10_000
"""The model's own statistics are read from so many rows."""
MAX_REAL_ROWS = 200_000
"""More would take long, and the pilot could not show the finer gaps."""
MIN_SUBGROUP_PEOPLE = 50
"""A covariance among fewer is mostly noise, and says much about each of them."""
MIN_WITNESSES = 10
"""A product of rare things rests on a few rows, however large its subgroup, and describes them."""
MAX_CONTRASTS = 200
"""Each slows the choice of rows."""
MAX_COST = 4.0
"""A gap that is picked for its size may be chance, and then discloses its square. One of over two
standard errors is more likely the model's fault, and discloses no more than any statistic."""


def missed_contrasts(
    model: Model, calibration: Calibration, real: Dataset, spare: float, rng: np.random.Generator
) -> list[Contrast]:
    """`spare` is the number of statistics that the budget still allows."""
    real = real.sample(MAX_REAL_ROWS, rng)
    pilot = sample_values(model, PILOT_ROWS, rng, do={})
    real_z = standard_scores(calibration.variables, real.values, real.n_rows)
    pilot_z = standard_scores(calibration.variables, pilot, PILOT_ROWS)
    gaps = sorted(_gaps(calibration, real_z, pilot_z, real.people), key=lambda pair: -pair[0])
    contrasts = []
    for gap, fields in gaps[:MAX_CONTRASTS]:
        spare -= min(gap**2, MAX_COST)
        if spare < 0:
            break
        contrasts.append(Contrast(**fields))
    return contrasts


def _gaps(
    calibration: Calibration, real: Array, pilot: Array, people: Array
) -> Iterator[tuple[float, dict]]:
    """The fields of each contrast, after how many standard errors the model is off in it."""
    n_people = people.max() + 1
    # With a constant among the factors, a product of two may be a single residual.
    real_factors, pilot_factors = (
        np.column_stack([residuals_of(calibration.lines, z), np.ones(len(z))])
        for z in (real, pilot)
    )
    constant = len(calibration.lines)
    for split in range(constant):
        cut = _even_cut(real[:, split])
        is_over = real[:, split] > cut
        if min(len(np.unique(people[side])) for side in (is_over, ~is_over)) < MIN_SUBGROUP_PEOPLE:
            continue
        share = is_over.mean()
        targets, variances = _moments(real_factors, is_over - share)
        is_shared = _witnesses(real_factors, is_over - share) >= MIN_WITNESSES
        modelled, model_variances = _moments(pilot_factors, (pilot[:, split] > cut) - share)
        errors = np.sqrt(np.maximum(variances, model_variances) * (1 / n_people + 1 / PILOT_ROWS))
        gaps = np.abs(targets - modelled) / np.where(errors > 0, errors, np.inf)
        gaps = np.where(is_shared & _is_allowed(calibration, split), gaps, 0)
        for flat in np.argsort(-gaps, axis=None)[:MAX_CONTRASTS]:
            pair = np.unravel_index(flat, gaps.shape)
            if not gaps[pair]:
                break
            factors = [int(factor) for factor in pair if factor != constant]
            subgroup = {"split": split, "cut": cut, "share": share}
            yield float(gaps[pair]), subgroup | {"factors": factors, "target": targets[pair]}


def _even_cut(values: Array) -> float:
    """Halfway between the two neighbouring values that part the rows most evenly."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return np.inf
    last_below = np.abs(np.cumsum(counts)[:-1] - len(values) / 2).argmin()
    return float(distinct[last_below : last_below + 2].mean())


def _moments(factors: Array, side: Array) -> tuple[Array, Array]:
    """The mean and the variance of each product of two factors and the side."""
    signed = factors * side[:, None]
    means = signed.T @ factors / len(factors)
    squares = np.square(signed).T @ np.square(factors) / len(factors)
    return means, (squares - np.square(means)).clip(0)


def _witnesses(factors: Array, side: Array) -> Array:
    """For each product, as many equal rows as would make its variance so certain (Kish)."""
    squares = np.square(factors)
    signed = squares * np.square(side)[:, None]
    fourths = np.square(signed).T @ np.square(squares)
    return np.square(signed.T @ squares) / np.where(fourths > 0, fourths, np.inf)


def _is_allowed(calibration: Calibration, split: int) -> Array:
    """Each pair of factors once, if the last of the three variables may depend on the others."""
    count = len(calibration.lines)
    may_depend = np.eye(count + 1, dtype=bool)
    may_depend[:, count] = True
    for position, line in enumerate(calibration.lines):
        may_depend[position, line.inputs] = True
    first, second = np.indices(may_depend.shape)
    last = np.maximum(split, np.where(second == count, first, second))
    is_linked = may_depend[last, split] & may_depend[last, first] & may_depend[last, second]
    return is_linked & (first <= second) & (first < count)
