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

_STATISTICS = ["sum", "mean", "median", "std", "count"]
"""A real cell may well equal the later ones, so they count only beside other signs."""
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
    """It begins with a new word. Its other cells, if it has any, sum up their columns."""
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
    lacks_others = any((above[name] != "").all() for name in above if name not in filled)
    is_strange = bool(stands_out and lacks_others)
    statistics = _STATISTICS if is_strange else _STATISTICS[:2]
    numbers = filled.iloc[1:]
    sum_up = all(_sums_up(cell, above[name], statistics) for name, cell in numbers.items())
    return sum_up and bool(is_strange or len(numbers) > (0 if stands_out else 1))


def _sums_up(cell: str, above: pd.Series, statistics: list[str]) -> bool:
    present = above[~above.str.lower().isin(MISSING)]
    numerals = bare_numerals(pd.concat([present, pd.Series([cell])]))
    for mark in decimal_marks(numerals):
        parsed = parse_numbers(numerals, mark).astype(float)
        numbers, shown = parsed.iloc[:-1], parsed.iloc[-1]
        rounding = 10.0 ** -len(numerals.iloc[-1].partition(mark)[2]) / 2
        slack = min(rounding, MAX_ROUNDING * abs(shown))
        if numbers.nunique() > 1 and ((numbers.agg(statistics) - shown).abs() <= slack).any():
            return True
    return False
