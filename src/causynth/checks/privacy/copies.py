"""Copies of real rows in a table that was fitted on all of them, so that no one is held out.

Chance is what the real rows do to each other: each person in turn is held out from the rest. Such
matches are few and come in pairs, so their number is a matter of luck. Near misses are many more,
and chance is taken to be at least what they imply.

Rows on a grid, such as one for each region and year, keep apart from each other as no fresh row
does. So chance is also at least what the attacks found for people whom the generator never saw.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causynth.arrays import count_true
from causynth.checks.comparison import Comparison
from causynth.checks.distances import Gower
from causynth.checks.findings import Result, passes
from causynth.checks.privacy.attacks import NEAR_COPY_SHARE, row_hashes
from causynth.checks.privacy.contrast import count_exceeds
from causynth.checks.privacy.disclosure import SIMPLER
from causynth.checks.privacy.splits import Attacks
from causynth.checks.privacy.trajectories import Trajectories, has_trajectories
from causynth.data.dataset import Dataset
from causynth.data.limits import MIN_INPUT_ROWS
from causynth.records import Array

MAX_CHANCE_RATIO = 1.5
"""Matches may be this many times as frequent as chance, which is itself only estimated."""
MAX_NEAR_COPY_ROWS = 5_000
"""Of each table. The search's time grows with its square."""
MIN_TRAJECTORY_ROWS = 3
"""Shorter ones often match by chance, which would hide copies. The checks of rows cover them."""
NEAR_MISS_STEPS = (-3, -2, -1, 1, 2, 3)
"""Along one number's grid. Further away, rows may be more or less dense."""
TRUSTED_SHARE = 0.5
"""Of the near copies that more distant rows imply. Rows grow sparser than that close up."""
SHARE_OF_FALSE_ALARMS = 1 / 4
"""Of the gate's budget, for each of these two checks. The attacks' tests are cautious, and leave
that much unspent."""


@dataclass(frozen=True)
class Matches:
    """How many of some rows match a unique real row."""

    count: float
    rows: int
    bunching: float = 1.0
    """How many come with one match, since a person's rows match together."""


def judge_exact(comparison: Comparison) -> Iterator[Result]:
    """Among all rows. A held-out person would match a unique row of the others just when two
    people share a row (the Good–Turing estimate)."""
    real = comparison.real
    matrix = real.compared.matrix(real.frame)
    hashes = pd.Series(row_hashes(matrix))
    holders = pd.Series(real.people).groupby(hashes).nunique()
    unique_rows = holders.index[holders == 1]
    in_pairs = count_true(hashes.map(holders) == 2)
    owners = pd.Series(real.people).groupby(hashes).first()[unique_rows]
    by_chance = Matches(max(in_pairs, _near_misses(matrix, owners, real)), real.n_rows)
    copies = []
    rows = 0
    for part in comparison.parts():
        synthetic = Dataset.of_synthetic(part, real.schema)
        is_copy = unique_rows.get_indexer(row_hashes(synthetic.matrix)) >= 0
        copies.append(rows + synthetic.people[is_copy])
        rows += len(part)
    found = _matches_of(np.concatenate(copies), rows)
    yield _against_chance("rows equal a unique real row", found, by_chance, comparison)


def _matches_of(people: Array, rows: int) -> Matches:
    """`people` has the person of each row that matches."""
    _, counts = np.unique(people, return_counts=True)
    return Matches(len(people), rows, max(np.square(counts).sum() / max(len(people), 1), 1))


def _near_misses(matrix: Array, owners: pd.Series, real: Dataset) -> float:
    """How many rows equal another person's unique row, once their finest number is moved a little.

    `owners` has the person of each unique row, by its hash.
    """
    spans = {place: each.span for place, each in enumerate(real.compared.columns) if each.span}
    if not spans or not all(span.step for span in spans.values()):
        return 0
    place = max(spans, key=lambda place: (spans[place].high - spans[place].low) / spans[place].step)
    moved = matrix.copy()
    counts = []
    for steps in NEAR_MISS_STEPS:
        moved[:, place] = spans[place].rounded(matrix[:, place] + steps * spans[place].step)
        matched = owners.reindex(row_hashes(moved)).to_numpy()
        counts.append(count_true(~np.isnan(matched) & (matched != real.people)))
    return float(np.mean(counts))


def judge_near(comparison: Comparison) -> Iterator[Result]:
    """A near copy is far closer to a real row than any other real person is."""
    rng = np.random.default_rng(0)
    real = comparison.real_sample.sample(MAX_NEAR_COPY_ROWS, rng)
    synthetic = comparison.released_sample.sample(MAX_NEAR_COPY_ROWS, rng)
    gower = Gower.by_spread(real.matrix, real.compared.categorical)
    of_strangers = _share_near_strangers(comparison.attacks)
    is_near, by_chance = _near_copies(
        real.matrix, real.people, synthetic.matrix, gower, of_strangers
    )
    found = _matches_of(synthetic.people[is_near], synthetic.n_rows)
    yield _against_chance("rows nearly equal a unique real row", found, by_chance, comparison)


