"""How much of the real table's statistics a release may keep, given its number of people.

Someone who knows the population can trace its members by p exact statistics of n people, with an
AUC of about Φ(√(p / 2n)) (Homer et al. 2008, Dwork et al. 2015). Noise of σ standard errors makes
a statistic count as 1 / (1 + σ²). So the budget is a number of exact statistics.
"""

import math
from itertools import product

import numpy as np
from scipy.stats import norm

from causynth.records import Array
from causynth.synthesis.calibration.targets import Blur

STATISTICS_PER_PERSON = 0.11
"""It gives an AUC of 0.593, just under the gate's default limit."""
USUAL_CHANGED_PEOPLE = 20
"""The fewest by whom two releases differ under the gate's default."""
THRESHOLDS = np.array([0, 1, 1.5, 2, 2.5, 3, 3.5, 4])
"""In standard deviations of a blurred slope. Past the last, chance selects next to none."""
NOISES = np.arange(81) / 20
"""In standard errors. The steps are finer than anyone could tell."""
MIN_SMOOTHING = 0.5
"""In standard errors. A slope this near to the threshold might have fallen on its other side."""


def statistics_allowed(people: int) -> float:
    return STATISTICS_PER_PERSON * people


def people_to_hide(statistics: int) -> int:
    return math.ceil(statistics / STATISTICS_PER_PERSON)


def least_harmful_blur(
    slopes: Array, margins: int, allowed: float, exposed_share: float, least_threshold: float
) -> Blur | None:
    """The blur with the least squared error, of those that disclose at most `allowed` statistics.

    `slopes` are in standard errors, and `margins` counts the means and spreads. `exposed_share` is
    1, or that of the people who are not also in an earlier release, which could be subtracted.
    """
    best = None
    least_error = np.inf
    for threshold, noise in product(THRESHOLDS[least_threshold <= THRESHOLDS], NOISES):
        blur = Blur(noise=noise, threshold=threshold * np.hypot(1, noise))
        kept, selection = _chances_of_keeping(slopes, blur)
        disclosed = (margins + kept.sum() + selection.sum()) / (exposed_share + noise**2)
        error = (margins + kept.sum()) * noise**2 + (1 - kept) @ np.square(slopes)
        if disclosed <= allowed and error < least_error:
            best = blur
            least_error = error
    return best


def share_to_show(statistics: int, allowed: float, exposed_share: float) -> float:
    """The share of the people whose own statistics are as noisy as the budget asks of these."""
    noise_variance = max(statistics / max(allowed, 1) - exposed_share, 0)
    return 1 / (1 + noise_variance)


def noise_of_means(means: int, people: int) -> float:
    """Enough that the column sums of two releases do not describe the few who joined between them.

    The difference has the variance of those people, and that of both releases' noise.
    """
    missing_people = means / STATISTICS_PER_PERSON - USUAL_CHANGED_PEOPLE
    needed = np.sqrt(max(missing_people, 0) / (2 * people))
    return float(NOISES[needed <= NOISES].min(initial=NOISES[-1]))


def _chances_of_keeping(slopes: Array, blur: Blur) -> tuple[Array, Array]:
    """Each slope's chance of passing the threshold, and what that choice itself discloses.

    The second is the jump at the threshold times the density there (Stein's lemma).
    """
    width = max(blur.noise, MIN_SMOOTHING)
    beyond_ends = (np.array([slopes, -slopes]) - blur.threshold) / width
    chances = norm.cdf(beyond_ends).sum(axis=0)
    densities = norm.pdf(beyond_ends).sum(axis=0) / width
    return chances, blur.threshold * densities
