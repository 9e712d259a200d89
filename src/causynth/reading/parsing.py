"""Turning columns of text into booleans, numbers and dates, and refusing what is ambiguous."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from causynth.data.columns import without_marks
from causynth.data.dates import DATE, DateSpelling, date_orders, parse_dates
from causynth.data.misfits import find_misfit, is_measurement
from causynth.data.numerals import (
    MAX_LISTED_VALUES,
    all_match,
    are_codes,
    bare_numerals,
    decimal_marks,
    parse_numbers,
)
from causynth.data.settings import Kind
from causynth.errors import InputError
from causynth.reading.headers import is_value
from causynth.reading.missing import MISSING_AMONG_NUMBERS, NONE, with_gaps
from causynth.reading.settings import ReadSettings
from causynth.records import Name

MIN_VALUES_BELOW_UNIT = 2
"""Distinct numbers, for a word above them to be their unit. A word and one number are labels."""

_ESCAPED_FORMULA = r"^'([-+=@])"
"""As `spreadsheet_text` and spreadsheets write such text."""
_WORD = r"(?i:yes|no)|\D{4,}"
"""Text whose letter case means nothing. In short codes, such as Aa and AA, it may."""


@dataclass(frozen=True)
class _TextColumn:
    """Each distinct value is parsed once. All the series are indexed by line."""

    name: Name
    cells: pd.Series
    distinct: pd.Series
    values: pd.Series
    """The distinct cells, without those that would be missing among numbers."""
    numerals: pd.Series
    """The values without their units."""
    decimal_marks: set[str]
    """Those under which all the values are numbers."""
    is_dates: bool

    @classmethod
    def of(cls, text: pd.Series, missing_marks: Sequence[float | str]) -> Self:
        text = text.str.replace(_ESCAPED_FORMULA, r"\1", regex=True)
        cells = with_gaps(without_marks(text, list(missing_marks)))
        distinct = cells.dropna().drop_duplicates()
        are_grades = len(distinct) <= min(MAX_LISTED_VALUES, cells.count() / 2)
        gaps = set(MISSING_AMONG_NUMBERS) - ({NONE} if are_grades else set())
        values = distinct[~distinct.str.lower().isin(gaps)]
        numerals = bare_numerals(values, are_grades)
        marks = decimal_marks(numerals)
        is_dates = not marks and all_match(values, DATE)
        return cls(text.name, cells, distinct, values, numerals, marks, is_dates)

    @property
    def filled(self) -> pd.Series:
        return self.cells[self.cells.isin(self.values)]

    def spread(self, parsed: pd.Series) -> pd.Series:
        """The whole column, from its parsed `values`. A type without gaps is NumPy's own."""
        positions = pd.Index(self.values).get_indexer(self.cells)
        result = pd.Series(parsed.array.take(positions, allow_fill=True), index=self.cells.index)
        if result.dtype in ("Int64", "boolean") and not result.hasnans:
            return result.astype(result.dtype.numpy_dtype)
        return result


def parse_text(
    text: pd.DataFrame,
    kinds: Mapping[Name, Kind],
    missing_marks: Mapping[Name, Sequence[float | str]],
    where: str,
    settings: ReadSettings,
    separator: str | None,
) -> pd.DataFrame:
    """`text` is indexed by line. `kinds` and `missing_marks` are those that the user declared."""
    columns = [_TextColumn.of(text[name], missing_marks.get(name, [])) for name in text]
    parser = _Parser(columns, where, settings, separator)
    parsed = {column.name: parser.parse(column, kinds.get(column.name)) for column in columns}
    return pd.DataFrame(parsed).reset_index(drop=True)


