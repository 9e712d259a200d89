"""Some columns, drawn given others that are already known."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import model_validator

from causynth.data.relations import Values
from causynth.data.schema import Schema
from causynth.records import Array, Name, Record
from causynth.synthesis.mechanism import Intervention, mechanism_type
from causynth.synthesis.nested.encounters import Encounters
from causynth.synthesis.nested.helpers import Cells, length
from causynth.synthesis.rows import Rows
from causynth.synthesis.walking import replayed, walked


@dataclass(frozen=True)
class Drawing:
    """What all the stages of one sample share."""

    rng: np.random.Generator
    is_balanced: bool
    do: Intervention = field(default_factory=dict)
    affected: Collection[Name] = ()
    """The nodes that `do` may push out of the real range."""
    encounters: Encounters = field(default_factory=Encounters)


class Stage(Record):
    engine: str
    table_schema: Schema
    """Of what it draws, and of what it is given."""
    mechanisms: list[Any]

    @model_validator(mode="before")
    @classmethod
    def _with_its_engines_types(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        kind = mechanism_type(fields["engine"])
        return fields | {"mechanisms": [kind.model_validate(each) for each in fields["mechanisms"]]}

    @property
    def drawn(self) -> list[Name]:
        return [name for mechanism in self.mechanisms for name in mechanism.step.columns]

    def draw(self, given: Values, drawing: Drawing) -> Cells:
        """The given values, with the drawn ones."""
        count = length(given)
        rows = Rows.empty(self.table_schema, self.drawn, count)
        rows.values |= self._inputs(given)
        if count:
            do = self._own(drawing.do)
            walked(rows, self.mechanisms, drawing.rng, do, drawing.affected, drawing.is_balanced)
        for name in self.drawn:
            rows.put(name, self._within_range(name, rows.values[name], drawing))
        constants = {
            column.name: column.from_states(np.zeros(count, dtype=int))
            for column in self.table_schema.columns
            if column.is_constant
        }
        return {**constants, **given, **{name: rows.values[name] for name in self.drawn}}

    def replay(
        self, actual: Values, given: Values, drawing: Drawing, fixed: Name | None = None
    ) -> Cells:
        """What the `actual` rows would have been with these inputs, each with its own noise."""
        own = {name: actual[name] for name in self.drawn}
        before = Rows(self.table_schema, self._inputs(actual) | own, length(actual))
        start = Rows(self.table_schema, self._inputs(given) | own, length(actual))
        mechanisms = [each for each in self.mechanisms if each.step.columns != (fixed,)]
        after = replayed(before, start, mechanisms, self._own(drawing.do), drawing.rng)
        return {**given, **{name: after.values[name] for name in self.drawn}}

    def _within_range(self, name: Name, values: Array, drawing: Drawing) -> Array:
        """A number that is computed from the one before it may have run out of its range."""
        column = self.table_schema.named[name]
        if column.span is None or name in drawing.do:
            return values
        low, high = column.span.grid_ends(*column.span.limits(name in drawing.affected))
        return np.where(np.isin(values, column.points), values, values.clip(low, high))

    def _inputs(self, given: Values) -> Cells:
        drawn = self.drawn
        return {name: given[name].copy() for name in self.table_schema.nodes if name not in drawn}

    def _own(self, do: Intervention) -> Intervention:
        return {name: values for name, values in do.items() if name in self.table_schema.named}
