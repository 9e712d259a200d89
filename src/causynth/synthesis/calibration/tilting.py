"""Choosing some of a pool of rows, so that given sums come out right.

Each row gets a chance of being chosen, as near to equal as the sums allow (logit calibration,
Deville and Särndal 1992). Rows are drawn by those chances, and then swapped until the sample's own
sums agree. Every chosen row is one of the pool's, so whatever holds in each row still holds.
"""

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit

from causynth.data.nesting import places_within
from causynth.records import Array

MIN_VARIANCE_SHARE = 1e-8
"""Of the largest. A direction with less is a statistic that the others already fix."""
RIDGE = 3e-3
"""For each chosen row. It keeps the chances moderate where the pool cannot close a gap."""
MAX_TILT_STEPS = 200
MAX_GAP = 2e-4
"""Of a mean, in standard deviations. It is a fifth of the standard error of a million rows."""
MAX_LOG_ODDS = 50
"""Chances are then 0 or 1 to within rounding."""
SWAP_CANDIDATES = 96
"""On each side. The best of few pairs is an ordinary pair, so swaps do not favour extreme rows."""
SWAP_CANDIDATES_IN_CELLS = 1_500
"""Each makes just one pair."""
MAX_SWAPS = 2_000
MAX_IDLE_TRIES = 20
"""Swapping stops once so many sets of candidates in a row bring no gain, or the time is spent."""


def inverse_spreads(features: Array) -> Array:
    """What gives each feature a variance of 1. It is 0 for one that varies only by rounding."""
    spreads = features.std(axis=0)
    varies = spreads > MIN_VARIANCE_SHARE * np.abs(features[0])
    return np.divide(1, spreads, out=np.zeros_like(spreads), where=varies)


def whitening(features: Array) -> Array:
    """A matrix that makes the features uncorrelated, each of variance 1."""
    scales = inverse_spreads(features)
    standard = (features - features.mean(axis=0)) * scales
    variances, directions = np.linalg.eigh(standard.T @ standard / len(features))
    kept = variances > MIN_VARIANCE_SHARE * variances.max(initial=0)
    return scales[:, None] * directions[:, kept] / np.sqrt(variances[kept])


def tilt(
    features: Array, count: int, log_odds: Array, guess: Array | None = None, ridge: float = RIDGE
) -> Array:
    """Weights that, added to these log odds, make `count` chosen rows' features sum to about 0.

    The features must have a variance of 1.
    """
    if guess is None:
        guess = np.zeros(features.shape[1])
    guessed = features @ guess
    log_odds = _levelled(log_odds + guessed, count) - guessed

    def loss_and_slope(parameters: Array) -> tuple[float, Array]:
        """The slope is the gap between the expected means and their targets."""
        constant = parameters[0]
        weights = parameters[1:]
        tilted = log_odds + constant + features @ weights
        # log(1 + exp(tilted)), several times as quickly as by `logaddexp`.
        log_totals = tilted.clip(0) + np.log1p(np.exp(-np.abs(tilted)))
        chances = np.exp(tilted - log_totals)
        loss = log_totals.sum() / count - constant + ridge * weights @ weights / 2
        slope = chances @ features / count + ridge * weights
        return loss, np.append(chances.sum() / count - 1, slope)

    start = np.append(0, guess)
    options = {"maxiter": MAX_TILT_STEPS, "gtol": MAX_GAP}
    best = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options=options)
    # This gives back what the ridge takes from a feature that the others leave free.
    return best.x[1:] * (1 + ridge)


def chances_of(log_odds: Array, count: int) -> Array:
    """They sum to `count`."""
    return expit(_levelled(log_odds, count))


def levelled_within(log_odds: Array, groups: Array, count: int) -> Array:
    """The log odds, shifted so that each group stays as common as it is in the pool."""
    share = count / len(log_odds)
    levelled = np.empty(len(log_odds))
    for group in np.unique(groups):
        rows = groups == group
        levelled[rows] = _levelled(log_odds[rows], share * np.count_nonzero(rows))
    return levelled


