"""The strategy "auto": a plan that survives a wrong, partial or missing graph.

The best graph and the best plan differ. A graph drops weak edges; this plan keeps them as possible
parents, which the engine shrinks.
"""

from itertools import product

import numpy as np
from scipy.special import chdtrc

from causynth.data.dataset import Dataset
from causynth.discovery.orders import OrderSearch
from causynth.discovery.score import members
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph, Pair
from causynth.records import Array, Name
from causynth.synthesis.engines.choice import SMALL_ROWS
from causynth.synthesis.plans import Plan, Step

IMBALANCE = 0.05
CLEAR = 6.6
"""χ² at p = 0.01. Without a margin, columns would be picked for the way their imbalance moves the effect."""
SURE_GAIN = 3.0
"""In nats. A found edge that gains less may have been picked by luck, so the engine may still shrink it."""
POSSIBLE_PARENTS = 12
"""For each column of a small table. A large one can afford twice as many."""


def robust_plan(
    dataset: Dataset, design: CausalDesign, rng: np.random.Generator
) -> tuple[CausalGraph, Plan]:
    nodes, given = design.nodes, design.graph
    if len(nodes) < 2:
        return given, Plan(steps=tuple(Step(columns=(name,)) for name in nodes))
    search = OrderSearch(dataset, design, rng)
    search.improve()
    graph, outcome = search.graph(), design.outcome
    baseline, affected = _sides(search)
    # An effect that runs through a chain of fitted mediators comes out shrunk. So the outcome is drawn
    # before them wherever the declarations allow, which changes no distribution.
    search.forbid(product(design.treatment, baseline))
    search.prefer([*product(baseline, outcome), *product(outcome, affected)])
    plan = _plan(search, POSSIBLE_PARENTS * (1 if dataset.n_rows <= SMALL_ROWS else 2))
    return graph, plan.tied(_treatment_edges(design, plan, affected))


def _sides(search: OrderSearch) -> tuple[list[Name], list[Name]]:
    """Of the columns that no declaration places: those taken as baseline, and those the treatment may affect.

    If baseline columns are declared, no other is one. If not, a trial's own data suggests them, and
    taking them as such removes their chance imbalance from the effect.
    """
    design = search.design
    followers = design.followers
    unplaced = [name for name in search.names_in_order if name in followers]
    if design.has_named_baseline:
        return [], unplaced
    baseline = [name for name in unplaced if _looks_like_baseline(search, name)]
    return baseline, [name for name in unplaced if name not in baseline]


def _looks_like_baseline(search: OrderSearch, name: Name) -> bool:
    """A cause of the outcome is balanced between the arms, and less so among rows with the same outcome.
    For an effect of the outcome it is the other way round."""
    score, known = search.score, search.design
    column, treatment, outcome = (
        np.hstack(
            [
                np.empty((score.n, 0)),
                *(score.blocks[search.index[each]].plain_features for each in names),
            ]
        )
        for names in ([name], known.treatment, known.outcome)
    )
    plain = _imbalance(column, treatment)
    adjusted = _imbalance(
        *(each - outcome @ np.linalg.lstsq(outcome, each)[0] for each in (column, treatment))
    )
    return bool(
        chdtrc(max(column.shape[1] * treatment.shape[1], 1), plain) > IMBALANCE
        and adjusted > plain + CLEAR
    )


def _imbalance(a: Array, b: Array) -> float:
    """The χ² statistic of no linear association."""
    return len(a) * float(np.square(np.linalg.qr(a)[0].T @ np.linalg.qr(b)[0]).sum())


def _treatment_edges(known: CausalDesign, plan: Plan, affected: list[Name]) -> list[Pair]:
    """The treatment is a sure parent of what it may affect and of what follows the outcome, so that
    other outcomes keep their differences between the arms too."""
    order = plan.order
    following = order[max(map(order.index, known.outcome), default=len(order)) :]
    return [
        (treatment, name)
        for treatment in known.treatment
        for name in (*affected, *following)
        if name not in known.graph_nodes
        and known.allows(treatment, name)
        and order.index(treatment) < order.index(name)
    ]


def _plan(search: OrderSearch, most_possible: int) -> Plan:
    """The user's graph is taken at its word where the data does not clearly say otherwise, so two of its
    columns are never joined as merely possible."""
    names, found, steps = search.score.names, search.parents(), []
    mentioned = search.mask(search.design.graph_nodes)
    for node, before in search.walk():
        allowed = (
            before
            & ~found[node]
            & ~search.forbidden[node]
            & ~(mentioned if mentioned >> node & 1 else 0)
        )
        possible = list(members(allowed))
        if len(possible) > most_possible:
            promise = search.score.promise(node, found[node])
            possible = sorted(possible, key=lambda other: -promise[other])[:most_possible]
        parents = [*members(found[node]), *possible]
        sure = search.score.shrunk(node, found[node], search.required[node], SURE_GAIN)
        doubtful = tuple(names[parent] for parent in parents if not sure >> parent & 1)
        steps.append(
            Step(
                columns=(names[node],),
                parents=tuple(names[parent] for parent in parents),
                doubtful=doubtful,
            )
        )
    return Plan(steps=tuple(steps))
