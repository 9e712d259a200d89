"""Finding columns that are copies, rescalings or sums of others.

A QR decomposition of some rows proposes columns that are linearly dependent. Least squares on all
rows then verifies one of them as a sum of the rest.
"""

import math
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from causynth.data.columns import Column
from causynth.data.relations import Arithmetic, Values
from causynth.logic.lines import FLOAT64_ERROR, MIN_SPARE_ROWS, verified_sum
from causynth.records import Array, Name

MAX_DECOMPOSED_ROWS = 2_000
"""In each decomposition, whose time grows with them. They must outnumber the columns."""
MAX_ROUNDING_SHARE = 0.02
"""A relation may hold only up to a column's rounding, if that is under this share of its spread.
With coarser rounding, a merely close fit would pass for exact."""
FLOAT32_ERROR = 4e-7
"""Allowed for arithmetic, relative to the largest value: a few times single precision's 1.2e-7."""
MIN_TERM_Z = 6
MIN_TERM_WEIGHT = 1e-7
"""A column is a term if its standardised weight is so many standard errors from 0, and this much
more. Any of hundreds of columns may fit the rounding errors a little. In an exact relation the
standard errors are 0, and only floating point is left."""
MAX_RATIO_OF_EQUAL_STEPS = 1.5
"""The slopes are only estimated, and a grid that is truly coarser has at least twice the step."""
ODD_ROW_SHARE = 0.01
ODD_ROW_ROUNDS = 3
"""A second search leaves out this share of the rows, so many times over."""


def find_sums(
    columns: Mapping[Name, Column],
    numbers: Values,
    slack: Mapping[Name, float],
    rank: Mapping[Name, tuple[float, ...]],
    taken: Collection[Name],
) -> list[Arithmetic]:
    """Exact linear relations, in the order in which to compute them.

    Of the columns in a relation, the one with the highest `rank` is the derived one, if it can be.
    `slack` is how far each column's cells may be rounded.
    """
    free = [name for name in numbers if name not in taken]
    found: list[Arithmetic] = []
    for rows in _row_sets(numbers, free):
        searched = _complete_columns(numbers, free, rows)
        while weights := _first_dependency(searched, slack):
            relation = _as_sum(weights, columns, numbers, slack, rank)
            if relation is None:
                del searched[list(weights)[-1]]
                continue
            # A later relation may derive one of this one's terms, so it is computed earlier.
            found.insert(0, relation)
            free.remove(relation.column)
            del searched[relation.column]
    return found


def rounding_slack(column: Column, numbers: Array) -> float:
    """How widely the errors of a relation that gives this column may range."""
    present = numbers[~np.isnan(numbers)]
    # A file may spell out, digit for digit, what a statistics package held in single precision.
    fits_single = np.allclose(present, present.astype(np.float32), rtol=FLOAT64_ERROR, atol=0)
    is_single = column.dtype.name.lower() == "float32" or (fits_single and not column.step)
    relative_error = FLOAT32_ERROR if is_single else FLOAT64_ERROR
    arithmetic_error = relative_error * np.abs(present).max(initial=0)
    if column.span is None:
        return arithmetic_error
    # On a coarse grid, such as twelfths, cells are still rounded to their last decimal.
    decimals = column.span.decimals
    for rounding in (column.span.step, 0 if decimals is None else 10.0**-decimals):
        if rounding < MAX_ROUNDING_SHARE * present.std():
            return rounding + arithmetic_error
    return arithmetic_error


def _row_sets(numbers: Values, names: list[Name]) -> Iterator[Array]:
    """Rows to search: all, those where each column with gaps is present, and the complete ones.

    Last come the first and the last of these again, without the rows that may be mistyped.
    """
    if len(names) < 2:
        return
    is_present = np.array([~np.isnan(numbers[name]) for name in names])
    every_row = np.ones(is_present.shape[1], dtype=bool)
    masks = [every_row, *is_present, is_present.all(axis=0)]
    distinct_masks = {mask.tobytes(): mask for mask in masks}
    for mask in distinct_masks.values():
        rows = np.flatnonzero(mask)
        if len(rows) > MIN_SPARE_ROWS + 2:  # The smallest relation has two columns.
            stride = math.ceil(len(rows) / MAX_DECOMPOSED_ROWS)
            yield rows[::stride]
    for mask in {mask.tobytes(): mask for mask in (masks[0], masks[-1])}.values():
        rows = np.flatnonzero(mask)
        if len(rows) * ODD_ROW_SHARE >= 1:
            rows = rows[:: math.ceil(len(rows) / MAX_DECOMPOSED_ROWS)]
            yield _without_odd_rows(_complete_columns(numbers, names, rows), rows)


