"""Rows of the model, from which a sample is chosen."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from causynth.analyses.curves import SurvivalCurves
from causynth.analyses.declared import Analysis, adjusted_regression, analyses_to_keep
from causynth.arrays import frequent_levels, indicators, stack
from causynth.data.dataset import Dataset
from causynth.data.nesting import PERSON
from causynth.data.schema import Schema
from causynth.logic.grids import cells_of
from causynth.records import Array, Name
from causynth.synthesis.calibration.equations import Equations
from causynth.synthesis.calibration.likeness import terms_within_grid
from causynth.synthesis.calibration.targets import Calibration, standard_scores
from causynth.synthesis.calibration.tilting import RIDGE
from causynth.synthesis.model import Model

MAX_BALANCED_LEVELS = 12
BALANCED_QUANTILES = (0.5, 0.2, 0.8)
"""Of each number. They hold its skew and its tails, which its mean and spread do not."""
RIDGE_UNDER_A_BLUR = 0.1
"""Noisy targets may contradict each other. A combination of them that varies less than this among
the model's rows could be met only by odd ones, and is mostly let be."""
MAX_REACHED_SPREADS = 0.4
"""Of a row's score. Only odd rows could move a mean further, and they would ruin the columns."""


@dataclass(frozen=True)
class Pool:
    model: Model
    calibration: Calibration
    values: dict[Name, Array]
    table: str | None = field(default=None, kw_only=True)
    """A linked one."""

    @cached_property
    def schema(self) -> Schema:
        links = self.model.table_schema.links_to(self.table)
        return links[-1].table if links else self.model.table_schema

    def __len__(self) -> int:
        """How many there are to choose from."""
        return self.n_rows

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.values.values())))

    def take(self, chosen: Array) -> Self:
        """By a mask, or by numbers, which may repeat."""
        return replace(self, values={name: cells[chosen] for name, cells in self.values.items()})

    def rows_in(self, count: int) -> float:
        """When so many are chosen."""
        return count

    def summed(self, features: Array) -> Array:
        """The rows' features, for each that can be chosen."""
        return features

    def contested(self, features: Array) -> Array:
        """What a choice can make of the features. Their sum over any choice stays the same."""
        return features

    @property
    def ridge(self) -> float:
        return RIDGE_UNDER_A_BLUR if self.calibration.blur.noise else RIDGE

    def highest(self, codes: Array) -> Array:
        """Of the rows' codes, for each that can be chosen."""
        return codes

    def features(self, equations: Equations, plain: Self) -> Array:
        """In `plain` rows that meet the targets, each sums to 0. The lines' come first."""
        of_lines = self.summed(equations.features(self.z))
        return np.hstack([of_lines, self.further_features(plain), self.strict_features()])

    def strict_features(self) -> Array:
        """Beside the lines'. Their sums must be 0, as exactly as a declared statistic's."""
        return np.empty((len(self), 0))

    def further_features(self, plain: Self) -> Array:
        """Their sums should be 0 too."""
        return np.empty((len(self), 0))

    @cached_property
    def z(self) -> Array:
        """Rows × the calibration's variables."""
        return standard_scores(self.calibration.variables, self.values, self.n_rows)

    @cached_property
    def dataset(self) -> Dataset:
        schema = self.schema
        return Dataset(
            schema.decode(self.values), schema, self.values.get(PERSON, np.arange(self.n_rows))
        )

    @property
    def is_beyond_range(self) -> Array:
        """For each row. Only `do` takes a number there."""
        schema = self.schema
        is_beyond = np.zeros(self.n_rows, dtype=bool)
        for name in schema.nodes:
            column = schema.named[name]
            if column.span is not None:
                cells = self.values[name]
                is_outside = (cells < column.span.low) | (cells > column.span.high)
                is_beyond |= is_outside & ~np.isin(cells, column.points)
        return is_beyond

    def scores(self, reference: "Pool") -> Array:
        return self.contested(self.summed(self.row_scores(reference)))

    def row_scores(self, reference: "Pool") -> Array:
        """Rows × the equations of the declared analyses."""
        declared = self.calibration.declared
        blocks = [
            analysis.scores(declared[analysis.title], self.dataset, reference.dataset)
            for analysis in self._analyses
        ]
        return np.hstack([np.empty((self.n_rows, 0)), *blocks])

    def precision_features(self, reference: "Pool") -> Array:
        """They sum to 0 where the declared estimates have their real standard errors."""
        blocks = [np.empty((self.n_rows, 0))]
        for analysis in self._analyses:
            kept = self.calibration.variances.get(analysis.title)
            if kept is None:
                continue
            statistics = self.calibration.declared[analysis.title]
            own, of_reference = (
                analysis.precision(statistics, pool.dataset, reference.dataset)
                for pool in (self, reference)
            )
            assert own and of_reference
            blocks.append(own.features(kept, of_reference))
        return self.contested(self.summed(np.hstack(blocks)))

    @cached_property
    def cells(self) -> Array | None:
        """If the rows have any, one row of each is chosen."""
        return None

    def scores_within(self, chosen: "Pool") -> Array:
        """Those of regressions with the chosen rows' fixed effects, as far as the budget allows."""
        return np.empty((len(self), 0))

    def shapes(self, most: int) -> Array:
        """Indicators of each column's levels and quantiles, and of the course of any curves.

        Choosing rows would undo the balance of their noise, so these sums are held too. Their
        targets are the model's own, and so disclose nothing more.
        """
        of_columns = stack(list(islice(self._indicators(), most)), self.n_rows)
        curves = [each for each in self._analyses if isinstance(each, SurvivalCurves)]
        return self.summed(
            np.hstack([of_columns, *(each.progress(self.dataset) for each in curves)])
        )

    def _indicators(self) -> Iterator[Array]:
        schema = self.schema
        columns = [schema.named[name] for name in schema.nodes]
        for column in columns:
            if column.n_states > 2:
                states = column.states(self.values[column.name])
                yield from indicators(states, frequent_levels(states, MAX_BALANCED_LEVELS)).T
        for share in BALANCED_QUANTILES:
            for column in columns:
                cells = self.values[column.name]
                if column.span is not None and not np.isnan(cells).all():
                    yield (cells > np.nanquantile(cells, share)).astype(float)

    @cached_property
    def _analyses(self) -> list[Analysis]:
        declared = self.calibration.declared
        kept = kept_analyses(self.model, self.table)
        if regression := adjusted_regression(self.model.table_schema, self.model.design):
            kept.append(regression)
        return [analysis for analysis in kept if analysis.title in declared]


@dataclass(frozen=True)
class GridPool(Pool):
    """Several rows for each cell of a grid."""

    @cached_property
    def cells(self) -> Array:
        return cells_of(self.values, self.schema.grid)

    def scores_within(self, chosen: Pool) -> Array:
        variables = self.calibration.variables
        grid = self.schema.grid
        targets = self.calibration.likeness
        terms = terms_within_grid(variables, grid, self.values, chosen.values)
        products, squares = (each[:, : len(targets)] for each in terms)
        scores = products - targets * squares
        is_within_reach = np.abs(scores.mean(axis=0)) < MAX_REACHED_SPREADS * scores.std(axis=0)
        return scores * is_within_reach


def kept_analyses(model: Model, table: str | None = None) -> list[Analysis]:
    analyses = model.recipe.analyses
    return analyses_to_keep(analyses, model.table_schema, model.design, model.people, table)
