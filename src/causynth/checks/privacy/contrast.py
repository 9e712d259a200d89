"""Comparing the attack scores of members with those of held-out people.

One split compares two groups of people. Several come as complementary pairs of half splits, in which
each person is in once and out once and is compared with themselves. More pairs narrow the interval.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from scipy.stats import binom, rankdata

from causynth.checks.findings import Interval
from causynth.records import Array


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float

    def interval(self, least: float = 0.0, most: float = 1.0) -> Interval:
        low, high = np.clip(self.value + np.array([-1.96, 1.96]) * self.error, least, most)
        return Interval(value=self.value, low=low, high=high)

    def exceeds(self, limit: float, alpha: float) -> bool:
        """A one-sided test."""
        return bool(self.value + ndtri(alpha) * self.error > limit)


@dataclass(frozen=True)
class Contrast:
    """Scores when in and when out: pairs × people if `paired`, or else one row for each group."""

    inside: Array
    outside: Array
    paired: bool

    @classmethod
    def of(cls, scores: Array, members: Array, people: Array | None = None) -> "Contrast":
        """`scores` and `members` are splits × people. People without a score, or not chosen, are left out."""
        chosen = ~np.isnan(scores).any(axis=0) & (True if people is None else people)
        scores, members = scores[:, chosen], members[:, chosen]
        if len(scores) == 1:
            return cls(scores[:, members[0]], scores[:, ~members[0]], paired=False)
        first, second, in_first = scores[::2], scores[1::2], members[::2]
        return cls(
            np.where(in_first, first, second), np.where(in_first, second, first), paired=True
        )

    @property
    def is_empty(self) -> bool:
        return not (self.inside.size and self.outside.size)

    def auc(self) -> Estimate:
        """The chance that a member outscores a held-out person, or when paired, their held-out self."""
        if self.paired:
            return _mean_over_pairs(
                (np.sign(self.inside - self.outside) + 1) / 2, spread_floor=0.25
            )
        inside, outside = self.inside[0], self.outside[0]
        ranks = rankdata(np.r_[inside, outside])
        above = (ranks[: len(inside)] - rankdata(inside)) / len(outside)
        below = (ranks[len(inside) :] - rankdata(outside)) / len(inside)
        # DeLong's variance, with one pseudo-observation so that a handful of people prove nothing.
        variance = sum((part.var() + 0.25 / len(part)) / len(part) for part in (above, below))
        return Estimate(float(above.mean()), float(np.sqrt(variance)))

    def advantage(self) -> Estimate:
        """For scores of 0 or 1: the rate of success when in, less that when out."""
        if self.paired:
            return _mean_over_pairs(self.inside - self.outside, spread_floor=1.0)
        adjusted = [
            ((part.sum() + 1) / (part.size + 2), part.size + 2)
            for part in (self.inside, self.outside)
        ]
        variance = sum(rate * (1 - rate) / size for rate, size in adjusted)
        return Estimate(float(self.inside.mean() - self.outside.mean()), float(np.sqrt(variance)))

    def flagged(self, false_positive_rate: float) -> "Contrast":
        """Who an attacker accuses if it may be wrong about this share of held-out people."""
        threshold = np.quantile(self.outside, 1 - false_positive_rate, method="higher")
        return Contrast(
            1.0 * (self.inside > threshold), 1.0 * (self.outside > threshold), self.paired
        )

    def is_multiple(self, factor: float, alpha: float) -> bool:
        return count_exceeds(
            self.inside.sum(),
            self.inside.size,
            self.outside.sum(),
            self.outside.size,
            factor,
            alpha,
        )


def count_exceeds(
    count: float, size: float, chance: float, chance_size: float, factor: float, alpha: float
) -> bool:
    """The exact test that one rate of rare events is over `factor` times another."""
    share = factor * size / (factor * size + chance_size)
    return bool(binom.sf(round(count) - 1, round(count + chance), share) < alpha)


def _mean_over_pairs(values: Array, spread_floor: float) -> Estimate:
    """People in one refit share its luck, so the error is the larger of that within and between pairs."""
    within = (values.var() + spread_floor / values.size) / values.size
    between = values.mean(axis=1).var(ddof=1) / len(values) if len(values) > 1 else 0.0
    return Estimate(float(values.mean()), float(np.sqrt(max(within, between))))