def repeated_by(chances: Array) -> Array:
    """As many rows as there are chances, each in proportion to its own (systematic sampling)."""
    ends = np.cumsum(chances)
    marks = (np.arange(len(chances)) + 0.5) * ends[-1] / len(chances)
    return np.searchsorted(ends, marks)


def _levelled(log_odds: Array, count: float) -> Array:
    log_odds = (log_odds - np.median(log_odds)).clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)

    def surplus(constant: float) -> float:
        return expit(constant + log_odds).sum() - count

    return log_odds + brentq(surplus, -2 * MAX_LOG_ODDS, 2 * MAX_LOG_ODDS)


def draw_by_chances(
    chances: Array, count: int, rng: np.random.Generator, cells: Array | None = None
) -> Array:
    """A mask of `count` rows, each with nearly its own chance (Pareto sampling, Rosén 1997).

    Each of the rows' `cells` gets one before any gets a second.
    """
    with np.errstate(divide="ignore"):
        ranks = logit(rng.random(len(chances))) - logit(chances)
    is_chosen = np.zeros(len(chances), dtype=bool)
    order = np.argsort(ranks)
    if cells is not None:
        order = order[np.argsort(places_within(cells[order]), kind="stable")]
    is_chosen[order[:count]] = True
    return is_chosen


def swapped_towards(
    is_chosen: Array,
    features: Array,
    targets: Array,
    rng: np.random.Generator,
    cells: Array | None = None,
    most: int = MAX_SWAPS,
) -> Array:
    """The mask after swaps that each bring the chosen rows' sums closer to the targets.

    If the rows have `cells`, a row is swapped only for one of its own cell.
    """
    inside = np.flatnonzero(is_chosen)
    outside = np.flatnonzero(~is_chosen)
    if cells is not None:
        inside = inside[np.argsort(cells[inside])]
        outside = outside[np.isin(cells[outside], cells[inside])]
    gap = (is_chosen @ features - targets).astype(np.float32)
    features = features.astype(np.float32)
    idle_tries = 0
    for _ in range(most if len(outside) else 0):
        if cells is None:
            leaving, entering = _best_swap(gap, features, inside, outside, rng)
        else:
            leaving, entering = _best_swap_in_a_cell(gap, features, inside, outside, cells, rng)
        new_gap = gap - features[inside[leaving]] + features[outside[entering]]
        if new_gap @ new_gap >= gap @ gap:
            idle_tries += 1
            if idle_tries == MAX_IDLE_TRIES:
                break
            continue
        idle_tries = 0
        gap = new_gap
        inside[leaving], outside[entering] = outside[entering], inside[leaving]
    return np.isin(np.arange(len(features)), inside)


def _best_swap(
    gap: Array, features: Array, inside: Array, outside: Array, rng: np.random.Generator
) -> tuple[int, int]:
    """The two rows' places in `inside` and `outside`, of all pairs of some random ones."""
    leaving = rng.integers(len(inside), size=SWAP_CANDIDATES)
    entering = rng.integers(len(outside), size=SWAP_CANDIDATES)
    gaps_without = gap - features[inside[leaving]]
    newcomers = features[outside[entering]]
    # |a + b|², for every pair of a gap without one row and a newcomer.
    distances = 2 * gaps_without @ newcomers.T
    distances += np.square(gaps_without).sum(axis=1)[:, None] + np.square(newcomers).sum(axis=1)
    best_out, best_in = np.unravel_index(distances.argmin(), distances.shape)
    return int(leaving[best_out]), int(entering[best_in])


def _best_swap_in_a_cell(
    gap: Array,
    features: Array,
    inside: Array,
    outside: Array,
    cells: Array,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """The same, where each newcomer has one row to replace. `inside` is in the cells' order."""
    entering = rng.integers(len(outside), size=SWAP_CANDIDATES_IN_CELLS)
    leaving = np.searchsorted(cells[inside], cells[outside[entering]])
    new_gaps = gap - features[inside[leaving]] + features[outside[entering]]
    best = np.square(new_gaps).sum(axis=1).argmin()
    return leaving[best], entering[best]
