"""PC-stable (Colombo and Maathuis 2014), from causal-learn, as in section 4.3 of the paper."""

import warnings
from collections.abc import Sequence
from math import comb
from typing import Any, Literal

import numpy as np
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import FisherZ, register_ci_test
from pydantic import Field
from scipy.special import ndtri

from causynth.data.dataset import Dataset
from causynth.data.encoding import Encoder, design_matrix
from causynth.discovery.charges import design_effects
from causynth.discovery.hybrid import HybridTest
from causynth.discovery.nodes import node_matrix
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph, Edge
from causynth.records import Array, Name
from causynth.settings import Settings

MAX_ROWS_BY_PC_TEST = {"fisherz": 20_000, "hybrid": 1_000}
"""With more rows, ever slighter relations pass Fisher's test, and more edges need more tests. The
hybrid test's time and memory grow at least as the square of the rows."""
MAX_INDEPENDENCE_TESTS = 1_000_000
"""At one depth of conditioning. In a dense table their number grows exponentially with it."""
MIN_UNEXPLAINED_SHARE = 1e-3
"""A column is set aside if others leave less than this share of its variance unexplained."""
MIN_COEFFICIENT_OF_A_SOURCE = 0.03
"""In standard deviations. A smaller term has about the variance that may stay unexplained."""
ROWS_LOST_BY_FISHER_Z = 3
"""Fisher's z has the variance 1 / (n − 3 − the number of conditions)."""


class Options(Settings):
    test: Literal["fisherz", "hybrid"] = Field("fisherz", description="The test of independence.")
    permutations: int = Field(500, ge=19, description="For the hybrid test's mixed cases.")
    alpha: float = Field(0.05, gt=0, lt=1, description="The level of the independence tests.")
    max_depth: int | None = Field(None, ge=0, description="The largest conditioning set.")


class FisherZByPeople(FisherZ):
    """Fisher's z test, with the rows divided by the design effect of the two columns."""

    def __init__(self, data: Array, people: Array) -> None:
        super().__init__(data)
        columns = np.hsplit(_standardised(data), data.shape[1])
        self.effective_rows = len(data) / design_effects(columns, people)

    def __call__(self, X: int, Y: int, condition_set: Sequence[int] = ()) -> float:
        """The p-value. It is 1 if there are too few effective rows for so many conditions."""
        rows_lost = ROWS_LOST_BY_FISHER_Z + len(condition_set)
        self.sample_size = max(self.effective_rows[X, Y], rows_lost)
        return super().__call__(X, Y, condition_set)


register_ci_test("fisherz_by_people", FisherZByPeople)
register_ci_test("hybrid", HybridTest)


def find(
    dataset: Dataset, design: CausalDesign, options: Options, rng: np.random.Generator
) -> CausalGraph:
    sample = dataset.sample(MAX_ROWS_BY_PC_TEST[options.test], rng)
    data, levels = node_matrix(sample)
    names = design.nodes
    kept, sources_of = _set_aside_determined(data)
    edges = [
        Edge(source=names[source], target=names[column], directed=False, declared=False)
        for column, sources in sources_of.items()
        for source in sources
    ]
    if len(kept) > 1:
        is_category = np.array(levels) > 0
        marks = _run_pc(data[:, kept], is_category[kept], sample.people, options, rng)
        edges += _marked_edges(marks, [names[column] for column in kept])
    return design.imposed_on(edges)


def _run_pc(
    data: Array, is_category: Array, people: Array, options: Options, rng: np.random.Generator
) -> Array:
    """Columns × columns: causal-learn's marks at the ends of the edges."""
    depth = options.max_depth
    if depth is None:
        depth = _affordable_depth(data, options.alpha)
    seed = rng.integers(2**31)
    test: dict[str, Any]
    if options.test == "hybrid":
        test = {
            "indep_test": "hybrid",
            "categorical": is_category,
            "permutations": options.permutations,
            "seed": seed,
        }
    else:
        test = {"indep_test": "fisherz_by_people", "people": people}
    with warnings.catch_warnings(action="ignore"):
        return pc(data, options.alpha, max_k=depth, show_progress=False, **test).G.graph


def _marked_edges(marks: Array, names: list[Name]) -> list[Edge]:
    """causal-learn writes a → b as a tail (-1) at [a, b] and a head (1) at [b, a]."""
    edges = []
    for a, b in np.argwhere(np.triu(marks)):
        mark_at_a = marks[a, b]
        mark_at_b = marks[b, a]
        points_at_a = mark_at_a > mark_at_b
        source, target = (b, a) if points_at_a else (a, b)
        is_directed = mark_at_a != mark_at_b
        edges.append(
            Edge(source=names[source], target=names[target], directed=is_directed, declared=False)
        )
    return edges


def _set_aside_determined(data: Array) -> tuple[list[int], dict[int, list[int]]]:
    """The columns that PC may see, and for each nearly determined one, those that determine it.

    PC deletes true edges beside a near copy or a sum, and makes a constant column everyone's child.
    """
    scores = _standardised(data)
    correlations = scores.T @ scores / len(data)
    varying = np.flatnonzero(np.ptp(data, axis=0)).tolist()
    kept: list[int] = []
    sources_of = {}
    for column in varying:
        with_column = correlations[:, column]
        closest_first = sorted(kept, key=lambda other: -abs(with_column[other]))
        # With few rows any column is a sum of enough others, so only the closest ones count.
        closest = closest_first[: len(data) // 2]
        among_closest = correlations[np.ix_(closest, closest)]
        coefficients = np.linalg.lstsq(among_closest, with_column[closest])[0]
        unexplained = 1 - coefficients @ with_column[closest]
        if unexplained < MIN_UNEXPLAINED_SHARE:
            is_source = np.abs(coefficients) > MIN_COEFFICIENT_OF_A_SOURCE
            sources_of[column] = np.array(closest)[is_source].tolist()
        else:
            kept.append(column)
    return kept, sources_of


def _standardised(data: Array) -> Array:
    return design_matrix([Encoder.fit(values) for values in data.T], data)


def _affordable_depth(data: Array, alpha: float) -> int:
    """The deepest conditioning that stays in budget even if no edge fell after the first round."""
    rows, columns = data.shape
    critical_z = ndtri(1 - alpha / 2) / np.sqrt(rows - ROWS_LOST_BY_FISHER_Z)
    is_correlated = np.abs(np.corrcoef(data.T)) > np.tanh(critical_z)
    degrees = (is_correlated.sum(axis=0) - 1).tolist()  # Less each column itself.
    deepest_testable = min(columns, rows - ROWS_LOST_BY_FISHER_Z - 1)
    depth = 1
    while depth < deepest_testable and _tests_at(depth + 1, degrees) <= MAX_INDEPENDENCE_TESTS:
        depth += 1
    return depth


def _tests_at(depth: int, degrees: list[int]) -> int:
    """Each neighbour of a node is tested given each set of so many of its other neighbours."""
    return sum(degree * comb(degree - 1, depth) for degree in degrees if degree > 0)
