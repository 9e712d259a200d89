"""Comparing the attack scores of members with those of held-out people.

One split compares two groups of people. Several come as complementary pairs of half splits, in
which each person is in once and out once, and is compared with themselves. More pairs narrow the
interval.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from scipy.stats import binom, rankdata

from causynth.analyses.intervals import Interval
from causynth.records import Array

Z_95 = 1.96
"""A 95% normal interval reaches this many standard errors to each side."""

# Each variance gains one pseudo-observation, as variable as its scale allows. Otherwise a handful
# of people who happen to agree would give an error of 0, and seem to prove something.
MAX_VARIANCE_OF_SHARE = 0.25
"""Of a value from 0 to 1."""
MAX_VARIANCE_OF_DIFFERENCE = 1.0
"""Of a value from −1 to 1."""


@dataclass(frozen=True)
class Estimate:
    """A value that is about normally distributed, and its standard error."""

    value: float
    error: float

    def interval(self, least: float = 0.0, most: float = 1.0) -> Interval:
        """The 95% interval, cut to the values that are possible."""
        margin = Z_95 * self.error
        low = np.clip(self.value - margin, least, most)
        high = np.clip(self.value + margin, least, most)
        return Interval(value=self.value, low=low, high=high)

    def exceeds(self, limit: float, alpha: float) -> bool:
        """A one-sided test at the level `alpha`."""
        lower_bound = self.value + ndtri(alpha) * self.error
        return bool(lower_bound > limit)


@dataclass(frozen=True)
class Contrast:
    """People's scores when they were in the training rows, and when they were out.

    If `paired`, both arrays are pairs of splits × people. Otherwise each is one row, of a
    different group of people.
    """

    inside: Array
    outside: Array
    paired: bool

    @classmethod
    def of(cls, scores: Array, members: Array, people: Array | None = None) -> "Contrast":
        """`scores` and `members` are splits × people.

        Anyone who lacks a score is left out, and so is anyone whom `people` does not mark.
        """
        is_kept = ~np.isnan(scores).any(axis=0)
        if people is not None:
            is_kept = is_kept & people
        scores = scores[:, is_kept]
        members = members[:, is_kept]

        if len(scores) == 1:
            is_member = members[0]
            return cls(scores[:, is_member], scores[:, ~is_member], paired=False)

        first_of_pair = scores[::2]
        second_of_pair = scores[1::2]
        is_in_first = members[::2]
        inside = np.where(is_in_first, first_of_pair, second_of_pair)
        outside = np.where(is_in_first, second_of_pair, first_of_pair)
        return cls(inside, outside, paired=True)

    @property
    def is_empty(self) -> bool:
        return self.inside.size == 0 or self.outside.size == 0

    def auc(self) -> Estimate:
        """The chance that a member outscores a held-out person, or if paired, their held-out self.

        A tie counts a half.
        """
        if not self.paired:
            return _delong_auc(self.inside[0], self.outside[0])
        wins = np.heaviside(self.inside - self.outside, 0.5)
        return _mean_over_pairs(wins, MAX_VARIANCE_OF_SHARE)

    def advantage(self) -> Estimate:
        """For scores of 0 or 1: the rate of success when in, less that when out."""
        if self.paired:
            return _mean_over_pairs(self.inside - self.outside, MAX_VARIANCE_OF_DIFFERENCE)
        difference = self.inside.mean() - self.outside.mean()
        variance = _variance_of_rate(self.inside) + _variance_of_rate(self.outside)
        return Estimate(float(difference), float(np.sqrt(variance)))

    def flagged(self, false_positive_rate: float) -> "Contrast":
        """1 for those whom an attacker accuses, if it may accuse this share of held-out people."""
        threshold = np.quantile(self.outside, 1 - false_positive_rate, method="higher")
        accused_inside = (self.inside > threshold).astype(float)
        accused_outside = (self.outside > threshold).astype(float)
        return Contrast(accused_inside, accused_outside, self.paired)

    def exceeds_by_factor(self, factor: float, alpha: float) -> bool:
        """For scores of 0 or 1: whether being in clearly multiplies the rate by over `factor`."""
        return count_exceeds(
            count=self.inside.sum(),
            size=self.inside.size,
            chance=self.outside.sum(),
            chance_size=self.outside.size,
            factor=factor,
            alpha=alpha,
        )


def count_exceeds(
    count: float, size: float, chance: float, chance_size: float, factor: float, alpha: float
) -> bool:
    """The exact test that the rate count / size is over `factor` times chance / chance_size.

    The events are rare, so both counts are Poisson. Given their total, the first is binomial.
    """
    total = round(count + chance)
    share_at_limit = factor * size / (factor * size + chance_size)
    p_value = binom.sf(round(count) - 1, total, share_at_limit)
    return bool(p_value < alpha)


def _delong_auc(inside: Array, outside: Array) -> Estimate:
    """The AUC of two independent groups, with DeLong's variance."""
    pooled_ranks = rankdata(np.concatenate([inside, outside]))
    inside_ranks, outside_ranks = np.split(pooled_ranks, [len(inside)])
    inside_placements = _placements(inside, inside_ranks, n_others=len(outside))
    outside_placements = _placements(outside, outside_ranks, n_others=len(inside))

    auc = float(inside_placements.mean())
    variance = _variance_of_mean(inside_placements, MAX_VARIANCE_OF_SHARE)
    variance += _variance_of_mean(outside_placements, MAX_VARIANCE_OF_SHARE)
    return Estimate(auc, float(np.sqrt(variance)))


def _placements(scores: Array, pooled_ranks: Array, n_others: int) -> Array:
    """For each person of one group, the share of the other group that they outscore."""
    others_outscored = pooled_ranks - rankdata(scores)
    return others_outscored / n_others


def _mean_over_pairs(values: Array, max_variance: float) -> Estimate:
    """The mean of pairs × people.

    People in one refit share its luck, so the error is the larger of two: that from all the
    values as if independent, and that from the pairs' means.
    """
    variance = _variance_of_mean(values, max_variance)
    n_pairs = len(values)
    if n_pairs > 1:
        pair_means = values.mean(axis=1)
        variance = max(variance, pair_means.var(ddof=1) / n_pairs)
    return Estimate(float(values.mean()), float(np.sqrt(variance)))


def _variance_of_mean(values: Array, max_variance: float) -> float:
    """Of independent values, with one pseudo-observation of `max_variance`."""
    n = values.size
    return (values.var() + max_variance / n) / n


def _variance_of_rate(successes: Array) -> float:
    """p (1 − p) / n, after one success and one failure are added, so that it is never 0."""
    n = successes.size + 2
    rate = (successes.sum() + 1) / n
    return rate * (1 - rate) / n
