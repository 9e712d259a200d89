"""Which rows of one pool to keep."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from causynth.arrays import codes_of, less_group_means
from causynth.records import Array
from causynth.synthesis.calibration.equations import Equations
from causynth.synthesis.calibration.pool import Pool
from causynth.synthesis.calibration.rival_pools import MemberPool
from causynth.synthesis.calibration.tilting import (
    chances_of,
    draw_by_chances,
    inverse_spreads,
    levelled_within,
    repeated_by,
    swapped_towards,
    tilt,
    whitening,
)
from causynth.synthesis.mechanism import Intervention

MIN_ROWS_PER_EQUATION = 5
"""Fewer could solve the equations only by being unusual."""
SCORE_WEIGHT = 10
SHAPE_WEIGHT = 0.5
"""In the swaps, a standard error of a declared statistic, or of a shape, counts as so many of a
line's."""
ERROR_WEIGHT = 3
"""Likewise for a declared estimate's own variance, which gives way to the estimate itself."""
CONTRAST_WEIGHT = 0.3
"""Likewise. One that no rows can reach would otherwise be met by emptying its subgroup."""
MAX_SWAPPED_SHARE = 0.3
"""Of the members of clusters. Each swap moves a sum by about one spread among a place's rivals."""
REFINEMENTS = 3
"""The scores' own models depend on the chosen rows, so they are fitted again on those."""


@dataclass(frozen=True)
class Tilt:
    """A plain row's log odds of being chosen are its features and scores times these weights."""

    pool: Pool
    count: int
    """Of the pool's rows that are to be chosen."""
    equations: Equations
    scales: Array
    features: Array
    """Of the pool's own rows, scaled to a variance of 1."""
    weights: Array
    reference: Pool
    """Rows that meet the targets. The scores' own models are fitted on them."""
    scores: Array
    score_weights: Array

    @classmethod
    def of(cls, pool: Pool, count: int, like: Self | None = None) -> Self:
        """The declared scores are solved last, so a blurred line gives way to them.

        The tilt of another pool, `like`, only shortens the search.
        """
        equations = like.equations if like else Equations.of(pool.calibration, pool.z)
        features = pool.features(equations, plain=pool)
        scales = inverse_spreads(features)
        scales[equations.of_contrasts] *= CONTRAST_WEIGHT
        features *= scales
        features = pool.contested(features)
        guess = like.weights if like else None
        weights = tilt(features, count, np.zeros(len(pool)), guess, pool.ridge)
        log_odds = features @ weights
        for_scores = np.zeros(len(pool))
        for _ in range(REFINEMENTS):
            reference = pool.take(repeated_by(chances_of(log_odds + for_scores, count)))
            scores = pool.scores(reference)
            transform = whitening(scores)
            score_weights = transform @ tilt(scores @ transform, count, log_odds)
            for_scores = scores @ score_weights
        return cls(
            pool, count, equations, scales, features, weights, reference, scores, score_weights
        )

    @property
    def chances(self) -> Array:
        log_odds = self.features @ self.weights + self.scores @ self.score_weights
        return chances_of(log_odds, self.count)


def meeting_targets(tilted: Tilt, rng: np.random.Generator) -> Array:
    """A mask of the tilt's own pool."""
    pool = tilted.pool
    cells = pool.cells
    chances = tilted.chances
    features = np.hstack([tilted.features, _shapes(pool, tilted.count)])
    targets = chances @ features
    # The chances meet these only nearly, so the swaps get them again with their true targets.
    strict = pool.strict_features()
    features = np.hstack([features, SCORE_WEIGHT * strict * inverse_spreads(strict)])
    targets = np.append(targets, np.zeros(strict.shape[1]))
    is_chosen = draw_by_chances(chances, tilted.count, rng, cells)
    needed_rows = MIN_ROWS_PER_EQUATION * tilted.scores.shape[1]
    has_scores = bool(needed_rows) or cells is not None
    if not (has_scores and needed_rows <= pool.rows_in(tilted.count)):
        return swapped_towards(is_chosen, features, targets, rng, cells)
    for _ in range(REFINEMENTS):
        chosen = pool.take(is_chosen)
        scores = np.hstack([pool.scores(chosen), pool.scores_within(chosen)])
        of_errors = pool.precision_features(chosen)
        weighted = np.hstack(
            [
                SCORE_WEIGHT * scores @ whitening(scores),
                ERROR_WEIGHT * of_errors * inverse_spreads(of_errors),
            ]
        )
        all_targets = np.append(np.zeros(weighted.shape[1]), targets)
        all_features = np.hstack([weighted, features])
        is_chosen = swapped_towards(is_chosen, all_features, all_targets, rng, cells)
    return is_chosen


