"""Whether the declarations place a column, so that it can be set by intervention.

Setting a column is right only if its causes come before it in the plan, and its effects after.
"""

from typing import Any

import networkx as nx

from causynth.errors import InputError
from causynth.graph.graph import CausalGraph, Edge
from causynth.graph.knowledge import Constraints
from causynth.records import Name
from causynth.synthesis.model import Model
from causynth.text import quoted


def check_placed(model: Model[Any, Any], name: Name, node: Name) -> list[str]:
    """Refuses a column that is not placed. Otherwise returns what the answer takes on trust, for its reader."""
    recipe, sources = model.recipe, model.table.sources
    known = Constraints.of(recipe, _declared_part(model.given), sources)
    if node in known.treatment and (recipe.randomized or recipe.covariates is not None):
        trusted = (
            []
            if recipe.randomized
            else [f'The intervention takes the covariates as all the causes of "{name}".']
        )
    elif node in known.mentioned:
        found = _unordered_neighbours(model.structure.graph, known, node)
        left_out = [
            other
            for other, edge in found.items()
            if not edge.directed and other not in known.mentioned
        ]
        _refuse_unplaced(name, _past_undirected_edges(known, node) + left_out)
        trusted = [
            f'The graph does not say whether "{name}" affects {quoted(found)} or the reverse. '
            "The intervention follows what the data suggests, which may be wrong."
        ] * bool(found)
    elif {node} in [{each for column in tier for each in sources[column]} for tier in recipe.tiers]:
        _refuse_unplaced(name, list(_unordered_neighbours(model.structure.graph, known, node)))
        trusted = []
    else:
        raise InputError(
            f'do: the data alone cannot say what causes "{name}" and what it affects. Declare its place: in a graph, '
            'in a tier of its own, or as the "treatment" that is "randomized" or has "covariates".'
        )
    order = model.structure.plans[0].order
    in_causal_order = all(order.index(a) < order.index(b) for a, b in known.precedence.edges)
    if recipe.strategy == "sequential" and (recipe.order is None or not in_causal_order):
        raise InputError(
            'do: a sequential plan follows the columns, not their causes. Use the strategy "auto", or a causal "order".'
        )
    return trusted


def _refuse_unplaced(name: Name, others: list[Name]) -> None:
    if others:
        raise InputError(
            f'do: it is not declared whether "{name}" affects {quoted(dict.fromkeys(others))} or the reverse. '
            "Give the direction in the graph, or add a tier."
        )


def _unordered_neighbours(fitted: CausalGraph, known: Constraints, node: Name) -> dict[Name, Edge]:
    """The columns joined to the node that no declaration puts before or after it."""
    ordered = set(nx.all_neighbors(known.precedence, node))
    return {
        other: edge
        for edge in fitted.edges
        if node in edge.pair
        for other in edge.ends - {node} - ordered
    }


def _past_undirected_edges(known: Constraints, node: Name) -> list[Name]:
    """The columns that the intervention reaches or not, as the user's undirected edges turn out."""
    reached = {node} | nx.descendants(known.precedence, node)
    return [
        b
        for pair in known.given.undirected
        for a, b in (pair, pair[::-1])
        if a in reached and b not in reached and not known.precedence.has_edge(b, node)
    ]


def _declared_part(graph: CausalGraph | None) -> CausalGraph | None:
    """Without the edges that discovery found, and without the columns that only such edges place."""
    if graph is None:
        return None
    declared = [edge for edge in graph.edges if edge.declared]
    return CausalGraph.of(declared, graph.nodes if len(declared) == len(graph.edges) else [])
