"""Drawn rows with those of their linked tables, and theirs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causynth.data.nesting import UNIT
from causynth.data.relations import Values
from causynth.data.schema import Link, Schema
from causynth.records import Array, Name
from causynth.synthesis.calibration.choosing import Tilt
from causynth.synthesis.model import Model
from causynth.synthesis.nested.children import Children
from causynth.synthesis.nested.encounters import PARENT, Encounters
from causynth.synthesis.nested.helpers import Cells, length
from causynth.synthesis.nested.linked import LinkedModel, inheritance, told_to_siblings
from causynth.synthesis.nested.siblings import awaited_by
from causynth.synthesis.nested.stage import Drawing
from causynth.synthesis.nested.summing import Summing


@dataclass(frozen=True)
class DrawnTable:
    values: Cells
    linked: dict[str, "DrawnTable"]
    """Each one's rows are by parent and time."""
    tilt: Tilt | None = None
    """By which a linked table's rows were chosen."""

    @classmethod
    def of(
        cls,
        model: Model,
        values: Cells,
        tables: Mapping[str, LinkedModel],
        summing: Summing,
        drawing: Drawing,
        plain: "DrawnTable | None" = None,
    ) -> "DrawnTable":
        """These rows, which `summing` describes, with their children and theirs.

        If the rows are too few or too special for the targets, those follow the `plain` ones'.
        """
        of_siblings: dict[Name, Array] = {}
        drawing = replace(drawing, encounters=Encounters())
        linked: dict[str, DrawnTable] = {}
        for name, table in tables.items():
            link = summing.schema.linked[name]
            of_child = summing.of_child(link)
            like = plain.linked[name] if plain else None

            children = Children(model, name, table, of_child, drawing)
            parents = inheritance(link, values, of_siblings)
            for milestone in awaited_by(name, table.rules):
                earlier = linked[milestone.table].values
                parents[milestone.name] = milestone.compute(
                    earlier, earlier[PARENT], length(values)
                )
            rows, tilt = children.of(parents, like.tilt if like else None)
            child = cls.of(model, rows, table.linked, of_child, drawing, like)
            rows, _ = of_child.summed_up(child.values)
            linked[name] = replace(child, values=rows, tilt=tilt)
            values = _as_children_have_it(values, rows, link, summing)

            of_siblings |= told_to_siblings(name, link, rows, rows[PARENT], length(values))
            encounters = drawing.encounters.adding(link.table, rows, rows[PARENT])
            drawing = replace(drawing, encounters=encounters)
        return cls(values, linked)

    def linked_frames(
        self, schema: Schema, own_frame: pd.DataFrame, first_id: int
    ) -> Iterator[tuple[str, pd.DataFrame]]:
        for name in sorted(self.linked, key=list(schema.linked).index):
            child = self.linked[name]
            link = schema.linked[name]
            frame = link.table.decode(child.values, first_id)
            of_parents = own_frame.iloc[child.values[PARENT]].reset_index(drop=True)
            for old, new in link.inherited:
                frame[new] = of_parents[old]
            for own, id in link.copies:
                frame[own] = frame[id].where(frame[own].notna())
            frame[link.key] = of_parents[link.parent_key]
            yield name, frame.drop(columns=list(link.renamed.values()))
            yield from child.linked_frames(link.table, frame, first_id)


def _as_children_have_it(parents: Cells, children: Values, link: Link, summing: Summing) -> Cells:
    """The parents, with the summaries that were computed from their children."""
    summarised = {summary.column for summary in link.table.summaries}
    statistics = {old: parents[old].copy() for old, new in link.inherited if new in summarised}
    for old, cells in statistics.items():
        cells[children[PARENT]] = children[link.renamed[old]]
    units = np.arange(length(parents))
    if statistics and summing.schema.summaries:  # The parents are in turn summed up.
        statistics |= summing.statistics(summing.overwritten(parents, statistics))
        units = parents[UNIT]
    values, _ = summing.where_possible(parents, statistics, units)
    return values
