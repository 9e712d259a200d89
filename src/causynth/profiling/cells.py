"""A table's cells as the inference reads them: marks of missing values gone, and types known."""

from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from causynth.data.columns import without_marks
from causynth.data.dtypes import Dtype
from causynth.data.limits import check_shape
from causynth.data.misfits import UNREAD_TIMES, are_pairs, are_times, find_misfit
from causynth.data.numerals import are_codes
from causynth.data.schema import Schema
from causynth.data.settings import Kind, TableSettings
from causynth.errors import InputError, find_column
from causynth.profiling.keys import Key
from causynth.profiling.kinds import check_kind, kind_of_numbers
from causynth.records import Array, Name

T = TypeVar("T")

MAX_NUMBER = 1e100
"""A larger number is taken for infinite, as its powers would overflow."""


@dataclass(frozen=True)
class TypedTable:
    """The cells and what is declared of them, all under the table's own spelling of its names."""

    cells: dict[Name, pd.Series]
    dtypes: dict[Name, Dtype]
    numbers: dict[Name, Array]
    """Of the columns that are not text."""
    keys: list[Key]
    marks: dict[Name, list[float | str]]
    declared_kinds: dict[Name, Kind]
    declared_person: list[Name] | None

    @classmethod
    def of(cls, frame: pd.DataFrame, settings: TableSettings, like: Schema | None = None) -> Self:
        """Refuses a table that cannot be used. The kinds and the spellings in `like` hold."""
        check_shape(frame)
        kinds = _by_column(settings.kinds, frame, "kinds")
        marks = _by_column(settings.missing, frame, "missing")
        person = settings.person_on(frame.columns)
        spelled: dict[Name, Dtype] = {}
        if like:
            own = [column for column in like.columns if column.name in frame]
            kinds = {column.name: column.kind for column in own}
            as_text = [each for each in own if each.dtype.spelling or each.dtype.notation]
            spelled = {column.name: column.dtype for column in as_text}

        cells = {}
        dtypes = {}
        for name in frame:
            cells[name] = without_marks(frame[name], marks.get(name, []))
            declared_kind = kinds.get(name)
            dtypes[name] = spelled.get(name) or Dtype.of(cells[name], declared_kind)
        not_text = [name for name in frame if dtypes[name].family != "text"]
        numbers = {name: dtypes[name].to_numbers(cells[name]) for name in not_text}

        for name, values in numbers.items():
            _check_finite(name, values)
        for name, kind in kinds.items():
            check_kind(name, kind, dtypes[name], cells[name])
        keys = [Key.of(cells[name], dtypes[name]) for name in frame]
        for key in keys:
            is_time = [key.name] == settings.time_on(frame.columns)
            if is_time and key.hint and key.repeats and not key.is_text:
                # A "visit_id" that counts each person's visits is no label.
                kinds.setdefault(key.name, kind_of_numbers(key, dtypes[key.name]))
        return cls(cells, dtypes, numbers, keys, marks, kinds, person)

    def refuse_unread_measurements(self, cluster: Name | None = None) -> None:
        """They would be taken for ids or for free text."""
        declared = {*self.declared_kinds, *(self.declared_person or ()), cluster}
        for key in self.keys:
            if key.is_text and key.name not in declared and key.hint is None:
                _refuse_unread_measurements(self.cells[key.name])


def _by_column(declared: dict[Name, T], frame: pd.DataFrame, setting: str) -> dict[Name, T]:
    return {find_column(name, frame, setting): value for name, value in declared.items()}


def _refuse_unread_measurements(cells: pd.Series) -> None:
    text = cells.reset_index(drop=True).dropna().astype(str)
    values = text.drop_duplicates()
    if are_pairs(values):
        raise InputError(
            f'Column "{cells.name}" holds two readings in each cell. Split it into two columns, '
            "or set its kind."
        )
    if are_times(values):
        raise InputError(f'Column "{cells.name}" {UNREAD_TIMES}')
    if (misfit := find_misfit(values)) and not are_codes(text):
        raise InputError(f'Column "{cells.name}", data row {misfit.row + 1}: {misfit.message}')


def _check_finite(name: Name, values: Array) -> None:
    is_infinite = np.abs(values) > MAX_NUMBER
    if is_infinite.any():
        raise InputError(
            f'Column "{name}" holds an infinite value in data row {is_infinite.argmax() + 1}. '
            "Replace it, or leave the cell empty."
        )
