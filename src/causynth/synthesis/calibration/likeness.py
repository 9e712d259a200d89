"""How alike the rows of one person, or of one cluster, are: correlations as ratios of two sums."""

from collections.abc import Iterator

import numpy as np

from causynth.arrays import codes_of, less_group_means, stack
from causynth.data.nesting import OF_CLUSTER, OF_PERSON, OF_ROW, PERSON, UNIT, Nesting
from causynth.data.relations import Values
from causynth.records import Array, Name
from causynth.synthesis.calibration.targets import Variable, standard_scores

MAX_SLOPES_WITHIN = 190
"""They are every pair of 20 variables. More would slow the choice of rows."""


def likeness_terms(
    variables: list[Variable], nesting: Nesting, values: Values, plain: Values | None = None
) -> tuple[Array, Array]:
    """Rows × correlations: what each row adds to the numerator, and to the denominator.

    The rows are in order. Each variable has up to three: with the previous visit, with the
    person's other rows, and with the cluster's. They are about the means of the `plain` rows, if
    given, so that a unit has the same terms whichever others are drawn with it.
    """
    pairs = []
    for depth, z, rows in _measured(variables, nesting, values, plain or values):
        if depth == OF_ROW and nesting.time is not None:
            pairs.append(_with_previous(z, rows, values[PERSON]))
        if depth == OF_ROW:
            pairs.append(_with_others(z, rows, values[PERSON]))
        if nesting.cluster is not None:
            pairs.append(_with_others(z, rows, values[UNIT]))
    count = len(values[PERSON])
    return stack([pair[0] for pair in pairs], count), stack([pair[1] for pair in pairs], count)


def steered_terms(
    variables: list[Variable], nesting: Nesting, values: Values, plain: Values | None = None
) -> tuple[Array, Array]:
    """The same, after those of each variable's slope over time within people."""
    products, squares = likeness_terms(variables, nesting, values, plain)
    if nesting.time is None:
        return products, squares
    moments = nesting.moments(values[nesting.time])
    slopes = [
        _with_time(z, rows, values[PERSON], moments)
        for depth, z, rows in _measured(variables, nesting, values, plain or values)
        if depth == OF_ROW
    ]
    of_slopes = [stack([pair[side] for pair in slopes], len(moments)) for side in (0, 1)]
    return np.hstack([of_slopes[0], products]), np.hstack([of_slopes[1], squares])


def terms_within_groups(
    variables: list[Variable], nesting: Nesting, values: Values, most: int
) -> tuple[Array, Array]:
    """The same for the first so many slopes within people, or else within clusters.

    They fix the regressions with fixed effects, and nearly those of mixed models.
    """
    groups = nesting.innermost(values[UNIT], values[PERSON])
    depth = OF_ROW if nesting.has_visits else OF_PERSON
    own = [variable for variable in variables if nesting.depth(variable.column) == depth]
    within = less_group_means(standard_scores(own, values, len(groups)), [groups])
    most = min(most, MAX_SLOPES_WITHIN)
    later, earlier = (side[:most] for side in np.tril_indices(len(own), k=-1))
    return within[:, later] * within[:, earlier], np.square(within[:, earlier])


def terms_within_grid(
    variables: list[Variable], grid: list[Name], values: Values, reference: Values
) -> tuple[Array, Array]:
    """The same for a grid: the share of each variance that fixed effects leave, and the slopes.

    Between them they fix the regressions that have those effects, which are the `reference`'s.
    """
    own = [variable for variable in variables if variable.column not in grid]
    names = [*grid, *(variable.column for variable in own)]
    both = {name: np.append(reference[name], values[name]) for name in names}
    fitted_rows = len(reference[grid[0]])
    groupings = [codes_of(both[name]) for name in grid]
    z = standard_scores(own, both, len(groupings[0]))
    within = less_group_means(z, groupings, fitted=slice(fitted_rows))[fitted_rows:]
    centred = z[fitted_rows:] - z[:fitted_rows].mean(axis=0)

    # The fewer rows a group has, the more of their variance its mean takes.
    free_rows = max(fitted_rows - sum(groups.max() for groups in groupings), 1)
    within *= np.sqrt(fitted_rows / free_rows)
    later, earlier = (side[:MAX_SLOPES_WITHIN] for side in np.tril_indices(len(own), k=-1))
    products = np.hstack([np.square(within), within[:, later] * within[:, earlier]])
    return products, np.square(np.hstack([centred, within[:, earlier]]))


def correlations(products: Array, squares: Array) -> Array:
    totals = squares.sum(axis=0)
    return products.sum(axis=0) / np.where(totals, totals, 1)


def _measured(
    variables: list[Variable], nesting: Nesting, values: Values, plain: Values
) -> Iterator[tuple[int, Array, Array]]:
    """Each variable's depth, its centred scores, and the rows that have it."""
    for variable in variables:
        depth = nesting.depth(variable.column)
        if depth == OF_CLUSTER or variable.column == nesting.time or variable.reads == "gap":
            continue
        rows = np.flatnonzero(~np.isnan(values[variable.column]))
        scores = variable.standard_scores(values)
        of_plain = scores if plain is values else variable.standard_scores(plain)
        usual = of_plain[~np.isnan(plain[variable.column])]
        yield depth, scores - (usual.mean() if len(usual) else 0), rows


def _with_time(z: Array, rows: Array, people: Array, moments: Array) -> Array:
    rows = rows[~np.isnan(moments[rows])]
    people = people[rows]
    means = np.bincount(people, moments[rows])[people] / np.bincount(people)[people]
    terms = np.zeros((2, len(z)))
    terms[:, rows] = z[rows] * (moments[rows] - means), np.square(moments[rows] - means)
    return terms


def _with_previous(z: Array, rows: Array, people: Array) -> Array:
    follows = np.diff(people[rows]) == 0
    now = rows[1:][follows]
    before = rows[:-1][follows]
    terms = np.zeros((2, len(z)))
    terms[:, now] = z[now] * z[before], (np.square(z[now]) + np.square(z[before])) / 2
    return terms


def _with_others(z: Array, rows: Array, groups: Array) -> Array:
    own = z[rows]
    groups = groups[rows]
    others = np.bincount(groups)[groups] - 1
    mean_of_others = (np.bincount(groups, own)[groups] - own) / others.clip(1)
    terms = np.zeros((2, len(z)))
    terms[:, rows] = own * mean_of_others, np.square(own) * (others > 0)
    return terms
