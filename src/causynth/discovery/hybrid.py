"""The paper's hybrid test of independence (section 4.3).

It is KCI between numbers, G² between categories, and nearest-neighbour conditional mutual
information wherever the two kinds meet.
"""

from collections.abc import Sequence

import numpy as np
from causallearn.utils.cit import CIT, CIT_Base
from scipy.spatial.distance import cdist
from scipy.special import digamma
from scipy.stats import rankdata

from causynth.records import Array

NEAREST_NEIGHBOURS = 5
"""The k of the estimator, and the neighbours among which x is permuted. More would lower the
variance, but keep less of x's relation to z."""
DISTANCE_BETWEEN_LEVELS = 2
"""Numbers become ranks between 0 and 1, so unequal levels lie farther apart than any two."""
EXCEEDING_SHARE_TO_STOP = 0.2
"""Permuting stops once this share of all permutations has reached the data's statistic. The test
can then no longer reject at any usual level."""


class HybridTest(CIT_Base):
    def __init__(self, data: Array, categorical: Array, permutations: int, seed: int) -> None:
        super().__init__(data)
        self.method = "hybrid"
        self.categorical = categorical
        self.permutations = permutations
        self.seed = seed
        self.kci = CIT(data, "kci")
        self.g_squared = CIT(data, "gsq")
        ranks = rankdata(data, axis=0) / len(data)
        self.points = np.where(categorical, DISTANCE_BETWEEN_LEVELS * data, ranks)

    def __call__(self, X: int, Y: int, condition_set: Sequence[int] | None = None) -> float:
        """The p-value of the columns' independence. The names are those of causal-learn."""
        (x,), (y,), conditioning, key = self.get_formatted_XYZ_and_cachekey(X, Y, condition_set)
        if key not in self.pvalue_cache:
            self.pvalue_cache[key] = self._p_value(x, y, conditioning)
        return self.pvalue_cache[key]

    def _p_value(self, x: int, y: int, conditioning: list[int]) -> float:
        is_category = self.categorical[[x, y, *conditioning]]
        if is_category.all():
            return self.g_squared(x, y, conditioning)
        if not is_category.any():
            return self.kci(x, y, conditioning)
        rng = np.random.default_rng([self.seed, x, y, *conditioning])
        return cmi_test(
            x=self.points[:, [x]],
            y=self.points[:, [y]],
            z=self.points[:, conditioning],
            permutations=self.permutations,
            rng=rng,
        )


def cmi_test(x: Array, y: Array, z: Array, permutations: int, rng: np.random.Generator) -> float:
    """The p-value of x ⫫ y | z, each of them rows × columns.

    Permuting x among neighbours in z keeps its relation to z (Runge 2018).
    """
    in_x = _distances(x)
    in_z = _distances(z)
    in_yz = np.maximum(_distances(y), in_z)
    observed = _conditional_information(in_x, in_yz, in_z)
    neighbours = [np.flatnonzero(is_near) for is_near in in_z <= _neighbour_radii(in_z)]

    is_conditional = z.shape[1] > 0
    exceeding = 0
    for done in range(1, permutations + 1):
        order = _local_shuffle(neighbours, rng) if is_conditional else rng.permutation(len(x))
        if _conditional_information(in_x[order][:, order], in_yz, in_z) >= observed:
            exceeding += 1
        if exceeding >= EXCEEDING_SHARE_TO_STOP * permutations:
            return exceeding / done
    return (exceeding + 1) / (permutations + 1)


def _distances(points: Array) -> Array:
    """Rows × rows: the greatest difference in any column."""
    if points.shape[1] == 0:
        return np.zeros((len(points), len(points)), np.float32)
    return cdist(points, points, "chebyshev").astype(np.float32)


def _neighbour_radii(distances: Array) -> Array:
    """Rows × 1: the distance to the k-th nearest other row."""
    return np.partition(distances, NEAREST_NEIGHBOURS, axis=1)[:, [NEAREST_NEIGHBOURS]]


def _conditional_information(in_x: Array, in_yz: Array, in_z: Array) -> float:
    """Mesner and Shalizi's (2021) estimator: the mean of ψ(n_xyz) − ψ(n_xz) − ψ(n_yz) + ψ(n_z).

    Each n counts, in those columns, the other rows within a row's radius in all the columns.
    """
    in_xyz = np.maximum(in_x, in_yz)
    in_xz = np.maximum(in_x, in_z)
    radii = _neighbour_radii(in_xyz)

    def psi(distances: Array) -> Array:
        return digamma((distances <= radii).sum(axis=1) - 1)

    information_of_rows = psi(in_xyz) - psi(in_xz) - psi(in_yz) + psi(in_z)
    return float(information_of_rows.mean())


def _local_shuffle(neighbours: list[Array], rng: np.random.Generator) -> Array:
    """Each row takes a neighbour's place: one that is not taken yet, if there is one."""
    rows = len(neighbours)
    order = np.empty(rows, dtype=int)
    times_taken = np.zeros(rows)
    for row, uniform in zip(rng.permutation(rows), rng.random(rows), strict=True):
        counts = times_taken[neighbours[row]]
        least_taken = neighbours[row][counts == counts.min()]
        order[row] = least_taken[int(uniform * len(least_taken))]
        times_taken[order[row]] += 1
    return order