def judge_trajectories(comparison: Comparison) -> Iterator[Result]:
    """The same for all of a person's rows at once, in all tables."""
    if comparison.inherited or not has_trajectories(comparison.schema):
        return
    rng = np.random.default_rng(0)
    tables = (comparison.real_sample, comparison.released_sample)
    real, synthetic = (
        Trajectories.of(table.sample_people(min(table.n_people, MAX_NEAR_COPY_ROWS), rng))
        for table in tables
    )
    real_rows, drawn = (each.matrix[each.rows >= MIN_TRAJECTORY_ROWS] for each in (real, synthetic))
    if len(real_rows) < MIN_INPUT_ROWS or not len(drawn):
        return
    gower = Gower.by_spread(real_rows, real.categorical)
    people = np.arange(len(real_rows))
    is_near, by_chance = _near_copies(real_rows, people, drawn, gower, of_strangers=0)
    found = Matches(count_true(is_near), len(is_near))
    yield _against_chance("people nearly equal one real person", found, by_chance, comparison)


def _near_copies(
    real: Array, people: Array, synthetic: Array, gower: Gower, of_strangers: float
) -> tuple[Array, Matches]:
    """Which synthetic rows are near copies, and how many would be by chance."""
    rows = len(real)
    neighbour, nearest, second_nearest = _nearest_people(real, people, gower)

    # Once a person is held out, their neighbour's nearest may be its second nearest.
    is_mutual = people[neighbour[neighbour]] == people
    neighbours_isolation = np.where(is_mutual, second_nearest[neighbour], nearest[neighbour])
    near = count_true(nearest < NEAR_COPY_SHARE * neighbours_isolation)
    # In d dimensions, the odds of being within a share s of the isolation are about sᵈ.
    nearish = count_true(nearest < np.sqrt(NEAR_COPY_SHARE) * neighbours_isolation)
    odds = (nearish / max(rows - nearish, 1)) ** 2
    implied = rows * odds / (1 + odds)
    by_chance = Matches(max(near, TRUSTED_SHARE * implied, of_strangers * rows), rows)

    is_near = [
        distances.min(axis=1) < NEAR_COPY_SHARE * nearest[distances.argmin(axis=1)]
        for _, distances in gower.blocks(synthetic, real)
    ]
    return np.concatenate(is_near), by_chance


def _share_near_strangers(attacks: Attacks) -> float:
    """Of the synthetic rows, those that would be near copies if all the people were held out."""
    if not attacks.splits:
        return 0
    split = attacks.splits[0]
    contrast = attacks.contrast("near copy")
    if contrast.is_empty or not split.synthetic_rows:
        return 0
    people = count_true(~np.isnan(split.scores["near copy"]))
    # Someone may be matched several times. If those are Poisson, so many are matched at all.
    matched_share = contrast.outside.sum() / (contrast.outside.size + 1)
    matches_per_person = -np.log1p(-matched_share)
    return min(float(matches_per_person * people / split.synthetic_rows), 1)


def _nearest_people(real: Array, people: Array, gower: Gower) -> tuple[Array, Array, Array]:
    """Each row's nearest row of another person, its distance, and that to a third person's."""
    neighbour = np.empty(len(real), dtype=int)
    nearest = np.empty(len(real))
    second_nearest = np.empty(len(real))
    for rows, distances in gower.blocks(real, real):
        distances[people[rows, None] == people] = np.inf
        neighbour[rows] = distances.argmin(axis=1)
        nearest[rows] = distances.min(axis=1)
        distances[people[neighbour[rows], None] == people] = np.inf
        second_nearest[rows] = distances.min(axis=1)
    return neighbour, nearest, second_nearest


def _against_chance(what: str, found: Matches, chance: Matches, comparison: Comparison) -> Result:
    alpha = SHARE_OF_FALSE_ALARMS * comparison.gate.false_alarm
    count = found.count / found.bunching
    by_chance = chance.count / found.bunching
    is_over = count_exceeds(count, found.rows, by_chance, chance.rows, MAX_CHANCE_RATIO, alpha)
    expected = chance.count / chance.rows * found.rows
    detail = (
        f"{found.count:,.0f} of {found.rows:,} synthetic {what}. "
        f"Held-out real ones would give about {expected:,.0f}."
    )
    return Result(passes(not is_over), detail, f"The table reproduces real rows. {SIMPLER}")
