"""The sizes of table that are taken, and the refusal of others."""

from collections.abc import Sequence

import pandas as pd

from causynth.errors import InputError
from causynth.text import quoted

MAX_COLUMNS = 1_000
MIN_ROWS = 10
MAX_CAUSE_LEVELS = 500
MAX_FIT_CELLS = 200_000_000
MAX_SAMPLE_ROWS = 1_000_000_000


def check_shape(frame: pd.DataFrame) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The table must be a pandas DataFrame, not {type(frame).__name__}.")
    check_columns(list(frame.columns))
    if len(frame) < MIN_ROWS:
        raise InputError(
            f"The table has {len(frame)} data row(s), and at least {MIN_ROWS} are needed."
        )
    if frame.size > MAX_FIT_CELLS:
        raise InputError(
            f"The table has {frame.size:,} cells, over the limit of {MAX_FIT_CELLS:,}. Sample its rows."
        )


def check_columns(names: Sequence[object]) -> None:
    if not 0 < len(names) <= MAX_COLUMNS:
        raise InputError(
            f"The table has {len(names):,} columns, and must have from 1 to {MAX_COLUMNS:,}."
        )
    if odd := [name for name in names if not isinstance(name, str | int)]:
        raise InputError(f"Column names must be text or whole numbers. Rename {quoted(odd[:3])}.")
    spelled = pd.Index([str(name) for name in names])
    if spelled.has_duplicates:
        raise InputError(
            f"The column name {quoted(spelled[spelled.duplicated()].unique())} is repeated. Rename one."
        )