class _Parser:
    """Reads all of a file's columns alike: one column may settle how another is spelled."""

    def __init__(
        self, columns: list[_TextColumn], where: str, settings: ReadSettings, separator: str | None
    ) -> None:
        self.where = where
        self.settings = settings
        self.separator = separator
        orders = date_orders(column.values for column in columns if column.is_dates)
        self.spelling = DateSpelling(settings.date_format, settings.latest_year, orders)
        self.begins_with_a_value = any(
            is_value(str(each.cells.iloc[0])) for each in columns if len(each.cells)
        )
        self.certain_marks: set[str] = set()
        for column in columns:
            if len(column.decimal_marks) == 1:
                self.certain_marks |= column.decimal_marks

    def parse(self, column: _TextColumn, kind: Kind | None) -> pd.Series:
        """As booleans, dates, numbers or labels: the first of these that fits all the values."""
        if kind == "text" or column.values.empty:
            return column.cells
        lowered = column.values.str.lower()
        if lowered.isin(["true", "false"]).all():
            return column.spread((lowered == "true").astype("boolean"))
        if column.is_dates or (kind in ("date", "timestamp") and self._has_date_format(column)):
            return self._dates(column)
        if column.decimal_marks:
            if kind in ("integer", "decimal") or not are_codes(column.filled):
                return self._numbers(column, kind)
        elif kind != "category" and is_measurement(column.values):
            return column.filled.reindex(column.cells.index)
        elif kind is None:
            self._refuse_row_of_units(column)
            self._refuse_misfit(column)
        return _in_one_letter_case(column)

    def _has_date_format(self, column: _TextColumn) -> bool:
        spelling = self.settings.date_format
        if not spelling:
            return False
        dates = pd.to_datetime(column.values, format=spelling, errors="coerce", utc=True)
        return not dates.hasnans

    def _dates(self, column: _TextColumn) -> pd.Series:
        where = f'{self.where}, column "{column.name}"'
        dates = parse_dates(column.values, self.spelling, where)
        return column.spread(dates)

    def _numbers(self, column: _TextColumn, kind: Kind | None) -> pd.Series:
        numbers = parse_numbers(column.numerals, self._decimal_mark(column))
        if kind in ("category", "id") and not numbers.is_unique:
            return column.cells  # As codes, 250.1 and 250.10 differ.
        return column.spread(numbers)

    def _decimal_mark(self, column: _TextColumn) -> str:
        """The column itself decides, then the setting, the other columns and the separator."""
        if len(column.decimal_marks) == 1:
            (mark,) = column.decimal_marks
            return mark
        if self.settings.decimal:
            return self.settings.decimal
        with_mark = column.numerals[column.numerals.str.contains("[.,]")]
        if with_mark.empty:
            return "."
        if len(self.certain_marks) == 1:
            (mark,) = self.certain_marks
            return mark
        if self.separator in (",", None) and not with_mark.str.contains(",").any():
            return "."
        raise InputError(
            f"{self._place(column, with_mark)}: the mark in this number may separate "
            'decimals or thousands. Set "decimal" under "read" to "." or ",".'
        )

    def _refuse_row_of_units(self, column: _TextColumn) -> None:
        """The first cell is a unit if it is the column's only one that is not a number."""
        first = column.numerals.head(1)
        below = column.numerals.iloc[1:]
        if len(below) < MIN_VALUES_BELOW_UNIT or first.index[0] != column.cells.index[0]:
            return
        if decimal_marks(first) or not decimal_marks(below) or self.begins_with_a_value:
            return
        if (column.cells == column.cells.iloc[0]).sum() == 1:
            raise InputError(
                f"{self._place(column, first)}: text stands between the header and the "
                "numbers. Remove a row of units, or set the column's kind."
            )

    def _refuse_misfit(self, column: _TextColumn) -> None:
        if not are_codes(column.filled) and (misfit := find_misfit(column.numerals)):
            faulty = column.numerals.loc[[misfit.row]]
            raise InputError(f"{self._place(column, faulty)}: {misfit.message}")

    def _place(self, column: _TextColumn, faulty: pd.Series) -> str:
        """Where the first of the faulty cells stands."""
        return f'{self.where} line {faulty.index[0]}, column "{column.name}"'


def _in_one_letter_case(column: _TextColumn) -> pd.Series:
    """Words that differ only in case become the commonest spelling."""
    if _words_lowered(column.distinct).is_unique:
        return column.cells
    commonest_first = column.cells.value_counts().index.to_series()
    words = _words_lowered(commonest_first).to_numpy()
    spellings = commonest_first.groupby(words).transform("first")
    return column.cells.map(spellings).astype(column.cells.dtype)


def _words_lowered(text: pd.Series) -> pd.Series:
    return text.str.lower().where(text.str.fullmatch(_WORD), text)
