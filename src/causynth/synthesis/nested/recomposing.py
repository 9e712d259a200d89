"""Drawing rows again until their units keep the compositions that are not dealt."""

from collections.abc import Callable, Sequence

import numpy as np

from causynth.data.compositions import Composition, Once
from causynth.data.relations import Values
from causynth.records import Array
from causynth.synthesis.nested.helpers import Cells, concatenated, take

MAX_REDRAWS_OF_UNITS = 60
"""Even if only one draw in ten meets a quota, that leaves two units in a thousand."""
MAX_REDRAWS_OF_ROWS = 12
MAX_RIVAL_ROWS = 50_000
"""Each round has twice the rivals of the last, up to so many, since a free level may be rare."""


def recomposed(
    compositions: Sequence[Composition],
    given: Values,
    units: Array,
    draw: Callable[[Values], Cells],
) -> Cells:
    """`draw` adds the drawn columns to some of the given rows."""
    once = [each for each in compositions if isinstance(each, Once)]
    of_units = [each for each in compositions if not isinstance(each, Once)]
    values = _without_repeats(once, given, units, draw)
    for _ in range(MAX_REDRAWS_OF_UNITS if of_units else 0):
        rows = np.flatnonzero(np.isin(units, units[_broken(of_units, values, units)]))
        if not len(rows):
            break
        again = _without_repeats(once, take(given, rows), units[rows], draw)
        values = _with_rows(values, rows, again)
    return values


def _without_repeats(
    once: Sequence[Once], given: Values, units: Array, draw: Callable[[Values], Cells]
) -> Cells:
    values = draw(given)
    for turn in range(MAX_REDRAWS_OF_ROWS if once else 0):
        is_repeat = _broken(once, values, units)
        if not is_repeat.any():
            break
        repeats = np.flatnonzero(is_repeat)
        places = np.tile(repeats, int(np.clip(MAX_RIVAL_ROWS // len(repeats), 1, 2**turn)))
        rivals = draw(take(given, places))
        both = concatenated([take(values, ~is_repeat), rivals])
        is_new = ~_broken(once, both, np.append(units[~is_repeat], units[places]))[-len(places) :]
        rows, firsts = np.unique(places[is_new], return_index=True)
        values = _with_rows(values, rows, take(rivals, np.flatnonzero(is_new)[firsts]))
    return values


def _broken(compositions: Sequence[Composition], values: Values, units: Array) -> Array:
    return np.any([each.broken(values, units) for each in compositions], axis=0)


def _with_rows(values: Values, rows: Array, new: Values) -> Cells:
    changed = {name: cells.copy() for name, cells in values.items()}
    for name, cells in new.items():
        changed[name][rows] = cells
    return changed
