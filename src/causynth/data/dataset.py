"""A table with its linked tables, and whose each row is."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from causynth.arrays import codes_of, some_rows
from causynth.data.comparable import ComparedColumns
from causynth.data.links import NO_PARENT, joined, parent_rows
from causynth.data.nesting import PERSON, UNIT, places_within
from causynth.data.schema import Schema
from causynth.records import Array, Name

Tables: TypeAlias = Mapping[str, pd.DataFrame]

MAX_SAMPLED_ROWS_OF_A_PERSON = 10
"""On average. A sample of people with more rows would hold too few people to stand for the rest,
so it takes more of them, and some of the rows of each."""
MIN_SAMPLED_UNITS = 50
"""However long they are. Fewer say too little of how units differ."""
MAX_SAMPLE_OVERRUN = 2
"""People differ in their number of rows, so a sample of whole people may be longer than was asked
for. Past this multiple it is thinned, which bounds time and memory."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of one person are not independent evidence, and they disclose that person together.

    So whatever samples, splits or counts the real rows does it here, by person.
    """

    frame: pd.DataFrame
    schema: Schema
    people: Array
    """Each row's person, numbered from 0 without gaps."""
    linked: Mapping[str, "Dataset"] = field(default_factory=dict)
    """The table's children. Their frames have the columns that they inherit, too."""
    parents: Array | None = None
    """In a linked table, each row's row of the parent."""

    @classmethod
    def of(cls, frame: pd.DataFrame, schema: Schema, linked: Tables | None = None) -> Self:
        people = schema.person_of_each_row(frame)
        return cls(frame, schema, people, _children(frame, schema, people, linked or {}))

    @classmethod
    def of_synthetic(
        cls, frame: pd.DataFrame, schema: Schema, linked: Tables | None = None
    ) -> Self:
        """Its ids tell its people if real people have several rows. Otherwise each row is one."""
        ids = {*schema.people.columns, *schema.people.links}
        if schema.nesting.has_visits and ids <= set(frame):
            return cls.of(frame, schema, linked)
        people = np.arange(len(frame))
        return cls(frame, schema, people, _children(frame, schema, people, linked or {}))

    @classmethod
    def concatenated(cls, parts: Sequence["Dataset"]) -> "Dataset":
        """No person or cluster is in two of the parts, whatever their ids."""
        if len(parts) == 1:
            return parts[0]
        schema = parts[0].schema
        frame = pd.concat([part.frame for part in parts], ignore_index=True)
        if schema.nesting.cluster in frame:
            units = [(part.units, part.units.max() + 1) for part in parts]
            frame[schema.nesting.cluster] = _counted_on(units)
        people = _counted_on([(part.people, part.n_people) for part in parts])
        linked = {}
        for name in parts[0].linked:
            children = [part.linked[name] for part in parts]
            parents = [(part.linked[name].parent_rows, part.n_rows) for part in parts]
            linked[name] = replace(cls.concatenated(children), parents=_counted_on(parents))
        return cls(frame, schema, people, linked)

    @property
    def n_rows(self) -> int:
        return len(self.frame)

    @property
    def n_people(self) -> int:
        return int(self.people.max(initial=-1)) + 1

    @property
    def absent_ids(self) -> list[Name]:
        """Another tool's table may lack them."""
        return [name for name in self.schema.unit_ids if name not in self.frame]

    @property
    def parent_rows(self) -> Array:
        assert self.parents is not None
        return self.parents

    @cached_property
    def owners(self) -> Array:
        """Each row's person or, in a linked table, its parent. They are numbered from 0."""
        return self.people if self.parents is None else codes_of(self.parents)

    @cached_property
    def units(self) -> Array:
        """Each row's cluster, or else its person. Different units are independent."""
        cluster = self.schema.nesting.cluster
        return codes_of(self.frame[cluster]) if cluster in self.frame else self.people

    @property
    def innermost_units(self) -> Array:
        return self.schema.nesting.innermost(self.units, self.owners)

    @cached_property
    def numbered_values(self) -> dict[Name, Array]:
        """`values`, with each row's unit and person, as drawn rows have them."""
        return self.values | {UNIT: codes_of(self.units), PERSON: codes_of(self.owners)}

    def in_order(self) -> Self:
        """By cluster, person and time."""
        return self.take(self._order)

    def descendants(self) -> Iterator[tuple[str, "Dataset"]]:
        for name, child in self.linked.items():
            yield name, child
            yield from child.descendants()

    def table(self, name: str | None) -> "Dataset":
        """A linked table at any depth. The main one is None."""
        return self if name is None else dict(self.descendants())[name]

    def has_rows_in(self, child: str) -> Array:
        """For each row."""
        return np.isin(np.arange(self.n_rows), self.linked[child].parent_rows)

    def linked_frames(self) -> dict[str, pd.DataFrame]:
        """Every linked table as it was given."""
        frames = {}
        for name, child in self.linked.items():
            inherited = list(self.schema.linked[name].renamed.values())
            frames[name] = child.frame.drop(columns=inherited).reset_index(drop=True)
            frames |= child.linked_frames()
        return frames

    @cached_property
    def values(self) -> dict[Name, Array]:
        """Each column as the models see it: floats, with lone extremes pulled in."""
        return self.schema.encode(self.frame)

    @cached_property
    def compared(self) -> ComparedColumns:
        return ComparedColumns.of(self.schema)

    @cached_property
    def matrix(self) -> Array:
        """Rows × compared columns, as the checks and analyses see them: numbers as they are."""
        return self.compared.matrix(self.frame)

    def cells(self, name: Name) -> Array:
        """One column of `matrix`."""
        return self.matrix[:, self.compared.names.index(name)]

    def take(self, rows: Array) -> Self:
        """These rows, given by their numbers or as a mask, with their children."""
        people = np.unique(self.people[rows], return_inverse=True)[1]
        new_rows = np.full(self.n_rows, NO_PARENT)
        new_rows[rows] = np.arange(len(people))
        linked = {}
        for name, child in self.linked.items():
            parents = new_rows[child.parent_rows]
            is_kept = parents != NO_PARENT
            linked[name] = replace(child.take(is_kept), parents=parents[is_kept])
        own_parents = None if self.parents is None else self.parents[rows]
        return type(self)(self.frame.iloc[rows], self.schema, people, linked, own_parents)

    def sample(self, max_rows: int, rng: np.random.Generator) -> Self:
        """Whole people, with about `max_rows` rows between them. A shorter table stays as it is."""
        if self.n_rows <= max_rows:
            return self
        return self.take(self._sampled_rows(max_rows, rng))

    def sample_whole(self, max_rows: int, rng: np.random.Generator) -> Self:
        """Like `sample`, but never thinned, and in whole clusters."""
        if self.n_rows <= max_rows or self.schema.nesting.is_flat:
            return self.sample(max_rows, rng)
        count = self.units.max() + 1
        wanted = min(max(count * max_rows // self.n_rows, MIN_SAMPLED_UNITS), count)
        return self.take(np.isin(self.units, rng.choice(count, wanted, replace=False)))

    def sample_people(self, count: int, rng: np.random.Generator) -> Self:
        """All the rows of so many people."""
        return self.take(self._rows_of_random_people(count, rng))

    def sampled_rows_of_each(
        self, strata: Iterable[Array], max_rows: int, rng: np.random.Generator
    ) -> Array:
        """The sorted numbers of the rows of a `sample` of each stratum, which is a mask of rows."""
        samples = []
        for stratum in strata:
            rows = np.flatnonzero(stratum)
            samples.append(rows[self.take(rows)._sampled_rows(max_rows, rng)])
        return np.sort(np.concatenate(samples))

    def _sampled_rows(self, max_rows: int, rng: np.random.Generator) -> Array:
        if self.n_rows <= max_rows:
            return np.arange(self.n_rows)
        in_proportion = self.n_people * max_rows // self.n_rows
        fewest = min(max_rows // MAX_SAMPLED_ROWS_OF_A_PERSON, self.n_people)
        rows = self._rows_of_random_people(max(in_proportion, fewest, 1), rng)
        if len(rows) > MAX_SAMPLE_OVERRUN * max_rows:
            return self._thinned(rows, max_rows, rng)
        return rows

    def _thinned(self, rows: Array, max_rows: int, rng: np.random.Generator) -> Array:
        """If visits have an order, each person keeps their first, so that none is skipped."""
        if self.schema.nesting.time is None:
            return some_rows(rows, max_rows, rng)
        places = np.empty(self.n_rows, dtype=int)
        places[self._order] = places_within(self.owners[self._order])
        return rows[places[rows] <= np.partition(places[rows], max_rows)[max_rows]]

    @cached_property
    def _order(self) -> Array:
        nesting = self.schema.nesting
        keys = [self.owners, self.units]
        if nesting.time is not None:
            times = self.schema.named[nesting.time].encode(self.frame[nesting.time], clip=False)
            keys.insert(0, nesting.moments(times))
        return np.lexsort(keys)

    def _rows_of_random_people(self, count: int, rng: np.random.Generator) -> Array:
        """Person after person, in the order in which they were drawn."""
        turn_of_person = np.full(self.n_people, count)
        turn_of_person[rng.choice(self.n_people, count, replace=False)] = np.arange(count)
        turns = turn_of_person[self.people]
        rows = np.flatnonzero(turns < count)
        return rows[np.argsort(turns[rows], kind="stable")]


def _children(
    frame: pd.DataFrame, schema: Schema, people: Array, tables: Tables
) -> dict[str, Dataset]:
    """Of the tables that are given. Rows without a parent are left out."""
    children = {}
    for name, link in schema.linked.items():
        if name not in tables:
            continue
        parents = parent_rows(tables[name][link.key], frame[link.parent_key])
        rows = joined(tables[name], frame, parents, link.renamed)
        parents = parents[parents != NO_PARENT]
        own_people = np.unique(people[parents], return_inverse=True)[1]
        further = _children(rows, link.table, own_people, tables)
        children[name] = Dataset(rows, link.table, own_people, further, parents)
    return children


def _counted_on(parts: Sequence[tuple[Array, int]]) -> Array:
    """Each part's numbers, which are below its count, moved past those of the parts before."""
    starts = np.cumsum([0, *(count for _, count in parts)])
    return np.concatenate([own + start for (own, _), start in zip(parts, starts, strict=False)])