def _without_odd_rows(columns: Values, rows: Array) -> Array:
    """Without those of most leverage. A typing error has much, as no other row leaves its plane."""
    if not columns:
        return rows
    data = np.column_stack(list(columns.values()))
    for _ in range(ODD_ROW_ROUNDS):
        centred = data - data.mean(axis=0)
        scaled = centred / np.abs(centred).max(axis=0).clip(FLOAT64_ERROR)
        directions, sizes, _ = np.linalg.svd(scaled, full_matrices=False)
        leverages = np.square(directions[:, sizes > FLOAT32_ERROR * sizes[0]]).sum(axis=1)
        kept = np.sort(np.argsort(leverages)[: -math.ceil(ODD_ROW_SHARE * len(rows))])
        data = data[kept]
        rows = rows[kept]
    return rows


def _complete_columns(numbers: Values, names: list[Name], rows: Array) -> dict[Name, Array]:
    """These rows of each named column that has no gap in them."""
    complete = {}
    for name in names:
        cells = numbers[name][rows]
        if not np.isnan(cells).any():
            complete[name] = cells
    return complete


def _first_dependency(numbers: Values, slack: Mapping[Name, float]) -> dict[Name, float]:
    """Weights under which some of the columns add up to about a constant, if there are any.

    With the standardised columns X / √n = QR, |Rⱼⱼ| is the residual standard deviation of column j
    in its regression on the columns before it.
    """
    names = [name for name, values in numbers.items() if np.ptp(values) > 0]
    if len(names) < 2:
        return {}
    data = np.column_stack([numbers[name] for name in names])
    n_rows = len(data)
    spreads = data.std(axis=0)
    standardised = (data - data.mean(axis=0)) / spreads
    triangle = np.asarray(np.linalg.qr(standardised / np.sqrt(n_rows), mode="r"))
    roundings = np.array([slack[name] for name in names]) / spreads

    for j in range(1, min(len(names), n_rows - MIN_SPARE_ROWS)):
        residual_sd = abs(triangle[j, j])
        coarsest_rounding = roundings[: j + 1].max()
        if not residual_sd <= min(coarsest_rounding, MAX_ROUNDING_SHARE):
            continue
        weights, errors = _regression_weights(triangle, j, n_rows)
        sizes = np.abs(weights)
        is_term = sizes > MIN_TERM_Z * errors + MIN_TERM_WEIGHT
        terms = np.flatnonzero(is_term)
        weighted_roundings = sizes[terms] * roundings[terms]
        if len(terms) > 1 and residual_sd <= weighted_roundings.max():
            return {names[i]: weights[i] for i in terms}
    return {}


def _regression_weights(triangle: Array, j: int, n_rows: int) -> tuple[Array, Array]:
    """Regress column j on those before it: weights of the columns 0 to j, and standard errors.

    The fit is written as Σ slope × column − column j ≈ 0, so the last weight is exactly −1.
    `triangle` is R. If R₁ is its block for the earlier columns, and r is the part of column j above
    the diagonal, the slopes are R₁⁻¹ r. Their covariance is σ² R₁⁻¹ R₁⁻ᵀ / (n − j), with σ = |Rⱼⱼ|.
    """
    earlier_block = triangle[:j, :j]
    above_diagonal = triangle[:j, j]
    residual_sd = abs(triangle[j, j])

    inverse = np.linalg.inv(earlier_block)
    slopes = inverse @ above_diagonal
    row_lengths = np.linalg.norm(inverse, axis=1)  # The roots of the diagonal of R₁⁻¹ R₁⁻ᵀ.
    slope_errors = row_lengths * residual_sd / np.sqrt(n_rows - j)

    weights = np.append(slopes, -1.0)
    errors = np.append(slope_errors, 0)
    return weights, errors


def _as_sum(
    weights: Mapping[Name, float],
    columns: Mapping[Name, Column],
    numbers: Values,
    slack: Mapping[Name, float],
    rank: Mapping[Name, tuple[float, ...]],
) -> Arithmetic | None:
    """The dependency, solved for the most fitting column whose every cell it gives."""
    members = list(weights)
    signs = [np.sign(weight) for weight in weights.values()]
    # The weights are of standardised columns.
    slopes = {name: abs(weights[name]) / np.nanstd(numbers[name]) for name in members}
    steps = {name: slopes[name] * columns[name].step for name in members}

    def preference(name: Name) -> tuple[float, ...]:
        """A sum of drawn terms would have to be rounded to a coarser grid, and has no spikes."""
        position = members.index(name)
        is_finest = steps[name] <= MAX_RATIO_OF_EQUAL_STEPS * min(steps.values())
        is_total_of_others = signs.count(signs[position]) == 1
        return *rank[name], is_finest, not len(columns[name].points), is_total_of_others, position

    def inherited_slack(name: Name) -> float:
        """If all were rounded after the sum was taken."""
        return sum(slopes[each] * slack[each] for each in members) / slopes[name]

    for slack_of in (slack.__getitem__, inherited_slack):
        for name in sorted(members, key=preference, reverse=True):
            sources = [member for member in members if member != name]
            if relation := verified_sum(name, sources, numbers, slack_of(name)):
                return relation
    return None
