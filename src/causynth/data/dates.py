"""Reading dates as people spell them."""

import re
from collections.abc import Iterable

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from causynth.errors import InputError

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:\d{4}|\d\d)"
_OFFSET = r"(?:Z|UTC|[-+]\d\d(?::?\d\d)?)"
_TIME = rf"(?:(?:T|,? +)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?i:[ap]m))?(?: ?{_OFFSET})?)?"
DATE = (
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]{_YEAR}|{_DAY}[-/ ]?{_MONTH}[-/ ,]*{_YEAR}"
    rf"|(?:[A-Za-z]{{3,9}}, )?{_MONTH} {_DAY},? {_YEAR}){_TIME}"
)
_NUMERIC = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})(.*)"
_FIX = 'Set "date_format" under "read", such as "%d/%m/%Y".'


def day_first_evidence(columns: Iterable[pd.Series]) -> set[bool]:
    """True if some date can only be day first, False if some can only be month first."""
    evidence = set()
    for text in columns:
        parts = text[text.str.match(_NUMERIC)].str.extract(_NUMERIC)
        evidence |= {
            first for first, part in ((True, 0), (False, 1)) if (parts[part].astype(int) > 12).any()
        }
    return evidence


def parse_dates(
    text: pd.Series, spelling: str | None, file_evidence: set[bool], where: str
) -> pd.Series:
    """`text` is indexed by line. A column with one offset keeps it, and one with several becomes UTC."""
    if spelling and (parsed := _read(text, spelling)).notna().all():
        return parsed
    if (short := ~text.str.contains(r"^[^:]*\d{4}")).any():
        raise InputError(
            f"{where}, line {text.index[short][0]}: a two-digit year leaves the century open. {_FIX}"
        )
    if (numeric := text.str.match(_NUMERIC)).any():
        evidence = day_first_evidence([text]) or file_evidence
        if not evidence and text[numeric].str.match(r"\d+\.").all():
            evidence = {True}  # Nobody writes the month first with dots.
        if len(evidence) != 1:
            problem = (
                "mix day first and month first" if evidence else "may be day first or month first"
            )
            raise InputError(f"{where}, line {text.index[numeric][0]}: the dates {problem}. {_FIX}")
        text = text.str.replace(
            _NUMERIC, r"\3-\2-\1\4" if True in evidence else r"\3-\1-\2\4", regex=True
        )
    parsed = _read(text, "ISO8601")
    if parsed.hasnans:
        parsed = _read(text, "mixed")
    if parsed.hasnans:
        raise InputError(
            f"{where}, line {text.index[parsed.isna()][0]}: no such date exists. Correct it."
        )
    return parsed


def spelling_of(cells: pd.Series) -> str | None:
    """The one format in which a DataFrame's text or digits are all times, if there is one."""
    head = cells.head(100).astype(str)
    patterns = {
        r"(?:18|19|20)\d{6}": ["%Y%m%d"],
        r"\d\d?:\d\d": ["%H:%M"],
        r"\d\d?:\d\d:\d\d": ["%H:%M:%S"],
        DATE: [],
    }
    guesses = next(
        (
            each
            for pattern, each in patterns.items()
            if len(head) and head.str.fullmatch(pattern).all()
        ),
        None,
    )
    if guesses is None:
        return None
    if numeric := re.fullmatch(r"\d\d?([-/.])\d\d?\1\d{4}(.*)", head.iloc[0]):
        clock = (guess_datetime_format(f"2000-01-13{numeric[2]}") or "")[8:]
        guesses = [
            numeric[1].join(order) + clock for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))
        ]
    values = cells.drop_duplicates().astype(str)
    fits = [
        each
        for each in guesses or [guess_datetime_format(head.iloc[0])]
        if each and _read(values, each).notna().all()
    ]
    if len(fits) > 1:
        raise InputError(
            f'Column "{cells.name}" holds text that reads both day first and month first. Convert it to dates.'
        )
    return fits[0] if fits else None


def _read(text: pd.Series, spelling: str) -> pd.Series:
    try:
        return pd.to_datetime(text, format=spelling, errors="coerce")
    except ValueError:
        return pd.to_datetime(text, format=spelling, errors="coerce", utc=True)
