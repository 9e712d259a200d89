"""Telling who the people of a long input are, from the little of it that is held in memory.

A thin uniform sample seldom holds two rows of one person, and parts rows from the id written above
them. The first rows show both, unless a person's rows lie far apart. So each is looked at.
"""

from typing import NamedTuple

import pandas as pd

from causynth.data.people import People
from causynth.data.settings import TableSettings, as_list
from causynth.errors import InputError
from causynth.profiling.people.questions import UnsureError
from causynth.profiling.schema import find_people

MIN_ROWS_SHOWING_UNIT = 10
"""Units with so many rows in the uniform sample, at the median, can be judged on it. Keeping such
large units whole would lose most of them, which does harm if they are clinics."""


class _Finding(NamedTuple):
    people: People
    is_sure: bool
    """If not, the `people` are units that may as well be groups."""


def people_to_keep_whole(
    first_rows: pd.DataFrame, uniform: pd.DataFrame, total_rows: int, table: TableSettings
) -> People:
    """Never raises `UnsureError`. Validation asks the user, and the sample keeps the evidence."""
    at_start = _finding(first_rows, table)
    if table.person is not None:
        return at_start.people  # The first rows only had to show whether the ids fill down.
    in_sample = _finding(uniform, table)

    is_whole_input = len(first_rows) == total_rows
    findings = [at_start] if is_whole_input else [at_start, in_sample]
    sure = [found.people for found in findings if found.is_sure and found.people.columns]
    if sure:
        # Too few rows can hide patients and show only their doctors, so the finer units win.
        return max(sure, key=lambda people: len(_sizes(people, uniform)))

    # A doubt that the uniform sample raises will be raised again, on those very rows.
    is_doubt_lost = not at_start.is_sure and at_start != in_sample
    if is_doubt_lost and _are_hidden(at_start.people, uniform):
        return at_start.people
    return People()


def _finding(frame: pd.DataFrame, table: TableSettings) -> _Finding:
    declared = table.person_on(frame.columns)
    try:
        return _Finding(find_people(frame, table), is_sure=True)
    except UnsureError as error:
        return _Finding(People(columns=as_list(error.question.person) or []), is_sure=False)
    except InputError:
        # A column or a setting cannot be used. Validation says so, if that holds for the sample.
        return _Finding(People(columns=declared or []), is_sure=True)


def _are_hidden(units: People, uniform: pd.DataFrame) -> bool:
    """Whether the uniform sample holds too few rows of each unit to show what they are."""
    sizes = _sizes(units, uniform)
    return sizes.empty or sizes.median() < MIN_ROWS_SHOWING_UNIT


def _sizes(people: People, uniform: pd.DataFrame) -> pd.Series:
    """The rows of each id in the uniform sample, which lacks an unnamed column if it is blank."""
    return uniform.reindex(columns=list(people.columns)).value_counts()
