"""Finding columns that are copies, rescalings or sums of others.

A QR decomposition of some rows proposes columns that are linearly dependent. Least squares on all
rows then verifies one of them as a sum of the rest.
"""

import math
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from causynth.data.columns import Column
from causynth.data.relations import Arithmetic, Values
from causynth.records import Array, Name

MAX_DECOMPOSED_ROWS = 2_000
"""In each decomposition, whose time grows with them. They must outnumber the columns."""
MIN_SPARE_ROWS = 6
"""A relation counts only if this many rows beyond its number of terms bear it out. Any k columns
fit k rows exactly."""
MAX_ROUNDING_SHARE = 0.02
"""A relation may hold only up to a column's rounding, if that is under this share of its spread.
With coarser rounding, a merely close fit would pass for exact."""
FLOAT32_ERROR = 4e-7
FLOAT64_ERROR = 1e-11
"""Allowed for arithmetic, relative to the largest value: a few times single precision's 1.2e-7, and
for doubles enough to cover a file that holds only 12 digits."""
MIN_TERM_Z = 6
MIN_TERM_WEIGHT = 1e-7
"""A column is a term if its standardised weight is so many standard errors from 0, and this much
more. Any of hundreds of columns may fit the rounding errors a little. In an exact relation the
standard errors are 0, and only floating point is left."""
TIDY_DECIMALS = (0, 2, 5)
"""Weights are rounded to the fewest of these places that fit, as people's formulas have few."""


def find_sums(
    numbers: Values,
    slack: Mapping[Name, float],
    rank: Mapping[Name, float],
    taken: Collection[Name],
) -> list[Arithmetic]:
    """Exact linear relations, in the order in which to compute them.

    Of the columns in a relation, the one with the highest `rank` is the derived one; among equals,
    the one that is the total of the others. `slack` is how far each column's cells may be rounded.
    """
    free = [name for name in numbers if name not in taken]
    found: list[Arithmetic] = []
    for rows in _row_sets(numbers, free):
        searched = _complete_columns(numbers, free, rows)
        while weights := _first_dependency(searched, slack):
            relation = _as_sum(weights, numbers, slack, rank)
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
    is_single = column.dtype.name.lower() == "float32"
    relative_error = FLOAT32_ERROR if is_single else FLOAT64_ERROR
    arithmetic_error = relative_error * np.abs(present).max(initial=0)
    if column.span and column.span.step < MAX_ROUNDING_SHARE * present.std():
        return column.span.step + arithmetic_error
    return arithmetic_error


def _row_sets(numbers: Values, names: list[Name]) -> Iterator[Array]:
    """Rows to search: all, those where each column with gaps is present, and the complete ones."""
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
    numbers: Values,
    slack: Mapping[Name, float],
    rank: Mapping[Name, float],
) -> Arithmetic | None:
    """The dependency, solved for the most fitting column whose every cell it gives."""
    members = list(weights)
    signs = [np.sign(weight) for weight in weights.values()]

    def preference(name: Name) -> tuple[float, bool, int]:
        position = members.index(name)
        is_total_of_others = signs.count(signs[position]) == 1
        return rank.get(name, 0), is_total_of_others, position

    for name in sorted(members, key=preference, reverse=True):
        sources = [member for member in members if member != name]
        if relation := verified_sum(name, sources, numbers, slack[name]):
            return relation
    return None


def verified_sum(
    column: Name, sources: list[Name], numbers: Values, slack: float
) -> Arithmetic | None:
    """The column as a weighted sum of the sources, if the errors range over at most `slack`."""
    terms = np.column_stack([numbers[name] for name in sources])
    has_terms = ~np.isnan(terms).any(axis=1)
    has_target = ~np.isnan(numbers[column])
    is_total = np.array_equal(has_terms, has_target)
    terms = terms[has_terms & has_target]
    target = numbers[column][has_terms & has_target]

    # Rows at one common value, such as 0, bear nothing out.
    telling_rows = np.count_nonzero(target != np.median(target))
    if telling_rows < len(sources) + MIN_SPARE_ROWS:
        return None

    centred_terms = terms - terms.mean(axis=0)
    centred_target = target - target.mean()
    fitted = np.linalg.lstsq(centred_terms, centred_target)[0]
    tidy = [fitted.round(decimals) for decimals in TIDY_DECIMALS]
    term_errors = FLOAT64_ERROR * np.abs(terms).max(axis=0)
    for weights in [*tidy, fitted]:
        residuals = target - terms @ weights
        if np.ptp(residuals) <= slack + term_errors @ np.abs(weights):
            return Arithmetic(
                form="sum",
                column=column,
                sources=sources,
                weights=weights,
                plus=_intercept(residuals, slack),
                total=is_total,
            )
    return None


def _intercept(residuals: Array, slack: float) -> float:
    """0 if rounding explains the residuals, and otherwise their midrange."""
    if np.abs(residuals).max() <= slack / 2:
        return 0.0
    return (residuals.min() + residuals.max()) / 2
