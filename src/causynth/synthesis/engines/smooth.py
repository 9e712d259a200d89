"""The engine for small and numeric tables: Bayesian smooth regressions with a learned noise shape."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.special import chdtrc, ndtri

from causynth.records import Array
from causynth.settings import Settings
from causynth.synthesis.engines.base import NumberMechanism, Role, Task
from causynth.synthesis.engines.marginal import Marginal
from causynth.synthesis.engines.regression import Regression, Regressor
from causynth.synthesis.engines.shapes import SCORES, efficient, noise_shape
from causynth.synthesis.engines.splits import TreeCategory

MAX_ROWS = 20_000
SIMULATED_ROWS = 8_000
QUANTILES = 50
MIN_UNITS = 20
MIN_SHAPE_ROWS = 60
"""Fewer residuals say too little about their density to weight rows by it."""
MISFIT = 1.0
"""The Kolmogorov statistic past which the marginal is corrected."""


class Options(Settings):
    pass


class Number(NumberMechanism):
    """number = warp(mean(parents) + scale(parents) × residual(noise))."""

    centre: float
    spread: float
    mean: Regression
    log_scale: Regression
    scale_range: tuple[float, float]
    residuals: Array
    """The residual at each normal score in `SCORES`."""
    warp: tuple[Array, Array] | None = None
    arm: int | None = None
    """The parent that is the treatment, if it has levels."""
    arm_shifts: Array = np.empty(0)

    @classmethod
    def fit(cls, task: Task) -> Self:
        x, y = task.x, task.y
        centre, spread = y.mean(), y.std() or 1.0
        standard, regressor = (y - centre) / spread, Regressor(x, task.levels, task.roles)
        terms = regressor.select(standard, "mean")
        mean, leverage = regressor.fit(standard, "mean", terms)
        size = np.abs(_held_out(standard - mean.predict(x), leverage)) + 1e-9
        size /= size.mean()
        log_scale = regressor.fit(size, "scale", regressor.select(size, "scale"))[0]
        scale = np.exp(log_scale.predict(x))
        precision = scale**-2 / np.mean(scale**-2)
        if scale.std() > 0.05:
            mean, leverage = regressor.fit(standard, "mean", terms, precision)
        # An outcome keeps least squares, because an effect is a difference of means.
        for _ in range(2 if task.parents and len(y) >= MIN_SHAPE_ROWS and Role.TREATMENT not in task.roles else 0):
            held = _held_out(standard - mean.predict(x), leverage)
            mean = regressor.fit(standard - held + efficient(held / scale) * scale, "mean", terms, precision)[0]
        rest = standard - mean.predict(x)
        residuals = _held_out(rest, leverage)
        # The noise makes up the variance that the mean leaves, which lies between the fitted and the held-out error.
        left = np.clip(1 - np.var(standard - rest), rest.var(), max(residuals.var(), rest.var()))
        mechanism = cls(
            centre=centre + spread * rest.mean(),
            spread=spread,
            mean=mean,
            log_scale=log_scale,
            scale_range=(scale.min(), scale.max()),
            residuals=noise_shape(residuals / scale) * np.sqrt(left / np.mean(scale**2)),
        )
        repeated = np.tile(x, (-(-SIMULATED_ROWS // len(x)), 1))
        noise = (np.random.default_rng(task.seed).permutation(len(repeated)) + 0.5) / len(repeated)
        warp = _calibration(task, mechanism.draw(repeated, noise))
        return mechanism.model_copy(update={"warp": warp})._keeping_arm_means(task)

    def draw(self, x: Array, noise: Array) -> Array:
        return self._warped(self._latent(x, noise))

    def _latent(self, x: Array, noise: Array) -> Array:
        scale = np.exp(self.log_scale.predict(x).clip(*np.log(self.scale_range)))
        y = self.centre + self.spread * (self.mean.predict(x) + scale * np.interp(ndtri(noise), SCORES, self.residuals))
        return y if self.arm is None else y + self.arm_shifts[x[:, self.arm].astype(int)]

    def _warped(self, y: Array) -> Array:
        if self.warp is None:
            return y
        drawn, real = self.warp
        return np.interp(y, drawn, real) + y - y.clip(drawn[0], drawn[-1])

    def _keeping_arm_means(self, task: Task) -> Self:
        """Weighted fits and the warp move each arm's mean a little, and an effect is a difference of those."""
        arm = next(
            (j for j, parent in enumerate(task.parents) if parent.role == Role.TREATMENT and parent.levels), None
        )
        if arm is None:
            return self
        x, levels = task.x, task.levels[arm]
        codes, shifted = x[:, arm].astype(int), self.model_copy(update={"arm": arm, "arm_shifts": np.zeros(levels)})
        for _ in range(2 if self.warp else 1):
            expected = shifted._warped(shifted._latent(x, (np.arange(QUANTILES)[:, None] + 0.5) / QUANTILES)).mean(
                axis=0
            )
            gaps = np.bincount(codes, task.y - expected, levels) / np.bincount(codes, minlength=levels).clip(1)
            shifted = shifted.model_copy(update={"arm_shifts": shifted.arm_shifts + gaps - gaps[codes].mean()})
        return shifted


