"""The column, and its level, that tell that something happened."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from causynth.data.cells import encoded_value, learned_column
from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.graph.declarations import EventSetting
from causynth.records import Array


@dataclass(frozen=True)
class Event:
    column: Column
    state: int

    @classmethod
    def of(cls, schema: Schema, event: EventSetting, setting: str) -> Self:
        """From `{column: value}`, or from a column of yes and no, or of two numbers."""
        if isinstance(event, dict):
            ((name, value),) = event.items()
            column = learned_column(schema, name, setting)
            return cls(column, state_of(column, value, setting))
        column = learned_column(schema, event, setting)
        labels = [label.casefold() for label in column.labels or ()]
        if column.span is None and len(column.points) == 2:
            if not labels:
                return cls(column, state=1)
            for yes in ("yes", "true", "y"):
                if yes in labels:
                    return cls(column, labels.index(yes))
        raise InputError(
            f'{setting}: "{column.name}" is not a column of yes and no, or of two numbers. '
            f"An event can name its level: {{{column.name}: LEVEL}}."
        )

    def happened(self, dataset: Dataset) -> Array:
        """1 or 0, and NaN where the cell is empty."""
        if self.column.is_numeric:
            # As they are, since a rare code would otherwise count as its neighbour.
            numbers = self.column.numbers(dataset.frame[self.column.name])
            return np.where(np.isnan(numbers), np.nan, numbers == self.column.points[self.state])
        states = dataset.cells(self.column.name)
        is_empty = states == len(self.column.points)
        return np.where(is_empty, np.nan, states == self.state)


def state_of(column: Column, value: Any, setting: str) -> int:
    """The state of a category's level, as the user spelled it."""
    if column.span is not None:
        raise InputError(f'{setting}: "{column.name}" is a number, and has no levels.')
    encoded = encoded_value(column, value, setting)
    return int(column.states(np.array([encoded]))[0])
