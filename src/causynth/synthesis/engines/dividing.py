"""Which classes go to each side of a two-way choice."""

import numpy as np

from causynth.data.encoding import Encoder
from causynth.records import Array
from causynth.synthesis.engines.base import FitRequest

MAX_PROFILE_LEVELS = 8
"""Of each parent. Profiles only order the classes, and a rarer level would add mostly noise."""
PROFILE_PSEUDO_ROWS = 3
"""Rows at the overall mean, which keep a rare class's noise from deciding the tree."""


def class_profiles(request: FitRequest) -> Array:
    """Classes × regressors: each class's mean parents, as standard scores."""
    classes = request.y.astype(int)
    sizes = np.bincount(classes) + PROFILE_PSEUDO_ROWS
    profiles = []
    for values, levels in zip(request.x.T, request.levels, strict=True):
        regressors = values[:, None]
        if levels:
            regressors = Encoder.fit(values, MAX_PROFILE_LEVELS).encode(values)
        for regressor in regressors.T:
            scale = Encoder.fit(regressor)
            sums = np.bincount(classes, regressor - scale.mean)
            profiles.append(sums / sizes / scale.spread)
    return np.column_stack(profiles)


def divide(classes: Array, counts: Array, profiles: Array | None) -> tuple[Array, int]:
    """The classes lined up, and how many of them go to the lower side.

    They are cut where the two sides' profiles differ most. Without profiles they keep their order,
    and are cut into halves. `counts` and `profiles` cover all the column's classes.
    """
    shares = counts[classes] / counts[classes].sum()
    if profiles is not None and len(classes) > 2:
        positions = _first_component(profiles[classes], shares)
        if np.ptp(positions) > 0:
            order = np.argsort(positions, kind="stable")
            return classes[order], _best_cut(positions[order], shares[order])
    mid_ranks = np.cumsum(shares) - shares / 2
    return classes, _best_cut(mid_ranks, shares)


def _first_component(profiles: Array, shares: Array) -> Array:
    """Each class's position along the first principal component, with classes weighted by size."""
    centred = profiles - shares @ profiles
    weighted = centred * np.sqrt(shares)[:, None]
    _, _, directions = np.linalg.svd(weighted, full_matrices=False)
    return centred @ directions[0]


def _best_cut(positions: Array, shares: Array) -> int:
    """The number of classes below the cut that gives the most variance between the two sides."""
    deviations = positions - shares @ positions
    lower_sums = np.cumsum(shares * deviations)[:-1]
    lower_shares = np.cumsum(shares)[:-1]
    upper_shares = 1 - lower_shares
    variance_between = lower_sums**2 / (lower_shares * upper_shares)
    last_lower_class = int(np.argmax(variance_between))
    return last_lower_class + 1
