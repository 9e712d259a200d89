"""The cost of a number given its parents: its negative log-likelihood, plus a charge for each parameter.

The model is h(number) = f(parents) + noise. h is a learned rising transform, f is additive, additive with
products, or a curve of one weighted sum, and the noise may have any shape. Those freedoms tell cause
from effect wherever the data is not linear and Gaussian.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import ndtr, ndtri, xlogy

from causynth.discovery.features import Block
from causynth.records import Array

NOISE_FLOOR = 1e-14
RIDGE = 1e-9
MIN_INDEX_ROWS = 200
MAX_PRODUCT_PARENTS = 5


class NumberCost:
    def __init__(self, y: Array, charge: float) -> None:
        """`charge` is the price of one parameter."""
        self.n, self.charge = len(y), charge
        steps = int(np.clip(self.n**0.5 * 0.7, 2, 50))
        shares = ndtr(np.linspace(-1, 1, steps + 1) * ndtri(1 - min(8 / self.n, 0.2)))
        edges, first = np.unique(np.quantile(y, np.r_[0, shares, 1]), return_index=True)
        scores = ndtri(np.r_[0.3 / self.n, shares, 1 - 0.3 / self.n])[first]
        # h is linear between the edges: the number itself, plus ramps along its normal scores.
        bends = np.linspace(scores[0], scores[-1], int(np.clip(self.n**0.5 / 5, 1, 10)) + 1)
        at_edges = np.column_stack([edges, scores[:, None].clip(bends[:-1], bends[1:])])
        basis = np.column_stack([np.interp(y, edges, column) for column in at_edges.T])
        self.basis = basis - basis.mean(axis=0)
        self.slopes = np.diff(at_edges, axis=0) / np.diff(edges)[:, None]
        self.mass = np.histogram(y, edges)[0] / self.n
        self.covariance = self.basis.T @ self.basis / self.n
        self.start = np.r_[0.0, np.ones(len(bends) - 1)]

    def __call__(self, parents: Sequence[Block], x: Array, gram: Array) -> tuple[float, Array]:
        """The cost and the weights of h. `x` joins the parents' features, and `gram` is x'x / n."""
        cross, inverse = x.T @ self.basis / self.n, np.linalg.inv(gram)
        transform, cost = self._transform(self.covariance - cross.T @ inverse @ cross)
        target, cross = self.basis @ transform, cross @ transform
        kept, plain = self._curves_that_pay(parents, inverse, cross, target.var())
        fits = [
            (
                target - x[:, kept] @ np.linalg.solve(gram[np.ix_(kept, kept)], cross[kept]),
                len(kept),
            )
        ]
        if 2 <= len(parents) <= MAX_PRODUCT_PARENTS:
            fits.append(self._with_products(parents, *fits[0]))
        if self.n >= MIN_INDEX_ROWS and any(parent.numbers is not None for parent in parents):
            fits.append(
                self._single_index(
                    target, x[:, plain], np.linalg.solve(gram[np.ix_(plain, plain)], cross[plain])
                )
            )
        rest, size = min(fits, key=lambda fit: self._gaussian(*fit))
        return cost + self._gaussian(rest, size) - self._shape_gain(rest), transform

    def _gaussian(self, rest: Array, size: int) -> float:
        # The last term is the small-sample correction of AICc.
        variance = max(rest @ rest / self.n, NOISE_FLOOR)
        return self.n / 2 * np.log(variance) + size * (
            self.charge + (size + 1) / max(self.n - size - 2, 1)
        )

    def _transform(self, unexplained: Array) -> tuple[Array, float]:
        """The weights of h, and the cost of its Jacobian and parameters. Newton's method on a convex loss."""
        identity = np.eye(len(unexplained))[0]
        unexplained = unexplained + RIDGE * np.eye(len(unexplained))
        weights = self.start / np.sqrt(self.start @ unexplained @ self.start)
        for _ in range(12):
            scaled = self.slopes / (self.slopes @ weights)[:, None]
            gradient = unexplained @ weights - self.mass @ scaled
            step = np.linalg.solve(unexplained + scaled.T @ (scaled * self.mass[:, None]), gradient)
            weights = weights - step / max(1.0, 1.2 * (scaled @ step).max())
            if gradient @ step * self.n < 0.1:
                break
        weights = weights / np.sqrt(weights @ self.covariance @ weights)
        # The ramps' slopes follow the spacing of the edges, and so overfit by about half their number.
        charged = self.charge * (len(weights) - 1) / 2 + len(self.mass) / 2
        cost = charged - self.n * self.mass @ np.log(self.slopes @ weights)
        pays = cost + self.n / 2 * np.log(weights @ unexplained @ weights / unexplained[0, 0]) < 0
        return (weights, float(cost)) if pays else (identity, 0.0)

    def _curves_that_pay(
        self, parents: Sequence[Block], inverse: Array, cross: Array, variance: float
    ) -> tuple[list[int], list[int]]:
        """The features to keep, by a Wald test of each parent's curve, and the plain ones."""
        weights = inverse @ cross
        noise = max(variance - cross @ weights, RIDGE) * self.n / max(self.n - len(cross) - 1, 1)
        kept: list[int] = []
        plain: list[int] = []
        start = 0
        for parent in parents:
            curve = slice(start + parent.plain, start + parent.features.shape[1])
            plain += range(start, curve.start)
            gain = (
                self.n
                / 2
                * np.log1p(
                    weights[curve] @ np.linalg.solve(inverse[curve, curve], weights[curve]) / noise
                )
            )
            kept += range(
                start,
                curve.stop if gain > self.charge * (curve.stop - curve.start) else curve.start,
            )
            start = curve.stop
        return kept, plain

    def _with_products(self, parents: Sequence[Block], rest: Array, size: int) -> tuple[Array, int]:
        for a, b in combinations(
            [parent.features[:, 0].clip(-3, 3) for parent in parents if parent.plain], 2
        ):
            product = a * b
            product -= product.mean() + a * (a @ product) / (a @ a) + b * (b @ product) / (b @ b)
            weight = product @ rest / (product @ product + 1e-9)
            if self.n / 2 * weight * (product @ rest) > 1.5 * self.charge * (rest @ rest):
                rest, size = rest - weight * product, size + 1
        return rest, size

    def _single_index(self, target: Array, x: Array, weights: Array) -> tuple[Array, int]:
        """A curve of one weighted sum. Gauss–Newton steps correct the weights if the curve bends."""
        fits = [
            (*_curve(x @ weights, target, knots), knots)
            for knots in {8, int(np.clip(self.n // 100, 8, 48))}
        ]
        rest, slope, knots = min(fits, key=lambda fit: self._gaussian(fit[0], fit[2]))
        bends = (
            self._gaussian(rest, knots) < self._gaussian(target - x @ weights, 1) + self.charge * 4
        )
        for _ in range(3 if bends and len(weights) > 1 else 0):
            tangent = x * slope[:, None]
            tangent -= tangent.mean(axis=0)
            moved = weights + np.linalg.lstsq(tangent.T @ tangent, tangent.T @ rest)[0]
            better, slope = _curve(x @ moved, target, knots)
            if better @ better > rest @ rest * (1 - 1 / self.n):
                break
            weights, rest = moved, better
        return rest, knots + len(weights) - 2

    def _shape_gain(self, rest: Array) -> float:
        """What a histogram of the noise gains over a Gaussian, if that pays for its bins."""
        bins = int(np.clip(self.n**0.5 / 3, 3, 24))
        cells = (
            (ndtr(rest / np.sqrt(max(rest @ rest / self.n, NOISE_FLOOR))) * bins)
            .astype(int)
            .clip(0, bins - 1)
        )
        counts = np.bincount(cells, minlength=bins)
        return max(float(xlogy(counts, counts * bins / self.n).sum()) - bins, 0.0)


def _curve(index: Array, target: Array, knots: int) -> tuple[Array, Array]:
    """A least-squares broken line: its residuals, and its slope at each row."""
    reach = 3.3 * index.std() + 1e-12
    low, high = max(index.min(), -reach), min(index.max(), reach)
    scale = (knots - 1) / (high - low + 1e-12)
    place = (index - low) * scale
    cell = place.astype(int).clip(0, knots - 2)
    right = place - cell
    left = 1 - right
    own = np.bincount(cell, left * left, knots) + np.bincount(cell + 1, right * right, knots)
    shared = np.bincount(cell, left * right, knots - 1)
    system = np.diag(own + 1e-6) + np.diag(shared, 1) + np.diag(shared, -1)
    heights = np.linalg.solve(
        system,
        np.bincount(cell, left * target, knots) + np.bincount(cell + 1, right * target, knots),
    )
    rises = np.diff(heights)[cell]
    return target - heights[cell] - rises * right, rises * scale
