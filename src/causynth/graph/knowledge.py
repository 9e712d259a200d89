"""What the user declares about causes, and the constraints that this puts on discovery and plans."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Self

import networkx as nx
from pydantic import Field, model_validator

from causynth.errors import InputError, find_column
from causynth.graph.graph import CausalGraph, Edge, Pair, refuse_cycle
from causynth.records import Name
from causynth.settings import Settings


class Knowledge(Settings):
    treatment: Name | None = Field(None, description="The column whose effect is studied.")
    outcome: Name | None = Field(None, description="The column that the treatment may affect.")
    covariates: list[Name] | None = Field(
        None, description="Columns measured before the treatment."
    )
    randomized: bool = Field(False, description="Whether the treatment was assigned at random.")
    tiers: list[list[Name]] = Field(
        [], description="Groups of columns, from the earliest to the latest."
    )
    required: list[tuple[Name, Name]] = Field(
        [], description="Edges (cause, effect) that must be present."
    )
    forbidden: list[tuple[Name, Name]] = Field(
        [], description="Edges (cause, effect) that must be absent."
    )

    @model_validator(mode="after")
    def _needs_treatment(self) -> Self:
        if self.treatment is None and (
            self.randomized or self.covariates or self.outcome is not None
        ):
            raise ValueError('"outcome", "covariates" and "randomized" need a "treatment"')
        return self

    @property
    def studied(self) -> list[Name]:
        return [name for name in (self.treatment, self.outcome) if name is not None]

    def on_columns(self, columns: Sequence[Name]) -> Self:
        """The same declarations under the table's own spelling of its names."""

        def spelled(value: object, where: str) -> object:
            if isinstance(value, list | tuple):
                return type(value)(spelled(item, where) for item in value)
            return None if value is None else find_column(value, columns, where)

        fields = [field for field in Knowledge.model_fields if field != "randomized"]
        known = self.model_copy(
            update={field: spelled(getattr(self, field), field) for field in fields}
        )
        roles = [*known.studied, *(known.covariates or ())]
        for names, what in (
            (roles, "treatment, outcome and covariates"),
            (sum(known.tiers, []), "tiers"),
        ):
            if twice := [name for name in names if names.count(name) > 1]:
                raise InputError(f'"{twice[0]}" is named twice among the {what}. Name it once.')
        return known


