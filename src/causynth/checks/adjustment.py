"""What an estimate of the treatment effect must adjust for, by the user's declarations."""

from collections.abc import Collection

import networkx as nx

from causynth.graph.graph import CausalGraph
from causynth.graph.knowledge import Knowledge
from causynth.records import Name


def adjustment_set(
    knowledge: Knowledge, graph: CausalGraph | None, columns: Collection[Name]
) -> list[Name] | None:
    """The covariates, the treatment's declared parents, and the outcome's that the treatment cannot affect.

    None if the declarations do not say what causes the treatment. A graph that gives it no cause says that it
    has none only if it mentions all the `columns`.
    """
    declared = CausalGraph.of([edge for edge in graph.edges if edge.declared] if graph else [])
    (treatment, outcome), arrows = knowledge.studied, declared.arrows()
    baseline, is_whole = (
        _baseline(knowledge),
        graph is not None and set(columns) <= set(graph.nodes),
    )
    if treatment not in arrows or any(treatment in pair for pair in declared.undirected):
        return baseline
    if baseline is None and not (arrows.in_degree(treatment) or is_whole or knowledge.randomized):
        return None
    arrows.add_edge(treatment, outcome)
    affected = nx.descendants(declared.to_networkx(), treatment) | {treatment}
    prognostic = [name for name in arrows.predecessors(outcome) if name not in affected]
    return list(dict.fromkeys([*(baseline or ()), *arrows.predecessors(treatment), *prognostic]))


def _baseline(knowledge: Knowledge) -> list[Name] | None:
    """The covariates, or else the tiers before one that holds the treatment alone."""
    if knowledge.covariates is not None or [knowledge.treatment] not in knowledge.tiers:
        return knowledge.covariates
    return sum(knowledge.tiers[: knowledge.tiers.index([knowledge.studied[0]])], [])
