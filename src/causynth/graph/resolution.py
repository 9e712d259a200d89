"""From declarations to a `CausalDesign`."""

from collections.abc import Mapping

import networkx as nx

from causynth.errors import InputError
from causynth.graph.declarations import Declarations
from causynth.graph.design import CausalDesign, StudiedEffect
from causynth.graph.facts import Facts
from causynth.graph.graph import CausalGraph
from causynth.graph.placement import PlacedBy, Placements
from causynth.records import Name


def resolve_design(
    declarations: Declarations, graph: CausalGraph | None, sources: Mapping[Name, list[Name]]
) -> CausalDesign:
    """`sources` has, for each column, the nodes that it is or is computed from."""
    facts = Facts(declarations, graph or CausalGraph(), sources)
    _refuse_forbidden_edges(facts)
    # A graph that discovery wrote shapes the model, but no causal answer may rest on it.
    vouched = Facts(declarations, _declared_part(facts.user_graph), sources)
    placements = Placements(
        placed_by=_placed_nodes(vouched),
        order=vouched.precedence,
        undirected=vouched.graph.undirected,
        graph_nodes=vouched.graph_nodes,
    )
    return CausalDesign(
        nodes=facts.nodes,
        graph=facts.graph,
        graph_nodes=facts.graph_nodes,
        precedence=facts.precedence,
        forbidden=facts.forbidden,
        treatment=facts.treatment,
        outcome=facts.outcome,
        randomized=declarations.randomized,
        covariates=_covariates(vouched),
        has_named_baseline=declarations.covariates is not None or bool(declarations.tiers),
        effect=_studied_effect(vouched, placements, facts.graph),
        placements=placements,
        causes=_declared_causes(vouched),
    )


def named_baseline(declarations: Declarations, graph: CausalGraph | None) -> list[Name]:
    """The columns declared to precede the treatment, for use before the schema is known."""
    graph = _declared_part(graph or CausalGraph())
    named = [*graph.nodes, *declarations.studied, *(declarations.covariates or ())]
    for columns in (*declarations.tiers, *declarations.required):
        named += columns
    facts = Facts(declarations, graph, {column: [column] for column in named})
    return _baseline(facts)


def _declared_part(graph: CausalGraph) -> CausalGraph:
    """Without the edges that discovery found, and the columns that only such edges place."""
    declared = [edge for edge in graph.edges if edge.declared]
    return graph if len(declared) == len(graph.edges) else CausalGraph.of(declared)


def _refuse_forbidden_edges(facts: Facts) -> None:
    clashes = facts.graph.directed & facts.forbidden
    if not clashes:
        return
    cause, effect = min(clashes, key=str)
    is_into_trial_arm = facts.declarations.randomized and effect in facts.treatment
    why = "the treatment is randomized" if is_into_trial_arm else "it is forbidden"
    raise InputError(
        f"The edge {cause} -> {effect} is declared, but {why}. Remove one of the two declarations."
    )


def _placed_nodes(facts: Facts) -> dict[Name, PlacedBy]:
    """Where several declarations place a node, the later one here counts."""
    placed_by: dict[Name, PlacedBy] = {}
    for pair in facts.declarations.required:
        placed_by |= dict.fromkeys(facts.nodes_of(pair), PlacedBy.EDGES)
    placed_by |= dict.fromkeys(_placed_by_tier(facts), PlacedBy.TIER)
    placed_by |= dict.fromkeys(facts.graph_nodes, PlacedBy.EDGES)
    if facts.declarations.covariates is not None:
        placed_by |= dict.fromkeys(facts.treatment, PlacedBy.COVARIATES)
    if facts.declarations.randomized:
        placed_by |= dict.fromkeys(facts.treatment, PlacedBy.RANDOMIZATION)
    return placed_by


def _placed_by_tier(facts: Facts) -> list[Name]:
    """The nodes that are alone in their tier, or are otherwise ordered with the rest of it."""
    return [
        node for tier in facts.tiers for node in tier if _ordered_with(facts, node).issuperset(tier)
    ]


