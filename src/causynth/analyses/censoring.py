"""Whether an outcome looks like a censored time. Values cannot tell, so the headers must."""

import re

from causynth.data.columns import Column
from causynth.data.schema import Schema
from causynth.profiling.hints import words_of
from causynth.records import Name

MAX_STATUS_LEVELS = 4
"""Censoring, and up to three causes."""

_TIME = re.compile(r"time|surv|follow|durat|\b(days?|weeks?|months?|years?|os|pfs|dfs|fu|tte)\b")
_STATUS = re.compile(r"status|event|cens|cnsr|\b(died|death|dead|recur\w*|relapse\w*|fail\w*)\b")


def status_columns(schema: Schema, outcome: Column) -> list[Name]:
    """The columns that may say whether this outcome is an event's time or a censored one."""
    is_duration = outcome.span is not None and outcome.span.low >= 0 and not outcome.dtype.is_time
    if not is_duration or not _TIME.search(words_of(outcome.name)):
        return []
    return [
        column.name
        for column in schema.columns
        if column.span is None
        and 2 <= len(column.points) <= MAX_STATUS_LEVELS
        and _STATUS.search(words_of(column.name))
    ]
