"""Tables as matrices that can be compared, whichever tool made them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from causynth.data.columns import Column
from causynth.data.schema import Schema
from causynth.errors import InputError, find_column
from causynth.records import Array, Name
from causynth.text import quoted


@dataclass(frozen=True)
class ComparedColumns:
    """The columns that carry information: not ids, free text or constants."""

    columns: list[Column]

    @classmethod
    def of(cls, schema: Schema) -> Self:
        learned = [column for column in schema.columns if not column.is_replaced]
        return cls([column for column in learned if not column.is_constant])

    @cached_property
    def names(self) -> list[Name]:
        return [column.name for column in self.columns]

    @property
    def categorical(self) -> Array:
        return np.array([column.span is None for column in self.columns], dtype=bool)

    def position(self, name: Name, setting: str) -> int:
        """Where the column that a user's setting names stands in a matrix."""
        return self.names.index(find_column(name, self.names, setting))

    def checked(self, frame: pd.DataFrame, what: str) -> pd.DataFrame:
        """Another tool's table, if it has these columns, and numbers where they belong."""
        same_columns(frame, self.names, what)
        for column in self.columns:
            if column.is_numeric and not _holds_numbers(frame[column.name], column):
                raise InputError(
                    f'{what}: column "{column.name}" must hold finite numbers or dates, '
                    "as the real one does."
                )
        return frame

    def matrix(self, frame: pd.DataFrame) -> Array:
        """Numbers as they are, NaN if missing; categories as states, missing being the last."""
        matrix = np.empty((len(frame), len(self.columns)))
        for position, column in enumerate(self.columns):
            cells = frame[column.name]
            if column.span:
                matrix[:, position] = column.numbers(cells)
            else:
                values = column.encode(cells)
                missing_state = len(column.points)
                states = column.states(values)
                matrix[:, position] = np.where(np.isnan(values), missing_state, states)
        return matrix


def same_columns(frame: pd.DataFrame, names: list[Name], what: str) -> pd.DataFrame:
    """The frame, if it has rows and all these columns."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{what} must be a pandas DataFrame.")
    absent = [name for name in names if name not in frame]
    if absent:
        raise InputError(f"{what} lacks the column(s) {quoted(absent)}.")
    if frame.columns.has_duplicates:
        raise InputError(f"{what} has two columns of one name. Rename one.")
    if not len(frame):
        raise InputError(f"{what} has no rows.")
    return frame


def _holds_numbers(cells: pd.Series, column: Column) -> bool:
    try:
        return not np.isinf(column.numbers(cells)).any()
    except (ValueError, TypeError):
        return False
