"""Fitting a column that is replaced: fresh ids lie in a range, or under a prefix, of their own."""

import numpy as np
import pandas as pd

from causynth.data.columns import Column
from causynth.data.dtypes import Dtype
from causynth.records import Array

ROOM_FOR_UNSEEN_IDS = 2
"""Times the largest id. A sampled input may not show the largest that the whole one has."""
MAX_FIRST_FLOAT_ID = 2**52
MAX_FIRST_INTEGER_ID = 2**62
"""Half the whole numbers that each type holds exactly, which leaves the rest for the rows."""


def fit_replaced(blank: Column, present: pd.Series) -> Column:
    """`present` are the column's filled cells. All of them are one state, and so one point."""
    points = np.zeros(1 if len(present) else 0)
    column = blank.model_copy(update={"points": points})
    if column.kind == "id" and column.dtype.family == "number" and len(present):
        first_id = _first_id(column.dtype.to_numbers(present))
        wide_type = _wide_type(column)
        is_float = wide_type.lower() == "float64"
        limit = MAX_FIRST_FLOAT_ID if is_float else MAX_FIRST_INTEGER_ID
        if first_id < limit:
            dtype = Dtype(name=wide_type, family="number")
            return column.model_copy(update={"first_id": first_id, "dtype": dtype})

    text_type = column.dtype.name if column.dtype.family == "text" else "str"
    dtype = Dtype(name=text_type, family="text")
    prefix = _unused_prefix("SYN-" if column.kind == "id" else "text-", present)
    return column.model_copy(update={"prefix": prefix, "dtype": dtype})


def _first_id(real_ids: Array) -> int:
    """The next power of ten, plus 1. It shows no more of the real ids than their rough length."""
    largest = int(np.abs(real_ids).max())
    digits = len(str(ROOM_FOR_UNSEEN_IDS * largest))
    return 10**digits + 1


def _wide_type(column: Column) -> str:
    """The 64-bit type that is nearest to the column's own."""
    name = column.dtype.name
    if name in ("Int64", "uint64", "UInt64"):
        return name
    if name.startswith("float"):
        return "float64"
    if name.startswith("Float"):
        return "Float64"
    return "Int64" if column.gaps else "int64"


def _unused_prefix(prefix: str, present: pd.Series) -> str:
    real = present.astype(str)
    while real.str.startswith(prefix).any():
        prefix += "X-"
    return prefix
