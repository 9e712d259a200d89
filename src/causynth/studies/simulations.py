"""The thesis's five simulations (section 5.2.1), on random graphs. All constants are its own."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from causynth.graph.graph import CausalGraph
from causynth.records import Array

MEAN_DEGREE = 3
"""The edges that a node has on average, in and out."""
WEIGHT_SIZES = (0.5, 2)
"""An edge's weight has a random sign, and a size in this range. So no edge is negligible."""


class Equation(NamedTuple):
    """node = transform(combine(parents, weights) + noise), with standard normal noise."""

    combine: Callable[[Array, Array], Array]
    transform: Callable[[Array], Array]


def _cosines(parents: Array, weights: Array) -> Array:
    return np.cos(parents + 1) @ weights


def _wavy_sum(parents: Array, weights: Array) -> Array:
    total = (parents + 0.5) @ weights
    return 2 * np.sin(total) + total


def _unchanged(values: Array) -> Array:
    return values


SIMULATIONS = {
    "linear": Equation(np.matmul, _unchanged),
    "non-linear-1": Equation(_cosines, _unchanged),
    "non-linear-2": Equation(_wavy_sum, _unchanged),
    "post-non-linear-1": Equation(_cosines, np.sinh),
    "post-non-linear-2": Equation(_wavy_sum, np.tanh),
}


def simulate(
    name: str, nodes: int, rows: int, rng: np.random.Generator, width: int = 1
) -> tuple[pd.DataFrame, CausalGraph]:
    """A table and its true graph.

    With `width` above 1 each node is a vector. Its columns `x3.0`, `x3.1`, … follow the same
    equations, each with noise of its own.
    """
    weights = _random_weights(nodes, rng)
    values = _draw_nodes(SIMULATIONS[name], weights, rows * width, rng)

    # The nodes are numbered at random, so that the columns' order gives no hint of the causal one.
    numbers = rng.permutation(nodes)
    names = [f"x{number}" for number in numbers]
    column_order = np.argsort(numbers)
    columns: dict[str, Array] = {}
    for j in column_order:
        columns |= _node_columns(names[j], values[:, j], width)

    edges = [(names[cause], names[effect]) for cause, effect in np.argwhere(weights)]
    graph = CausalGraph.from_edges(edges, nodes=[names[j] for j in column_order])
    return pd.DataFrame(columns), graph


def _random_weights(nodes: int, rng: np.random.Generator) -> Array:
    """Causes × effects, with 0 for no edge. Edges run from earlier nodes to later ones."""
    shape = (nodes, nodes)
    edge_probability = MEAN_DEGREE / (nodes - 1)
    is_edge = np.triu(rng.random(shape) < edge_probability, k=1)
    sizes = rng.uniform(*WEIGHT_SIZES, shape)
    signs = rng.choice([-1, 1], shape)
    return np.where(is_edge, signs * sizes, 0.0)


def _draw_nodes(equation: Equation, weights: Array, rows: int, rng: np.random.Generator) -> Array:
    """Rows × nodes."""
    values = np.zeros((rows, len(weights)))
    for j in range(len(weights)):
        is_parent = weights[:, j] != 0
        signal = equation.combine(values[:, is_parent], weights[is_parent, j])
        noise = rng.normal(size=rows)
        values[:, j] = equation.transform(signal + noise)
    return values


def _node_columns(name: str, values: Array, width: int) -> dict[str, Array]:
    """The node's values, dealt out to its columns in turn."""
    if width == 1:
        return {name: values}
    return {f"{name}.{k}": values[k::width] for k in range(width)}
