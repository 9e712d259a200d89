"""Whether the independences that a graph claims hold in each table. It decides nothing."""

from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata
from scipy.stats import t as student

from causynth.arrays import some_rows
from causynth.checks.comparison import Comparison
from causynth.checks.findings import FidelityScore
from causynth.data.encoding import Encoder
from causynth.graph.graph import CausalGraph
from causynth.records import Array, Name

MAX_ROWS_TESTING_A_CLAIM = 5_000
"""With many more, the test would reject for the slightest bend that ranks cannot follow."""
MIN_ROWS_TESTING_A_CLAIM = 20
"""With fewer it rejects next to nothing."""
MAX_TESTED_CLAIMS = 200
"""A sample of so many gives the share that holds to within a few points."""
MAX_CONDITIONED_LEVELS = 8
"""Of a category, so that a small table keeps degrees of freedom."""
MAX_UNSURE_NEIGHBOURS = 2
"""With more neighbours and an undirected edge, which of them are parents is too open to test."""
TEST_LEVEL = 0.01
"""So about 99% of true independences hold."""
NO_RESIDUAL = 1e-6
"""Less than this is left of a column that the conditioning columns fix."""
LEAST_UNEXPLAINED = 1e-12
"""Keeps the t statistic of a perfect correlation finite."""


class Claim(NamedTuple):
    """Two columns are independent given the `conditioning` ones. All are places in the matrix."""

    first: int
    second: int
    conditioning: list[int]


def independence_score(comparison: Comparison) -> FidelityScore | None:
    """The share of the graph's claims that a partial rank correlation does not reject."""
    if comparison.graph is None:
        return None
    real, synthetic = comparison.likeness_matrices
    claims = _claims(comparison.graph, comparison.compared.names)
    size = min(len(real), len(synthetic), MAX_ROWS_TESTING_A_CLAIM)
    if not claims or size < MIN_ROWS_TESTING_A_CLAIM:
        return None
    rng = np.random.default_rng(0)
    tested = [claims[index] for index in rng.permutation(len(claims))[:MAX_TESTED_CLAIMS]]

    def share_that_holds(rows: Array) -> float:
        columns = zip(some_rows(rows, size, rng).T, comparison.compared.categorical, strict=True)
        regressors = [_regressors(cells, is_category) for cells, is_category in columns]
        return float(np.mean([_p_value(claim, regressors) > TEST_LEVEL for claim in tested]))

    return FidelityScore(
        name="Graph's independences that hold",
        synthetic=share_that_holds(synthetic),
        real=share_that_holds(real),
        ideal="1",
    )


def _claims(graph: CausalGraph, names: list[Name]) -> list[Claim]:
    """Two columns without an edge are independent given the later one's neighbours before it."""
    position = {name: index for index, name in enumerate(names)}
    order = [name for name in graph.order_along_edges() if name in position]
    arcs = graph.to_networkx()
    unsure = {name for pair in graph.undirected for name in pair}
    claims = []
    for index, later in enumerate(order):
        if later in unsure and arcs.in_degree(later) > MAX_UNSURE_NEIGHBOURS:
            continue
        parents = [position[name] for name in order[:index] if arcs.has_edge(name, later)]
        others = [position[name] for name in order[:index] if not arcs.has_edge(name, later)]
        claims += [Claim(other, position[later], parents) for other in others]
    return claims


def _regressors(cells: Array, is_category: bool) -> Array:
    """A category's indicators, or a number's ranks, with gaps last."""
    if is_category:
        return Encoder.fit(cells, MAX_CONDITIONED_LEVELS).encode(cells)
    return rankdata(np.nan_to_num(cells, nan=np.inf))[:, None]


def _p_value(claim: Claim, regressors: list[Array]) -> float:
    """Student's test of the partial correlation. A category is tested by its first level."""
    tested = [regressors[column][:, 0] for column in (claim.first, claim.second)]
    pair = np.column_stack(tested)
    intercept = np.ones((len(pair), 1))
    conditioning = [regressors[column] for column in claim.conditioning]
    design = np.hstack([intercept, *conditioning])

    slopes = np.linalg.lstsq(design, pair)[0]
    first_residuals, second_residuals = (pair - design @ slopes).T
    rows, parameters = design.shape
    return _correlation_p_value(first_residuals, second_residuals, freedom=rows - parameters - 1)


def _correlation_p_value(first: Array, second: Array, freedom: int) -> float:
    """Two-sided, from t = r √(freedom / (1 − r²)). Both columns are centred."""
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    if freedom < 1 or lengths < NO_RESIDUAL:
        return 1.0
    correlation = first @ second / lengths
    unexplained = max(1 - correlation**2, LEAST_UNEXPLAINED)
    statistic = abs(correlation) * np.sqrt(freedom / unexplained)
    return float(2 * student.sf(statistic, freedom))
