"""Finding columns that are the greatest or the least of others, as a worst grade is."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from causynth.arrays import count_true
from causynth.data.columns import Column
from causynth.data.relations import Arithmetic, Values
from causynth.logic.evidence import MAX_SLIPS_PER_EXPECTED, MIN_WITNESSES, most_slips
from causynth.logic.formulas import may_be_computed
from causynth.logic.recodings import SCREENED_ROWS
from causynth.records import Array, Name


def find_extremes(
    columns: Sequence[Column], numbers: Values, rank: Mapping[Name, int], taken: Collection[Name]
) -> Iterator[Arithmetic]:
    """`rank` is a column's declared place in the causal order, and `taken` ones are derived."""
    names = [each.name for each in columns if each.is_quantity and not each.dtype.is_time]
    if len(names) < 3:
        return
    table = np.array([numbers[name] for name in names])
    for place, name in enumerate(names):
        for sign in () if name in taken else (1, -1):
            sources = [names[each] for each in _sources(table, place, sign)]
            if sources and may_be_computed(name, sources, rank):
                relation = Arithmetic(
                    form="max",
                    column=name,
                    sources=sources,
                    weights=[sign] * len(sources),
                    times=sign,
                )
                has_same_gaps = np.isnan(relation.compute(numbers)) == np.isnan(numbers[name])
                yield relation.model_copy(update={"total": bool(has_same_gaps.all())})
                break


def _sources(table: Array, place: int, sign: int) -> list[int]:
    """The places of the columns whose greatest this one is, after all are multiplied by the sign.

    `table` is columns × rows. There are none if no such set gives the column's cells.
    """
    target = sign * table[place]
    slips = most_slips(len(target))
    screened = sign * table[:, :SCREENED_ROWS]
    is_under = (screened > target[:SCREENED_ROWS]).sum(axis=1) <= slips
    is_candidate = is_under & (screened == target[:SCREENED_ROWS]).any(axis=1)
    is_candidate[place] = False
    terms = {each: sign * table[each] for each in np.flatnonzero(is_candidate).tolist()}
    hits = {each: cells == target for each, cells in terms.items()}

    chosen: list[int] = []
    is_open = ~np.isnan(target)
    while hits:
        best = max(hits, key=lambda each: count_true(hits[each] & is_open))
        if count_true(hits[best] & is_open) < MIN_WITNESSES:
            break
        chosen.append(best)
        is_open &= ~hits.pop(best)
    if len(chosen) < 2:
        return []
    complete = np.max([terms[each] for each in chosen], axis=0)
    is_complete = ~np.isnan(complete + target)
    missed = count_true(is_complete & (complete != target))
    alone = min(count_true(is_complete & (terms[each] != target)) for each in chosen)
    is_clear = alone >= MIN_WITNESSES and missed <= min(slips, MAX_SLIPS_PER_EXPECTED * alone)
    return sorted(chosen) if is_clear else []
