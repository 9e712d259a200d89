"""How much of the real table's statistics a release may keep, given its number of people.

Someone who knows the population can trace its members by p exact statistics of n people, with an
AUC of about Φ(√(p / 2n)) (Homer et al. 2008, Dwork et al. 2015). Noise of σ standard errors makes
a statistic count as 1 / (1 + σ²). So the budget is a number of exact statistics.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr

from causynth.records import Array
from causynth.synthesis.calibration.targets import Blur, Precedent

STATISTICS_PER_PERSON = 0.11
"""The default. It gives an AUC of 0.593, just under the gate's default limit."""
USUAL_CHANGED_PEOPLE = 20
"""The fewest by whom two releases differ under the gate's default."""
THRESHOLDS = np.array([0, 1, 1.5, 2, 2.5, 3, 3.5, 4])
"""In standard deviations of a blurred slope. Past the last, chance selects next to none."""
NOISES = np.arange(81) / 20
"""In standard errors. The steps are finer than anyone could tell."""
BLURS = [
    Blur(noise=noise, threshold=threshold * np.hypot(1, noise))
    for threshold in THRESHOLDS
    for noise in NOISES
]
MIN_SMOOTHING = 0.5
"""In standard errors. A slope this near to the threshold might have fallen on its other side."""
WEIGHT_OF_VISITS = 4
"""A panel is analysed by regressing what changes, so a squared error there counts as so many
between traits. Such a statistic then varies about half as much as theirs."""
WEIGHTS_OF_OUTCOME = (16, 4, 2)
"""The same for the outcome of a table without visits, and for slopes on the treatment. A greater
one only hurts the others."""
CLEAR_SLOPE = 4
SIGNIFICANT_SLOPE = 2
"""In standard errors. The gate wants clear ones to stay significant."""
MAX_FURTHER_LOSSES = 0.5
"""Of clear slopes, to spare the outcome. So none is likely to go."""
MAX_TRADED_SHARE = 0.2
"""Of the clear slopes, to spare effects. The gate lets a quarter go, and some go under any blur."""
MAX_SHARE_OF_A_LINKED_TABLE = 0.5
"""Of the budget, unless the main table needs more. Such a need leaves room for the others."""


def people_to_hide(statistics: int, per_person: float) -> int:
    return math.ceil(statistics / per_person)


def shares_of_tables(needs: Array, per_person: float) -> Array:
    """Of a person's budget. `needs` are each table's statistics per person, the main one's first.

    Shares in proportion blur all alike. But a table of few people must not blur everyone's rows.
    """
    most = max(needs[0], MAX_SHARE_OF_A_LINKED_TABLE * per_person)
    weights = needs.clip(max=most)
    return weights / (weights.sum() or 1)


@dataclass(frozen=True)
class Claim:
    """Statistics that are blurred alike."""

    slopes: Array
    """In standard errors. They may be dropped."""
    always_kept: int
    """How many others there are."""
    effects: int = 0
    """How many of those are the treatment's effects."""

    def costs(self, blur: Blur) -> tuple[float, float]:
        """How many noisy statistics the blur leaves, and their squared error."""
        chances, selection = _chances_of_keeping(self.slopes, blur)
        kept = self.always_kept + chances.sum()
        error = kept * blur.noise**2 + (1 - chances) @ np.square(self.slopes)
        return kept + selection.sum(), error

    @cached_property
    def costs_of_all_blurs(self) -> Array:
        """Those two × the `BLURS`."""
        return np.array([self.costs(blur) for blur in BLURS]).T

    @property
    def clear_slopes(self) -> Array:
        return self.slopes[np.abs(self.slopes) >= CLEAR_SLOPE]

    def clear_losses(self, blur: Blur) -> float:
        """How many clear slopes may be expected to be dropped, or to lose their significance."""
        to_pass = Blur(noise=blur.noise, threshold=max(blur.threshold, SIGNIFICANT_SLOPE))
        chances, _ = _chances_of_keeping(self.clear_slopes, to_pass)
        return float((1 - chances).sum())

    def stray_effects(self, blur: Blur) -> float:
        """How many effects may be expected to leave their real 95% intervals."""
        if not blur.noise:
            return 0.0
        return float(self.effects * 2 * ndtr(-SIGNIFICANT_SLOPE / blur.noise))


