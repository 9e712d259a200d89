"""The cost of each node given a set of parents, and the best parents among those allowed.

A cost is a negative log-likelihood in nats, plus charges for parameters and edges. A graph costs
the sum over its nodes, and the cheapest graph is the best.
"""

import numpy as np

from causynth.discovery.categories import CategoryCost
from causynth.discovery.charges import Charges, design_effects
from causynth.discovery.node_sets import (
    EMPTY,
    NodeSet,
    contains,
    difference,
    members,
    set_of,
    size,
    with_node,
    without_node,
)
from causynth.discovery.numbers import NumberCost, RowFit
from causynth.discovery.parents import Parents, Regressors
from causynth.discovery.screening import linear_gains, linear_p_values, passes_wald_test
from causynth.discovery.table import NodeTable
from causynth.records import Array

MAX_FOUND_PARENTS = 8
"""Beside the declared ones. Each parent makes every further evaluation of the node slower."""
MAX_FAILED_CANDIDATES = 2
"""A set of parents stops growing when so many candidates in a row fail to lower the cost. They
come best first, so later ones would seldom repay their evaluation."""
MIN_GAIN_PER_ROW = 0.003
"""What an edge of the final graph must gain, in nats. In a long table, weaker edges pay their
charges merely by patching up the shape of the score's model."""
CHARGES_OF_A_STRONG_PARENT = 60
"""A parent whose Wald statistic is so many times a parameter's charge is clearly needed, and no
evaluation is spent on trying without it."""
MIN_PARENTS_FOR_WALD_TESTS = 3
"""With fewer, there are few evaluations to spare."""


