"""The paper's hybrid independence test (section 4.3): KCI between numbers, G² between categories, and
nearest-neighbour conditional mutual information wherever the two kinds meet."""

from collections.abc import Sequence

import numpy as np
from causallearn.utils.cit import CIT, CIT_Base
from scipy.spatial.distance import cdist
from scipy.special import digamma
from scipy.stats import rankdata

from causynth.records import Array

NEIGHBOURS = 5
ENOUGH_EXCEEDANCES = 0.2
"""Permuting stops once this share of all permutations has beaten the data: the test cannot reject any more."""


class HybridTest(CIT_Base):
    def __init__(self, data: Array, categorical: Array, permutations: int, seed: int) -> None:
        super().__init__(data)
        self.method = "hybrid"
        self.categorical, self.permutations, self.seed = categorical, permutations, seed
        self.by_kind = {False: CIT(data, "kci"), True: CIT(data, "gsq")}
        # Unequal categories lie farther apart than any two numbers.
        self.points = np.where(categorical, 2 * data, rankdata(data, axis=0) / len(data))

    def __call__(self, X: int, Y: int, condition_set: Sequence[int] | None = None) -> float:
        (a,), (b,), given, key = self.get_formatted_XYZ_and_cachekey(X, Y, condition_set)
        if key not in self.pvalue_cache:
            kinds = set(self.categorical[[a, b, *given]].tolist())
            rng = np.random.default_rng([self.seed, a, b, *given])
            self.pvalue_cache[key] = (
                self.by_kind[kinds.pop()](a, b, given)
                if len(kinds) == 1
                else cmi_test(
                    self.points[:, [a]],
                    self.points[:, [b]],
                    self.points[:, given],
                    self.permutations,
                    rng,
                )
            )
        return self.pvalue_cache[key]


def cmi_test(x: Array, y: Array, z: Array, permutations: int, rng: np.random.Generator) -> float:
    """The p-value of Mesner and Shalizi's (2021) estimator, with x permuted among neighbours in z (Runge 2018)."""
    dx, dy, dz = (
        cdist(v, v, "chebyshev").astype(np.float32)
        if v.shape[1]
        else np.zeros((len(x),) * 2, np.float32)
        for v in (x, y, z)
    )
    dyz = np.maximum(dy, dz)

    def information(order: Array) -> float:
        moved = dx[order][:, order]
        joint = np.maximum(moved, dyz)
        radius = np.partition(joint, NEIGHBOURS, axis=1)[:, [NEIGHBOURS]]
        k, xz, yz, zs = (
            digamma((d <= radius).sum(axis=1) - 1) for d in (joint, np.maximum(moved, dz), dyz, dz)
        )
        return float(np.mean(k - xz - yz + zs))

    observed, beaten = information(np.arange(len(x))), 0
    reach = np.partition(dz, NEIGHBOURS, axis=1)[:, NEIGHBOURS]
    neighbours = [np.flatnonzero(row <= limit) for row, limit in zip(dz, reach, strict=True)]
    for done in range(1, permutations + 1):
        beaten += (
            information(_local_shuffle(neighbours, rng) if z.shape[1] else rng.permutation(len(x)))
            >= observed
        )
        if beaten >= ENOUGH_EXCEEDANCES * permutations:
            return beaten / done
    return (beaten + 1) / (permutations + 1)


def _local_shuffle(neighbours: list[Array], rng: np.random.Generator) -> Array:
    """Each row takes a neighbour's place: one that is not taken yet, if there is one."""
    order, taken = np.empty(len(neighbours), dtype=int), np.zeros(len(neighbours))
    for row, luck in zip(rng.permutation(len(order)), rng.random(len(order)), strict=True):
        counts = taken[neighbours[row]]
        free = neighbours[row][counts == counts.min()]
        order[row] = free[int(luck * len(free))]
        taken[order[row]] += 1
    return order
