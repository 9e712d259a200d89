"""Fitting a column, and deciding which of its levels may be released.

Throughout, `people` has the number of people who hold each distinct value, in the values' order.
"""

import numpy as np
import pandas as pd

from causynth.data.columns import OTHER, Column, nearest_point
from causynth.data.dtypes import Dtype
from causynth.data.settings import Kind
from causynth.profiling.forms import EMAIL, Form
from causynth.profiling.fresh_ids import fit_replaced
from causynth.profiling.keys import MAX_FLAG_LEVELS, MAX_SCALE_LEVELS
from causynth.profiling.people.holders import Holders
from causynth.profiling.spans import find_spikes, fit_span, with_holes
from causynth.records import Array

MAX_STEP_RATIO_OF_SCALE = 3
"""Of the widest step between levels to the narrowest. A scale may skip two levels, but not leap."""
MAX_MERGED_SHARE = 0.2
"""Of a scale's people. Moving more of them to the few common levels would distort it."""


def fit_column(
    series: pd.Series,
    kind: Kind,
    dtype: Dtype,
    form: Form | None,
    holders: Holders,
    *,
    min_people: int,
    is_studied: bool,
) -> Column:
    """A level needs `min_people`, but a treatment or an outcome keeps even its rare levels.

    So does a yes or no, if that many people have given either answer.
    """
    gaps = bool(series.isna().any())
    blank = Column(
        name=series.name,
        kind=kind,
        dtype=dtype.with_gaps() if gaps else dtype,
        points=[],
        gaps=gaps,
    )
    if blank.is_replaced:
        return fit_replaced(blank, series.dropna())

    def is_answered() -> bool:
        return bool(holders.count(series.notna()).get(True, 0) >= min_people)

    if dtype.family == "text":
        people = holders.count(series.astype(str))
        keeps_all = is_studied or (kind == "boolean" and is_answered())
        return _fit_labels(blank, people, 1 if keeps_all else min_people)

    values = dtype.to_numbers(series)
    people = holders.count(pd.Series(values))
    if kind not in ("category", "boolean"):
        spikes = find_spikes(values, people, min_people)
        beyond_limits = people[people.index.isin(dtype.stand_ins)]
        spikes = np.union1d(spikes, beyond_limits.index[beyond_limits >= min_people])
        in_span = people.drop(np.union1d(spikes, beyond_limits.index))
        if len(in_span) > 1 and in_span.sum() >= min_people:
            column = fit_span(blank, values, spikes, in_span, form, min_people)
            return with_holes(column, values, holders.person_of_row)

    # Levels on a scale say no more than that the scale has them. Odd ones are somebody's own.
    is_studied_scale = is_studied and len(people) > MAX_FLAG_LEVELS and _is_evenly_spaced(people)
    is_yes_or_no = kind == "boolean" or _is_flag(people, min_people)
    keeps_all = is_studied_scale or (is_yes_or_no and is_answered())
    return _fit_codes(blank, people, 1 if keeps_all else min_people)


def _fit_labels(blank: Column, people: pd.Series, min_people: int) -> Column:
    """Rare labels are pooled as `OTHER`, and so is any with an e-mail address in it."""
    has_address = people.index.astype(str).str.contains(EMAIL)
    released = set(people.index[(people >= min_people) & ~has_address])
    pooled = len(people) - len(released)

    dtype = blank.dtype
    in_order = dtype.categories or people.index
    labels = [label for label in in_order if label in released]
    if pooled and OTHER not in labels:
        labels.append(OTHER)
    # A level that no row uses may still be someone's name. The bins of pd.cut are not.
    if dtype.categories is not None and (pooled or not dtype.intervals):
        dtype = dtype.model_copy(update={"categories": labels, "intervals": None})

    points = np.arange(len(labels), dtype=float)
    return blank.model_copy(
        update={"labels": labels, "points": points, "pooled": pooled, "dtype": dtype}
    )


def _fit_codes(blank: Column, people: pd.Series, min_people: int) -> Column:
    """Rare numbers join their nearest neighbour on a scale, and elsewhere go missing."""
    points = _released_codes(people, min_people)
    pooled = len(people) - len(points)
    is_scale = 1 < len(points) <= MAX_SCALE_LEVELS and _is_scale(people, points)
    merge_rare = pooled > 0 and is_scale
    gaps = blank.gaps or (pooled > 0 and not is_scale)

    dtype = blank.dtype
    if dtype.categories is not None:
        released = [category for category in dtype.categories if category in points]
        dtype = dtype.model_copy(update={"categories": released})
    return blank.model_copy(
        update={
            "points": points,
            "pooled": pooled,
            "merge_rare": merge_rare,
            "gaps": gaps,
            "dtype": dtype.with_gaps() if gaps else dtype,
        }
    )


def _released_codes(people: pd.Series, min_people: int) -> Array:
    levels = people.index.to_numpy(dtype=float)
    is_rare = people < min_people
    is_scale = MAX_FLAG_LEVELS < len(levels) <= MAX_SCALE_LEVELS and _is_evenly_spaced(people)
    if is_scale and people[is_rare].sum() > MAX_MERGED_SHARE * people.sum():
        return _coarsened(levels, people.to_numpy(), min_people)
    return levels[~is_rare]


def _coarsened(levels: Array, people: Array, min_people: int) -> Array:
    """Drop a scale's thinnest point until each, with the levels nearest it, has enough people."""
    points = levels
    while len(points):
        nearest = nearest_point(points, levels)
        people_at_point = np.bincount(nearest, weights=people, minlength=len(points))
        if people_at_point.min() >= min_people:
            break
        points = np.delete(points, people_at_point.argmin())
    return points


def _is_flag(people: pd.Series, min_people: int) -> bool:
    """Whether two codes are neighbours, as 0 and 1 or 1 and 2, and not two people's own numbers."""
    if len(people) != MAX_FLAG_LEVELS or np.ptp(people.index) != 1:
        return False
    return people.max() >= min_people or 0 in people.index


def _is_scale(people: pd.Series, points: Array) -> bool:
    """A count thins out into uneven numbers, but its first rare one still follows on. A 99 for
    "unknown" does not."""
    first_beyond = people.index[people.index > points[-1]][:1]
    up_to_it = people.loc[: first_beyond[0]] if len(first_beyond) else people
    levels = people.index.to_numpy(dtype=float)
    moves = np.abs(levels - points[nearest_point(points, levels)])
    # Years of schooling leap from 8 to 12, and a rare 20 still lies next to 19.
    return _is_evenly_spaced(up_to_it) or bool(moves.max() <= np.diff(levels).min())


def _is_evenly_spaced(people: pd.Series) -> bool:
    steps = np.diff(people.index)
    return bool(steps.max() <= MAX_STEP_RATIO_OF_SCALE * steps.min())
