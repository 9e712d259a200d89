"""Refusing rows that are no records: a repeated header, and summaries or notes below the table."""

import numpy as np
import pandas as pd

from causynth.data.numerals import bare_numerals, decimal_marks, parse_numbers
from causynth.errors import InputError
from causynth.reading.batches import UNNAMED
from causynth.reading.missing import MISSING

FOOTER_ROWS = 8
"""So many of the last rows are looked at: room for a few statistics and a note."""
MIN_ROWS_ABOVE = 10
"""Fewer do not show what a column's cells are like."""
MIN_ORDERLY_SHARE = 0.95
"""Of a column's cells, which must have digits or recur for a new word to stand out."""
MAX_ROUNDING = 0.01
"""As a share of a mean. One that is shown more roughly equals a real cell too easily."""

_TOTAL = r"(?i)(grand )?totals?:?|sum"


def refuse_repeated_header(text: pd.DataFrame, url: str) -> None:
    named = [name for name in text if not name.startswith(UNNAMED)]
    is_header = np.all([text[name] == name for name in named], axis=0)
    if np.any(is_header):
        line = text.index[is_header][0]
        raise InputError(f"{url} line {line} repeats the header. Remove that line.")


def refuse_footer(text: pd.DataFrame, url: str) -> None:
    """`text` is indexed by line."""
    for place in range(max(len(text) - FOOTER_ROWS, 1), len(text)):
        row = text.iloc[place]
        if _is_footer(row[row != ""], text.iloc[:place], is_last=place == len(text) - 1):
            raise InputError(
                f"{url} line {text.index[place]} is a row of totals, means or notes. "
                "Remove it and the lines below it."
            )


def _is_footer(filled: pd.Series, above: pd.DataFrame, is_last: bool) -> bool:
    """It begins with a new word. Its numbers sum up the others, or it lacks all other text."""
    has_digits = filled.str.contains(r"\d")
    label = filled.iloc[0]
    column = above[filled.index[0]]
    if not any(map(str.isalpha, label)) or (column == label).any():
        return False
    if is_last and filled.head(1).str.fullmatch(_TOTAL).all():
        return True
    if len(above) < MIN_ROWS_ABOVE or not has_digits.iloc[1:].all():
        return False
    is_orderly = column.duplicated(keep=False) | ~column.str.contains("[^\\d.,-]")
    stands_out = is_orderly.mean() >= MIN_ORDERLY_SHARE
    summaries = [_sums_up(cell, above[name]) for name, cell in filled.iloc[1:].items()]
    if summaries and all(summaries) and (stands_out or len(summaries) > 1):
        return True
    others = above.drop(columns=filled.index)
    return bool(stands_out and any((others[name] != "").all() for name in others))


def _sums_up(cell: str, above: pd.Series) -> bool:
    present = above[~above.str.lower().isin(MISSING)]
    numerals = bare_numerals(pd.concat([present, pd.Series([cell])]))
    for mark in decimal_marks(numerals):
        *numbers, shown = parse_numbers(numerals, mark).astype(float)
        rounding = 10.0 ** -len(numerals.iloc[-1].partition(mark)[2]) / 2
        slack = min(rounding, MAX_ROUNDING * abs(shown))
        if (
            np.ptp(numbers or [0])
            and np.isclose([sum(numbers), np.mean(numbers)], shown, 0, slack).any()
        ):
            return True
    return False