@dataclass(frozen=True)
class Allowance:
    """What is left of the budget."""

    people: int
    per_person: float
    statistics: float
    exposed_share: float
    """1, or the share of the people who are not also in an earlier release. Subtracting that
    leaves only them, and the noise, to hide among."""

    @classmethod
    def of(cls, people: int, per_person: float, precedent: Precedent) -> Self:
        exposed = min(precedent.changed_people or people, people)
        return cls(people, per_person, per_person * people, exposed / people)

    def less(self, exact_statistics: int) -> Self:
        return replace(self, statistics=self.statistics - exact_statistics)

    def blurs_sparing_the_outcome(
        self, ordinary: Claim, of_outcome: Claim, least_threshold: float
    ) -> tuple[Blur, Blur] | None:
        """By the greatest weight that costs no more clear slopes than it saves effects."""
        even = self.least_harmful_blurs(ordinary, of_outcome, 1, least_threshold)
        if even is None:
            return None
        most_to_trade = MAX_TRADED_SHARE * len(ordinary.clear_slopes)
        for weight in WEIGHTS_OF_OUTCOME:
            blurs = self.least_harmful_blurs(ordinary, of_outcome, weight, least_threshold)
            if blurs is None:
                continue
            lost = ordinary.clear_losses(blurs[0]) - ordinary.clear_losses(even[0])
            saved = of_outcome.stray_effects(even[1]) - of_outcome.stray_effects(blurs[1])
            if lost <= MAX_FURTHER_LOSSES or lost <= min(saved + MAX_FURTHER_LOSSES, most_to_trade):
                return blurs
        return even

    def least_harmful_blurs(
        self, ordinary: Claim, favoured: Claim, weight: float, least_threshold: float
    ) -> tuple[Blur, Blur] | None:
        """Those with the least squared error, of all that stay within the allowance.

        The favoured errors count `weight` times, and their blur is never the greater.
        """
        first_tried = np.searchsorted(THRESHOLDS, least_threshold) * len(NOISES)
        blurs = BLURS[first_tried:]
        noises, thresholds = np.array([(blur.noise, blur.threshold) for blur in blurs]).T
        discounts = self.exposed_share + np.square(noises)
        kept, errors = ordinary.costs_of_all_blurs[:, first_tried:]
        favoured_kept, favoured_errors = favoured.costs_of_all_blurs[:, first_tried:]

        # From here on, the ordinary blur × the favoured one.
        is_allowed = np.add.outer(kept / discounts, favoured_kept / discounts) <= self.statistics
        is_allowed &= np.greater_equal.outer(noises, noises)
        is_allowed &= np.greater_equal.outer(thresholds, thresholds)
        if not is_allowed.any():
            return None
        harms = np.where(is_allowed, np.add.outer(errors, weight * favoured_errors), np.inf)
        first, second = np.unravel_index(harms.argmin(), harms.shape)
        return blurs[first], blurs[second]

    def spare_beside(self, exact_statistics: int) -> float:
        return self.statistics * self.exposed_share - exact_statistics

    def share_to_show(self, statistics: int) -> float:
        """The share of the people whose own statistics are as noisy as so many have to be."""
        noise_variance = max(statistics / max(self.statistics, 1) - self.exposed_share, 0)
        return 1 / (1 + noise_variance)

    def noise_of_means(self, means: int) -> float:
        """Enough that the column sums of any two releases hide the few who joined between them.

        Their difference has the variance of those people, and that of both releases' noise.
        """
        missing_people = max(people_to_hide(means, self.per_person) - USUAL_CHANGED_PEOPLE, 0)
        needed = np.sqrt(missing_people / (2 * self.people))
        return float(NOISES[needed <= NOISES].min(initial=NOISES[-1]))


def _chances_of_keeping(slopes: Array, blur: Blur) -> tuple[Array, Array]:
    """Each slope's chance of passing the threshold, and what that choice itself discloses.

    The second is the jump at the threshold times the density there (Stein's lemma).
    """
    width = max(blur.noise, MIN_SMOOTHING)
    beyond_ends = (np.array([slopes, -slopes]) - blur.threshold) / width
    chances = ndtr(beyond_ends).sum(axis=0)
    densities = np.exp(-np.square(beyond_ends) / 2).sum(axis=0) / (np.sqrt(2 * np.pi) * width)
    return chances, blur.threshold * densities
