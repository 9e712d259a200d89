"""Where a quantity stops short, as against where its tail merely thins out.

Every sample has a least value. It is an edge only if rows are dense up to it and absent past it.
"""

import math
from collections.abc import Iterator

import numpy as np

from causynth.logic.chance import MAX_LOG_CHANCE
from causynth.logic.evidence import Evidence, most_slips
from causynth.records import Array

BAND_SHARE = 0.2
"""Of the distance between the first and the last decile, so about half a standard deviation. The
density at an edge is read from bands of this width."""
MAX_LEAK_SHARE = 0.05
"""Of the rows that would lie just past the edge if there were none."""
MIN_EDGE_DENSITY = 0.5
"""Of that a band further in. Rows that thin out faster are on their way to none anyway."""
FINEST_SHARE = 0.01
"""Of a band. An edge is a round number, and never finer than this."""
ROUNDING_ERROR = 1e-6
"""In units of the last place of an edge."""


def lower_edge(quantity: Array, rows: Array, step: float, real: Evidence) -> float | None:
    """A round number at which many people lie, so that it is nobody's own value.

    `quantity` has no gaps, and is of these `rows`. It lies on a grid of `step`, or that is 0.
    """
    order = np.argsort(quantity)
    ranked = quantity[order]
    slips = most_slips(len(ranked))
    if len(ranked) <= 2 * slips:
        return None
    inner = ranked[slips]
    if inner == ranked[-1 - slips] and real.are_many(rows[quantity == inner]):
        return float(inner)
    decile = len(ranked) // 10
    band = max(BAND_SHARE * (ranked[-1 - decile] - ranked[decile]), step)
    if band <= 0:
        return None

    near = slice(np.searchsorted(ranked, inner - band), np.searchsorted(ranked, inner + band))
    candidates = [
        (unit, _lowest_shared(ranked[near], rows[order[near]], unit, step, real))
        for unit in _round_units(band, step)
    ]
    if real.are_many(rows[quantity == inner]):  # A heap, such as a closing date, need not be round.
        candidates.append((FINEST_SHARE * band, float(f"{inner:.12g}")))
    exceptions = {}
    for unit, edge in candidates:
        if edge is None or edge in exceptions:
            continue
        marks = edge - ROUNDING_ERROR * unit + band * np.arange(-1, 3)
        below_marks = np.searchsorted(ranked, marks)
        if below_marks[1] <= slips and _stops_short(np.diff(below_marks), real):
            exceptions[edge] = below_marks[1]
    return min(exceptions, key=lambda edge: (exceptions[edge], -edge), default=None)


def roundest_between(below: float, above: float) -> float:
    """A number with few digits that is neither of the two, and so is nobody's own value."""
    middle = (below + above) / 2
    decimals = -math.floor(math.log10(above - below)) - 1
    while not below < round(middle, decimals) < above and round(middle, decimals) != middle:
        decimals += 1
    return float(round(middle, decimals))


def cuts_between(below: Array, above: Array) -> Array:
    """A law's cut is round, and any other would put some rows on its wrong side."""
    cuts = below.astype(float)
    for place in np.flatnonzero((below < above) & np.isfinite(above - below)):
        cuts[place] = roundest_between(below[place], above[place])
    return cuts


def _round_units(band: float, step: float) -> Iterator[float]:
    """The grid's step, and then 1, 5, 10, 50… as far as they are finer than a band."""
    finest = max(step, FINEST_SHARE * band)
    if step == finest:
        yield step
    for power in range(math.floor(math.log10(finest)), math.ceil(math.log10(band)) + 1):
        for unit in (10.0**power, 5 * 10.0**power):
            if finest < unit <= band:
                yield unit


def _lowest_shared(
    ranked: Array, rows: Array, unit: float, step: float, real: Evidence
) -> float | None:
    """The start of the lowest stretch of one unit that has enough people."""
    stretches = np.floor(ranked / unit + ROUNDING_ERROR)
    numbers, starts, sizes = np.unique(stretches, return_index=True, return_counts=True)
    for place in np.flatnonzero(sizes >= real.min_people):
        if real.are_many(rows[starts[place] : starts[place] + sizes[place]]):
            start = ranked[starts[place]] if unit == step else numbers[place] * unit
            return float(f"{start:.12g}")
    return None


def _stops_short(counts: Array, real: Evidence) -> bool:
    """From the rows of three bands. Without an edge, their density would go on as it began."""
    outside, at_edge, further_in = counts.tolist()
    expected = at_edge * min(at_edge / max(further_in, 1), 1)
    is_dense = expected * real.people_per_row > -MAX_LOG_CHANCE
    is_abrupt = at_edge >= MIN_EDGE_DENSITY * further_in
    return is_dense and is_abrupt and outside <= MAX_LEAK_SHARE * expected
