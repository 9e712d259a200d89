"""A linked table: whether each parent row has children, and then those as a person's rows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from causynth.data.aggregates import aggregates
from causynth.data.nesting import UNIT
from causynth.data.relations import Values
from causynth.data.schema import Link, Schema
from causynth.records import Array, Name, Record
from causynth.synthesis.nested.encounters import PARENT, Encounters
from causynth.synthesis.nested.helpers import Cells, helper_name, length, take
from causynth.synthesis.nested.hierarchy import Hierarchy
from causynth.synthesis.nested.stage import Drawing, Stage

HAS_ROWS = helper_name("has rows")


class LinkedModel(Record):
    presence: Stage
    hierarchy: Hierarchy
    linked: dict[str, "LinkedModel"] = {}


def inheritance(link: Link, parent: Values, of_siblings: Values) -> Cells:
    """What each parent row tells this table."""
    given = {new: parent[old] for old, new in link.renamed.items()}
    return {**given, **of_siblings, PARENT: np.arange(length(parent))}


def told_to_siblings(name: str, link: Link, values: Values, parents: Array, count: int) -> Cells:
    """A later table is drawn given each parent's aggregates of the earlier ones."""
    summary = aggregates(link.table, values, parents, count)
    time = link.table.nesting.time
    if time is not None and link.table.named[time].span:
        times = pd.Series(values[time]).groupby(parents)
        ends = times.agg(["min", "max"]).reindex(range(count)).to_numpy()
        summary |= {f"first {time}": ends[:, 0], f"last {time}": ends[:, 1]}
    return {helper_name(f"{name}:", title): cells for title, cells in summary.items()}


def drawn_tables(
    models: Mapping[str, LinkedModel],
    schema: Schema,
    parent: Values,
    parent_frame: pd.DataFrame,
    drawing: Drawing,
    first_id: int,
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The children of these rows, and theirs. Each table's rows are by parent and time."""
    of_siblings: dict[Name, Array] = {}
    drawing = replace(drawing, encounters=Encounters())
    for name, model in models.items():
        link = schema.linked[name]
        given = model.presence.draw(inheritance(link, parent, of_siblings), drawing)
        given = take(given, given[HAS_ROWS] == 1)
        nodes = model.hierarchy.draw(given | {UNIT: np.arange(length(given))}, drawing)
        values = link.table.complete(nodes, length(nodes))
        parents = values[PARENT]
        of_siblings |= told_to_siblings(name, link, values, parents, length(parent))
        encounters = drawing.encounters.adding(link.table, values, parents)
        drawing = replace(drawing, encounters=encounters)

        frame = link.table.decode(values, first_id)
        of_parents = parent_frame.iloc[parents].reset_index(drop=True)
        for old, new in link.inherited:
            frame[new] = of_parents[old]
        for own, id in link.copies:
            frame[own] = frame[id].where(frame[own].notna())
        frame[link.key] = of_parents[link.parent_key]
        yield name, frame.drop(columns=list(link.renamed.values()))
        yield from drawn_tables(model.linked, link.table, values, frame, drawing, first_id)