def with_better_rivals(
    pool: MemberPool, tilted: Tilt, is_allowed: Array, rng: np.random.Generator
) -> Array:
    """A mask of the pool's first draw, after swaps that bring it closer to the tilt's targets.

    A sum that swaps cannot reach stays as it is. Chasing it would only let in odd rows.
    """
    is_first = np.arange(len(pool)) < pool.places
    features = pool.features(tilted.equations, plain=pool)
    scores = np.hstack([pool.summed(pool.row_scores(tilted.reference)), pool.strict_features()])
    steered = np.hstack(
        [features * inverse_spreads(features), SCORE_WEIGHT * scores @ whitening(scores)]
    )
    among_rivals = less_group_means(steered, [pool.cells]).std(axis=0)
    is_within_reach = np.abs(steered[is_first].mean(axis=0)) < MAX_SWAPPED_SHARE * among_rivals
    likeness = pool.likeness_features(plain=pool)
    held = np.hstack([likeness * inverse_spreads(likeness), _shapes(pool, pool.places)])
    targets = np.append(is_first @ steered * ~is_within_reach, is_first @ held)
    cells = np.where(is_allowed | is_first, pool.cells, -1)
    most = int(MAX_SWAPPED_SHARE * pool.places)
    return swapped_towards(is_first, np.hstack([steered, held]), targets, rng, cells, most)


def like_plain_rows(
    pool: Pool, count: int, plain: Tilt, do: Intervention, is_whole: bool, rng: np.random.Generator
) -> Array:
    """A mask of a pool that is too short for the targets, or that is not meant to meet them.

    A column that `do` sets is no longer steered. If the pool `is_whole`, and not picked by a
    condition, what `do` does not reach stays exactly as in plain rows.
    """
    features = pool.contested(pool.features(plain.equations, plain.pool) * plain.scales)
    scores = pool.scores(plain.reference)
    is_set, is_reached = _under(do, pool)
    owners = plain.equations.owners
    is_steered = np.ones(features.shape[1], dtype=bool)
    is_steered[: len(owners)] = [not is_set[owner[0]] for owner in owners]
    log_odds = features @ (plain.weights * is_steered) + scores @ plain.score_weights
    # No plain row lies beyond the real range, so the tilt says nothing of those that do.
    is_beyond = pool.highest(pool.is_beyond_range) > 0
    log_odds[is_beyond] = 0
    # Nor may it favour one of the values that `do` allows, such as the arms of a recoding.
    groups = is_beyond.astype(int)
    for name in do:
        codes = pool.highest(codes_of(pool.values[name]))
        groups = groups * (codes.max() + 1) + codes
    log_odds = levelled_within(log_odds, groups, count)

    is_as_before = np.array([not is_reached[list(owner)].any() for owner in owners], dtype=bool)
    if is_whole and len(pool) >= MIN_ROWS_PER_EQUATION * is_as_before.sum():
        in_plain_rows = np.average(plain.features, axis=0, weights=plain.chances)
        gaps = (features - in_plain_rows)[:, np.flatnonzero(is_as_before)]
        log_odds += gaps @ tilt(gaps, count, log_odds)

    chances = chances_of(log_odds, count)
    balanced = np.hstack([scores @ whitening(scores), features, _shapes(pool, count)])
    balanced -= balanced.mean(axis=0)
    is_chosen = draw_by_chances(chances, count, rng, pool.cells)
    return swapped_towards(is_chosen, balanced, chances @ balanced, rng, pool.cells)


def _under(do: Intervention, pool: Pool) -> tuple[Array, Array]:
    """For each variable: whether `do` sets it, and whether it reaches it by the plan or a line."""
    downstream = pool.model.structure.plan.downstream(do)
    sources = [pool.schema.sources[variable.column] for variable in pool.calibration.variables]
    is_set = np.array([set(nodes) <= set(do) for nodes in sources], dtype=bool)
    is_reached = np.array([bool(downstream.intersection(nodes)) for nodes in sources], dtype=bool)
    for position, line in enumerate(pool.calibration.lines):
        is_reached[position] |= is_reached[line.inputs].any()
    return is_set, is_reached


def _shapes(pool: Pool, count: int) -> Array:
    shapes = pool.shapes(most=count // MIN_ROWS_PER_EQUATION)
    return SHAPE_WEIGHT * pool.contested(shapes * inverse_spreads(shapes))
