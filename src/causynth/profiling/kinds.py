"""What each column is, inferred from its values and, where they leave it open, from its header."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causynth.data.dtypes import Dtype
from causynth.data.settings import Kind
from causynth.errors import InputError
from causynth.profiling.forms import SMOOTH, roughness
from causynth.profiling.hints import words_of
from causynth.profiling.keys import FEW_LEVELS, Key
from causynth.records import Array, Name

COMMON = 5
"""A level with this many people is an ordinary one."""
MIN_ADJACENT = 15
"""Neighbouring whole numbers. Among so many, a measurement would have had ties."""
CREEPING = 0.01
"""The roughness of a price index. What merely correlates with a table's sort order is rougher."""

_YES_NO = [{"yes", "no"}, {"y", "n"}, {"true", "false"}, {"t", "f"}, {"m", "f"}, {"male", "female"}]


def infer_kind(key: Key, dtype: Dtype, people: Array, columns: Sequence[Key]) -> Kind:
    """`people` has the number of people behind each of the key's levels."""
    if dtype.family == "boolean":
        return "boolean"
    may_be_labels = key.is_text or (key.is_whole and dtype.family in ("number", "fixed"))
    if len(people) > 2 and may_be_labels and (kind := _kind_of_labels(key, people, columns)):
        return kind
    if key.is_text:
        return "boolean" if is_yes_no(set(key.levels)) else "category"
    if _has_few_levels(key.sizes) or (dtype.categories is not None and not dtype.is_time):
        return "boolean" if set(key.levels) == {0, 1} else "category"
    is_whole = not (key.levels % 1).any()
    if dtype.is_time:
        return "date" if is_whole else "timestamp"
    return "integer" if is_whole else "decimal"


def replacement_kind(key: Key) -> Kind:
    """Numbers and codes are replaced by fresh ids, and words by placeholders."""
    if not key.is_text:
        return "id"
    head = key.levels.head(1_000)
    are_codes = head.str.fullmatch(r"[\w./-]+").all() and head.str.contains(r"\d").mean() > 0.9
    return "id" if are_codes or key.hint in ("person id", "id") else "text"


def is_mostly_rare(people: Array) -> bool:
    """Whether most values are one person's own, so that little would be left of them as levels."""
    return len(people) > people.sum() / 2 and people[people >= COMMON].sum() < people.sum() / 2


def check_kind(name: Name, kind: Kind, dtype: Dtype, series: pd.Series) -> None:
    """Refuse a declared kind that the column's values cannot have."""
    numeric = dtype.family in ("number", "fixed", "duration", "time", "boolean")
    fits = {
        "integer": lambda: numeric and not (dtype.to_numbers(series.dropna()) % 1).any(),
        "decimal": lambda: numeric,
        "date": lambda: dtype.is_time,
        "timestamp": lambda: dtype.is_time,
        "boolean": lambda: series.nunique() <= 2,
    }
    if kind in fits and series.notna().any() and not fits[kind]():
        raise InputError(
            f'Column "{name}" is declared as {kind}, but holds other values. Correct its kind.'
        )


def is_yes_no(labels: set[str]) -> bool:
    return {label.casefold() for label in labels} in _YES_NO


def _kind_of_labels(key: Key, people: Array, columns: Sequence[Key]) -> Kind | None:
    """The kind of text or whole numbers, if they label rows, people or groups."""
    is_unique, is_mostly_distinct = people.max() == 1, len(people) > people.sum() / 2
    # A header such as "member" or "phone" may also stand over a few labels, such as types.
    has_many = is_mostly_distinct or len(people) > FEW_LEVELS
    if key.is_personal:
        return "text" if key.is_text and key.hint != "person id" else "id"
    if (key.hint in ("id", "person id") and is_mostly_distinct) or (
        key.hint == "person" and is_unique
    ):
        return "id"
    if key.hint in ("full name", "contact") and (
        has_many or words_of(key.names[0]).endswith("name")
    ):
        return "text" if key.is_text else "id"
    if not key.is_text and key.hint == "group" and not is_mostly_distinct:
        return "category"
    if (
        not key.is_text
        and _numbers_rows(key)
        and key.hint != "count"
        and not _is_clock(key, columns)
    ):
        return "id"
    if key.hint in ("code", "id", "person id"):
        return "category"
    if key.is_text and is_mostly_rare(people):
        return replacement_kind(key) if is_unique else "text"
    return None


def _has_few_levels(counts: Array) -> bool:
    rare = counts[counts < COMMON]
    common = len(counts) - len(rare)
    if len(counts) <= 2 or (common <= FEW_LEVELS and rare.sum() < COMMON):
        return True
    return len(counts) <= FEW_LEVELS and len(rare) <= common and rare.sum() <= counts.sum() / 5


def _numbers_rows(key: Key) -> bool:
    """Whether whole numbers are labels of rows: never equal, where measurements so dense would be."""
    adjacent = np.diff(key.levels) == 1
    return not key.repeats and bool(adjacent.all() or adjacent.sum() >= MIN_ADJACENT)


def _is_clock(counter: Key, columns: Sequence[Key]) -> bool:
    """Whether a counter of rows is the time of a series: most measurements wander along it, or two creep.

    One that only rises or falls does not count, since people may have been numbered in its order.
    """
    if any(key.is_personal for key in columns):
        return False
    order = np.argsort(counter.codes)
    roughnesses = []
    for key in columns:
        is_measurement = key is not counter and not (key.is_text or key.is_time)
        if is_measurement and len(key.levels) > max(FEW_LEVELS, len(key.codes) / 4):
            values = key.codes[order]
            values = values[values >= 0]
            if (np.diff(values) > 0).any() and (np.diff(values) < 0).any():
                roughnesses.append(roughness(values))
    wandering = sum(each <= SMOOTH for each in roughnesses)
    creeping = sum(each <= CREEPING for each in roughnesses)
    return wandering > len(roughnesses) / 2 or creeping >= 2
