"""The cost of a category given its parents: the cheaper of a table and a multinomial logit."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

from causynth.arrays import indicators
from causynth.discovery.features import Block
from causynth.discovery.parents import Parents
from causynth.records import Array

PRIOR_ROWS = 1.0
"""BDeu's equivalent sample size, spread over all cells. A larger one favours more parents."""
MAX_TABLE_CELLS = 100_000
"""A larger table would be almost empty, and counting it costs time and memory."""
ROWS_OF_A_WELL_FILLED_CELL = 50
"""A table of categories with so many rows to a cell leaves a logit too little to gain."""
LOGIT_CURVES = 2
MIN_ROWS_FOR_LOGIT_CURVES = 300
"""A logit sees a number's first curves too. It pays for them whether they help or not, which in
fewer rows would hide a straight effect."""
MAX_LOGIT_STEPS = 6
MIN_LOGIT_STEP_GAIN = 0.3
"""In nats. The logit is only compared with charges of several nats, so a rough fit will do."""
MAX_LOGIT_CHANGE = 4
"""In one step. Where a parent all but separates the levels, Newton's step overshoots."""
LOGIT_RIDGE = 1e-3
ADDED_VARIANCE = 1e-4
ADDED_CURVATURE = 1e-9
"""These keep a step finite if parents are collinear, a level is certain, or the fit is done."""


class CategoryCost:
    def __init__(self, codes: Array, charge: float) -> None:
        """`charge` is the price of one parameter."""
        self.codes = codes
        self.charge = charge
        self.rows = len(codes)
        self.levels = int(codes.max()) + 1
        self.observed = np.ascontiguousarray(indicators(codes, np.arange(self.levels)).T)
        """Levels × rows: 1 at each row's level."""
        self.shares = self.observed.mean(axis=1, keepdims=True)
        self.alone = self._bdeu_cost([])
        """The cost without parents."""

    def with_parents(self, parents: Parents) -> float:
        blocks = [parent.block for parent in parents.nodes]
        cells = self.levels * math.prod(block.n_cells for block in blocks)
        costs = []
        if cells <= MAX_TABLE_CELLS:
            costs.append(self._bdeu_cost(blocks) + self._table_surcharge(parents))
        is_sparse = len(blocks) > 1 and cells > self.rows / ROWS_OF_A_WELL_FILLED_CELL
        if parents.include_a_number or is_sparse:
            costs.append(self._logit_cost(parents))
        return min(costs, default=np.inf)

    def _bdeu_cost(self, parents: Sequence[Block]) -> float:
        """Minus the log of the BDeu marginal likelihood (Heckerman et al. 1995).

        It scores equivalent graphs alike. A stratum is one combination of the parents' cells.
        """
        stratum = np.zeros(self.rows, dtype=int)
        strata = 1
        for parent in parents:
            stratum += strata * parent.cells
            strata *= parent.n_cells
        counts = np.bincount(stratum * self.levels + self.codes, minlength=strata * self.levels)
        totals = counts.reshape(strata, self.levels).sum(axis=1)
        prior = PRIOR_ROWS / strata
        of_strata = _log_rising_factorials(prior, totals)
        of_cells = _log_rising_factorials(prior / self.levels, counts)
        return float(of_strata - of_cells)

    def _table_surcharge(self, parents: Parents) -> float:
        """BDeu charges for each parameter about once. This is the rest of an inflated charge.

        An interaction is as well known as its least inflated parent. So the most inflated parent
        divides the table first, and each answers for the strata that it adds.
        """
        strata = 1
        extra_strata = 0.0
        for parent in sorted(parents.nodes, key=lambda parent: -parent.inflation):
            added = strata * (parent.block.n_cells - 1)
            extra_strata += (parent.inflation - 1) * added
            strata += added
        return self.charge * extra_strata * (self.levels - 1)

    def _logit_cost(self, parents: Parents) -> float:
        """The cost alone, less what a multinomial logit gains, plus the charges of its slopes."""
        used: list[int] = []
        slopes = 0.0
        for parent in parents.nodes:
            columns = list(parent.plain_columns)
            if self.rows / parent.inflation >= MIN_ROWS_FOR_LOGIT_CURVES:
                columns += parent.curve_columns[:LOGIT_CURVES]
            used += columns
            slopes += parent.inflation * len(columns)
        null_loss = -np.log(self.shares[self.codes]).sum()
        loss = self._logit_loss(parents.features[:, used], null_loss)
        charges = self.charge * slopes * (self.levels - 1)
        return float(self.alone + loss - null_loss + charges)

    def _logit_loss(self, features: Array, null_loss: float) -> float:
        """The least negative log-likelihood that a few steps from the levels' shares reach."""
        design = np.vstack([np.ones(self.rows), features.T])
        ridge = LOGIT_RIDGE * np.eye(len(design))
        inverse_gram = np.linalg.inv(design @ design.T + ridge)
        logits = np.log(self.shares) + np.zeros(self.rows)
        chances = np.broadcast_to(self.shares, logits.shape)
        least_loss = null_loss
        for _ in range(MAX_LOGIT_STEPS):
            logits = logits + self._logit_step(chances, design, inverse_gram)
            odds = np.exp(logits - logits.max(axis=0))
            chances = odds / odds.sum(axis=0)
            loss = -np.log((chances * self.observed).sum(axis=0)).sum()
            gain = least_loss - loss
            least_loss = min(least_loss, loss)
            if gain < MIN_LOGIT_STEP_GAIN:
                break
        return least_loss

    def _logit_step(self, chances: Array, design: Array, inverse_gram: Array) -> Array:
        """Levels × rows: a preconditioned gradient step, of Newton's length along its direction."""
        errors = self.observed - chances
        variances = (chances * (1 - chances)).mean(axis=1, keepdims=True)
        coefficients = errors @ design.T @ inverse_gram / (variances + ADDED_VARIANCE)
        direction = coefficients @ design

        slope = (errors * direction).sum()
        row_means = (chances * direction).sum(axis=0)
        curvature = (chances * direction**2).sum() - np.square(row_means).sum()
        step = direction * slope / (curvature + ADDED_CURVATURE)
        return step.clip(-MAX_LOGIT_CHANGE, MAX_LOGIT_CHANGE)


def _log_rising_factorials(prior: float, counts: Array) -> float:
    """Σ log Γ(prior + count) / Γ(prior). Empty cells add nothing."""
    return (gammaln(counts[counts > 0] + prior) - gammaln(prior)).sum()
