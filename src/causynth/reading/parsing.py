"""Turning columns of text into booleans, numbers and dates, or refusing where a reading is ambiguous."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from causynth.data.columns import without_marks
from causynth.data.dates import DATE, day_first_evidence, parse_dates
from causynth.data.settings import Kind
from causynth.errors import InputError
from causynth.reading.settings import ReadSettings
from causynth.records import Name

_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat"]
_MISSING_AMONG_NUMBERS = [
    "?",
    ".",
    "-",
    "--",
    "–",
    "—",
    "none",
    "missing",
    "#div/0!",
    "#value!",
    "#ref!",
    "#num!",
]
_UNIT = r"^[$€£¥]\s?|\s?[$€£¥%]$"
_SPACES = " '\u00a0\u202f’"
_NUMBER = {
    mark: rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:[eE][-+]?\d+)?|[-+]?(?i:inf|infinity)"
    for mark, group in (".,", ",.")
}


class Parser:
    """Reads all of a file's columns alike: one column may settle how another is spelled."""

    def __init__(self, where: str, settings: ReadSettings, separator: str | None) -> None:
        self.where = where
        self.settings = settings
        self.separator = separator

    def parse(
        self,
        frame: pd.DataFrame,
        kinds: Mapping[Name, Kind],
        marks: Mapping[Name, Sequence[float | str]],
    ) -> pd.DataFrame:
        """`frame` holds text, and is indexed by line number."""
        cells = {
            name: _blanked(without_marks(frame[name], list(marks.get(name, [])))) for name in frame
        }
        distinct = {name: series.dropna().drop_duplicates() for name, series in cells.items()}
        values = {
            name: text[~text.str.lower().isin(_MISSING_AMONG_NUMBERS)]
            for name, text in distinct.items()
        }
        numerals = {name: _numerals(text) for name, text in values.items()}
        fits = {name: _decimal_marks(text) for name, text in numerals.items()}
        dates = [name for name, text in values.items() if not fits[name] and _all_match(text, DATE)]
        day_first = day_first_evidence(values[name] for name in dates)
        parsed = {}
        for name, series in cells.items():
            kind, text = kinds.get(name), values[name]
            if kind == "text" or text.empty:
                parsed[name] = series
            elif text.str.lower().isin(["true", "false"]).all():
                parsed[name] = _mapped(series, text, (text.str.lower() == "true").astype("boolean"))
            elif name in dates or (
                kind in ("date", "timestamp") and _fits_format(text, self.settings.date_format)
            ):
                where = f'{self.where}, column "{name}"'
                parsed[name] = _mapped(
                    series, text, parse_dates(text, self.settings.date_format, day_first, where)
                )
            elif (
                kind is None
                and len(text) > 2
                and text.index[0] == frame.index[0]
                and _heads_numbers(numerals[name], series)
            ):
                raise InputError(
                    f'{self.where} line {text.index[0]}, column "{name}": text stands between the header and the '
                    "numbers. Remove a row of units, or set the column's kind."
                )
            elif fits[name] and (kind in ("integer", "decimal") or not _is_code(text)):
                mark = self._decimal_mark(name, numerals[name], fits)
                numbers = _numbers(numerals[name], mark)
                # As codes, 250.1 and 250.10 differ.
                merges_codes = kind in ("category", "id") and not numbers.is_unique
                parsed[name] = series if merges_codes else _mapped(series, text, numbers)
            else:
                if kind is None and not fits[name]:
                    self._refuse_stray_text(name, numerals[name])
                parsed[name] = _one_spelling(series, distinct[name])
        return pd.DataFrame(parsed).reset_index(drop=True)

    def _decimal_mark(self, name: Name, text: pd.Series, fits: Mapping[Name, set[str]]) -> str:
        if len(fits[name]) == 1:
            (mark,) = fits[name]
            return mark
        marked = text[text.str.contains("[.,]")]
        elsewhere = {mark for each in fits.values() if len(each) == 1 for mark in each}
        if marked.empty or self.settings.decimal:
            return self.settings.decimal or "."
        if len(elsewhere) == 1:
            return elsewhere.pop()
        if self.separator in (",", None) and not marked.str.contains(",").any():
            return "."
        raise InputError(
            f'{self.where} line {marked.index[0]}, column "{name}": the mark in this number may separate '
            'decimals or thousands. Set "decimal" under "read" to "." or ",".'
        )

    def _refuse_stray_text(self, name: Name, text: pd.Series) -> None:
        """A measurement with a few remarks in it must not be mistaken for free text or codes."""
        for what, pattern in (
            ("numbers", _NUMBER["."]),
            ("numbers", _NUMBER[","]),
            ("dates", DATE),
        ):
            if text.head(1_000).str.fullmatch(pattern).mean() < 0.8:
                continue
            matches = text.str.fullmatch(pattern)
            if matches.sum() >= 10 and not _is_code(text[matches]):
                raise InputError(
                    f'{self.where} line {text.index[~matches][0]}, column "{name}": a cell is not spelled like '
                    f'the {what} around it. Correct it, list it under "missing", or set the column\'s kind.'
                )


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or would be among numbers."""
    return cell.lower() in (*_MISSING, *_MISSING_AMONG_NUMBERS)


def _blanked(series: pd.Series) -> pd.Series:
    missing = series.str.lower().isin(_MISSING)
    others = series[~missing].dropna()
    # Among two-letter codes, NA is Namibia or North America.
    if _all_match(others, "[A-Z]{2}") and others.nunique() > 2:
        missing &= series != "NA"
    return series.mask(missing)


def _all_match(text: pd.Series, pattern: str) -> bool:
    return len(text) > 0 and all(
        part.str.fullmatch(pattern).all() for part in (text.head(50), text)
    )


def _numerals(text: pd.Series) -> pd.Series:
    """The text without a currency or per cent sign, and with a plain minus."""
    if not text.head(1_000).str.isascii().all():
        text = text.str.normalize("NFKC")
    text = text.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    text = text.str.replace("−", "-").str.replace(r"^\((.*\d.*)\)$", r"-\1", regex=True)
    return text.str.replace(r"^-([$€£¥])", r"\1-", regex=True).str.replace(_UNIT, "", regex=True)


def _decimal_marks(text: pd.Series) -> set[str]:
    return {mark for mark, pattern in _NUMBER.items() if _all_match(text, pattern)}


def _fits_format(text: pd.Series, spelling: str | None) -> bool:
    return (
        bool(spelling)
        and pd.to_datetime(text, format=spelling, errors="coerce", utc=True).notna().all()
    )


def _heads_numbers(text: pd.Series, series: pd.Series) -> bool:
    """Whether the first value is the column's only one that is not a number, and occurs just once."""
    is_text = not _decimal_marks(text.head(1)) and bool(_decimal_marks(text.iloc[1:]))
    return is_text and (series == series.iloc[0]).sum() == 1


