"""PC-stable (Colombo and Maathuis 2014), from causal-learn, as in section 4.3 of the paper."""

import warnings
from math import comb
from typing import Literal

import numpy as np
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import register_ci_test
from pydantic import Field
from scipy.special import ndtri

from causynth.data.dataset import Dataset
from causynth.discovery.hybrid import HybridTest
from causynth.discovery.nodes import node_matrix
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph, Edge
from causynth.records import Array
from causynth.settings import Settings

MAX_ROWS = {"fisherz": 20_000, "hybrid": 1_000}
MAX_TESTS = 1_000_000
NEARLY_DETERMINED = 1e-3
"""A column is set aside if others leave less than this share of its variance unexplained."""

register_ci_test("hybrid", HybridTest)


class Options(Settings):
    test: Literal["fisherz", "hybrid"] = Field("fisherz", description="The test of independence.")
    permutations: int = Field(500, ge=19, description="For the hybrid test's mixed cases.")
    alpha: float = Field(0.05, gt=0, lt=1, description="The level of the independence tests.")
    max_depth: int | None = Field(None, ge=0, description="The largest conditioning set.")


def find(
    dataset: Dataset, design: CausalDesign, options: Options, rng: np.random.Generator
) -> CausalGraph:
    data, levels = node_matrix(dataset.sample(MAX_ROWS[options.test], rng))
    kept, followers = _independent_columns(data)
    names = [design.nodes[i] for i in kept]
    edges = [
        Edge(source=design.nodes[source], target=design.nodes[i], directed=False, declared=False)
        for i, sources in followers.items()
        for source in sources
    ]
    if len(kept) > 1:
        depth = (
            _affordable_depth(data[:, kept], options.alpha)
            if options.max_depth is None
            else options.max_depth
        )
        hybrid = {
            "categorical": np.array(levels)[kept] > 0,
            "permutations": options.permutations,
            "seed": rng.integers(2**31),
        }
        extra = hybrid if options.test == "hybrid" else {}
        with warnings.catch_warnings(action="ignore"):
            marks = pc(
                data[:, kept],
                options.alpha,
                options.test,
                show_progress=False,
                max_k=depth,
                **extra,
            ).G.graph
        # causal-learn writes a → b as a tail (-1) at [a, b] and a head (1) at [b, a].
        for a, b in zip(*np.nonzero(np.triu(marks)), strict=True):
            tail, head = (b, a) if marks[a, b] > marks[b, a] else (a, b)
            edges.append(
                Edge(
                    source=names[tail],
                    target=names[head],
                    directed=marks[a, b] != marks[b, a],
                    declared=False,
                )
            )
    return design.imposed_on(edges)


def _independent_columns(data: Array) -> tuple[list[int], dict[int, list[int]]]:
    """The columns that PC may see, and for each nearly determined one, the columns that determine it.

    PC deletes true edges beside a near copy or a sum, and makes a constant column everyone's child.
    """
    spread = data.std(axis=0)
    standard = (data - data.mean(axis=0)) / np.where(spread > 0, spread, 1)
    gram = standard.T @ standard / len(data)
    kept: list[int] = []
    followers = {}
    for j in map(int, np.flatnonzero(np.ptp(data, axis=0))):
        # With few rows any column is a sum of enough others, so only the closest ones count.
        near = sorted(kept, key=lambda i: -abs(gram[i, j]))[: len(data) // 2]
        weights = np.linalg.lstsq(gram[np.ix_(near, near)], gram[near, j])[0]
        if 1 - weights @ gram[near, j] < NEARLY_DETERMINED:
            followers[j] = [
                i for i, weight in zip(near, weights, strict=True) if abs(weight) > 0.03
            ]
        else:
            kept.append(j)
    return kept, followers


def _affordable_depth(data: Array, alpha: float) -> int:
    """The deepest conditioning whose tests stay in budget even if no edge fell after the first round."""
    rows, columns = data.shape
    correlated = np.abs(np.corrcoef(data.T)) > np.tanh(ndtri(1 - alpha / 2) / np.sqrt(rows - 3))
    degrees = [int(degree) - 1 for degree in correlated.sum(axis=0)]
    depth = 1
    while (
        depth < min(columns, rows - 4)
        and sum(d * comb(max(d - 1, 0), depth + 1) for d in degrees) <= MAX_TESTS
    ):
        depth += 1
    return depth
