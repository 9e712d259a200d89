"""Finding the columns that repeat a part of a date, such as its year or its weekday's name."""

from collections.abc import Collection, Sequence
from itertools import product
from typing import get_args

import numpy as np

from causynth.arrays import codes_of
from causynth.data.calendar import CalendarPart, calendar_part
from causynth.data.columns import Column
from causynth.data.relations import DatePart, Values
from causynth.logic.chance import MAX_LOG_CHANCE, log_chance_of_function
from causynth.logic.evidence import MIN_WITNESSES
from causynth.logic.holes import clock_zone
from causynth.logic.recodings import SCREENED_ROWS, is_function
from causynth.records import Array, Name


def find_date_parts(
    columns: Sequence[Column], values: Values, taken: Collection[Name]
) -> list[DatePart]:
    """The columns keep their mechanisms, so that others can still depend on a weekday."""
    dates = [column for column in columns if column.span and column.dtype.is_time]
    targets = [
        column
        for column in columns
        if column.varies and column.name not in taken and not column.dtype.is_time
    ]
    found: dict[Name, DatePart] = {}
    for date, part in product(dates, get_args(CalendarPart)):
        days = values[date.name]
        zone = clock_zone(date)
        keys = calendar_part(days, part, zone)
        for target in targets:
            cells = values[target.name]
            if target.name in found or not _may_follow(keys, cells):
                continue
            if fields := _recoding(days, keys, cells, is_number=target.span is not None):
                relation = {"column": target.name, "sources": [date.name], "total": False}
                found[target.name] = DatePart(part=part, zone=zone, **relation, **fields)
    return list(found.values())


def _may_follow(keys: Array, cells: Array) -> bool:
    keys = keys[:SCREENED_ROWS]
    cells = cells[:SCREENED_ROWS]
    is_present = ~np.isnan(keys + cells)
    return is_function(codes_of(keys[is_present]), codes_of(cells[is_present]))


def _recoding(days: Array, keys: Array, cells: Array, is_number: bool) -> dict[str, Array] | None:
    """Each part's cell, if it clearly has just one. A date that many rows repeat counts once."""
    rows = np.flatnonzero(~np.isnan(keys + cells))
    if not len(rows) or not is_function(codes_of(keys[rows]), codes_of(cells[rows])):
        return None
    _, first_of_dates = np.unique(days[rows], return_index=True)
    rows = rows[first_of_dates]
    if log_chance_of_function(codes_of(keys[rows]), codes_of(cells[rows])) >= MAX_LOG_CHANCE:
        return None
    shifts = np.unique(cells[rows] - keys[rows])
    if len(shifts) == 1:
        every_key = np.arange(keys[rows].min(), keys[rows].max() + 1)
        return {"keys": every_key, "results": every_key + shifts[0]}
    if is_number:  # Its values may be too detailed to be repeated.
        return None
    distinct, first_rows, dates = np.unique(keys[rows], return_index=True, return_counts=True)
    is_witnessed = dates >= MIN_WITNESSES
    return {"keys": distinct[is_witnessed], "results": cells[rows][first_rows][is_witnessed]}
