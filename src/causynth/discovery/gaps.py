"""Filling gaps so that a column keeps its relations to all the others.

A constant or a random value in a gap cuts the column off from its neighbours in that row, and they
then seem to need edges of their own. Here each gap takes the value of a row that the other columns
predict to be alike: predictive mean matching by chained equations (van Buuren 2018).
"""

import numpy as np
from scipy.spatial import KDTree

from causynth.data.columns import Column
from causynth.discovery.charges import edge_charge
from causynth.discovery.features import Block, Detail, rank_key
from causynth.discovery.node_sets import NodeSet, set_of
from causynth.records import Array

ROUNDS = 3
"""A column is filled from others whose own gaps are at first filled at random. Each round mends
most of what that leaves."""
MAX_TERMS = 12
"""Of one regression. Those of a column's neighbours come first, and later ones add little."""
DONORS = 5
"""A gap takes the value of one of so many nearest rows. Fewer would repeat the same values, and
more would be less alike."""
TIE_BREAKING_NOISE = 1e-3
"""In standard deviations. Without it, all rows with one prediction would share a few donors."""
RIDGE = 1e-6
"""Keeps the coefficients finite where a term is constant in the rows at hand."""
MIN_UNEXPLAINED_SHARE = 1e-9
"""An exact fit would otherwise have an infinite likelihood."""


class GapFiller:
    """Regressions of one node on the others, whose terms are chosen by BIC.

    A term is a node's plain features, its curves, or the indicator of its gaps.
    """

    def __init__(self, columns: list[Column], values: list[Array]) -> None:
        self.values = values
        self.is_present = [~np.isnan(cells) for cells in values]
        self.rng = np.random.default_rng(list(rank_key(values[0])))
        detail = Detail.of_table(len(values[0]), len(values))

        self.plain: list[Array] = []
        terms: list[tuple[int, Array]] = []
        for node, column in enumerate(columns):
            block = Block.of(column, self._filled_at_random(node), detail)
            self.plain.append(block.plain_features)
            terms.append((node, block.plain_features))
            terms.append((node, block.features[:, block.plain_width :]))
            terms.append((node, self._gap_indicator(node)))
        terms = [(node, features) for node, features in terms if features.size]

        self.features = np.asfortranarray(np.hstack([features for _, features in terms]))
        self.node_of_term = np.array([node for node, _ in terms])
        self.widths = np.array([features.shape[1] for _, features in terms])
        self.term_of_feature = np.repeat(np.arange(len(terms)), self.widths)

    def predictors_of_gaps(self, node: int) -> NodeSet:
        all_rows = np.ones(len(self.features), dtype=bool)
        terms, _ = self._regression(node, self._gap_indicator(node), all_rows)
        return set_of(self.node_of_term[terms].tolist())

    def filled(self, nodes: list[int]) -> dict[int, Array]:
        """The values of these nodes, without gaps."""
        filled = {}
        for _ in range(ROUNDS if len(nodes) > 1 else 1):
            for node in nodes:
                donors = self._donors(node)
                filled[node] = self.values[node][donors]
                # The node's last feature is the indicator of its gaps, which stays as it is.
                own = np.flatnonzero(self.node_of_term[self.term_of_feature] == node)[:-1]
                self.features[:, own] = self.features[np.ix_(donors, own)]
        return filled

    def _filled_at_random(self, node: int) -> Array:
        values = self.values[node]
        is_present = self.is_present[node]
        if not is_present.any():
            return values
        return np.where(is_present, values, self.rng.choice(values[is_present], len(values)))

    def _gap_indicator(self, node: int) -> Array:
        """Rows × 1 and standardised, or rows × 0 if all rows are alike."""
        is_present = self.is_present[node]
        if is_present.all() or not is_present.any():
            return np.empty((len(is_present), 0))
        return ((is_present - is_present.mean()) / is_present.std())[:, None]

    def _donors(self, node: int) -> Array:
        """For each row, the row whose value it takes: itself, unless it has a gap."""
        is_present = self.is_present[node]
        present = np.flatnonzero(is_present)
        donors = np.arange(len(is_present))
        terms, predictions = self._regression(node, self.plain[node], is_present)
        if not terms:
            donors[~is_present] = self.rng.choice(present, len(donors) - len(present))
            return donors
        predictions = predictions + self.rng.normal(0, TIE_BREAKING_NOISE, predictions.shape)
        ranks = np.arange(min(DONORS, len(present))) + 1
        _, nearest = KDTree(predictions[present]).query(predictions[~is_present], ranks)
        picks = self.rng.integers(len(ranks), size=len(nearest))
        donors[~is_present] = present[nearest[np.arange(len(nearest)), picks]]
        return donors

    def _regression(self, node: int, targets: Array, is_fitted: Array) -> tuple[list[int], Array]:
        """The terms, by forward selection on the fitted rows, and the predictions for all rows."""
        rows = int(is_fitted.sum())
        n_targets = targets.shape[1]
        targets = targets - targets[is_fitted].mean(axis=0)
        total = np.square(targets[is_fitted]).sum()
        charges = np.log(rows) / 2 * self.widths * n_targets + edge_charge(len(self.values))
        is_open = self.node_of_term != node

        terms: list[int] = []
        predictions = np.zeros_like(targets)
        unexplained = total
        while len(terms) < MAX_TERMS and unexplained > MIN_UNEXPLAINED_SHARE * total:
            residuals = (targets - predictions) * is_fitted[:, None]
            explained = np.square(self.features.T @ residuals).sum(axis=1) / rows
            # A term's features are orthonormal, so what they explain adds up.
            shares = np.bincount(self.term_of_feature, explained) / unexplained
            best = int(np.argmax(np.where(is_open, shares / charges, -1)))
            if not is_open[best]:
                break
            more = self._predictions([*terms, best], targets, is_fitted)
            left = np.square(targets - more)[is_fitted].sum()
            ratio = max(left / unexplained, MIN_UNEXPLAINED_SHARE)
            if -rows * n_targets / 2 * np.log(ratio) < charges[best]:
                break
            terms.append(best)
            is_open[best] = False
            predictions = more
            unexplained = left
        return terms, predictions

    def _predictions(self, terms: list[int], targets: Array, is_fitted: Array) -> Array:
        features = self.features[:, np.isin(self.term_of_feature, terms)]
        features = features - features[is_fitted].mean(axis=0)
        fitted = features[is_fitted]
        gram = fitted.T @ fitted + RIDGE * np.eye(features.shape[1])
        return features @ np.linalg.solve(gram, fitted.T @ targets[is_fitted])
