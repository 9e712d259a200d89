"""The strategy "auto": a plan that survives a wrong, partial or missing graph.

The best graph and the best plan differ. A graph drops weak edges; this plan keeps them as possible
parents, which the engine shrinks.
"""

import numpy as np
from scipy.special import chdtrc

from causynth.discovery.orders import OrderSearch
from causynth.discovery.problem import Problem
from causynth.discovery.score import members
from causynth.graph.graph import CausalGraph, Pair
from causynth.graph.knowledge import Constraints
from causynth.records import Name
from causynth.synthesis.engines import SMALL_ROWS
from causynth.synthesis.plans import Plan, Step

IMBALANCE = 0.1
POSSIBLE_PARENTS = 12
"""For each column of a small table. A large one can afford twice as many."""


def robust_plan(problem: Problem, rng: np.random.Generator) -> tuple[CausalGraph, Plan]:
    nodes, given = problem.nodes, problem.constraints.given
    if len(nodes) < 2:
        return given, Plan(steps=tuple(Step(column=name) for name in nodes))
    search = OrderSearch(problem, rng)
    search.improve()
    graph, affected = search.graph(), _maybe_affected(search)
    # An effect that runs through a chain of fitted mediators comes out shrunk. So the outcome is drawn
    # before them wherever the declarations allow, which changes no distribution.
    search.postpone(affected, after=problem.constraints.outcome)
    plan = _plan(search, POSSIBLE_PARENTS * (1 if problem.n_rows <= SMALL_ROWS else 2))
    return graph, plan.tied(_treatment_edges(problem.constraints, plan, affected))


def _maybe_affected(search: OrderSearch) -> list[Name]:
    """The columns outside the user's graph that the treatment may affect.

    If the baseline columns are declared, those are all the others. If not, a column that does not differ
    between the arms is taken as baseline, which removes its chance imbalance from the effect.
    """
    known, order = search.constraints, search.names_in_order
    if not known.randomized and known.baseline is None:
        return []  # The treatment's own place is open, so any of them might be a confounder instead.
    return [
        name
        for name in order[max(map(order.index, known.treatment), default=len(order)) :]
        if name not in (*known.mentioned, *known.treatment, *known.outcome)
        and any(
            known.allows(treatment, name)
            and (known.baseline is not None or _p_value(search, treatment, name) < IMBALANCE)
            for treatment in known.treatment
        )
    ]


def _treatment_edges(known: Constraints, plan: Plan, affected: list[Name]) -> list[Pair]:
    """The treatment is a sure parent of what it may affect and of what follows the outcome, so that
    other outcomes keep their differences between the arms too."""
    order = plan.order
    following = order[max(map(order.index, known.outcome), default=len(order)) :]
    return [
        (treatment, name)
        for treatment in known.treatment
        for name in (*affected, *following)
        if name not in known.mentioned and known.allows(treatment, name) and order.index(treatment) < order.index(name)
    ]


def _p_value(search: OrderSearch, a: Name, b: Name) -> float:
    """Of no linear association."""
    blocks = [search.score.blocks[search.index[name]] for name in (a, b)]
    left, right = (block.features[:, : block.plain] for block in blocks)
    return float(chdtrc(max(left.shape[1] * right.shape[1], 1), np.square(left.T @ right).sum() / len(left)))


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