def _ordered_with(facts: Facts, node: Name) -> set[Name]:
    """The node, and all that are declared to come before or after it."""
    return {node, *nx.all_neighbors(facts.precedence, node)}


def _declared_causes(facts: Facts) -> dict[Name, list[Name]]:
    causes = {node: facts.columns_in_earlier_tiers(node) for node in facts.nodes}
    for edge in facts.stated_edges:
        if edge.directed:
            for node in facts.sources[edge.target]:
                causes[node].append(edge.source)
    for node in facts.treatment:
        causes[node] = [] if facts.declarations.randomized else _baseline(facts)
    return causes


def _stated_parents(facts: Facts, nodes: list[Name]) -> list[Name]:
    """The columns from which the user drew an edge into any of these nodes."""
    return [
        edge.source
        for edge in facts.stated_edges
        if edge.directed and set(facts.sources[edge.target]).intersection(nodes)
    ]


def _covariates(facts: Facts) -> list[Name]:
    named = facts.declarations.covariates or []
    if facts.declarations.randomized:
        return named
    return [*named, *facts.columns_before_treatment]


def _baseline(facts: Facts) -> list[Name]:
    """The covariates, the tiers before the treatment's, and its stated parents."""
    columns = [
        *(facts.declarations.covariates or ()),
        *facts.columns_before_treatment,
        *_stated_parents(facts, facts.treatment),
    ]
    return list(dict.fromkeys(columns))


def _studied_effect(
    facts: Facts, placements: Placements, all_edges: CausalGraph
) -> StudiedEffect | None:
    treatment = facts.declarations.treatment
    outcome = facts.declarations.outcome
    event = facts.declarations.event
    control = facts.declarations.control
    if treatment is None or outcome is None:
        return None
    if not all(_has_known_causes(facts, placements, node) for node in facts.treatment):
        return StudiedEffect(treatment, outcome, None, event, control)
    wanted = {*_baseline(facts), *_prognostic_columns(facts, all_edges)} - set(
        facts.declarations.studied
    )
    # Nothing is learned of a column without nodes.
    adjustment = [column for column, nodes in facts.sources.items() if column in wanted and nodes]
    return StudiedEffect(treatment, outcome, adjustment, event, control)


def _has_known_causes(facts: Facts, placements: Placements, node: Name) -> bool:
    """Whether the declarations name causes of this node of the treatment, or rule all out."""
    if facts.lists_all_causes:
        return True
    if node not in placements.placed_by:
        return False
    ordered = _ordered_with(facts, node)
    if any(node in pair and not ordered.issuperset(pair) for pair in placements.undirected):
        return False
    # The nodes of which it is known whether they cause this one.
    settled = ordered | facts.graph_nodes if node in facts.graph_nodes else ordered
    if any(node in tier and not settled.issuperset(tier) for tier in facts.tiers):
        return False
    causes = [*_stated_parents(facts, [node]), *facts.columns_in_earlier_tiers(node)]
    others = set(causes) - {node, facts.declarations.treatment}
    has_named_cause = bool(facts.nodes_of(others))
    return has_named_cause or settled.issuperset(facts.nodes)


def _prognostic_columns(facts: Facts, all_edges: CausalGraph) -> list[Name]:
    """The outcome's parents that the treatment cannot affect. They narrow the interval.

    They precede it, or are in a graph with it, and nothing puts them after it: not even an edge
    that was only found.
    """
    unaffected = set()
    if facts.graph_nodes.issuperset(facts.treatment):
        unaffected = set(facts.graph_nodes)
    for node in facts.treatment:
        unaffected.update(facts.precedence.predecessors(node))
    paths = nx.compose(all_edges.to_networkx(), facts.precedence)
    for node in facts.treatment:
        unaffected -= {node, *nx.descendants(paths, node)}
    parents = _stated_parents(facts, facts.outcome)
    return [column for column in parents if unaffected.issuperset(facts.sources[column])]
