"""The strategy "auto": a plan that survives a wrong, partial or missing graph.

The best graph and the best plan differ. A graph drops weak edges; this plan keeps them as possible
parents, which the engine shrinks.
"""

import numpy as np

from causynth.discovery.orders import OrderSearch
from causynth.discovery.problem import Problem
from causynth.discovery.score import members
from causynth.graph.graph import CausalGraph
from causynth.synthesis.engines import SMALL_ROWS
from causynth.synthesis.plans import Plan, Step

POSSIBLE_PARENTS = 12
"""For each column of a small table. A large one can afford twice as many."""


def robust_plan(problem: Problem, rng: np.random.Generator) -> tuple[CausalGraph, Plan]:
    nodes, given = problem.nodes, problem.constraints.given
    if len(nodes) < 2:
        return given, Plan(steps=tuple(Step(column=name) for name in nodes))
    search = OrderSearch(problem, rng)
    search.improve()
    return search.graph(), _plan(search, POSSIBLE_PARENTS * (1 if problem.n_rows <= SMALL_ROWS else 2))


def _plan(search: OrderSearch, most_possible: int) -> Plan:
    """The user's graph is taken at its word where the data does not clearly say otherwise, so two of its
    columns are never joined as merely possible."""
    names, found, steps = search.score.names, search.parents(), []
    mentioned, before = search.mask(search.constraints.mentioned), 0
    for node in search.order:
        allowed = before & ~found[node] & ~search.forbidden[node] & ~(mentioned if mentioned >> node & 1 else 0)
        possible = list(members(allowed))
        if len(possible) > most_possible:
            promise = search.score.promise(node, found[node])
            possible = sorted(possible, key=lambda other: -promise[other])[:most_possible]
        likely = [names[parent] for parent in members(found[node])]
        extra = tuple(names[other] for other in possible)
        steps.append(Step(column=names[node], parents=(*likely, *extra), doubtful=extra))
        before |= 1 << node
    return Plan(steps=tuple(steps))
