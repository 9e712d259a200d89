"""What a discovery method is given."""

from dataclasses import dataclass

import numpy as np

from causynth.data.relations import Values
from causynth.data.schema import Schema
from causynth.graph.graph import CausalGraph, Edge
from causynth.graph.knowledge import Constraints
from causynth.records import Array, Name


@dataclass(frozen=True)
class Problem:
    """Encoded rows, and the declarations that a graph of their nodes must respect."""

    schema: Schema
    values: Values
    constraints: Constraints

    @property
    def nodes(self) -> list[Name]:
        return self.constraints.nodes

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.values.values())))

    def take(self, rows: Array) -> "Problem":
        return Problem(
            self.schema,
            {name: values[rows] for name, values in self.values.items()},
            self.constraints,
        )

    def capped(self, max_rows: int, rng: np.random.Generator) -> "Problem":
        return (
            self
            if self.n_rows <= max_rows
            else self.take(rng.choice(self.n_rows, max_rows, replace=False))
        )

    def matrix(self) -> tuple[Array, list[int]]:
        """One complete column for each node, and its number of levels (0 for a number).

        A missing number becomes the column's median, and a missing category a level of its own.
        """
        features = [self.schema.named[name].features(self.values[name])[0] for name in self.nodes]
        data = (
            np.column_stack([values for values, _ in features])
            if features
            else np.empty((self.n_rows, 0))
        )
        return data, [levels for _, levels in features]


def with_derived(graph: CausalGraph, schema: Schema) -> CausalGraph:
    """The graph of all columns: a derived column hangs from the columns it is computed from."""
    exact = [
        Edge(source=source, target=relation.column, declared=False)
        for relation in schema.relations
        if relation.total
        for source in relation.sources
    ]
    return CausalGraph.of([*graph.edges, *exact], schema.named)