Category = TreeCategory[Regression]


def fit(tasks: Sequence[Task], options: Options) -> list[Number | Category]:
    capped = [task.on(np.random.default_rng(task.seed).permutation(len(task.rows))[:MAX_ROWS]) for task in tasks]
    return [_fit_category(task) if task.target.levels else Number.fit(_without_repeats(task)) for task in capped]


def _without_repeats(task: Task) -> Task:
    """One row for each unit, if the number recurs in step with a parent, as a person's traits do over visits.

    Repeats would pass for evidence, and a model that had learned the units by heart would be wild between them.
    """
    _, first, unit = np.unique(task.y, return_index=True, return_inverse=True)
    if MIN_UNITS <= len(first) < 0.8 * len(unit):
        for values in task.x.T[np.equal(task.levels, 0)]:
            if (values[first][unit] == values).all() and len(np.unique(values)) > 0.9 * len(first):
                return task.on(first)
    return task


def _fit_category(task: Task) -> Category:
    x = task.x

    def fit_split(rows: Array, upper: Array) -> Regression | None:
        if not task.parents:
            return None
        regressor, y = Regressor(x[rows], task.levels, task.roles), upper.astype(float)
        return regressor.fit(y, "logit", regressor.select(y, "logit"))[0]

    return Category.fit(task, fit_split)


def _calibration(task: Task, drawn: Array) -> tuple[Array, Array] | None:
    """A monotone map from the model's marginal to the real one, if they clearly differ.

    It restores what a location-scale model cannot hold: hard bounds, clusters and heaping.
    """
    y, n = np.sort(task.y), len(task.y)
    drawn = np.sort(drawn)
    marginal = Marginal.fit(y, task.shared)
    reached = np.searchsorted(y, y, side="left") + np.searchsorted(y, y, side="right")
    misfit = np.abs(np.searchsorted(drawn, y) / len(drawn) - reached / (2 * n)).max()
    if misfit * np.sqrt(n) < MISFIT and not _is_heaped(y, drawn, task.shared):
        return None
    return np.quantile(drawn, marginal.shares.clip(0.5 / n, 1 - 0.5 / n)), marginal.values


def _is_heaped(y: Array, drawn: Array, shared: Array) -> bool:
    """Whether shared values are more or less frequent than the sorted draws around them can explain (a χ² test).

    Draws past a shared end are heaped on it, so each end is also tested alone.
    """
    levels, counts = np.unique(y, return_counts=True)
    reached = np.searchsorted(drawn, (levels[1:] + levels[:-1]) / 2)
    expected, is_shared = np.diff(np.r_[0, reached, len(drawn)]) * len(y) / len(drawn), np.isin(levels, shared)
    tested, misfits = is_shared | (expected >= 3), np.square(counts - expected) / (expected + 1)
    at_ends = (misfits * is_shared)[[0, -1]].max()
    return bool(is_shared.any() and (chdtrc(tested.sum(), misfits[tested].sum()) < 1e-3 or chdtrc(1, at_ends) < 0.01))


def _held_out(residuals: Array, leverage: Array) -> Array:
    return residuals / (1 - leverage.clip(0, 0.8))