def _is_code(text: pd.Series) -> bool:
    """Leading zeros, or more digits than a number holds, mark postcodes and the like."""
    return bool(text.str.fullmatch(r"0\d+|\d{19,}").any())


def _numbers(text: pd.Series, mark: str) -> pd.Series:
    group = "," if mark == "." else "."
    plain = text.str.replace(f"[{re.escape(group)}{_SPACES}]|^\\+", "", regex=True).str.replace(
        mark, "."
    )
    if _all_match(plain, r"-?\d{1,18}"):
        return plain.astype("int64[pyarrow]").astype("Int64")
    return plain.astype("float64[pyarrow]").astype("float64")


def _mapped(series: pd.Series, text: pd.Series, parsed: pd.Series) -> pd.Series:
    """Spread the parsed distinct values over the column; a type without gaps is NumPy's own."""
    result = pd.Series(
        parsed.array.take(pd.Index(text).get_indexer(series), allow_fill=True), index=series.index
    )
    plain = result.dtype in ("Int64", "boolean") and not result.hasnans
    return result.astype(result.dtype.numpy_dtype) if plain else result


def _one_spelling(series: pd.Series, distinct: pd.Series) -> pd.Series:
    """Words that differ only in case become the commonest spelling. Short codes, like Aa and AA, stay."""
    if _folded(distinct).is_unique:
        return series
    commonest_first = series.value_counts().index.to_series()
    spellings = commonest_first.groupby(_folded(commonest_first).to_numpy()).transform("first")
    return series.map(spellings).astype(series.dtype)


def _folded(text: pd.Series) -> pd.Series:
    return text.str.lower().where(text.str.fullmatch(r"(?i:yes|no)|\D{4,}"), text)
