"""The graph of all columns, from the graph of the nodes."""

import numpy as np

from causynth.data.relations import Arithmetic, Fraction, Lookup, Relation
from causynth.data.schema import Schema
from causynth.graph.graph import CausalGraph, Edge


def with_derived(graph: CausalGraph, schema: Schema) -> CausalGraph:
    """A derived column is joined to the columns that it is computed from."""
    exact = [
        Edge(source=source, target=column, declared=False, directed=not _is_reversible(relation))
        for column, relation in schema.derivations.items()
        for source in relation.sources
    ]
    return CausalGraph.of([*graph.edges, *exact], schema.named)


def _is_reversible(relation: Relation) -> bool:
    """Whether a source could as well have been computed from the column.

    That holds for a sum, a product, a root, and some recodings. Bands lose detail, and a logarithm
    or a whole power is seldom what was measured.
    """
    if isinstance(relation, Lookup):
        return _is_reversible_recoding(relation)
    if isinstance(relation, Fraction):
        return True
    if not isinstance(relation, Arithmetic) or relation.form == "log":
        return False
    is_power = relation.form == "product" and len(relation.sources) == 1
    exponent = relation.weights[0]
    return not (is_power and exponent > 1 and exponent % 1 == 0)


def _is_reversible_recoding(relation: Lookup) -> bool:
    """A renaming of levels is, and so is an indicator of one level.

    "Smokes" may be computed from the brand smoked, or be the reason that the brand is "none".
    """
    _, merged_levels = np.unique(relation.results, return_counts=True)
    is_renaming = merged_levels.max() == 1
    is_indicator = len(merged_levels) == 2 and merged_levels.min() == 1
    return bool(is_renaming or is_indicator)
