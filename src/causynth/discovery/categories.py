"""The cost of a category given its parents: the cheaper of a contingency table and a multinomial logit."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

from causynth.discovery.features import Block
from causynth.records import Array

PRIOR_ROWS = 1.0
MAX_CELLS = 100_000
LOGIT_STEPS = 6


class CategoryCost:
    def __init__(self, codes: Array, charge: float) -> None:
        self.codes, self.charge = codes, charge
        self.n, self.levels = len(codes), int(codes.max()) + 1
        self.indicators = (np.arange(self.levels)[:, None] == codes).astype(float)
        self.shares = self.indicators.mean(axis=1, keepdims=True)
        self.alone = self._table([])

    def __call__(self, parents: Sequence[Block], x: Array) -> float:
        cells = np.prod([float(parent.cells.max() + 1) for parent in parents])
        costs = [self._table(parents)] if cells * self.levels <= MAX_CELLS else []
        # A table that is well filled with categories alone leaves a logit nothing to gain.
        if any(parent.numbers is not None for parent in parents) or (
            len(parents) > 1 and cells * self.levels > self.n / 50
        ):
            plain = np.concatenate(
                [np.arange(p.features.shape[1]) < p.plain + 2 * (self.n >= 300) for p in parents]
            )
            costs.append(self._logit(x[:, plain]))
        return min(costs, default=np.inf)

    def _table(self, parents: Sequence[Block]) -> float:
        """The BDeu marginal likelihood (Heckerman et al. 1995), which scores equivalent graphs alike."""
        index, cells = np.zeros(self.n, dtype=int), 1
        for parent in parents:
            index, cells = index + cells * parent.cells, cells * (int(parent.cells.max()) + 1)
        counts = np.bincount(index * self.levels + self.codes, minlength=cells * self.levels)
        totals = counts.reshape(cells, self.levels).sum(axis=1)
        prior = PRIOR_ROWS / cells
        gained = (
            gammaln(counts[counts > 0] + prior / self.levels) - gammaln(prior / self.levels)
        ).sum()
        return float((gammaln(totals[totals > 0] + prior) - gammaln(prior)).sum() - gained)

    def _logit(self, x: Array) -> float:
        """A few preconditioned gradient steps, each of Newton's length along its direction."""
        x = np.vstack([np.ones(self.n), x.T])
        inverse = np.linalg.inv(x @ x.T + 1e-3 * np.eye(len(x)))
        logits = np.log(self.shares) + np.zeros(self.n)
        chances = np.broadcast_to(self.shares, logits.shape)
        start = least = -np.log(self.shares[self.codes]).sum()
        for _ in range(LOGIT_STEPS):
            error = self.indicators - chances
            direction = (
                error
                @ x.T
                @ inverse
                / ((chances * (1 - chances)).mean(axis=1, keepdims=True) + 1e-4)
            ) @ x
            curvature = (chances * direction**2).sum() - np.square(
                (chances * direction).sum(axis=0)
            ).sum()
            logits = logits + (direction * (error * direction).sum() / (curvature + 1e-9)).clip(
                -4, 4
            )
            odds = np.exp(logits - logits.max(axis=0))
            chances = odds / odds.sum(axis=0)
            loss = -np.log((chances * self.indicators).sum(axis=0)).sum()
            gain, least = least - loss, min(least, loss)
            if gain < 0.3:
                break
        return float(self.alone + least - start + self.charge * (len(x) - 1) * (self.levels - 1))
