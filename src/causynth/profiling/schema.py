"""Inferring a table's schema: its people, its columns, and the logic between them."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from causynth.data.columns import Column, without_marks
from causynth.data.dtypes import Dtype
from causynth.data.limits import check_shape
from causynth.data.people import People
from causynth.data.relations import Arithmetic, Relation
from causynth.data.schema import Schema
from causynth.data.settings import REPLACED, TableSettings
from causynth.errors import InputError, find_column
from causynth.logic.recodings import find_bands, find_date_orders, find_gap_patterns, find_lookups
from causynth.logic.rules import computed_ranges, declared_formulas, declared_rules
from causynth.logic.sums import find_sums, rounding_slack
from causynth.logic.transforms import find_transforms
from causynth.profiling.columns import fit_column
from causynth.profiling.keys import Key
from causynth.profiling.kinds import check_kind, infer_kind
from causynth.profiling.people.holders import Holders
from causynth.profiling.people.identities import Identities, find_identities
from causynth.records import Array, Name

MAX_NUMBER = 1e100
"""Past this, squares overflow."""


def infer_schema(
    frame: pd.DataFrame,
    settings: TableSettings | None = None,
    studied: Collection[Name] = (),
    causal_order: Sequence[Name] = (),
    like: Schema | None = None,
    covariates: Collection[Name] = (),
) -> Schema:
    """`studied` are the treatment and the outcome. In an exact relation, the column that comes last
    in `causal_order` is taken as the derived one. `like` is the schema of a table that these rows are
    from: its kinds, its people and its spellings of dates hold here too."""
    settings = settings or TableSettings()
    check_shape(frame)
    columns, people, numbers = _fit_columns(frame, settings, studied, covariates, like)
    rules = declared_rules(settings.rules, columns, numbers)
    formulas = declared_formulas(settings.rules, columns, numbers)
    values = {name: column.encode(frame[name]) for name, column in columns.items()}
    rank = {name: i + 1 for i, name in enumerate(causal_order)} | dict.fromkeys(studied, -1)
    kept_first = sorted(columns.values(), key=lambda column: rank.get(column.name, 0))
    taken = {formula.column for formula in formulas}
    lookups = find_lookups(kept_first, values, taken)
    taken |= {lookup.column for lookup in lookups}
    slack = {name: rounding_slack(columns[name], numbers[name]) for name in numbers}
    transforms = find_transforms(
        [each for each in kept_first if each.name not in taken], numbers, slack, rank
    )
    taken |= {each.column for each in transforms}
    # A sum of drawn terms would lose a spike of its own, so a column without one is derived first.
    spikeless = {
        name: rank.get(name, 0) + 0.5 * (not len(columns[name].points)) for name in numbers
    }
    sums = find_sums(numbers, slack, spikeless, taken)
    taken |= {each.column for each in sums}
    # A treatment that follows from a threshold can still be set by hand, so it keeps its mechanism.
    bands = [
        each.model_copy(update={"total": each.column not in studied})
        for each in find_bands(kept_first, values, taken)
        if not 0 < rank.get(each.column, 0) < rank.get(each.sources[0], 0)
    ]
    relations: list[Relation] = [*bands, *sums, *transforms, *lookups, *formulas]
    derived = {relation.column for relation in relations if relation.total}
    drawn = [column for column in columns.values() if column.name not in derived]
    rules += [*find_gap_patterns(drawn, values), *find_date_orders(drawn, numbers)]
    for each in (each for each in relations if isinstance(each, Arithmetic)):
        rules += computed_ranges(each, columns[each.column], numbers[each.column])
        if each.total and any(columns[name].gaps for name in each.sources):
            # A term's rare codes are left empty, and then so is the result.
            result = columns[each.column]
            columns[each.column] = result.model_copy(
                update={"gaps": True, "dtype": result.dtype.with_gaps()}
            )
    return Schema(
        columns=list(columns.values()),
        relations=relations,
        rules=rules,
        people=people,
    )


def _fit_columns(
    frame: pd.DataFrame,
    settings: TableSettings,
    studied: Collection[Name],
    covariates: Collection[Name],
    like: Schema | None,
) -> tuple[dict[Name, Column], People, dict[Name, Array]]:
    """The columns, the people, and the real numbers of the numeric columns."""
    declared = {find_column(name, frame, "kinds"): kind for name, kind in settings.kinds.items()}
    marks = {
        find_column(name, frame, "missing"): values for name, values in settings.missing.items()
    }
    person = settings.person_on(frame.columns)
    if like:
        declared = {column.name: column.kind for column in like.columns}
    spellings = (
        {column.name: column.dtype for column in like.columns if column.dtype.spelling}
        if like
        else {}
    )
    cells = {name: without_marks(frame[name], marks.get(name, [])) for name in frame}
    dtypes = {
        name: spellings.get(name) or Dtype.of(series, declared.get(name))
        for name, series in cells.items()
    }
    numbers = {
        name: dtypes[name].to_numbers(cells[name])
        for name in frame
        if dtypes[name].family != "text"
    }
    for name, values in numbers.items():
        if (infinite := np.abs(values) > MAX_NUMBER).any():
            raise InputError(
                f'Column "{name}" holds an infinite value in data row {infinite.argmax() + 1}. '
                "Replace it, or leave the cell empty."
            )
    for name, kind in declared.items():
        check_kind(name, kind, dtypes[name], cells[name])

    keys = [Key.of(cells[name], dtypes[name]) for name in frame]
    roles = [*studied, *covariates]
    found = Identities(like.people, {}) if like else find_identities(keys, declared, person, roles)
    holders = Holders.of(found.people, pd.DataFrame(cells), settings.min_people)
    kinds = declared | found.kinds
    columns = {}
    for key, (name, series) in zip(keys, cells.items(), strict=True):
        kind = kinds.get(name) or infer_kind(key, dtypes[name], holders.of_levels(key), keys)
        if name in studied and kind in REPLACED:
            raise InputError(
                f'"{name}" is read as {kind}, so it cannot be studied. Declare its kind.'
            )
        column = fit_column(
            series, kind, dtypes[name], holders, key.form, keep_levels=name in studied
        )
        columns[name] = column.model_copy(update={"marks": marks.get(name, [])})
    return (
        columns,
        found.people,
        {name: values for name, values in numbers.items() if columns[name].is_numeric},
    )
