"""The strategy "auto": a plan that survives a wrong, partial or missing graph.

The best graph and the best plan differ. A graph drops weak edges; this plan keeps them as possible
parents, which the engine shrinks.
"""

from itertools import product

import numpy as np
from scipy.special import chdtrc

from causynth.data.dataset import Dataset
from causynth.discovery.node_sets import NodeSet, contains, difference, members
from causynth.discovery.orders import found_graph, found_parents, start_search
from causynth.discovery.search import OrderSearch
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph, Pair
from causynth.records import Array, Name
from causynth.synthesis.engines.choice import MAX_SMALL_TABLE_ROWS
from causynth.synthesis.plans import Plan, Step

MIN_P_VALUE_OF_BALANCE = 0.05
"""A column that differs more between the arms may be an effect of the treatment, and taking it as
baseline would remove a part of that effect."""
MIN_RISE_IN_IMBALANCE = 6.6
"""χ² at p = 0.01. Without a margin, columns would be picked for the way that their imbalance moves
the effect."""
MIN_GAIN_OF_A_SURE_PARENT = 3.0
"""In nats. A found edge that gains less may have been picked by luck, so the engine may still
shrink it."""
MAX_POSSIBLE_PARENTS_IN_A_SMALL_TABLE = 12
MAX_POSSIBLE_PARENTS_IN_A_LARGE_TABLE = 24
"""For each column. More keep more weak relations, but add noise, which more rows can bear."""


def robust_plan(
    dataset: Dataset, design: CausalDesign, rng: np.random.Generator, together: Pair | None = None
) -> tuple[CausalGraph, Plan]:
    """The two nodes that are `together` share a step."""
    if len(design.nodes) < 2:
        steps = tuple(Step(columns=(name,)) for name in design.nodes)
        return design.graph, Plan(steps=steps)
    design = design.preferring(dataset.schema.logical_order)
    search = start_search(dataset, design, rng)
    search.improve()
    graph = found_graph(search)

    baseline, affected = _baseline_and_affected(search)
    if together:
        design = design.pairing(together)
    design = design.preferring(dataset.schema.drawing_order)
    search.continue_under(_protecting_the_effect(design, baseline, affected))
    if together:
        search.continue_under(search.design.side_by_side(together, search.names_in_order))
    if dataset.n_rows <= MAX_SMALL_TABLE_ROWS:
        plan = _plan(search, MAX_POSSIBLE_PARENTS_IN_A_SMALL_TABLE)
    else:
        plan = _plan(search, MAX_POSSIBLE_PARENTS_IN_A_LARGE_TABLE)
    plan = plan.tied(_treatment_edges(design, plan))
    return graph, plan.joining(together) if together else plan


def _baseline_and_affected(search: OrderSearch) -> tuple[list[Name], list[Name]]:
    """The design's followers, split into those taken as baseline and those that may be affected.

    If baseline columns are declared, no other is one. If not, a trial's own data suggests them, and
    taking them as such removes their chance imbalance from the effect.
    """
    followers = sorted(search.design.followers, key=search.names_in_order.index)
    if search.design.has_named_baseline:
        return [], followers
    baseline = [name for name in followers if _looks_like_baseline(search, name)]
    affected = [name for name in followers if name not in baseline]
    return baseline, affected


def _looks_like_baseline(search: OrderSearch, name: Name) -> bool:
    """A cause of the outcome is balanced between the arms, and less so among rows with the same
    outcome. For an effect of the outcome it is the other way round."""
    design = search.design
    column = _plain_features(search, [name])
    treatment = _plain_features(search, design.treatment)
    outcome = _plain_features(search, design.outcome)
    rows = _effective_rows(search, name, design.treatment)

    imbalance = _chi_squared(column, treatment, rows)
    imbalance_given_outcome = _chi_squared(
        _residuals(column, outcome), _residuals(treatment, outcome), rows
    )
    degrees_of_freedom = max(column.shape[1] * treatment.shape[1], 1)
    is_balanced = chdtrc(degrees_of_freedom, imbalance) > MIN_P_VALUE_OF_BALANCE
    return is_balanced and imbalance_given_outcome > imbalance + MIN_RISE_IN_IMBALANCE


def _plain_features(search: OrderSearch, names: list[Name]) -> Array:
    nodes = [search.constraints.number_of[name] for name in names]
    features = [search.score.blocks[node].plain_features for node in nodes]
    return np.hstack([np.empty((search.score.rows, 0)), *features])


def _effective_rows(search: OrderSearch, name: Name, others: list[Name]) -> float:
    """How many independent rows would say as much about the column's relation to the others."""
    number_of = search.constraints.number_of
    design_effects = search.score.charges.design_effects[number_of[name]]
    largest = max((design_effects[number_of[other]] for other in others), default=1.0)
    return search.score.rows / largest


def _residuals(columns: Array, regressors: Array) -> Array:
    return columns - regressors @ np.linalg.lstsq(regressors, columns)[0]


def _chi_squared(first: Array, second: Array, rows: float) -> float:
    """The statistic of no linear association: n times the sum of squared canonical correlations."""
    correlations = np.linalg.qr(first).Q.T @ np.linalg.qr(second).Q
    return rows * float(np.square(correlations).sum())


def _protecting_the_effect(
    design: CausalDesign, baseline: list[Name], affected: list[Name]
) -> CausalDesign:
    """The design with the baseline free of the treatment, and the outcome drawn next.

    An effect that runs through a chain of fitted mediators comes out shrunk. So the outcome is
    drawn before them wherever the declarations allow, which changes no distribution.
    """
    preferred = [*product(baseline, design.outcome), *product(design.outcome, affected)]
    return design.forbidding(product(design.treatment, baseline)).preferring(preferred)


def _plan(search: OrderSearch, max_possible: int) -> Plan:
    """Each node with its found parents, and with other earlier nodes as possible ones."""
    score = search.score
    found = found_parents(search)
    steps = []
    for node, before in search.walk():
        possible = _possible_parents(search, node, before, found[node], max_possible)
        parents = [*members(found[node]), *possible]
        required = search.constraints.required[node]
        sure = score.shrunk(node, found[node], required, evidence=MIN_GAIN_OF_A_SURE_PARENT)
        doubtful = [parent for parent in parents if not contains(sure, parent)]
        step = Step(
            columns=(score.names[node],),
            parents=tuple(score.names[parent] for parent in parents),
            doubtful=tuple(score.names[parent] for parent in doubtful),
        )
        steps.append(step)
    return Plan(steps=tuple(steps))


def _possible_parents(
    search: OrderSearch, node: int, before: NodeSet, found: NodeSet, max_possible: int
) -> list[int]:
    """The other earlier nodes that the design leaves open, or the likeliest of them."""
    names = search.score.names
    others = members(difference(before, found))
    possible = [other for other in others if search.design.leaves_open(names[other], names[node])]
    if len(possible) <= max_possible:
        return possible
    gains = search.score.screening_gains(node, found)
    return sorted(possible, key=lambda other: -gains[other])[:max_possible]


def _treatment_edges(design: CausalDesign, plan: Plan) -> list[Pair]:
    """The treatment is a sure parent of the outcome, unless the user's graph has that in hand."""
    order = plan.order
    outside_graph = [name for name in design.outcome if name not in design.graph_nodes]
    return [
        (treatment, name)
        for treatment, name in product(design.treatment, outside_graph)
        if design.allows(treatment, name) and order.index(treatment) < order.index(name)
    ]
