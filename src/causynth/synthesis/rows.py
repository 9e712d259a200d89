"""Encoded rows, and the variables that engines see of them."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from causynth.arrays import stack
from causynth.data.relations import Bands, Values
from causynth.data.schema import Schema
from causynth.data.span import Span
from causynth.records import Array, Name
from causynth.synthesis.engines.base import Role, Variable


def hump_variable(name: Name, humps: Array, span: Span) -> Variable:
    return Variable(f"the hump of {name}", humps.astype(float), span.n_humps, Role.LIKELY)


class Rows:
    """Some rows' values by column. Each column's variables are worked out once."""

    def __init__(self, schema: Schema, values: Values, count: int) -> None:
        self.schema = schema
        self.values = dict(values)
        self.count = count
        self._variables: dict[Name, list[Variable]] = {}

    @classmethod
    def empty(cls, schema: Schema, columns: Sequence[Name], count: int) -> Self:
        return cls(schema, {name: np.full(count, np.nan) for name in columns}, count)

    def take(self, rows: Array) -> Self:
        """A copy of the rows with these numbers."""
        values = {name: column[rows] for name, column in self.values.items()}
        return type(self)(self.schema, values, len(rows))

    def put(self, name: Name, values: Array | float, rows: Array | slice = slice(None)) -> None:
        self.values[name][rows] = values
        self._variables.pop(name, None)

    def columns(self, names: Iterable[Name]) -> dict[Name, Array]:
        """Derived ones too, if the nodes behind them have been drawn."""
        return {name: self.schema.column_from(name, self.values) for name in names}

    def variables(self, name: Name) -> list[Variable]:
        """What a column tells its children: its number, its state and its hump.

        The bands that are cut from it count too, since effects may jump at the cuts.
        """
        if name not in self._variables:
            cells = self.schema.column_from(name, self.values)
            variables = self._variables_of(name, cells)
            span = self.schema.named[name].span
            if span and span.n_humps > 1:
                variables.append(
                    hump_variable(name, span.humps(np.nan_to_num(cells, nan=span.centre)), span)
                )
            for relation in self.schema.relations:
                if isinstance(relation, Bands) and relation.total and relation.sources == [name]:
                    variables += self._variables_of(relation.column, relation.compute(self.values))
            self._variables[name] = variables
        return self._variables[name]

    def matrix(self, names: Sequence[Name]) -> Array:
        """Rows × the variables of these columns."""
        columns = [variable.values for name in names for variable in self.variables(name)]
        return stack(columns, self.count)

    def _variables_of(self, name: Name, values: Array) -> list[Variable]:
        features = self.schema.named[name].features(values)
        return [Variable(name, feature, levels) for feature, levels in features]
