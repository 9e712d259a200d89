"""The attacks that read values off synthetic rows: singling out, and inferring a column."""

import numpy as np

from causynth.arrays import some_rows
from causynth.checks.distances import SCALE_IN_DEVIATIONS, Gower
from causynth.records import Array

AGREEMENT_IN_DEVIATIONS = 0.1
"""Two numbers agree within this many standard deviations. Exact equality would miss a value that
is only jittered, and a wide margin would be met by chance."""
MAX_SINGLING_OUT_TRIES = 1_500
"""The synthetic rows that are tried. Each costs a pass over both tables, and can single out one
real row at most."""


def tolerances_of(gower: Gower) -> Array:
    """How far two values of each column may differ, and agree. `gower` is scaled by spread."""
    deviations = gower.scale / SCALE_IN_DEVIATIONS
    tolerances = np.zeros(len(gower.categorical))
    tolerances[~gower.categorical] = AGREEMENT_IN_DEVIATIONS * deviations
    return tolerances


def inferred(
    real: Array, synthetic: Array, categorical: Array, secret: int, tolerances: Array
) -> Array:
    """Whether each real row's value in the column `secret` is given away by the synthetic row
    that is nearest in the other columns."""
    real_known = np.delete(real, secret, axis=1)
    synthetic_known = np.delete(synthetic, secret, axis=1)
    gower = Gower.by_spread(real_known, np.delete(categorical, secret))

    guesses = np.empty(len(real))
    for rows, distances in gower.blocks(real_known, synthetic_known):
        neighbours = distances.argmin(axis=1)
        guesses[rows] = synthetic[neighbours, secret]
    return _agree(real[:, secret], guesses, tolerances[secret])


def singled_out(
    real: Array, synthetic: Array, tolerances: Array, rng: np.random.Generator
) -> Array:
    """Whether a few values that pick out one synthetic row also pick out this real row alone."""
    n_real, n_columns = real.shape
    columns = np.vstack([real, synthetic]).T.copy()  # The copy keeps each column together.
    is_singled_out = np.zeros(n_real, dtype=bool)

    for row in some_rows(synthetic, MAX_SINGLING_OUT_TRIES, rng):
        # Ask for more and more of the row's values, until no other synthetic row has them.
        matches = np.arange(n_real + len(synthetic))
        for j in rng.permutation(n_columns):
            agrees = _agree(columns[j, matches], row[j], tolerances[j])
            matches = matches[agrees]
            if np.count_nonzero(matches >= n_real) == 1:
                break
        # The row matches itself, and real rows come first.
        if len(matches) == 2 and matches[0] < n_real:
            is_singled_out[matches[0]] = True
    return is_singled_out


def _agree(a: Array, b: Array, tolerance: float) -> Array:
    are_close = np.abs(a - b) <= tolerance
    both_missing = np.isnan(a) & np.isnan(b)
    return are_close | both_missing
