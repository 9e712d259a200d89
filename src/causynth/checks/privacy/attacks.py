"""Attacks on a synthetic table. Each gives every real person a score, which should not give members away."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from causynth.arrays import some_rows
from causynth.checks.distances import Gower
from causynth.records import Array

NEAR = 0.25
"""A near copy is this much closer to a real row than any other real person is."""
OUTLIER_SHARE = 0.1
FAR = 1e6
PREDICATES = 1_500
MAX_SYNTHETIC_ROWS = 20_000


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
        return np.concatenate([distances.min(axis=1) for distances in self._to_others()])

    @cached_property
    def outliers(self) -> Array:
        """The most isolated people."""
        isolation = self._by_person(self.isolation)
        return isolation > np.quantile(isolation, 1 - OUTLIER_SHARE)

    def scores(
        self,
        synthetic: Array,
        reference: Array,
        sensitive: Mapping[str, int],
        rng: np.random.Generator,
    ) -> dict[str, Array]:
        """Each person's scores by attack; NaN where an attack does not apply to them.

        The membership attacks weigh the synthetic rows against the `reference` rows: the attacker's own
        sample of the population, which has neither a member nor the person in question.
        """
        unique, copied = self.isolation > 0, np.isin(row_hashes(self.real), row_hashes(synthetic))
        synthetic = some_rows(synthetic, MAX_SYNTHETIC_ROWS, rng)
        nearest, density = self._closeness(
            distances for _, distances in self.gower.blocks(self.real, synthetic)
        )
        usual_nearest, usual_density = self._closeness(self._to_others(reference))
        floor = self._bandwidth / 10
        scores = {
            "copy": np.where(unique, copied, np.nan),
            "near copy": np.where(unique, copied | (nearest < NEAR * self.isolation), np.nan),
            "distance ratio": np.log(usual_nearest + floor) - np.log(nearest + floor),
            "density ratio": density - usual_density,
            "singling out": self._singled_out(synthetic, rng),
        }
        scores |= {name: self._inferred(synthetic, column) for name, column in sensitive.items()}
        return {name: self._by_person(values) for name, values in scores.items()}

    @cached_property
    def _bandwidth(self) -> float:
        apart = self.isolation[self.isolation > 0]
        return float(np.median(apart)) / 2 if len(apart) else 0.5 / max(len(self.categorical), 1)

    def _closeness(self, blocks: Iterator[Array]) -> tuple[Array, Array]:
        """The least distance, and the log of a Laplace kernel density as in DOMIAS (van Breugel et al. 2023)."""
        nearest, density = [], []
        for distances in blocks:
            nearest.append(least := np.minimum(distances.min(axis=1), FAR))
            kernels = np.exp((least[:, None] - distances) / self._bandwidth).sum(axis=1)
            density.append(
                np.log(kernels.clip(1) / np.isfinite(distances).sum(axis=1).clip(1))
                - least / self._bandwidth
            )
        return np.concatenate(nearest), np.concatenate(density)

    def _to_others(self, among: Array | slice = slice(None)) -> Iterator[Array]:
        for rows, distances in self.gower.blocks(self.real, self.real[among]):
            yield np.where(self.people[rows, None] == self.people[among], np.inf, distances)

    def _by_person(self, values: Array) -> Array:
        return pd.Series(values, dtype=float).groupby(self.people).max().to_numpy()

    def _inferred(self, synthetic: Array, column: int) -> Array:
        """Whether the synthetic row that is nearest in the other columns gives away this one."""
        known, guesses = np.delete(self.real, column, axis=1), np.empty(len(self.real))
        gower = Gower.by_spread(known, np.delete(self.categorical, column))
        for rows, distances in gower.blocks(known, np.delete(synthetic, column, axis=1)):
            guesses[rows] = synthetic[distances.argmin(axis=1), column]
        return _agree(self.real[:, column], guesses, self._tolerances[column])

    def _singled_out(self, synthetic: Array, rng: np.random.Generator) -> Array:
        """Whether a few values that pick out one synthetic row also pick out this real row and no other."""
        both, n, width = (
            np.vstack([self.real, synthetic]).T.copy(),
            len(self.real),
            self.real.shape[1],
        )
        singled = np.zeros(n, dtype=bool)
        for row in some_rows(synthetic, PREDICATES, rng):
            matches = np.arange(both.shape[1])
            for column in rng.permutation(width):
                matches = matches[
                    _agree(both[column, matches], row[column], self._tolerances[column])
                ]
                if np.count_nonzero(matches >= n) == 1:
                    break
            if len(matches) == 2 and matches[0] < n:
                singled[matches[0]] = True
        return singled

    @cached_property
    def _tolerances(self) -> Array:
        """Two numbers agree within a tenth of a standard deviation."""
        tolerances = np.zeros(len(self.categorical))
        tolerances[~self.categorical] = self.gower.scale / 30
        return tolerances


def row_hashes(rows: Array) -> Array:
    """Equal for rows that are equal to about seven digits, so that a change of float type hides no copy."""
    return pd.util.hash_pandas_object(
        pd.DataFrame(rows.astype(np.float32) + 0.0), index=False
    ).to_numpy()


def _agree(a: Array, b: Array, tolerance: float) -> Array:
    return (np.abs(a - b) <= tolerance) | (np.isnan(a) & np.isnan(b))