@dataclass(frozen=True)
class Constraints:
    """Declarations restated on nodes: a recoding counts as its source, and a sum as its terms."""

    nodes: list[Name]
    given: CausalGraph
    """The user's graph and the edges that their other declarations require."""
    mentioned: frozenset[Name]
    """The nodes of the user's graph."""
    precedence: nx.DiGraph
    """Transitively closed: a → b if a must come before b."""
    forbidden: frozenset[Pair]
    treatment: list[Name]
    outcome: list[Name]
    randomized: bool
    baseline: list[Name] | None
    """What is declared to come before the treatment; None if neither covariates nor tiers say."""

    @classmethod
    def of(
        cls, knowledge: Knowledge, graph: CausalGraph | None, sources: Mapping[Name, list[Name]]
    ) -> Self:
        nodes = [name for name in sources if sources[name] == [name]]

        def merged(names: Iterable[Name | None]) -> list[Name]:
            return list(
                dict.fromkeys(node for name in names if name is not None for node in sources[name])
            )

        treatment = merged([knowledge.treatment])
        outcome = [node for node in merged([knowledge.outcome]) if node not in treatment]
        covariates = [
            node for node in merged(knowledge.covariates or ()) if node not in treatment + outcome
        ]
        tiers = [merged(tier) for tier in knowledge.tiers]
        tiers = [
            [node for node in tier if node not in sum(tiers[:i], [])]
            for i, tier in enumerate(tiers)
        ]
        forbidden = {
            pair for a, b in knowledge.forbidden for pair in product(sources[a], sources[b])
        }
        before = [
            pair for early, late in pairwise(filter(None, tiers)) for pair in product(early, late)
        ]
        before += [*product(covariates, treatment), *product(covariates + treatment, outcome)]
        required = [*product(covariates + treatment, outcome)]
        others = [node for node in nodes if node not in treatment]
        if knowledge.randomized:
            forbidden |= set(product(others, treatment))
        elif knowledge.covariates is not None:
            required += product(covariates, treatment)
        stated = [Edge(source=a, target=b) for a, b in knowledge.required] + list(
            graph.edges if graph else ()
        )
        given = _contracted(stated, sources, nodes, [Edge(source=a, target=b) for a, b in required])
        if clash := given.directed & forbidden:
            a, b = min(clash, key=str)
            why = (
                "the treatment is randomized"
                if b in treatment and knowledge.randomized
                else "it is forbidden"
            )
            raise InputError(
                f"The edge {a} -> {b} is declared, but {why}. Remove one of the two declarations."
            )
        precedence = given.arrows()
        precedence.add_edges_from(before)
        refuse_cycle(
            precedence, "The order set by the graph, tiers, covariates, treatment and outcome"
        )
        earlier = {node for each in treatment for node in nx.ancestors(precedence, each)}
        if knowledge.randomized or knowledge.covariates is not None:
            # Whatever is not declared to come before the treatment may be its effect.
            precedence.add_edges_from(
                product(treatment, [node for node in others if node not in earlier])
            )
        return cls(
            nodes=nodes,
            given=given,
            mentioned=frozenset(merged(graph.nodes if graph else ())),
            precedence=nx.transitive_closure_dag(precedence),
            forbidden=frozenset(forbidden),
            treatment=treatment,
            outcome=outcome,
            randomized=knowledge.randomized,
            baseline=None
            if knowledge.covariates is None and not tiers
            else [n for n in nodes if n in earlier],
        )

    def taking(self, graph: CausalGraph) -> Self:
        """As if the user had given this graph, which must respect the constraints."""
        precedence = nx.transitive_closure_dag(nx.compose(self.precedence, graph.arrows()))
        return replace(self, given=graph, mentioned=frozenset(self.nodes), precedence=precedence)

    def allows(self, cause: Name, effect: Name) -> bool:
        return (cause, effect) not in self.forbidden and not self.precedence.has_edge(effect, cause)

    def sorted(self, preferred: Sequence[Name], graph: CausalGraph) -> list[Name]:
        """The preferred order, with each node's declared predecessors and its parents moved ahead of it."""
        before = nx.compose(self.precedence, graph.arrows())
        position = {name: i for i, name in enumerate(preferred)}
        due = dict(position)
        for node in reversed(list(nx.topological_sort(before))):
            due[node] = min(due[later] for later in (node, *before.successors(node)))
        return list(
            nx.lexicographical_topological_sort(
                before, key=lambda node: (due[node], position[node])
            )
        )

    def imposed_on(self, found: Iterable[Edge]) -> CausalGraph:
        """The given edges, and the found ones turned or dropped as the declarations demand."""
        edges, order = list(self.given.edges), self.precedence.copy()
        joined = {edge.ends for edge in edges}
        for edge in found:
            ways = [
                p
                for p in (edge.pair, edge.pair[::-1])
                if self.allows(*p) and not nx.has_path(order, *p[::-1])
            ]
            if edge.ends in joined or not ways:
                continue
            directed = edge.directed or len(ways) == 1
            edges.append(
                edge.model_copy(
                    update={"source": ways[0][0], "target": ways[0][1], "directed": directed}
                )
            )
            if directed:
                order.add_edge(*ways[0])
        return CausalGraph.of(edges, self.nodes)


def _contracted(
    stated: list[Edge], sources: Mapping[Name, list[Name]], nodes: list[Name], required: list[Edge]
) -> CausalGraph:
    """Move the edges of derived columns to their sources, except where that alone would close a cycle."""
    direct = [edge for edge in stated if all(sources[name] == [name] for name in edge.pair)]
    where = "The graph, with the edges that the treatment, outcome and covariates imply,"
    edges = [*required, *direct]
    arrows = CausalGraph.of(edges, nodes, where).arrows()
    for edge in stated:
        for a, b in (
            product(sources[edge.source], sources[edge.target]) if edge not in direct else ()
        ):
            if a != b and not (edge.directed and nx.has_path(arrows, b, a)):
                edges.append(edge.model_copy(update={"source": a, "target": b}))
                arrows.add_edges_from([(a, b)] * edge.directed)
    return CausalGraph.of(edges, nodes)
