"""What each column is, from its values and, where they leave it open, from its header."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causynth.data.dtypes import Dtype
from causynth.data.settings import Kind
from causynth.errors import InputError
from causynth.profiling.forms import INSPECTED_LEVELS
from causynth.profiling.hints import words_of
from causynth.profiling.keys import MAX_FLAG_LEVELS, MAX_SCALE_LEVELS, MIN_COMMON_SIZE, Key
from causynth.profiling.quantities import MAX_SMOOTH_ROUGHNESS, are_whole, roughness
from causynth.records import Array, Name

MAX_RARE_SHARE_OF_CATEGORY = 0.2
"""Of the rows. Rare levels are pooled, so numbers with more in them are better drawn afresh."""
MIN_SHARE_WITH_DIGITS = 0.9
"""Of labels that are replaced by ids. It leaves room for a few placeholders."""
MIN_ADJACENT_NUMBERS = 15
"""Neighbouring whole numbers. Among so many, a measurement would have had ties."""
MIN_LEVELS_PER_ROW_OF_SERIES = 0.25
"""Coarser numbers may describe groups, and look smooth only because the table is sorted by them."""
MAX_CREEPING_ROUGHNESS = 0.01
"""The roughness of a price index. What merely correlates with a table's sort order is rougher."""
MIN_CREEPING_COLUMNS = 2
"""A table that is nearly sorted by a column has one such column, and need not be a series."""

_YES_NO = [
    {"yes", "no"},
    {"y", "n"},
    {"true", "false"},
    {"t", "f"},
    {"m", "f"},
    {"male", "female"},
]


def infer_kind(key: Key, dtype: Dtype, people: Array, columns: Sequence[Key]) -> Kind:
    """`people` has the number of people behind each of the key's levels."""
    if dtype.family == "boolean":
        return "boolean"
    is_integer = key.is_whole and dtype.family in ("number", "fixed")
    if len(people) > MAX_FLAG_LEVELS and (key.is_text or is_integer):
        kind = _kind_of_personal_labels(key, people) or _kind_of_other_labels(key, people, columns)
        if kind:
            return kind
    if key.is_text:
        labels = {label.casefold() for label in key.levels}
        return "boolean" if labels in _YES_NO else "category"
    return kind_of_numbers(key, dtype)


def replacement_kind(key: Key) -> Kind:
    """Numbers and codes are replaced by fresh ids, and words by placeholders."""
    if not key.is_text or key.hint in ("person id", "id"):
        return "id"
    text = key.levels.head(INSPECTED_LEVELS).str
    are_unbroken = text.fullmatch(r"[\w./-]+").all()
    have_digits = text.contains(r"\d").mean() > MIN_SHARE_WITH_DIGITS
    return "id" if are_unbroken and have_digits else "text"


def is_mostly_rare(people: Array) -> bool:
    """Whether most values are one person's own, so that little would be left of them as levels."""
    in_common_levels = people[people >= MIN_COMMON_SIZE].sum()
    return _is_mostly_distinct(people) and in_common_levels < people.sum() / 2


def check_kind(name: Name, kind: Kind, dtype: Dtype, series: pd.Series) -> None:
    """Refuse a declared kind that the column's values cannot have."""
    if series.notna().any() and not _can_be(kind, dtype, series):
        raise InputError(
            f'Column "{name}" is declared as {kind}, but holds other values. Correct its kind.'
        )


def _can_be(kind: Kind, dtype: Dtype, series: pd.Series) -> bool:
    is_numeric = dtype.family in ("number", "fixed", "duration", "time", "boolean")
    if kind == "integer":
        return is_numeric and are_whole(dtype.to_numbers(series.dropna()))
    if kind == "decimal":
        return is_numeric
    if kind in ("date", "timestamp"):
        return dtype.is_time
    if kind == "boolean":
        return series.nunique() <= MAX_FLAG_LEVELS
    return True


