"""What a parameter and an edge must gain in log-likelihood to be worth having.

The likelihood counts rows, but the rows of one person are not independent evidence. The chance
gain of an edge between the columns a and b is larger by the design effect (Moulton 1986)

    1 + (m − 1) ρ_a ρ_b,

where m is the number of rows of a person and ρ is a column's intraclass correlation. It is m
between two traits that never change, and 1 if either column is drawn afresh at each visit. The
rows divided by it are the effective rows. An edge's charges grow with it, and are the same both
ways, so that they favour no direction.
"""

from collections.abc import Sequence

import numpy as np

from causynth.records import Array

NODES_WITHOUT_EDGE_CHARGE = 4
"""More nodes give more pairs that look related by chance. So an edge is charged
2 log(nodes / this) beside its parameters, and nothing in a table of so few columns."""
MIN_CHARGED_ROWS = 8
"""BIC's charge falls to nothing at one row. Fewer effective rows are charged as this many, at
which it is about AIC's."""


class Charges:
    def __init__(self, rows: int, design_effects: Array, width: int) -> None:
        """`design_effects` is nodes × nodes. `width` counts the nodes of the whole table."""
        self.design_effects = design_effects
        self.parameter = np.log(rows) / 2
        """BIC's charge for a parameter that rests on independent rows."""
        self.edge = edge_charge(width)
        """What such an edge is charged beside its parameters."""
        effective_rows = rows / design_effects
        log_effective_rows = np.log(np.maximum(effective_rows, MIN_CHARGED_ROWS))
        log_rows = np.log(np.maximum(rows, MIN_CHARGED_ROWS))
        self.inflations = design_effects * log_effective_rows / log_rows
        """Nodes × nodes: how many parameters each one of an edge counts as. With a design effect
        d, this gives BIC on n / d rows, times d."""

    def of_edges(self, node: int, parents: Sequence[int]) -> float:
        return self.edge * self.design_effects[node, parents].sum()

    def of_parameter_between(self, node: int, other: int) -> float:
        return self.parameter * self.inflations[node, other]


def edge_charge(nodes: int) -> float:
    relative_width = nodes / NODES_WITHOUT_EDGE_CHARGE
    return 2 * np.log(max(relative_width, 1))


def design_effects(columns: Sequence[Array], people: Array) -> Array:
    """Columns × columns. Each column is given as rows × regressors, each of variance 1.

    All are exactly 1 if each row is a person.
    """
    rows_of_person = np.bincount(people)
    if len(rows_of_person) == len(people):
        return np.ones((len(columns), len(columns)))
    # A mean over rows, since people with many rows do the most harm.
    mean_rows = rows_of_person[people].mean()
    correlations = np.array([_intraclass_correlation(column, people) for column in columns])
    return 1 + (mean_rows - 1) * np.outer(correlations, correlations)


def _intraclass_correlation(regressors: Array, people: Array) -> float:
    """The share of variance that lies between people, in the regressor with the most."""
    shares = [1 - _variance_within_people(values, people) for values in regressors.T]
    return max([0.0, *shares])


def _variance_within_people(values: Array, people: Array) -> float:
    means = np.bincount(people, values) / np.bincount(people)
    deviations = values - means[people]
    return float(deviations @ deviations) / (len(values) - len(means))
