"""A linked table: whether each parent row has children, and then those as a person's rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causynth.arrays import codes_of
from causynth.data.aggregates import aggregates
from causynth.data.nesting import PERSON, UNIT, first_rows
from causynth.data.relations import Values
from causynth.data.schema import Link, Schema
from causynth.records import Array, Name, Record
from causynth.synthesis.nested.encounters import PARENT, Encounters
from causynth.synthesis.nested.helpers import Cells, helper_name, length, take
from causynth.synthesis.nested.hierarchy import Hierarchy
from causynth.synthesis.nested.stage import Drawing, Stage
from causynth.synthesis.nested.summing import Summing

HAS_ROWS = helper_name("has rows")
TRIES = 8
"""The closest of so many moves a parent's calibrated summary by a fifth of what one try would."""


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


@dataclass(frozen=True)
class DrawnTable:
    values: Cells
    linked: dict[str, "DrawnTable"]
    """Each one's rows are by parent and time."""

    @classmethod
    def of(
        cls, values: Cells, models: Mapping[str, LinkedModel], summing: Summing, drawing: Drawing
    ) -> "DrawnTable":
        """These rows, which `summing` describes, with their children and theirs."""
        of_siblings: dict[Name, Array] = {}
        drawing = replace(drawing, encounters=Encounters())
        linked = {}
        for name, model in models.items():
            link = summing.schema.linked[name]
            of_child = summing.of_child(link)

            given = model.presence.draw(inheritance(link, values, of_siblings), drawing)
            rows = _children(model.hierarchy, take(given, given[HAS_ROWS] == 1), of_child, drawing)
            child = cls.of(rows, model.linked, of_child, drawing)
            rows, _ = of_child.summed_up(child.values)
            linked[name] = replace(child, values=rows)
            values = _as_children_have_it(values, rows, link, summing)

            of_siblings |= told_to_siblings(name, link, rows, rows[PARENT], length(values))
            encounters = drawing.encounters.adding(link.table, rows, rows[PARENT])
            drawing = replace(drawing, encounters=encounters)
        return cls(values, linked)

    def linked_frames(
        self, schema: Schema, own_frame: pd.DataFrame, first_id: int
    ) -> Iterator[tuple[str, pd.DataFrame]]:
        for name, child in self.linked.items():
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


def _children(hierarchy: Hierarchy, parents: Values, summing: Summing, drawing: Drawing) -> Cells:
    """If parents sum up their children, each gets the closest of several tries."""
    tries = TRIES if summing.schema.summaries and length(parents) else 1
    given = take(parents, np.repeat(np.arange(length(parents)), tries))
    nodes = hierarchy.draw(given | {UNIT: np.arange(length(given))}, drawing)
    values = summing.schema.complete(nodes, length(nodes))
    if tries == 1:
        return values

    statistics = summing.statistics(values)
    _, fits = summing.where_possible(values, statistics, values[UNIT])
    distances = np.zeros(length(values))
    for name, cells in statistics.items():
        squares = np.nan_to_num(np.square(cells - values[name]))
        distances += squares / (squares.mean() or 1)
    heads = first_rows(values[UNIT])
    of_tries = np.where(fits, distances, np.inf)[heads].reshape(-1, tries)
    closest = tries * np.arange(len(of_tries)) + of_tries.argmin(axis=1)
    values = take(values, np.isin(values[UNIT], closest))
    return values | {name: codes_of(values[name]) for name in (UNIT, PERSON)}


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
