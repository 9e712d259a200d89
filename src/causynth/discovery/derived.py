"""The graph of all columns, from the graph of the nodes."""

from causynth.data.schema import Schema
from causynth.graph.graph import CausalGraph, Edge


def with_derived(graph: CausalGraph, schema: Schema) -> CausalGraph:
    """A derived column hangs from the columns that it is computed from."""
    exact = [
        Edge(source=source, target=column, declared=False)
        for column, relation in schema.derivations.items()
        for source in relation.sources
    ]
    return CausalGraph.of([*graph.edges, *exact], schema.named)
