"""Tracing (Homer et al. 2008, Dwork et al. 2015): a table's means lean towards its own people.

A person scores φ(x)ᵀ Σ⁻¹ (the synthetic mean of φ − the population's), where φ has the columns and
their products, and Σ is its covariance.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from causynth.data.dataset import Dataset
from causynth.data.encoding import Encoder, design_matrix
from causynth.records import Array

MAX_LEVELS = 3
"""Of a category. Rarer ones say little of most people, and are left to the other attacks."""
MIN_VARIANCE = 1e-6
"""Of standardised columns. In a direction with less, they are sums of each other."""
MAX_FEATURES = 2_000
"""They are all products of 61 variables, and take 160 MB for the most rows that are attacked. Of
a wider table, a random choice of products is attacked."""


@dataclass(frozen=True)
class Tracing:
    """A table and those below it. A person's evidence from each adds up."""

    tracer: "Tracer"
    people: Array
    """The table's own, by their numbers in the main table."""
    linked: dict[str, "Tracing"]

    @classmethod
    def of(cls, table: Dataset, person_of_row: Array | None = None) -> "Tracing":
        if person_of_row is None:
            person_of_row = table.people
        people, own_numbers = np.unique(person_of_row, return_inverse=True)
        linked = {
            name: cls.of(child, person_of_row[child.parent_rows])
            for name, child in table.linked.items()
        }
        return cls(Tracer(table.matrix, own_numbers, table.compared.categorical), people, linked)

    def scores(self, synthetic: Dataset, is_member: Array, is_paired: bool) -> Array:
        """Times a table's number of people, its score is about a log likelihood ratio."""
        scores = np.zeros(len(is_member))
        among_own = is_member[self.people]
        if synthetic.n_rows and among_own.any() and not among_own.all():
            share = len(self.people) / len(is_member)
            scores[self.people] = share * self.tracer.scores(synthetic.matrix, among_own, is_paired)
        for name, child in synthetic.linked.items():
            scores += self.linked[name].scores(child, is_member, is_paired)
        return scores


@dataclass(frozen=True)
class Tracer:
    """One table."""

    real: Array
    people: Array
    categorical: Array

    def scores(self, synthetic: Array, is_member: Array, is_paired: bool) -> Array:
        """Each person's, as an attacker with a large sample of the population would give them.

        The other real people must stand in for that sample, and add noise of their own. Where a
        person is compared with themselves, it cancels. Otherwise the members and the held out are
        mixed so that it makes up for what the members take away, if the table has their means.
        """
        rows = np.bincount(self.people)
        held_out_share = np.mean(~is_member)
        mix = held_out_share if is_paired else np.sqrt(held_out_share)
        member_weight = (1 - mix) / rows[is_member].sum()
        held_out_weight = mix / rows[~is_member].sum()
        weights = rows * np.where(is_member, member_weight, held_out_weight)

        drawn = self._variables(synthetic)
        first, second = self._pairs
        synthetic_mean = (drawn.T @ drawn / len(drawn))[first, second] - self._mean_products
        difference = synthetic_mean - weights @ self._features
        own_parts = weights * np.sum(self._directions * self._features, axis=1)
        return self._directions @ difference + own_parts

    def _variables(self, rows: Array) -> Array:
        """A constant, and the columns made uncorrelated. A gap counts as the mean."""
        centred = self._encoded(rows) - self._encoded_real.mean(axis=0)
        return np.column_stack([np.ones(len(rows)), centred @ self._whitening])

    def _encoded(self, rows: Array) -> Array:
        return np.nan_to_num(design_matrix(self._encoders, rows[:, self._is_filled]))

    @cached_property
    def _is_filled(self) -> Array:
        return np.count_nonzero(~np.isnan(self.real), axis=0) > 0

    @cached_property
    def _encoders(self) -> list[Encoder]:
        return [
            Encoder.fit(self.real[:, position], MAX_LEVELS if self.categorical[position] else 0)
            for position in np.flatnonzero(self._is_filled)
        ]

    @cached_property
    def _encoded_real(self) -> Array:
        return self._encoded(self.real)

    @cached_property
    def _whitening(self) -> Array:
        centred = self._encoded_real - self._encoded_real.mean(axis=0)
        variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
        varies = variances > MIN_VARIANCE
        return directions[:, varies] / np.sqrt(variances[varies])

    @cached_property
    def _pairs(self) -> Array:
        pairs = np.array(np.triu_indices(1 + self._whitening.shape[1]))
        return np.random.default_rng(0).permutation(pairs, axis=1)[:, :MAX_FEATURES]

    @cached_property
    def _mean_products(self) -> Array:
        variables = self._variables(self.real)
        first, second = self._pairs
        return (variables.T @ variables / len(variables))[first, second]

    @cached_property
    def _features(self) -> Array:
        """People × φ: the mean over their rows, centred."""
        variables = self._variables(self.real)
        first, second = self._pairs
        products = variables[:, first] * variables[:, second] - self._mean_products
        shares = 1 / np.bincount(self.people)[self.people]
        return csr_array((shares, (self.people, np.arange(len(shares))))) @ products

    @cached_property
    def _directions(self) -> Array:
        """People × Σ⁻¹ φ. The fewer people for each feature, the more Σ is shrunk."""
        people, count = self._features.shape
        covariance = self._features.T @ self._features / people
        ridge = count / people
        return np.linalg.solve(covariance + ridge * np.eye(count), self._features.T).T
