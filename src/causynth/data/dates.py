"""Reading dates as people spell them."""

import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from causynth.errors import InputError

Order: TypeAlias = Literal["day first", "month first"]

MONTHS = 12
CELLS_SCREENED_FOR_TIMES = 100
"""So many cells must look like times before a whole column is parsed, which is slow."""

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:\d{4}|\d\d)"
_CALENDAR_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",  # 2024-03-25
    rf"\d\d?[-/.]\d\d?[-/.]{_YEAR}",  # 25/03/2024
    rf"{_DAY}[-/ ]?{_MONTH}[-/ ,]*{_YEAR}",  # 25 Mar 2024
    rf"(?:[A-Za-z]{{3,9}}, )?{_MONTH} {_DAY},? {_YEAR}",  # Monday, March 25th, 2024
)
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?i:[ap]m))?"
_OFFSET = r"(?:Z|UTC|[-+]\d\d(?::?\d\d)?)"
_TIME = rf"(?:T|,? +){_CLOCK}(?: ?{_OFFSET})?"
DATE = rf"(?:{'|'.join(_CALENDAR_DAYS)})(?:{_TIME})?"
"""The pattern of a date, with or without a time of day."""

_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})(.*)"
"""The day and the month in either order, the year, and the rest."""
_TO_YEAR_FIRST: dict[Order, str] = {"day first": r"\3-\2-\1\4", "month first": r"\3-\1-\2\4"}
_PLAIN_SPELLINGS = {
    r"(?:18|19|20)\d{6}": "%Y%m%d",
    r"\d\d?:\d\d": "%H:%M",
    r"\d\d?:\d\d:\d\d": "%H:%M:%S",
}
_ADVICE = 'Set "date_format" under "read", such as "%d/%m/%Y".'


def date_orders(columns: Iterable[pd.Series]) -> set[Order]:
    """The orders that some date proves, by a number too large for a month."""
    orders: set[Order] = set()
    for text in columns:
        parts = text[text.str.match(_YEAR_LAST)].str.extract(_YEAR_LAST)
        if (parts[0].astype(int) > MONTHS).any():
            orders.add("day first")
        if (parts[1].astype(int) > MONTHS).any():
            orders.add("month first")
    return orders


def parse_dates(
    text: pd.Series, spelling: str | None, file_orders: set[Order], where: str
) -> pd.Series:
    """`text` is indexed by line. `file_orders` decide if the column's own dates prove no order."""
    if spelling:
        dates = _to_datetime(text, spelling)
        if not dates.hasnans:
            return dates

    lacks_century = ~text.str.contains(r"^[^:]*\d{4}")
    if lacks_century.any():
        line = text.index[lacks_century][0]
        raise InputError(
            f"{where}, line {line}: a two-digit year leaves the century open. {_ADVICE}"
        )
    year_last = text[text.str.match(_YEAR_LAST)]
    if not year_last.empty:
        order = _only_order(year_last, file_orders, where)
        text = text.str.replace(_YEAR_LAST, _TO_YEAR_FIRST[order], regex=True)

    dates = _to_datetime(text, "ISO8601")
    if dates.hasnans:
        dates = _to_datetime(text, "mixed")
    if dates.hasnans:
        line = text.index[dates.isna()][0]
        raise InputError(f"{where}, line {line}: no such date exists. Correct it.")
    return dates


def _only_order(year_last: pd.Series, file_orders: set[Order], where: str) -> Order:
    orders = date_orders([year_last]) or file_orders
    if len(orders) == 1:
        (order,) = orders
        return order
    if not orders and year_last.str.match(r"\d+\.").all():
        return "day first"  # Nobody writes the month first with dots.
    problem = "mix day first and month first" if orders else "may be day first or month first"
    first_line = year_last.index[0]
    raise InputError(f"{where}, line {first_line}: the dates {problem}. {_ADVICE}")


def spelling_of(cells: pd.Series) -> str | None:
    """The one format in which a DataFrame's text or digits are all times, if there is one."""
    guesses = _likely_spellings(cells.head(CELLS_SCREENED_FOR_TIMES).astype(str))
    if not guesses:
        return None
    values = cells.drop_duplicates().astype(str)
    fitting = [guess for guess in guesses if not _to_datetime(values, guess).hasnans]
    if len(fitting) > 1:
        raise InputError(
            f'Column "{cells.name}" holds text that reads both day first and month first. '
            "Convert it to dates."
        )
    return fitting[0] if fitting else None


def _likely_spellings(text: pd.Series) -> list[str]:
    """The formats to try: none if the text is not like times, and two if the year comes last."""
    if text.empty:
        return []
    for pattern, spelling in _PLAIN_SPELLINGS.items():
        if text.str.fullmatch(pattern).all():
            return [spelling]
    if not text.str.fullmatch(DATE).all():
        return []

    example = text.iloc[0]
    year_last = re.fullmatch(r"\d\d?([-/.])\d\d?\1\d{4}(.*)", example)
    if year_last is None:
        guess = guess_datetime_format(example)
        return [guess] if guess else []
    mark, time_of_day = year_last.groups()
    # pandas guesses the clock's format only after a date, so it is given an unambiguous one.
    with_clock = guess_datetime_format(f"2000-01-13{time_of_day}") or ""
    clock = with_clock[len("%Y-%m-%d") :]
    day_first = f"%d{mark}%m{mark}%Y{clock}"
    month_first = f"%m{mark}%d{mark}%Y{clock}"
    return [day_first, month_first]


def _to_datetime(text: pd.Series, spelling: str) -> pd.Series:
    """NaT where a cell does not fit. One offset is kept, and a column with several becomes UTC."""
    try:
        return pd.to_datetime(text, format=spelling, errors="coerce")
    except ValueError:
        return pd.to_datetime(text, format=spelling, errors="coerce", utc=True)
