"""A formula's terms on a table's columns, as regressors. A category is coded as in R."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from causynth.analyses.formulas import AS_CATEGORY, FUNCTIONS, Factor, Term
from causynth.arrays import indicators, stack
from causynth.data.cells import learned_column
from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.records import Array, Name


@dataclass(frozen=True)
class BoundFactor:
    """A factor with its column."""

    column: Column
    function: str | None = None
    levels: list[int] | None = None
    """For a category, the states that have an indicator: all but the reference."""

    @classmethod
    def of(cls, factor: Factor, schema: Schema, references: Mapping[Name, int], where: str) -> Self:
        """A category's reference is its first level, unless `references` has another state."""
        column = learned_column(schema, factor.column, where)
        is_label = column.labels is not None
        if factor.function == AS_CATEGORY and column.span is not None:
            raise InputError(f'{where}: give "{column.name}" the kind "category" under "kinds".')
        if factor.function in FUNCTIONS and is_label:
            raise InputError(f'{where}: "{column.name}" holds labels, so {factor} has no meaning.')
        has_levels = is_label or column.dtype.categories is not None or column.name in references
        if factor.function == AS_CATEGORY or (factor.function is None and has_levels):
            return cls.category(column, references.get(column.name, 0))
        return cls(column, factor.function)

    @classmethod
    def category(cls, column: Column, reference: int = 0) -> Self:
        states = range(len(column.points))
        return cls(column, levels=[state for state in states if state != reference])

    @property
    def names(self) -> list[str]:
        if self.levels is None:
            return [str(Factor(str(self.column.name), self.function))]
        return [f"{self.column.name} = {self.column.label(state)}" for state in self.levels]

    def regressors(self, dataset: Dataset) -> Array:
        """Rows × `names`. NaN where the cell is empty, or outside the function's domain."""
        if self.levels is not None:
            states = dataset.cells(self.column.name)
            is_empty = states == len(self.column.points)
            return np.where(is_empty[:, None], np.nan, indicators(states, np.array(self.levels)))
        numbers = numbers_of(dataset, self.column)
        if self.function is not None:
            with np.errstate(all="ignore"):
                numbers = FUNCTIONS[self.function](numbers)
        return np.where(np.isfinite(numbers), numbers, np.nan)[:, None]


@dataclass(frozen=True)
class Terms:
    products: list[list[BoundFactor]]

    @classmethod
    def of(
        cls, terms: Sequence[Term], schema: Schema, references: Mapping[Name, int], where: str
    ) -> Self:
        present = {frozenset(term) for term in terms}
        products = []
        for term in terms:
            factors = [BoundFactor.of(factor, schema, references, where) for factor in term]
            for factor, bound in zip(term, factors, strict=True):
                rest = frozenset(term) - {factor}
                # R would then code the category in full, which gives another model.
                if bound.levels is not None and rest and rest not in present:
                    spelled = ":".join(map(str, term))
                    raise InputError(f'{where}: {spelled} needs its main effects. Use "*".')
            products.append(factors)
        return cls(products)

    @property
    def names(self) -> list[str]:
        names = []
        for factors in self.products:
            for parts in product(*(factor.names for factor in factors)):
                names.append(" × ".join(parts))
        return names

    def matrix(self, dataset: Dataset) -> Array:
        """Rows × `names`, without an intercept."""
        columns = []
        for factors in self.products:
            for parts in product(*(factor.regressors(dataset).T for factor in factors)):
                columns.append(np.prod(parts, axis=0))
        return stack(columns, dataset.n_rows)


def numbers_of(dataset: Dataset, column: Column) -> Array:
    """A numeric column as an analyst reads it: with its rare values, even if it is a category."""
    return column.numbers(dataset.frame[column.name])
