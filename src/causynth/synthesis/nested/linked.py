"""A linked table: whether each parent row has children, and then those as a person's rows."""

import numpy as np
import pandas as pd

from causynth.data.aggregates import aggregates
from causynth.data.milestones import SiblingRule
from causynth.data.relations import Values
from causynth.data.schema import Link
from causynth.records import Array, Record
from causynth.synthesis.nested.encounters import PARENT
from causynth.synthesis.nested.helpers import Cells, helper_name, length
from causynth.synthesis.nested.hierarchy import Hierarchy
from causynth.synthesis.nested.stage import Stage

HAS_ROWS = helper_name("has rows")


class LinkedModel(Record):
    presence: Stage
    hierarchy: Hierarchy
    linked: dict[str, "LinkedModel"] = {}
    rules: list[SiblingRule] = []
    """Between it and the earlier tables."""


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
