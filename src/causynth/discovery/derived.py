"""The graph of all columns, from the graph of the nodes."""

import numpy as np

from causynth.data.relations import Arithmetic, Lookup, Relation
from causynth.data.schema import Schema
from causynth.graph.graph import CausalGraph, Edge


def with_derived(graph: CausalGraph, schema: Schema) -> CausalGraph:
    """A derived column hangs from the columns that it is computed from."""
    exact = [
        Edge(source=source, target=column, declared=False, directed=not _is_reversible(relation))
        for column, relation in schema.derivations.items()
        for source in relation.sources
    ]
    return CausalGraph.of([*graph.edges, *exact], schema.named)


def _is_reversible(relation: Relation) -> bool:
    """Whether a source could as well have been computed from the column.

    That holds for a renaming of levels, a sum, a product and a root. Bands and merged levels lose
    detail, and a logarithm or a whole power is seldom what was measured.
    """
    if isinstance(relation, Lookup):
        return len(np.unique(relation.results)) == len(relation.results)
    if not isinstance(relation, Arithmetic) or relation.form == "log":
        return False
    is_power = relation.form == "product" and len(relation.sources) == 1
    exponent = relation.weights[0]
    return not (is_power and exponent > 1 and exponent % 1 == 0)
