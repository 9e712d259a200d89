"""Whether synthetic rows go together as real ones do: in people, in clusters, and under parents."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from causynth.arrays import count_true, unit_sums
from causynth.checks.comparison import Comparison
from causynth.checks.findings import Result, passes
from causynth.data.dataset import Dataset
from causynth.data.links import NO_PARENT, parent_rows
from causynth.profiling.nesting import constant_within
from causynth.records import Array
from causynth.synthesis.calibration.likeness import correlations, likeness_terms
from causynth.synthesis.calibration.targets import Variable
from causynth.synthesis.calibration.variables import variables_of
from causynth.text import quoted

MAX_CORRELATION_GAP = 0.15
MAX_SIZE_DISTANCE = 0.15
"""Kolmogorov's. Rows that are drawn one by one miss either by far more."""
ERRORS_OF_A_CLEAR_GAP = 3
MAX_P_VALUE = 1e-3
"""A small table's figures are rough, and fail only on clear evidence."""
MAX_CLEAR_GAP_SHARE = 0.2
"""Of the correlations. One odd column among many does not make the people unlike real ones."""


def judge_keys(comparison: Comparison) -> Iterator[Result]:
    """Among all rows."""
    if not comparison.schema.linked:
        return
    broken = []
    for name, link in comparison.schema.linked.items():
        for frame, tables in comparison.linked_parts():
            keys = frame[link.parent_key]
            orphans = count_true(parent_rows(tables[name][link.key], keys) == NO_PARENT)
            if orphans or keys.isna().any() or keys.duplicated().any():
                broken.append(name)
    detail = "Every linked row has one parent."
    if broken:
        detail = f"Rows of {quoted(dict.fromkeys(broken))} have no parent, or several."
    yield Result(passes(not broken), detail, "Make the tables together, so that their keys agree.")


def judge(comparison: Comparison) -> Iterator[Result]:
    nesting = comparison.schema.nesting
    if nesting.is_flat:
        return
    real = comparison.real_sample.in_order()
    synthetic = comparison.synthetic_sample
    if synthetic.absent_ids:
        detail = f"The table lacks {quoted(synthetic.absent_ids)}, so its rows cannot be followed."
        yield Result("inconclusive", detail, "Keep that column, with fresh ids.")
        return
    synthetic = synthetic.in_order()
    faults = list(_changing_traits(real, synthetic))

    has_visits = nesting.has_visits
    sizes = [np.bincount(each.owners if has_visits else each.units) for each in (real, synthetic)]
    test = ks_2samp(*sizes, method="asymp")
    if test.statistic > MAX_SIZE_DISTANCE and test.pvalue < MAX_P_VALUE:
        faults.append("Their numbers of rows clearly differ.")
    gaps, errors = _correlation_gaps(real, synthetic)
    is_clear = np.abs(gaps) > np.maximum(MAX_CORRELATION_GAP, ERRORS_OF_A_CLEAR_GAP * errors)
    if count_true(is_clear) > MAX_CLEAR_GAP_SHARE * len(gaps):
        faults.append(f"{count_true(is_clear)} of those {len(gaps)} correlations clearly differ.")

    unit = "A person" if has_visits else "A cluster"
    if comparison.inherited:
        unit = "A parent with children"
    detail = (
        f"{unit} has {sizes[0].mean():.1f} real rows, and {sizes[1].mean():.1f} synthetic ones."
    )
    if len(gaps):
        detail += f" Correlations among them differ by {np.abs(gaps).mean():.2f} on average."
    advice = 'Make whole people, and check "person", "time" and "cluster".'
    yield Result(passes(not faults), " ".join([detail, *faults]), advice)


def _changing_traits(real: Dataset, synthetic: Dataset) -> Iterator[str]:
    nesting = real.schema.nesting
    cells = pd.DataFrame(synthetic.matrix, columns=real.compared.names)
    for names, units in (
        (nesting.traits, synthetic.owners),
        (nesting.of_clusters, synthetic.units),
    ):
        shared = cells[cells.columns.intersection(names)]
        if changing := shared.columns.difference(constant_within(units, shared)).tolist():
            yield f"{quoted(changing)} changes between rows that must share it."


def _correlation_gaps(real: Dataset, synthetic: Dataset) -> tuple[Array, Array]:
    """With their standard errors."""
    variables = variables_of(real, real.compared.columns)
    (of_real, real_errors), (drawn, errors) = (_measured(variables, t) for t in (real, synthetic))
    return drawn - of_real, np.hypot(real_errors, errors)


def _measured(variables: list[Variable], table: Dataset) -> tuple[Array, Array]:
    products, squares = likeness_terms(variables, table.schema.nesting, table.numbered_values)
    if not products.size:
        return np.empty(0), np.empty(0)
    values = correlations(products, squares)
    influences = unit_sums(products - values * squares, table.units)
    return values, np.linalg.norm(influences, axis=0) / squares.sum(axis=0).clip(1)
