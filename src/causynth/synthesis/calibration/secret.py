"""The noise of the blur. The same people always get the same, so reruns cannot average it away.

It depends on no seed or setting, nor on the order of the rows or of the plan.
"""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from causynth.data.dataset import Dataset
from causynth.records import Array
from causynth.synthesis.calibration.budget import NOISES
from causynth.synthesis.calibration.targets import Blur, Variable

HASH_BYTES = 8
MANTISSA_BITS = 52
"""So many bits of a hash make a uniform number that is never 0 or 1."""


def key_of(dataset: Dataset) -> str:
    """A digest of the real cells. Nobody can work it out without all of them."""
    digest = hashlib.sha256()
    for table in (dataset, *(child for _, child in dataset.descendants())):
        digest.update(np.sort(_row_hashes(table)).tobytes())
    return digest.hexdigest()


def secret_sample(dataset: Dataset, people: int, key: str) -> Dataset:
    """So many of the people, who are the same in every run with this key."""
    ranks = np.zeros(dataset.n_people, dtype=np.uint64)
    np.add.at(ranks, dataset.people, _row_hashes(dataset))
    ranks = pd.util.hash_array(ranks ^ np.uint64(_hash(key)))
    return dataset.take(np.isin(dataset.people, np.argsort(ranks)[:people]))


def _row_hashes(dataset: Dataset) -> Array:
    row_hashes = np.zeros(dataset.n_rows, dtype=np.uint64)
    for name in dataset.compared.names:
        cells = dataset.frame[name]
        if pd.api.types.is_numeric_dtype(cells):
            cells = cells.astype(float)
        row_hashes += pd.util.hash_pandas_object(cells, index=False).to_numpy()
    return row_hashes


@dataclass(frozen=True)
class SecretNoise:
    """One random symmetric matrix, from which the noise of any mean or covariance is read.

    A statistic is named by weights on the variables. Uncorrelated statistics get independent
    noise, in standard errors, and any way of writing the same covariances gets the same.
    """

    root: Array
    """The square root of the variables' covariance."""
    of_means: Array
    of_pairs: Array

    @classmethod
    def of(cls, key: str, variables: list[Variable], covariance: Array, blur: Blur) -> Self:
        names = [f"{key} {each.column!r} {each.reads} {each.level}" for each in variables]
        hashes = np.array([_hash(name) for name in names], dtype=np.uint64)
        of_pairs = _noise(np.add.outer(hashes, hashes), blur.noise)
        np.fill_diagonal(of_pairs, np.sqrt(2) * of_pairs.diagonal())
        return cls(square_root(covariance), _noise(hashes, blur.noise_of_means), of_pairs)

    def mean(self, weights: Array) -> float:
        return float(self._direction(weights) @ self.of_means)

    def variance(self, weights: Array) -> float:
        return float(self.covariances(weights, weights[:, None])[0] / np.sqrt(2))

    def covariances(self, weights: Array, others: Array) -> Array:
        """`others` is variables × statistics."""
        return self._direction(weights) @ self.of_pairs @ self._direction(others)

    def _direction(self, weights: Array) -> Array:
        whitened = self.root @ weights
        lengths = np.linalg.norm(whitened, axis=0)
        return whitened / np.where(lengths > 0, lengths, 1)


def square_root(covariance: Array) -> Array:
    """The symmetric one, which favours no order."""
    variances, directions = np.linalg.eigh(covariance)
    return directions * np.sqrt(variances.clip(0)) @ directions.T


def _hash(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:HASH_BYTES])


def _noise(hashes: Array, size: float) -> Array:
    """A larger noise is a smaller one and more (a Brownian path), so two sizes cannot cancel."""
    variances = np.diff(np.square(NOISES[size >= NOISES]))
    noise = np.zeros(hashes.shape)
    for step, variance in enumerate(variances):
        noise += np.sqrt(variance) * _normal(hashes + np.uint64(step))
    return noise


def _normal(hashes: Array) -> Array:
    mixed = pd.util.hash_array(hashes.ravel()).reshape(hashes.shape)
    steps = 2**MANTISSA_BITS
    return ndtri((mixed % steps + 0.5) / steps)
