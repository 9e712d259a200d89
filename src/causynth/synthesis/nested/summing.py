"""Making a column that sums up a unit's rows agree with the rows that were drawn.

It is drawn first, like any other, so the rows follow it closely. Then it is computed from them.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from causynth.data.columns import Column
from causynth.data.nesting import PERSON, UNIT
from causynth.data.relations import Values
from causynth.data.schema import Link, Schema
from causynth.records import Array, Name
from causynth.synthesis.conditions import Condition, meets_all
from causynth.synthesis.model import Model
from causynth.synthesis.nested.helpers import Cells, length


@dataclass(frozen=True)
class Summing:
    schema: Schema
    fixed: Collection[Name] = ()
    """The columns that stay as they are, such as those that `do` sets."""
    is_intervention: bool = False
    """Then rows may leave the real range, and break what merely held in it."""
    conditions: Sequence[Condition] = ()
    """What the rows were chosen by, and must still meet."""

    @classmethod
    def under(
        cls, model: Model, do: Collection[Name], conditions: Sequence[Condition] = ()
    ) -> Self:
        """Under `do`, a standing that causes another column stays as that was drawn from it.

        So does a summary that is declared to come before what it sums up.
        """
        schema = model.table_schema
        steps = model.structure.plan.steps if do else ()
        causes = {name for step in steps for name in step.parents if name not in step.doubtful}
        kept = [each.column for each in schema.standings if each.column in causes]
        precedence = model.design.precedence
        for summary in schema.summaries if do else ():
            if precedence.has_edge(summary.column, summary.source):
                kept.append(summary.column)
        return cls(schema, [*do, *kept], bool(do), conditions)

    def of_child(self, link: Link) -> "Summing":
        renamed = link.renamed
        fixed = [renamed[name] for name in self.fixed if name in renamed]
        conditions = [
            replace(condition, column=renamed[condition.column])
            for condition in self.conditions
            if condition.column in renamed
        ]
        return Summing(link.table, fixed, self.is_intervention, conditions)

    def statistics(self, values: Values) -> Cells:
        """What each summary is by these rows."""
        statistics = {}
        for summary in self.schema.computed_in_units:
            if summary.column in self.fixed:
                continue
            units = summary.units(self.schema.nesting, values[UNIT], values[PERSON])
            computed = self.schema.named[summary.column].rounded(summary.compute(values, units))
            drawn = values[summary.column]
            statistics[summary.column] = np.where(np.isnan(computed + drawn), drawn, computed)
        return statistics

    def overwritten(self, values: Values, statistics: Values) -> Cells:
        """With these columns, and with whatever is computed from them."""
        changed = dict(statistics)
        for relation in self.schema.relations:
            is_settled = relation.column in (*statistics, *self.fixed)
            if not (is_settled or changed.keys().isdisjoint(relation.sources)):
                changed[relation.column] = self.schema.computed(relation, {**values, **changed})
        return {**values, **changed}

    def where_possible(
        self, values: Values, statistics: Values, units: Array
    ) -> tuple[Cells, Array]:
        """The same, but for the units that would then be impossible, and a mask of the others."""
        new = self.overwritten(values, statistics)
        if not statistics:
            return new, np.ones(length(values), dtype=bool)
        is_impossible = ~meets_all(self.conditions, new, length(new))
        if not self.is_intervention:
            is_impossible |= self._newly_break_a_rule(values, new)
            for name, cells in statistics.items():
                is_impossible |= _is_out_of_range(self.schema.named[name], cells)
        fits = ~np.isin(units, units[is_impossible])
        kept = {name: np.where(fits, new[name], values[name]) for name in self.schema.named}
        return new | kept, fits

    def summed_up(self, values: Values) -> tuple[Cells, Array]:
        """`where_possible`, for the rows' own summaries."""
        return self.where_possible(values, self.statistics(values), values[UNIT])

    def keep_the_rules(self, values: Values) -> Array:
        """For each row, whether all of its unit's do.

        A number that moves with the clock may outrun a rule, however a later visit is drawn.
        """
        is_broken = np.zeros(length(values), dtype=bool)
        if not self.is_intervention:
            exact = self._exact(values)
            for rule in self.schema.rules:
                is_broken |= rule.broken(exact)
        return ~np.isin(values[UNIT], values[UNIT][is_broken])

    def _exact(self, values: Values) -> Cells:
        return self.schema.exact({name: values[name] for name in self.schema.named})

    def _newly_break_a_rule(self, old: Values, new: Values) -> Array:
        old, new = self._exact(old), self._exact(new)
        is_broken = np.zeros(length(old), dtype=bool)
        for rule in self.schema.rules:
            is_broken |= rule.broken(new) & ~rule.broken(old)
        return is_broken


def _is_out_of_range(column: Column, cells: Array) -> Array:
    is_within = np.isnan(cells) | np.isin(cells, column.points)
    if column.span is not None:
        is_within |= (cells >= column.span.low) & (cells <= column.span.high)
    return ~is_within
