"""What a declared cluster means for a table's people, and for its labels."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from causynth.arrays import codes_of
from causynth.data.settings import Kind
from causynth.errors import InputError
from causynth.profiling.cells import TypedTable
from causynth.profiling.kinds import replacement_kind
from causynth.profiling.nesting import constant_within
from causynth.profiling.people.identities import Identities, find_identities
from causynth.records import Array, Name
from causynth.text import yaml_text

MIN_CLUSTERS = 10
"""Fewer say too little of how clusters differ for new ones to be drawn."""
MIN_NAMING_SHARE = 0.8
"""A cluster's label with so many levels for each cluster is its name, and no kind of cluster."""


def identities_within(table: TypedTable, cluster: Name, with_roles: Collection[Name]) -> Identities:
    """A cluster's id and names are replaced. An id that recurs across clusters counts in each."""
    frame = pd.DataFrame(table.cells)
    _refuse_unusable(frame[cluster])
    clusters = codes_of(frame[cluster])
    shared = constant_within(clusters, frame)
    may_tell_people = [
        key
        for key in table.keys
        if key.name not in shared or key.name in (table.declared_person or ())
    ]
    identities = find_identities(
        may_tell_people or table.keys,
        table.declared_kinds,
        table.declared_person,
        [*with_roles, cluster],
    )
    people = identities.people
    if pd.Series(clusters).groupby(people.index(frame)).nunique().max() > 1:
        columns = [cluster, *people.columns]
        if table.declared_person:
            raise InputError(
                f'cluster: some people are in more than one "{cluster}". If each numbers its own '
                f"people, set `person: {yaml_text(columns)}`. Otherwise leave the cluster out."
            )
        people = people.model_copy(update={"columns": columns, "links": []})

    kinds = identities.kinds | names_of(clusters, table)
    kinds[cluster] = "id"
    return replace(identities, people=people, kinds=kinds)


def names_of(groups: Array, table: TypedTable) -> dict[Name, Kind]:
    """The labels and long numbers that tell these groups apart, unless their kinds are declared."""
    shared = constant_within(groups, pd.DataFrame(table.cells))
    kinds = {}
    for key in table.keys:
        is_name = key.name in shared and key.n_levels >= MIN_NAMING_SHARE * (groups.max() + 1)
        is_label = key.is_text or key.form == "long number"
        if is_name and is_label and key.name not in table.declared_kinds:
            kinds[key.name] = replacement_kind(key)
    return kinds


def _refuse_unusable(cells: pd.Series) -> None:
    if cells.isna().any():
        raise InputError(
            f'cluster: "{cells.name}" is empty in data row {cells.isna().argmax() + 1}. Fill it in.'
        )
    if cells.nunique() < MIN_CLUSTERS:
        raise InputError(
            f'cluster: "{cells.name}" has under {MIN_CLUSTERS} values, too few to draw new ones. '
            'Leave "cluster" out, and they are kept as a category.'
        )
