"""Validation with Great Expectations, from the schema and from the user's own suite."""

import json
import logging
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import great_expectations as gx
import great_expectations.expectations as expect
import numpy as np
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

from causynth.data.columns import Column, without_marks
from causynth.data.nesting import OF_PERSON, OF_ROW
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.storage import Url, read_text

# Its logs quote the cells that an expectation could not handle.
logging.getLogger("great_expectations").propagate = False
logging.getLogger("great_expectations").addHandler(logging.NullHandler())


SINGLE_PRECISION_SLACK = 1e-6
"""A value at a limit may pass it by this share once it is stored as a 32-bit float."""


def read_suite(url: Url) -> list[expect.Expectation]:
    """The expectations of a suite that Great Expectations saved as JSON."""
    text = read_text(url)
    try:
        listed = json.loads(text)["expectations"]
    except (json.JSONDecodeError, KeyError, TypeError):
        raise InputError(
            f'{url} is not a Great Expectations suite: JSON with a list of "expectations".'
        ) from None
    suite = []
    for number, item in enumerate(listed, 1):
        try:
            configuration = ExpectationConfiguration(type=item["type"], kwargs=item["kwargs"])
            suite.append(configuration.to_domain_obj())
        except (gx.exceptions.GreatExpectationsError, KeyError, TypeError, ValueError):
            raise InputError(
                f'{url}: expectation {number} has an unknown "type" or wrong "kwargs".'
            ) from None
    return suite


def unmet(frames: Iterable[pd.DataFrame], suite: Sequence[expect.Expectation]) -> list[str]:
    """The expectations that any of the frames breaks, named without any value."""
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(),
        progress_bars=ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    asset = context.data_sources.add_pandas("table").add_dataframe_asset("table")
    batches = asset.add_batch_definition_whole_dataframe("all")
    copies = [expectation.copy() for expectation in suite]
    whole_suite = gx.ExpectationSuite("table", expectations=copies)
    failed = set()
    for frame in frames:
        with warnings.catch_warnings(action="ignore"):
            batch = batches.get_batch({"dataframe": frame})
            results = batch.validate(whole_suite, result_format="BOOLEAN_ONLY").results
        for result in results:
            if not result.success:
                failed.add(_described(result.expectation_config))
    return sorted(failed)


def unmet_schema(frames: Iterable[pd.DataFrame], schema: Schema, within_ranges: bool) -> list[str]:
    """Both tables must have the schema's columns.

    `within_ranges` adds the labels and ranges that may be released. Real rows need not keep to
    those, nor rows under an intervention.
    """
    names = [str(name) for name in schema.named]
    suite: list[expect.Expectation] = [
        expect.ExpectTableColumnsToMatchOrderedList(column_list=names)
    ]
    derived = {relation.column for relation in schema.relations}
    for column in schema.columns:
        if not column.gaps:
            suite.append(expect.ExpectColumnValuesToNotBeNull(column=str(column.name)))
        is_computed = column.is_numeric and column.name in derived
        if within_ranges and not is_computed:
            suite += _releasable(column, is_on_one_row=_is_on_one_row(column, schema))
    return unmet((_comparable(frame, schema) for frame in frames), suite)


def _is_on_one_row(column: Column, schema: Schema) -> bool:
    return schema.nesting.depth(column.name) == (OF_ROW if schema.nesting.has_visits else OF_PERSON)


def _releasable(column: Column, is_on_one_row: bool) -> list[expect.Expectation]:
    name = str(column.name)
    if column.kind == "id" and is_on_one_row:
        return [expect.ExpectColumnValuesToBeUnique(column=name)]
    if column.span:
        ends = [column.span.low, column.span.high, *column.points]
        return _between(name, min(ends), max(ends))
    allowed = column.points.tolist() if column.labels is None else column.labels
    if column.is_replaced or not allowed:
        return []
    return [expect.ExpectColumnValuesToBeInSet(column=name, value_set=allowed)]


def _between(name: str, low: float, high: float) -> list[expect.Expectation]:
    limits: dict[str, Any] = {}
    if np.isfinite(low):
        limits["min_value"] = low - SINGLE_PRECISION_SLACK * abs(low)
    if np.isfinite(high):
        limits["max_value"] = high + SINGLE_PRECISION_SLACK * abs(high)
    return [expect.ExpectColumnValuesToBeBetween(column=name, **limits)] if limits else []


def _comparable(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Numbers, dates and booleans as plain floats, which every expectation can compare."""
    columns = {}
    for name in frame:
        column = schema.named[name]
        cells = without_marks(frame[name], column.marks)
        if column.is_numeric:
            columns[str(name)] = column.dtype.to_numbers(cells)
        else:
            columns[str(name)] = cells.astype(str).to_numpy()
    return pd.DataFrame(columns)


def _described(configuration: Any) -> str:
    arguments = configuration.kwargs
    keys = [key for key in ("column", "column_A", "column_B") if key in arguments]
    if not keys:
        return configuration.type
    columns = " and ".join(f'"{arguments[key]}"' for key in keys)
    return f"{configuration.type} on {columns}"
