"""The sizes of table that are taken, and the refusal of others."""

from collections.abc import Sequence

import pandas as pd

from causynth.errors import InputError
from causynth.text import quoted

MAX_INPUT_COLUMNS = 1_000
"""Of an input. The searches for relations and for a graph grow at least with the square."""
MIN_INPUT_ROWS = 10
"""Of an input. Fewer could not give a column two levels of the five people that a release needs."""
MAX_CAUSE_LEVELS = 500
"""Of a category that is adjusted for in full. Each level is a column of the design matrix."""
MAX_FIT_CELLS = 200_000_000
"""Of a table that is fitted. It is held in memory, where each copy as floats then takes 1.6 GB."""
MAX_SAMPLE_ROWS = 1_000_000_000
"""Of a synthetic table. A larger request is more likely a slip than meant."""
MAX_QUOTED_NAMES = 3
"""In a message. A few show what is wrong, and a thousand would bury it."""


def check_shape(frame: pd.DataFrame) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The table must be a pandas DataFrame, not {type(frame).__name__}.")
    check_columns(list(frame.columns))
    if len(frame) < MIN_INPUT_ROWS:
        raise InputError(
            f"The table has {len(frame)} data row(s), and at least {MIN_INPUT_ROWS} are needed."
        )
    if frame.size > MAX_FIT_CELLS:
        raise InputError(
            f"The table has {frame.size:,} cells, over the limit of {MAX_FIT_CELLS:,}. "
            "Sample its rows."
        )


def check_columns(names: Sequence[object]) -> None:
    if not 0 < len(names) <= MAX_INPUT_COLUMNS:
        raise InputError(
            f"The table has {len(names):,} columns, and must have from 1 to {MAX_INPUT_COLUMNS:,}."
        )
    odd = [name for name in names if not isinstance(name, str | int)]
    if odd:
        examples = quoted(odd[:MAX_QUOTED_NAMES])
        raise InputError(f"Column names must be text or whole numbers. Rename {examples}.")
    spelled = pd.Index([str(name) for name in names])
    if spelled.has_duplicates:
        repeated = spelled[spelled.duplicated()].unique()
        raise InputError(f"The column name {quoted(repeated)} is repeated. Rename one.")
