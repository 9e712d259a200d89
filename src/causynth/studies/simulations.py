"""The thesis's five simulations (section 5.2.1), on random graphs."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from causynth.graph.graph import CausalGraph
from causynth.records import Array

DEGREE = 3


def _cosines(x: Array, weights: Array) -> Array:
    return np.cos(x + 1) @ weights


def _wavy_sum(x: Array, weights: Array) -> Array:
    return 2 * np.sin((x + 0.5) @ weights) + (x + 0.5) @ weights


SIMULATIONS: dict[str, tuple[Callable[[Array, Array], Array], Callable[[Array], Array]]] = {
    "linear": (np.matmul, np.positive),
    "non-linear-1": (_cosines, np.positive),
    "non-linear-2": (_wavy_sum, np.positive),
    "post-non-linear-1": (_cosines, np.sinh),
    "post-non-linear-2": (_wavy_sum, np.tanh),
}
"""Each node is after(combine(parents, weights) + noise)."""


def simulate(
    name: str, nodes: int, rows: int, rng: np.random.Generator, width: int = 1
) -> tuple[pd.DataFrame, CausalGraph]:
    """With `width` above 1 each node is a vector: the columns `x3.0`, `x3.1`, … follow the same equations,
    each with noise of its own."""
    combine, after = SIMULATIONS[name]
    present = np.triu(rng.random((nodes, nodes)) < DEGREE / (nodes - 1), 1)
    weights = present * rng.uniform(0.5, 2, present.shape) * rng.choice([-1, 1], present.shape)
    values = np.zeros((rows * width, nodes))
    for j in range(nodes):
        parents = present[:, j]
        values[:, j] = after(
            combine(values[:, parents], weights[parents, j]) + rng.normal(size=len(values))
        )
    label = rng.permutation(nodes)
    columns = {
        f"x{label[j]}" + (f".{k}" if width > 1 else ""): values[k::width, j]
        for j in np.argsort(label)
        for k in range(width)
    }
    edges = [(f"x{label[a]}", f"x{label[b]}") for a, b in np.argwhere(present)]
    return pd.DataFrame(columns), CausalGraph.from_edges(
        edges, nodes=[f"x{i}" for i in range(nodes)]
    )