def _kind_of_personal_labels(key: Key, people: Array) -> Kind | None:
    """The kind of text or whole numbers that are plainly ids, names or contacts."""
    if key.is_personal:
        return "text" if key.is_text and key.hint != "person id" else "id"
    if key.hint in ("id", "person id") and _is_mostly_distinct(people):
        return "id"
    if key.hint == "person" and people.max() == 1:
        return "id"
    if key.hint in ("full name", "contact"):
        # A header such as "phone" may also stand over a few labels, such as types.
        has_many = _is_mostly_distinct(people) or len(people) > MAX_SCALE_LEVELS
        if has_many or words_of(key.name).endswith("name"):
            return "text" if key.is_text else "id"
    return None


def _kind_of_other_labels(key: Key, people: Array, columns: Sequence[Key]) -> Kind | None:
    """The kind of text or whole numbers that label groups or rows."""
    if not key.is_text:
        if key.hint == "group" and not _is_mostly_distinct(people):
            return "category"
        if key.hint != "count" and _numbers_rows(key) and not _is_clock(key, columns):
            return "id"
    if key.hint in ("code", "id", "person id"):
        return "category"
    if key.is_text and is_mostly_rare(people):
        return replacement_kind(key) if people.max() == 1 else "text"
    return None


def kind_of_numbers(key: Key, dtype: Dtype) -> Kind:
    is_categorical = dtype.categories is not None and not dtype.is_time
    if is_categorical or _has_few_levels(key.sizes):
        return "boolean" if set(key.levels) == {0, 1} else "category"
    if dtype.is_time:
        return "date" if are_whole(key.levels) else "timestamp"
    return "integer" if are_whole(key.levels) else "decimal"


def _is_mostly_distinct(people: Array) -> bool:
    return len(people) > people.sum() / 2


def _has_few_levels(sizes: Array) -> bool:
    """Whether numbers make a short list, apart from stray values or a few rare levels."""
    if len(sizes) <= MAX_FLAG_LEVELS:
        return True
    common = sizes[sizes >= MIN_COMMON_SIZE]
    rare = sizes[sizes < MIN_COMMON_SIZE]
    if len(common) <= MAX_SCALE_LEVELS and rare.sum() < MIN_COMMON_SIZE:
        return True
    if len(sizes) > MAX_SCALE_LEVELS or len(rare) > len(common):
        return False
    return rare.sum() <= MAX_RARE_SHARE_OF_CATEGORY * sizes.sum()


def _numbers_rows(key: Key) -> bool:
    """Whether whole numbers label the rows: never equal, where measurements so dense would be."""
    if key.repeats:
        return False
    is_adjacent = np.diff(key.levels) == 1
    return bool(is_adjacent.all() or is_adjacent.sum() >= MIN_ADJACENT_NUMBERS)


def _is_clock(counter: Key, columns: Sequence[Key]) -> bool:
    """Whether a counter is a series' time: most measurements wander along it, or two creep."""
    if any(key.is_personal for key in columns):
        return False
    order = np.argsort(counter.codes)
    measurements = [key for key in columns if key is not counter and _is_fine_measurement(key)]
    roughnesses = []
    for key in measurements:
        codes = key.codes[order]
        series = codes[codes >= 0]
        steps = np.diff(series)
        # One that only rises or falls does not count: people may have been numbered in its order.
        if (steps > 0).any() and (steps < 0).any():
            roughnesses.append(roughness(series))
    wandering = np.count_nonzero(np.less_equal(roughnesses, MAX_SMOOTH_ROUGHNESS))
    creeping = np.count_nonzero(np.less_equal(roughnesses, MAX_CREEPING_ROUGHNESS))
    return bool(wandering > len(roughnesses) / 2 or creeping >= MIN_CREEPING_COLUMNS)


def _is_fine_measurement(key: Key) -> bool:
    if key.is_text or key.is_time or not key.has_many_levels:
        return False
    return key.n_levels > MIN_LEVELS_PER_ROW_OF_SERIES * len(key.codes)
