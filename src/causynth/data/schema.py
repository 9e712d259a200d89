"""A table's schema: its fitted columns, and the relations and rules between them."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd

from causynth.data.columns import Column, without_marks
from causynth.data.people import People
from causynth.data.relations import Arithmetic, Relation, Rule, Values
from causynth.data.settings import as_list
from causynth.records import Array, Name, Record


class Schema(Record):
    columns: list[Column]
    relations: list[Relation] = []
    """In the order in which they are computed."""
    rules: list[Rule] = []
    person: Name | list[Name] | None = None
    """Rows that agree in this column, or in all of these, are one person's."""
    links: list[Name] = []
    """Their other identifiers."""
    fills_down: bool = False
    """Whether a row without an id goes with the row above."""

    @cached_property
    def named(self) -> dict[Name, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def sources(self) -> dict[Name, list[Name]]:
        """For each column, the nodes that it is, or is computed from. A constant column has none."""
        direct = {
            relation.column: relation.sources for relation in self.relations if relation.total
        }

        def roots(name: Name) -> list[Name]:
            if name in direct:
                return list(
                    dict.fromkeys(root for source in direct[name] for root in roots(source))
                )
            return [] if self.named[name].is_constant else [name]

        return {name: roots(name) for name in self.named}

    @cached_property
    def nodes(self) -> list[Name]:
        """The columns that need a mechanism."""
        return [name for name, sources in self.sources.items() if sources == [name]]

    @property
    def ties(self) -> list[tuple[Name, Name]]:
        """Pairs of nodes that a rule or a partial relation binds together."""
        groups = [list(rule.columns) for rule in self.rules]
        groups += [[r.column, *r.sources] for r in self.relations if not r.total]
        nodes = [
            list(dict.fromkeys(node for name in group for node in self.sources[name]))
            for group in groups
        ]
        return [(a, b) for group in nodes for i, a in enumerate(group) for b in group[i + 1 :]]

    @property
    def labels(self) -> dict[Name, list[str]]:
        """Every piece of real text that a synthetic table may hold, by column."""
        return {column.name: column.labels for column in self.columns if column.labels}

    @property
    def person_columns(self) -> list[Name]:
        return as_list(self.person) or []

    @property
    def whose(self) -> People:
        return People(columns=self.person_columns, links=self.links, fills_down=self.fills_down)

    def people(self, frame: pd.DataFrame) -> Array:
        """A number for each row's person."""
        names = [*self.person_columns, *self.links]
        cells = pd.DataFrame(
            {name: without_marks(frame[name], self.named[name].marks) for name in names},
            frame.index,
        )
        return self.whose.index(cells)

    def encode(self, frame: pd.DataFrame, clip: bool = True) -> dict[Name, Array]:
        return {column.name: column.encode(frame[column.name], clip) for column in self.columns}

    def complete(self, nodes: Values, rows: int, fixed: Collection[Name] = ()) -> dict[Name, Array]:
        """Add the constant and derived columns to the nodes' values. `fixed` columns stay as they are."""
        values = dict(nodes)
        for column in self.columns:
            if column.is_constant:
                values[column.name] = column.from_states(np.zeros(rows, dtype=int))
        for relation in self.relations:
            if relation.column in fixed and not relation.total:
                continue
            result = relation.compute(values)
            if isinstance(relation, Arithmetic):
                result = self.named[relation.column].rounded(result)
            if not relation.total:
                drawn = values[relation.column]
                result = np.where(np.isnan(result) | np.isnan(drawn), drawn, result)
            values[relation.column] = result
        return values

    def decode(self, values: Values, first_row: int = 0) -> pd.DataFrame:
        return pd.DataFrame(
            {column.name: column.decode(values[column.name], first_row) for column in self.columns}
        )
