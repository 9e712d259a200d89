"""Inferring the schema of a table, and of those that are linked to it."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from causynth.data.people import People
from causynth.data.schema import Schema
from causynth.data.settings import TableSettings
from causynth.profiling.cells import TypedTable
from causynth.profiling.links import refuse_unmatched, with_keys, with_links
from causynth.profiling.people.holders import Holders
from causynth.profiling.people.identities import Identities
from causynth.profiling.people.questions import ask_about_names
from causynth.profiling.tables import FittedTable, fit_columns, identities_of, with_logic
from causynth.records import Name


def infer_schema(
    frame: pd.DataFrame,
    settings: TableSettings | None = None,
    studied: Collection[Name] = (),
    causal_order: Sequence[Name] = (),
    like: Schema | None = None,
    vouched: Collection[Name] = (),
    linked: Mapping[str, pd.DataFrame] | None = None,
    releases_labels: bool = True,
) -> Schema:
    """Find the table's people, fit its columns, and then find the relations and rules among them.

    `studied` are the treatment and the outcome. The `vouched` columns, such as covariates and
    weights, name no people either. In an exact relation, the column that comes last in
    `causal_order` is taken as the derived one. `like` is the schema of a table that these rows are
    from: its kinds, its people and its spellings of dates hold here too.
    """
    settings = settings or TableSettings()
    linked = linked or {}
    refuse_unmatched(settings.linked, linked)
    typed = TypedTable.of(frame, settings, like)
    cluster = settings.cluster_on(frame.columns)
    typed.refuse_unread_measurements(cluster)
    if like:
        identities = Identities(like.people, kinds={})
    else:
        identities = identities_of(typed, [*studied, *vouched], cluster)
        identities = with_keys(identities, None, settings.linked, frame)
    holders = Holders.of(identities.people, pd.DataFrame(typed.cells))
    columns = fit_columns(typed, identities, holders, settings.min_people, studied, cluster)
    if releases_labels:
        ask_about_names(columns, typed.keys, vouched={*typed.declared_kinds, *studied, *vouched})

    table = FittedTable(frame, columns, holders.person_of_row, settings)
    schema = with_logic(table, identities.people, table.people, studied, causal_order, like)
    return with_links(schema, table, None, settings, linked, like)


def find_people(frame: pd.DataFrame, settings: TableSettings) -> People:
    """Whose each row is, by the cells and the settings. Raises `UnsureError` rather than guess."""
    cluster = settings.cluster_on(frame.columns)
    return identities_of(TypedTable.of(frame, settings), (), cluster).people
