"""Correcting a fitted number, so that its marginal and each arm's mean are those of the real rows."""

from abc import abstractmethod
from typing import Self

import numpy as np
from scipy.special import chdtrc

from causynth.records import Array
from causynth.synthesis.engines.base import FitRequest, NumberMechanism, Role
from causynth.synthesis.engines.marginal import Marginal

SIMULATED_ROWS = 8_000
QUANTILES = (np.arange(50)[:, None] + 0.5) / 50
MISFIT = 1.0
"""The Kolmogorov statistic past which the marginal is corrected."""


class Calibrated(NumberMechanism):
    """number = warp(a model's draw at a location that depends on the parents)."""

    logged: bool = False
    """Whether the location is a logarithm, so that parents multiply the number instead of adding to it."""
    warp: tuple[Array, Array] | None = None
    arm: int | None = None
    """The parent that is the treatment, if it has levels."""
    arm_shifts: Array = np.empty(0)

    @abstractmethod
    def unwarped(self, x: Array, noise: Array) -> Array:
        """The model's draw, its location moved by `shift`. `noise` may have a row for each of several draws."""

    def draw(self, x: Array, noise: Array) -> Array:
        return self.warped(self.unwarped(x, noise))

    def expected(self, x: Array) -> Array:
        return self.draw(x, QUANTILES).mean(axis=0)

    def shift(self, x: Array) -> Array | float:
        return 0.0 if self.arm is None else self.arm_shifts[x[:, self.arm].astype(int)]

    def warped(self, y: Array) -> Array:
        if self.warp is None:
            return y
        drawn, real = self.warp
        return np.interp(y, drawn, real) + y - y.clip(drawn[0], drawn[-1])

    def calibrated(self, request: FitRequest) -> Self:
        repeated = np.tile(request.x, (-(-SIMULATED_ROWS // len(request.rows)), 1))
        noise = (np.random.default_rng(request.seed).permutation(len(repeated)) + 0.5) / len(
            repeated
        )
        return self.model_copy(
            update={"warp": _warp(request, self.draw(repeated, noise))}
        )._keeping_arm_means(request)

    def _keeping_arm_means(self, request: FitRequest) -> Self:
        """Weighted fits and the warp move each arm's mean a little, and an effect is a difference of those."""
        arm = next(
            (
                j
                for j, each in enumerate(request.parents)
                if each.role == Role.TREATMENT and each.levels
            ),
            None,
        )
        if arm is None:
            return self
        x, levels = request.x, request.levels[arm]
        codes, shifted = (
            x[:, arm].astype(int),
            self.model_copy(update={"arm": arm, "arm_shifts": np.zeros(levels)}),
        )
        for _ in range(2 if self.warp else 1):
            real, expected = (
                np.bincount(codes, y, levels) for y in (request.y, shifted.expected(x))
            )
            if self.logged:
                gaps = np.log(real.clip(1e-300) / expected.clip(1e-300)).clip(-2, 2)
            else:
                gaps = (real - expected) / np.bincount(codes, minlength=levels).clip(1)
            shifted = shifted.model_copy(
                update={"arm_shifts": shifted.arm_shifts + gaps - gaps[codes].mean()}
            )
        return shifted


def _warp(request: FitRequest, drawn: Array) -> tuple[Array, Array] | None:
    """A monotone map from the model's marginal to the real one, if they clearly differ.

    It restores what a location-scale model cannot hold: hard bounds, clusters and heaping.
    """
    y, n = np.sort(request.y), len(request.y)
    drawn = np.sort(drawn)
    marginal = Marginal.fit(y, request.shared)
    reached = np.searchsorted(y, y, side="left") + np.searchsorted(y, y, side="right")
    misfit = np.abs(np.searchsorted(drawn, y) / len(drawn) - reached / (2 * n)).max()
    if misfit * np.sqrt(n) < MISFIT and not _is_heaped(y, drawn, request.shared):
        return None
    return np.quantile(drawn, marginal.shares.clip(0.5 / n, 1 - 0.5 / n)), marginal.values


def _is_heaped(y: Array, drawn: Array, shared: Array) -> bool:
    """Whether shared values are more or less frequent than the sorted draws around them can explain (a χ² test).

    Draws past a shared end are heaped on it, so each end is also tested alone.
    """
    levels, counts = np.unique(y, return_counts=True)
    reached = np.searchsorted(drawn, (levels[1:] + levels[:-1]) / 2)
    expected, is_shared = (
        np.diff(np.r_[0, reached, len(drawn)]) * len(y) / len(drawn),
        np.isin(levels, shared),
    )
    tested, misfits = is_shared | (expected >= 3), np.square(counts - expected) / (expected + 1)
    at_ends = (misfits * is_shared)[[0, -1]].max()
    return bool(
        is_shared.any()
        and (chdtrc(tested.sum(), misfits[tested].sum()) < 1e-3 or chdtrc(1, at_ends) < 0.01)
    )
