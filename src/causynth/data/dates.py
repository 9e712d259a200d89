"""Reading dates as people spell them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from causynth.data.numerals import all_match
from causynth.errors import InputError
from causynth.records import Array

Order: TypeAlias = Literal["day first", "month first"]

MONTHS = 12
CENTURY = 100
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
TIME_OF_DAY = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?i:[ap]\.?m\.?))?"
_OFFSET = r"(?:Z|UTC|[-+]\d\d(?::?\d\d)?)"
_TIME = rf"(?:T|,? +){TIME_OF_DAY}(?: ?{_OFFSET})?"
DATE = rf"(?:{'|'.join(_CALENDAR_DAYS)})(?:{_TIME})?"
"""The pattern of a date, with or without a time of day."""
SAS_DATETIME = r"\d\d[A-Za-z]{3}(?:\d\d){1,2}:\d\d:\d\d:\d\d"

_SHORT_YEAR = r"^([^:]*[-/. A-Za-z])(\d\d)($|,? +\d\d?:.*)"
"""What stands before a two-digit year that comes last, the year, and any time of day."""
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})(.*)"
"""The day and the month in either order, the year, and the rest."""
_TO_YEAR_FIRST: dict[Order, str] = {"day first": r"\3-\2-\1\4", "month first": r"\3-\1-\2\4"}
_PLAIN_SPELLINGS = {
    r"(?:18|19|20)\d{6}": "%Y%m%d",
    SAS_DATETIME: "%d%^b%Y:%H:%M:%S",
    r"\d\d?:\d\d": "%H:%M",
    r"\d\d?:\d\d:\d\d": "%H:%M:%S",
    r"\d\d?:\d\d (?i:[ap]\.?m\.?)": "%I:%M %p",
    r"\d\d?:\d\d(?i:[ap]\.?m\.?)": "%I:%M%p",
    r"\d\d?:\d\d:\d\d ?(?i:[ap]\.?m\.?)": "%I:%M:%S %p",
}
"""As in C, %^ asks for capitals, and %- for no leading zero."""
_UNAMBIGUOUS_START = rf"\d{{4}}|.*{_MONTH}[^:]*\d{{4}}"
_DAY_OF_CLOCKS = "1900-01-01 "
"""That on which pandas puts a time of day."""
_ADVICE = 'Set "date_format" under "read", such as "%d/%m/%Y".'


@dataclass(frozen=True)
class DateSpelling:
    """What is known of all the dates of one file."""

    format: str | None
    latest_year: int | None
    orders: set[Order]
    """They decide for a column whose own dates prove no order."""


def date_orders(columns: Iterable[pd.Series]) -> set[Order]:
    """The orders that some date proves, by a number too large for a month."""
    orders: set[Order] = set()
    for text in columns:
        parts = text.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").dropna()
        if (parts[0].astype(int) > MONTHS).any():
            orders.add("day first")
        if (parts[1].astype(int) > MONTHS).any():
            orders.add("month first")
    return orders


def parse_dates(text: pd.Series, spelling: DateSpelling, where: str) -> pd.Series:
    """`text` is indexed by line."""
    if spelling.format:
        dates = _to_datetime(text, spelling.format)
        if not dates.hasnans:
            is_short = "%y" in spelling.format
            return _in_their_century(dates, spelling.latest_year, where) if is_short else dates

    lacks_century = ~text.str.contains(r"^[^:]*\d{4}")
    if lacks_century.any():
        if spelling.latest_year is None:
            raise _century_refusal(where, text.index[lacks_century][0])
        before, years, after = text[lacks_century].str.extract(_SHORT_YEAR).T.to_numpy()
        full_years = _full_years(years.astype(int), spelling.latest_year)
        text = text.copy()
        text[lacks_century] = before + full_years.astype(str).astype(object) + after
    year_last = text[text.str.match(_YEAR_LAST)]
    if not year_last.empty:
        order = _only_order(year_last, spelling.orders, where)
        text = text.str.replace(_YEAR_LAST, _TO_YEAR_FIRST[order], regex=True)

    dates = _to_datetime(text, "ISO8601")
    if dates.hasnans:
        dates = _to_datetime(text, "mixed")
    if dates.hasnans:
        line = text.index[dates.isna()][0]
        raise InputError(f"{where}, line {line}: no such date exists. Correct it.")
    return dates


def _in_their_century(dates: pd.Series, latest_year: int | None, where: str) -> pd.Series:
    """pandas takes two-digit years up to 68 for this century's, which puts births in the future."""
    if latest_year is None:
        is_ahead = dates.dt.year > pd.Timestamp.now().year
        if is_ahead.any():
            raise _century_refusal(where, dates.index[is_ahead][0])
        return dates
    shifts = _full_years(dates.dt.year % CENTURY, latest_year) - dates.dt.year
    return dates.groupby(shifts).transform(lambda own: own + pd.DateOffset(years=int(own.name)))


def _full_years(years: Array, latest_year: int) -> Array:
    return latest_year - (latest_year - years) % CENTURY


def _century_refusal(where: str, line: int) -> InputError:
    return InputError(
        f'{where}, line {line}: a two-digit year leaves the century open. Under "read", set '
        f'"latest_year" to the latest that any date may be in, such as {pd.Timestamp.now().year}. '
        'If the year comes first, set "date_format" too, such as "%y-%m-%d".'
    )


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
    fitting = [guess for guess in guesses if not times_in(values, guess).hasnans]
    if len(fitting) > 1:
        raise InputError(
            f'Column "{cells.name}" holds text that reads both day first and month first. '
            "Convert it to dates."
        )
    return fitting[0] if fitting else None


def times_in(text: pd.Series, spelling: str) -> pd.Series:
    """In UTC. A cell in another spelling is read too, if that can mean only one moment."""
    times = pd.to_datetime(text, format=_readable(spelling), errors="coerce", utc=True)
    others = text[times.isna()].dropna()
    if others.empty:
        return times
    if "%d" in spelling:
        others = others[others.str.fullmatch(DATE) & others.str.match(_UNAMBIGUOUS_START)]
    else:
        others = _DAY_OF_CLOCKS + others[others.str.fullmatch(TIME_OF_DAY)]
    read = pd.to_datetime(others, format="mixed", errors="coerce", utc=True)
    return times.dt.as_unit("us").fillna(read.dt.as_unit("us"))


def _readable(spelling: str) -> str:
    """Without the flags that matter only in writing."""
    return re.sub(r"%[-^]", "%", spelling)


def spelled(times: pd.Series, spelling: str) -> pd.Series:
    text = times.dt.strftime(_readable(spelling))
    if "%^" in spelling:
        text = text.str.upper()
    return text.str.removeprefix("0") if spelling.startswith("%-") else text


def _likely_spellings(text: pd.Series) -> list[str]:
    """The formats to try: none if the text is not like times, and two if the year comes last."""
    if text.empty:
        return []
    example = max(text, key=len)  # It has the finest unit.
    are_clocks = all_match(text, TIME_OF_DAY)
    for pattern, spelling in _PLAIN_SPELLINGS.items():
        if re.fullmatch(pattern, example) and (are_clocks or all_match(text, pattern)):
            is_padded = not text.str.match(r"\d:").any()
            return [spelling if is_padded else spelling.replace("%", "%-", 1)]
    if not all_match(text, DATE):
        return []

    year_last = re.fullmatch(r"\d\d?([-/.])\d\d?\1\d{4}(.*)", example)
    if year_last is None:
        guess = guess_datetime_format(example.title())
        if guess and example.isupper():
            guess = guess.replace("%b", "%^b")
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
