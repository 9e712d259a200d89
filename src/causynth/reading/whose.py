"""Telling who the people of a long input are, from the little of it that is held in memory.

A thin uniform sample seldom holds two rows of one person, and parts rows from the id written above
them. The first rows show both, unless a person's rows lie far apart. So each is looked at.
"""

from collections.abc import Sequence

import pandas as pd

from causynth.data.columns import without_marks
from causynth.data.dtypes import Dtype
from causynth.data.people import People
from causynth.data.settings import TableSettings, as_list
from causynth.errors import InputError, find_column
from causynth.profiling.keys import Key
from causynth.profiling.people.identities import UnsureError, find_identities

MIN_ROWS_SHOWING_UNIT = 10
"""Units with so many rows in the uniform sample, at the median, show there plainly enough for
validation to ask about them. Sampling them whole would lose most of them if they are clinics."""


def people_to_keep_whole(
    first_rows: pd.DataFrame, uniform: pd.DataFrame, total_rows: int, table: TableSettings
) -> People:
    """Never raises `UnsureError`. Validation asks the user, and the sample keeps the evidence."""
    declared = table.person_on(first_rows.columns)
    is_whole_input = len(first_rows) == total_rows
    # Of declared people, all that is left to see is whether their ids fill down.
    views = [first_rows] if declared or is_whole_input else [first_rows, uniform]

    certain = []
    doubtful = []
    for view in views:
        try:
            certain.append(_find_people(view, table))
        except UnsureError as doubt:
            doubtful.append(People(as_list(doubt.person) or []))
        except InputError:
            # A column or a setting cannot be used. Validation says so, if it holds for the sample.
            certain.append(People(declared or []))

    found = [people for people in certain if people.columns]
    if not found:
        found = [units for units in doubtful if _are_hidden(units, uniform)]
    # A view can miss patients and see only their doctors, but not the reverse. So the finer wins.
    return max(found, key=lambda people: len(_sizes(people.columns, uniform)), default=People())


def _are_hidden(units: People, uniform: pd.DataFrame) -> bool:
    """Whether the uniform sample holds too few rows of each unit to raise the doubt again."""
    sizes = _sizes(units.columns, uniform)
    return sizes.empty or sizes.median() < MIN_ROWS_SHOWING_UNIT


def _sizes(columns: Sequence[object], uniform: pd.DataFrame) -> pd.Series:
    """The rows of each id in the uniform sample, which lacks an unnamed column if it is blank."""
    return uniform.reindex(columns=list(columns)).value_counts()


def _find_people(frame: pd.DataFrame, settings: TableSettings) -> People:
    kinds = {find_column(name, frame, "kinds"): kind for name, kind in settings.kinds.items()}
    marks = {find_column(name, frame, "missing"): each for name, each in settings.missing.items()}
    columns = [without_marks(frame[name], marks.get(name, [])) for name in frame]
    keys = [Key.of(cells, Dtype.of(cells, kinds.get(cells.name))) for cells in columns]
    return find_identities(keys, kinds, settings.person_on(frame.columns), ()).people
