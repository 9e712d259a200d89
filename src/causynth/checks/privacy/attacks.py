"""Attacks on a synthetic table.

Each gives every real person a score, which should not tell members from held-out people.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from causynth.arrays import some_rows
from causynth.checks.distances import Gower
from causynth.checks.privacy.value_attacks import inferred, singled_out, tolerances_of
from causynth.records import Array

NEAR_COPY_SHARE = 0.25
"""A synthetic row is a near copy of a real one within this share of the distance to the nearest
other person. Nearer to 1, ordinary neighbours would count; nearer to 0, only exact copies."""
OUTLIER_SHARE = 0.1
"""The most isolated people are also judged apart. Fewer are more extreme, but prove less."""
MAX_ATTACKED_SYNTHETIC_ROWS = 20_000
"""The attacks compare every real row with every synthetic one, so a longer table is sampled.
Exact copies are sought in all of it."""
NO_NEIGHBOUR_DISTANCE = 1e6
"""Stands for the infinite distance of a row with no one to compare with, to keep scores finite."""
BANDWIDTH_SHARE = 0.5
"""The kernel's bandwidth, as a share of the usual distance between neighbours. A wider kernel
would blur a row with its neighbours, and a narrower one would see only the nearest row."""
DISTANCE_FLOOR_SHARE = 0.1
"""This share of the bandwidth is added to both distances of a ratio, since either may be 0."""


class Attacker:
    """Scores all the real rows, members and held out alike. `people` numbers each row's person."""

    def __init__(self, real: Array, people: Array, categorical: Array) -> None:
        self.real = real
        self.people = people
        self.categorical = categorical
        self.gower = Gower.by_spread(real, categorical)

    @cached_property
    def isolation(self) -> Array:
        """Each row's distance to the nearest row of another person."""
        blocks = self._distances_to_other_people(among=slice(None))
        return np.concatenate([distances.min(axis=1) for distances in blocks])

    @cached_property
    def outliers(self) -> Array:
        """Whether each person is among the most isolated."""
        isolation = self._highest_by_person(self.isolation)
        return isolation > np.quantile(isolation, 1 - OUTLIER_SHARE)

    def scores(
        self,
        synthetic: Array,
        reference: Array,
        sensitive: Mapping[str, int],
        rng: np.random.Generator,
    ) -> dict[str, Array]:
        """Each person's scores, by attack. NaN where an attack does not apply to them.

        The membership attacks weigh the synthetic rows against the real rows that `reference`
        marks. Those are the attacker's own sample of the population, which has neither a member
        nor the person in question. `sensitive` has a column for each attack by inference.
        """
        is_copied = np.isin(row_hashes(self.real), row_hashes(synthetic))
        synthetic = some_rows(synthetic, MAX_ATTACKED_SYNTHETIC_ROWS, rng)

        nearest, log_density = self._closeness(self._distances_to(synthetic))
        to_reference = self._distances_to_other_people(among=reference)
        reference_nearest, reference_log_density = self._closeness(to_reference)

        is_unique = self.isolation > 0
        is_nearly_copied = is_copied | (nearest < NEAR_COPY_SHARE * self.isolation)
        floor = DISTANCE_FLOOR_SHARE * self._bandwidth
        tolerances = tolerances_of(self.gower)
        row_scores = {
            "copy": np.where(is_unique, is_copied, np.nan),
            "near copy": np.where(is_unique, is_nearly_copied, np.nan),
            "distance ratio": np.log(reference_nearest + floor) - np.log(nearest + floor),
            "density ratio": log_density - reference_log_density,
            "singling out": singled_out(self.real, synthetic, tolerances, rng),
        }
        for name, column in sensitive.items():
            row_scores[name] = inferred(self.real, synthetic, self.categorical, column, tolerances)
        return {name: self._highest_by_person(scores) for name, scores in row_scores.items()}

    @cached_property
    def _bandwidth(self) -> float:
        apart = self.isolation[self.isolation > 0]
        if len(apart):
            return BANDWIDTH_SHARE * float(np.median(apart))
        # Everyone has a twin, so the unit is a mismatch in one column.
        return BANDWIDTH_SHARE / max(len(self.categorical), 1)

    def _closeness(self, blocks: Iterator[Array]) -> tuple[Array, Array]:
        """Each real row's least distance to some rows, and the log of their density around it."""
        nearest = []
        log_densities = []
        for distances in blocks:
            least = np.minimum(distances.min(axis=1), NO_NEIGHBOUR_DISTANCE)
            nearest.append(least)
            log_densities.append(_log_density(distances, least, self._bandwidth))
        return np.concatenate(nearest), np.concatenate(log_densities)

    def _distances_to(self, rows: Array) -> Iterator[Array]:
        """From the real rows, in blocks."""
        for _, distances in self.gower.blocks(self.real, rows):
            yield distances

    def _distances_to_other_people(self, among: Array | slice) -> Iterator[Array]:
        """From the real rows to some of them, in blocks. One's own rows are infinitely far."""
        for rows, distances in self.gower.blocks(self.real, self.real[among]):
            same_person = self.people[rows, None] == self.people[among]
            yield np.where(same_person, np.inf, distances)

    def _highest_by_person(self, row_scores: Array) -> Array:
        by_person = pd.Series(row_scores, dtype=float).groupby(self.people)
        return by_person.max().to_numpy()


def row_hashes(rows: Array) -> Array:
    """Equal for rows that agree to about seven digits, so that another float type hides no copy."""
    rounded = rows.astype(np.float32) + 0.0  # The sum turns −0 into 0.
    hashes = pd.util.hash_pandas_object(pd.DataFrame(rounded), index=False)
    return hashes.to_numpy()


def _log_density(distances: Array, least: Array, bandwidth: float) -> Array:
    """log mean exp(−d / h): a Laplace kernel density, for DOMIAS (van Breugel et al. 2023).

    Each row's `least` distance is taken out of the exponent, so that the sum cannot underflow.
    Infinite distances are left out of the mean.
    """
    kernels = np.exp((least[:, None] - distances) / bandwidth)
    totals = kernels.sum(axis=1).clip(min=1)
    counts = np.isfinite(distances).sum(axis=1).clip(min=1)
    return np.log(totals / counts) - least / bandwidth
