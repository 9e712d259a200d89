"""Tables as matrices that can be compared, whichever tool made them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from causynth.data.columns import Column, without_marks
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.records import Array, Name
from causynth.text import quoted


@dataclass(frozen=True)
class ComparedColumns:
    """The columns that carry information: not ids, free text or constants."""

    columns: list[Column]

    @classmethod
    def of(cls, schema: Schema) -> Self:
        return cls(
            [column for column in schema.columns if not (column.is_replaced or column.is_constant)]
        )

    @property
    def names(self) -> list[Name]:
        return [column.name for column in self.columns]

    @property
    def categorical(self) -> Array:
        return np.array([column.span is None for column in self.columns], dtype=bool)

    def checked(self, frame: pd.DataFrame, what: str) -> pd.DataFrame:
        """Another tool's table, once it is known to have these columns, and numbers where they belong."""
        same_columns(frame, self.names, what)
        for column in (column for column in self.columns if column.is_numeric):
            try:
                values = column.dtype.to_numbers(without_marks(frame[column.name], column.marks))
            except (ValueError, TypeError):
                values = np.array(np.inf)
            if np.isinf(values).any():
                raise InputError(
                    f'{what}: column "{column.name}" must hold finite numbers or dates, as the real one does.'
                )
        return frame

    def matrix(self, frame: pd.DataFrame) -> Array:
        """Numbers as they are, NaN if missing; categories as states, with missing as one of them."""
        result = np.empty((len(frame), len(self.columns)))
        for j, column in enumerate(self.columns):
            series = frame[column.name]
            if column.span:
                result[:, j] = column.dtype.to_numbers(without_marks(series, column.marks))
            else:
                values = column.encode(series)
                result[:, j] = np.where(np.isnan(values), len(column.points), column.states(values))
        return result


def same_columns(frame: pd.DataFrame, names: list[Name], what: str) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{what} must be a pandas DataFrame.")
    if absent := [name for name in names if name not in frame]:
        raise InputError(f"{what} lacks the column(s) {quoted(absent)}.")
    if not len(frame):
        raise InputError(f"{what} has no rows.")
    return frame
