"""Correcting a fitted number, so that its marginal and each arm's mean are the real ones."""

import math
from abc import abstractmethod
from typing import Self

import numpy as np

from causynth.records import Array
from causynth.synthesis.engines.base import FitRequest, NumberMechanism
from causynth.synthesis.engines.warps import fit_warp, needs_warp

MIN_SIMULATED_ROWS = 8_000
"""The model's marginal is read from this many draws. Fewer would put their luck into the warp."""
N_EVEN_DRAWS = 50
"""A row's mean is taken over so many quantiles. More would reach further into the tails, and each
costs a draw of every row."""
EVEN_NOISE = (np.arange(N_EVEN_DRAWS)[:, None] + 0.5) / N_EVEN_DRAWS
WARPED_SHIFT_ROUNDS = 2
"""A warp bends a shift, so that one round leaves part of the gap."""
MAX_LOG_SHIFT = 2
MIN_ARM_TOTAL = 1e-300
"""An arm without any event would otherwise be shifted without end."""


class Calibrated(NumberMechanism):
    """number = warp(a model's draw at a location that depends on the parents)."""

    logged: bool = False
    """Whether the location is a logarithm, so that parents multiply the number."""
    is_ranked: bool = False
    """Whether it is a normal score, which only the warp makes a number."""
    warp: tuple[Array, Array] | None = None
    """Quantiles of the model's draws, and the real ones that they become."""
    arm: int | None = None
    """The parent that is the treatment, if it has levels."""
    arm_shifts: Array = np.empty(0)
    """What each of its levels adds to the location."""

    @abstractmethod
    def unwarped(self, x: Array, noise: Array) -> Array:
        """The model's draw, moved by `shift`. `noise` may have a row for each of several draws."""

    def draw(self, x: Array, noise: Array) -> Array:
        return self.warped(self.unwarped(x, noise))

    def expected(self, x: Array) -> Array:
        return self.draw(x, EVEN_NOISE).mean(axis=0)

    def describe(self) -> list[str]:
        if self.is_ranked:
            return ["Its ranks fitted better, so parents do not move its ends."]
        if self.warp is None:
            return []
        return ["Its draws did not match its real distribution, so they are mapped onto it."]

    def shift(self, x: Array) -> Array | float:
        if self.arm is None:
            return 0.0
        arms = x[:, self.arm].astype(int)
        return self.arm_shifts[arms]

    def warped(self, y: Array) -> Array:
        """A draw past an end of the warp stays past it, by less if the warp narrows the range."""
        if self.warp is None:
            return y
        drawn, real = self.warp
        overshoot = y - y.clip(drawn[0], drawn[-1])
        if np.ptp(drawn) > np.ptp(real):
            overshoot *= np.ptp(real) / np.ptp(drawn)
        return np.interp(y, drawn, real) + overshoot

    def calibrated(self, request: FitRequest) -> Self:
        """With a warp if it needs one, and with each arm's real mean if that was chosen."""
        drawn = self.draw(*_simulated_inputs(request))
        mechanism = self
        if self.is_ranked or needs_warp(request.y, drawn, request.shared):
            warp = fit_warp(request.y, drawn, request.shared)
            mechanism = self.model_copy(update={"warp": warp})
        if request.choice.arm is None:
            return mechanism
        return mechanism._keeping_arm_means(request, request.choice.arm)

    def _keeping_arm_means(self, request: FitRequest, arm: int) -> Self:
        """Weighted fits and the warp move each arm's mean, and an effect is their difference."""
        x = request.x
        arms = x[:, arm].astype(int)
        shifts = np.zeros(request.levels[arm])
        shifted = self.model_copy(update={"arm": arm, "arm_shifts": shifts})
        rounds = 1 if self.warp is None else WARPED_SHIFT_ROUNDS
        for _ in range(rounds):
            gaps = self._arm_gaps(request.y, shifted.expected(x), arms, len(shifts))
            overall_gap = gaps[arms].mean()
            shifts = shifts + gaps - overall_gap
            shifted = shifted.model_copy(update={"arm_shifts": shifts})
        return shifted

    def _arm_gaps(self, real: Array, expected: Array, arms: Array, n_arms: int) -> Array:
        """Each arm's real mean less its expected one, on the scale of the location."""
        real_totals = np.bincount(arms, real, minlength=n_arms)
        expected_totals = np.bincount(arms, expected, minlength=n_arms)
        if self.logged:
            ratios = real_totals.clip(MIN_ARM_TOTAL) / expected_totals.clip(MIN_ARM_TOTAL)
            return np.log(ratios).clip(-MAX_LOG_SHIFT, MAX_LOG_SHIFT)
        sizes = np.bincount(arms, minlength=n_arms)
        return (real_totals - expected_totals) / sizes.clip(1)


def _simulated_inputs(request: FitRequest) -> tuple[Array, Array]:
    """Copies of the real parents, and evenly spread noise in a random order."""
    copies = math.ceil(MIN_SIMULATED_ROWS / len(request.rows))
    x = np.tile(request.x, (copies, 1))
    ranks = np.random.default_rng(request.seed).permutation(len(x))
    return x, (ranks + 0.5) / len(x)