class GraphScore:
    """Nodes are numbered in an order that depends on their values alone, and `names` lists them."""

    def __init__(self, table: NodeTable) -> None:
        self.table = table
        self.names = table.names
        self.blocks = table.blocks
        self.rows = len(table.people)
        self.min_edge_gain = MIN_GAIN_PER_ROW * self.rows
        """What an edge of the final graph must gain."""
        plain_features = [block.plain_features for block in self.blocks]
        effects = design_effects(plain_features, table.people)
        self.charges = Charges(self.rows, effects, table.width)
        self._regressors = Regressors(self.blocks, self.rows)

        # A number whose gaps depend on other columns is in both.
        self._numbers: dict[int, NumberCost] = {}
        self._categories: dict[int, CategoryCost] = {}
        charge = self.charges.parameter
        for node, block in enumerate(self.blocks):
            if block.numbers is not None:
                design_effect = self.charges.design_effects[node, node]
                self._numbers[node] = NumberCost(block.numbers, charge, design_effect)
            if block.codes is not None:
                self._categories[node] = CategoryCost(block.codes, charge)

        # The search asks the same questions again and again, so every answer is kept.
        self._costs: dict[tuple[int, NodeSet], float] = {}
        self._transforms: dict[tuple[int, NodeSet], Array] = {}
        self._candidates: dict[tuple[int, NodeSet], list[int]] = {}
        self._best: dict[tuple[int, NodeSet, NodeSet], NodeSet] = {}

    @property
    def evaluations(self) -> int:
        """How many different costs have been computed."""
        return len(self._costs)

    def cost(self, node: int, parents: NodeSet) -> float:
        key = (node, parents)
        if key not in self._costs:
            self._costs[key] = self._evaluate(node, parents)
        return self._costs[key]

    def fit_by_row(self, node: int, parents: NodeSet) -> RowFit:
        """Of a number."""
        return self._numbers[node].fit_by_row(self._as_regressors(node, parents))

    def best_parents(self, node: int, allowed: NodeSet, required: NodeSet) -> NodeSet:
        """Forward selection from the required parents, and then backward elimination."""
        parents = required
        for _ in range(MAX_FOUND_PARENTS):
            more = self._with_next_parent(node, parents, allowed)
            if more == parents:
                break
            parents = more
        key = (node, parents, required)
        if key not in self._best:
            kept = required | self._strong_parents(node, parents)
            self._best[key] = self.shrunk(node, parents, kept)
        return self._best[key]

    def shrunk(
        self,
        node: int,
        parents: NodeSet,
        required: NodeSet,
        margin: float = 0.0,
        evidence: float = 0.0,
    ) -> NodeSet:
        """Without the parents that gain too little, which go one by one, the least useful first.

        A parent must gain more than `margin` plus `evidence`, both in nats. The second guards
        against chance, so it grows with the edge's design effect.
        """
        needed = margin + evidence * self.charges.design_effects[node]
        while parents_to_try := members(difference(parents, required)):
            surpluses = [
                self.gain_of(parent, node, parents) - needed[parent] for parent in parents_to_try
            ]
            if min(surpluses) > 0:
                break
            parents = without_node(parents, parents_to_try[np.argmin(surpluses)])
        return parents

    def screening_gains(self, node: int, parents: NodeSet) -> Array:
        """For every node, a quick estimate of its gain as a further parent. It serves to rank."""
        targets = self.blocks[node].plain_features.copy()
        if node in self._numbers:
            targets[:, 0] = self._transformed(node, parents)
        effective_rows = self.rows / self.charges.design_effects[node]
        gains = linear_gains(self._regressors, targets, members(parents), effective_rows)
        gains[[node, *members(parents)]] = -np.inf
        return gains

    def p_values(self, node: int, parents: NodeSet) -> Array:
        """For every node, of a linear test that it adds nothing to these parents."""
        targets = self.blocks[node].plain_features
        if node in self._numbers:
            targets = self.fit_by_row(node, parents).noise[:, None]
        effective_rows = self.rows / self.charges.design_effects[node]
        return linear_p_values(self._regressors, targets, members(parents), effective_rows)

    def gain_of(self, parent: int, node: int, parents: NodeSet) -> float:
        """What one of the parents gains beyond its charges, given the others."""
        return self.cost(node, without_node(parents, parent)) - self.cost(node, parents)

    def _with_next_parent(self, node: int, parents: NodeSet, allowed: NodeSet) -> NodeSet:
        """The parents and the first allowed candidate that lowers the cost, if there is one."""
        failures = 0
        for candidate in self._ranked_candidates(node, parents):
            if not contains(allowed, candidate):
                continue
            more = with_node(parents, candidate)
            if self.cost(node, more) < self.cost(node, parents):
                return more
            failures += 1
            if failures == MAX_FAILED_CANDIDATES:
                break
        return parents

    def _ranked_candidates(self, node: int, parents: NodeSet) -> list[int]:
        """The nodes that pass screening, best first."""
        key = (node, parents)
        if key not in self._candidates:
            gains = self.screening_gains(node, parents)
            ranked = np.argsort(-gains)
            self._candidates[key] = ranked[gains[ranked] > 0].tolist()
        return self._candidates[key]

    def _strong_parents(self, node: int, parents: NodeSet) -> NodeSet:
        """The parents of a number without gaps that a linear model clearly needs."""
        is_complete_number = node in self._numbers and node not in self._categories
        if size(parents) < MIN_PARENTS_FOR_WALD_TESTS or not is_complete_number:
            return EMPTY
        nodes = np.array(members(parents))
        charges = self.charges.parameter * self.charges.design_effects[node, nodes]
        is_strong = passes_wald_test(
            self._as_regressors(node, parents),
            self._transformed(node, parents),
            thresholds=CHARGES_OF_A_STRONG_PARENT * charges,
        )
        return set_of(nodes[is_strong].tolist())

    def _transformed(self, node: int, parents: NodeSet) -> Array:
        """The number under the transform that its evaluation with these parents learns."""
        self.cost(node, parents)
        return self._numbers[node].transforms.apply(self._transforms[node, parents])

    def _as_regressors(self, node: int, parents: NodeSet) -> Parents:
        return self._regressors.parents(members(parents), self.charges.inflations[node])

    def _evaluate(self, node: int, parents: NodeSet) -> float:
        regressors = self._as_regressors(node, parents)
        cost = self.charges.of_edges(node, members(parents))
        if node in self._numbers:
            number_cost, self._transforms[node, parents] = self._numbers[node].fit(regressors)
            cost += number_cost
            if node in self._categories:
                cost += self._gap_cost(node, parents)
        elif node in self._categories:
            cost += self._categories[node].with_parents(regressors)
        return cost

    def _gap_cost(self, node: int, parents: NodeSet) -> float:
        """Of which cells of a number are empty. A parent may bear on its values alone."""
        gaps = self._categories[node]
        choices = {parents, parents & self.table.nodes[node].gap_predictors} - {EMPTY}
        costs = [gaps.with_parents(self._as_regressors(node, choice)) for choice in choices]
        return min([gaps.alone, *costs])
