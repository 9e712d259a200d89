"""A table's schema: its fitted columns, its people, and the relations and rules between columns."""

from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import combinations, product

import numpy as np
import pandas as pd

from causynth.data.columns import Column, nearest_point, without_marks
from causynth.data.compositions import Composition
from causynth.data.nesting import OF_CLUSTER, OF_PERSON, PERSON, UNIT, Nesting, occasions_of
from causynth.data.people import People
from causynth.data.relations import Arithmetic, Calculation, Lookup, Relation, Values
from causynth.data.rules import Among, IfThen, Rule, Within
from causynth.data.standings import Standing
from causynth.data.summaries import Summary
from causynth.records import Array, Name, Record

MAX_STATES_OF_A_TRAIT = 12
"""A category with more tells groups apart."""


class Link(Record):
    """A table whose rows each belong to one row of its parent."""

    key: Name
    parent_key: Name
    inherited: list[tuple[Name, Name]]
    """The parent's columns that the table's schema has too, each with its name there."""
    copies: list[tuple[Name, Name]] = []
    """The table's own columns that repeat an inherited id, each with that id."""
    table: "Schema"

    @property
    def renamed(self) -> dict[Name, Name]:
        return dict(self.inherited)


class Schema(Record):
    columns: list[Column]
    relations: list[Relation] = []
    """In the order in which they are computed."""
    usual_formulas: list[Arithmetic] = []
    """Those that hold in only some of the rows. Their columns are all nodes."""
    rules: list[Rule] = []
    summaries: list[Summary] = []
    standings: list[Standing] = []
    compositions: list[Composition] = []
    grid: list[Name] = []
    """Columns that have one row for each combination."""
    people: People = People()
    nesting: Nesting = Nesting()
    linked: dict[str, Link] = {}

    @cached_property
    def named(self) -> dict[Name, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def derivations(self) -> dict[Name, Relation]:
        """The relation of each column that is wholly computed from others."""
        return {relation.column: relation for relation in self.relations if relation.total}

    @cached_property
    def sources(self) -> dict[Name, list[Name]]:
        """For each column, the nodes that it is, or is computed from. A constant has none."""
        return {name: self._nodes_behind([name]) for name in self.named}

    @cached_property
    def nodes(self) -> list[Name]:
        """The columns that need a mechanism."""
        return [name for name, sources in self.sources.items() if sources == [name]]

    @property
    def computed_in_units(self) -> list[Summary | Standing]:
        """Each is drawn first, and then computed from its unit's rows."""
        return [*self.summaries, *self.standings]

    @property
    def logical_order(self) -> list[tuple[Name, Name]]:
        """Pairs of nodes that are best drawn in this order.

        The sources of a partial relation precede its column, and a declared rule's condition what
        follows from it. The other way round, a rare condition would seldom find its rule met.
        Dates are drawn in their order, since a start keeps to its hours more than an end does.
        """
        steps = [(each.sources, [each.column]) for each in self.relations if not each.total]
        for rule in self.rules:
            if isinstance(rule, IfThen) and not rule.observed:
                steps += [(list(clause.columns), list(rule.then.columns)) for clause in rule.when]
            elif self.orders_dates(rule):
                steps.append(([rule.columns[0]], [rule.columns[1]]))
        return [
            (first, second)
            for earlier, later in steps
            for first, second in product(self._nodes_behind(earlier), self._nodes_behind(later))
            if first != second
        ]

    def orders_dates(self, rule: Rule) -> bool:
        """Whether it says that its first column is a date that never comes after its second."""
        is_order = isinstance(rule, Within) and rule.weights == (-1, 1) and rule.low >= 0
        return is_order and all(self.named[name].dtype.is_time for name in rule.columns)

    @property
    def drawing_order(self) -> list[tuple[Name, Name]]:
        """More such pairs, which say nothing of causes, and so are kept out of the graph.

        What changes less often comes first, and a series before its number. So do the columns of a
        grid, and a group before what it bounds: no group may fit numbers that were drawn freely.
        Two columns come before the category that they settle, and a formula's before its result.
        """
        pairs = self._from_the_grid
        pairs += [(name, each.column) for each in self.usual_formulas for name in each.sources]
        for rule in self.rules:
            nodes = self._nodes_behind(rule.columns)
            if isinstance(rule, Among) and rule.observed and len(rule.columns) > 2:
                pairs += [(name, nodes[-1]) for name in nodes[:-1]]
                continue
            finest = max(nodes, key=lambda name: self.named[name].n_states, default=None)
            if finest is not None and self.named[finest].n_states > MAX_STATES_OF_A_TRAIT:
                pairs += [(finest, name) for name in nodes if name != finest]
        nesting = self.nesting
        if nesting.is_flat:
            return pairs
        turns = {name: (nesting.depth(name), name != nesting.time) for name in self.nodes}
        series = [(key, name) for name, key in nesting.series.items() if {key, name} <= set(turns)]
        return series + [(a, b) for a, b in product(turns, turns) if turns[a] < turns[b]] + pairs

    def ties(self, observed: bool) -> list[tuple[Name, Name]]:
        """Pairs of nodes that are bound by what is merely `observed`, or else by what must hold."""
        groups = [rule.columns for rule in self.rules if rule.observed == observed]
        partial = [relation for relation in self.relations if not relation.total]
        groups += [each.columns for each in (self.usual_formulas if observed else partial)]
        pairs = [pair for group in groups for pair in combinations(self._nodes_behind(group), 2)]
        return pairs + self._from_the_grid if observed else pairs

    @property
    def _from_the_grid(self) -> list[tuple[Name, Name]]:
        """Each other node is drawn given all its columns, as in a model with fixed effects."""
        others = [name for name in self.nodes if name not in self.grid]
        return list(product(self.grid, others))

    @property
    def unit_ids(self) -> list[Name]:
        """The columns that tell apart people with several rows, and clusters."""
        ids = self.people.columns if self.nesting.has_visits else []
        return [name for name in (*ids, self.nesting.cluster) if name is not None]

    @property
    def labels(self) -> dict[Name, list[str]]:
        """Every piece of real text that a synthetic table may hold, by column."""
        return {column.name: column.labels for column in self.columns if column.labels}

    def links_to(self, table: str | None) -> list[Link]:
        """From this table down to a linked one. There are none if it is not below this one."""
        for name, link in self.linked.items():
            further = link.table.links_to(table)
            if further or name == table:
                return [link, *further]
        return []

    def person_of_each_row(self, frame: pd.DataFrame) -> Array:
        """People are numbered from 0, in order of appearance."""
        names = [*self.people.columns, *self.people.links]
        cells = {name: without_marks(frame[name], self.named[name].marks) for name in names}
        return self.people.index(pd.DataFrame(cells, frame.index))

    def encode(self, frame: pd.DataFrame, clip: bool = True) -> dict[Name, Array]:
        """`clip` pulls lone extreme values in. Another tool's table may lack ids and constants."""
        present = [column for column in self.columns if column.name in frame]
        return {column.name: column.encode(frame[column.name], clip) for column in present}

    def complete(self, nodes: Values, rows: int, fixed: Collection[Name] = ()) -> dict[Name, Array]:
        """Add the constant and derived columns to the nodes. `fixed` nodes stay as they are."""
        values = dict(nodes)
        for column in self.columns:
            if column.is_constant:
                values[column.name] = column.from_states(np.zeros(rows, dtype=int))
        for relation in self.relations:
            if relation.total or relation.column not in fixed:
                values[relation.column] = self.computed(relation, values)
        return values

    def is_undefined(self, values: Values, given: Collection[Name]) -> Array:
        """For each complete row, whether what is computed from the `given` columns has no value
        that a real row would have."""
        undefined = np.zeros(len(values[self.columns[0].name]), dtype=bool)
        for name, relation in self.derivations.items():
            if not any(source in given for source in relation.sources):
                continue
            if isinstance(relation, Lookup):
                undefined |= pd.Index(relation.keys).get_indexer(self._keys(relation, values)) < 0
            elif not self.named[name].gaps:
                undefined |= np.isnan(values[name])
        return undefined

    def exact(self, values: Values) -> dict[Name, Array]:
        return {name: self.named[name].exact(cells) for name, cells in values.items()}

    def column_from(self, name: Name, nodes: Values) -> Array:
        """A node as it is, or a derived column from the nodes behind it."""
        relation = self.derivations.get(name)
        if relation is None:
            return nodes[name]
        sources = {source: self.column_from(source, nodes) for source in relation.sources}
        return self.computed(relation, sources)

    def decode(self, values: Values, first_id: int = 0) -> pd.DataFrame:
        """Fresh ids count on from `first_id`. A person's, or a cluster's, is on all its rows."""
        cells = {}
        time = self.nesting.time
        for name, column in self.named.items():
            owner = {OF_CLUSTER: UNIT, OF_PERSON: PERSON}.get(self.nesting.depth(name), "")
            ids = values.get(owner, np.arange(len(values[name])))
            if time is not None and name in self.nesting.of_occasions and PERSON in values:
                ids = occasions_of(values[PERSON], values[time])
            cells[name] = column.decode(values[name], first_id + ids.astype(np.int64))
        return pd.DataFrame(cells)

    def computed(self, relation: Relation, values: Values) -> Array:
        """The relation's column. If the relation is partial, `values` has that as it was drawn."""
        if isinstance(relation, Lookup):
            values = {**values, relation.sources[0]: self._keys(relation, values)}
        computed = relation.compute(values)
        if isinstance(relation, Calculation):
            computed = self.named[relation.column].rounded(computed)
        if relation.total:
            return computed
        drawn = values[relation.column]
        return np.where(np.isnan(computed) | np.isnan(drawn), drawn, computed)

    def _keys(self, lookup: Lookup, values: Values) -> Array:
        """A computed source may take a rare level, which counts as the nearest released one."""
        source = self.named[lookup.sources[0]]
        cells = values[source.name]
        if not source.merge_rare:
            return cells
        nearest = source.points[nearest_point(source.points, cells)]
        return np.where(np.isnan(cells), np.nan, nearest)

    def _nodes_behind(self, names: Iterable[Name]) -> list[Name]:
        nodes = []
        for name in names:
            if name in self.derivations:
                nodes += self._nodes_behind(self.derivations[name].sources)
            elif not self.named[name].is_constant:
                nodes.append(name)
        return list(dict.fromkeys(nodes))
