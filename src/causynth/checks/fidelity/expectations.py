"""Validation with Great Expectations, from the schema and from the user's own suite."""

import json
import logging
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import great_expectations as gx
import great_expectations.expectations as expect
import numpy as np
import pandas as pd
from great_expectations.data_context import AbstractDataContext, project_manager
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.metadata_types import FailureSeverity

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
CRITICAL = FailureSeverity.CRITICAL

_CONTEXT_LOCK = threading.Lock()


@dataclass(frozen=True)
class Unmet:
    """Expectations that are broken, named without any value."""

    critical: list[str]
    minor: list[str]
    """Of the severity warning or info. They stop nothing."""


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
            severity = FailureSeverity(item.get("severity") or CRITICAL)
            configuration = ExpectationConfiguration(
                type=item["type"], kwargs=item["kwargs"], severity=severity
            )
            suite.append(configuration.to_domain_obj())
        except (
            gx.exceptions.GreatExpectationsError,
            KeyError,
            TypeError,
            ValueError,
            AttributeError,
        ):
            raise InputError(
                f'{url}: expectation {number} has a wrong "type", "kwargs" or "severity".'
            ) from None
    return suite


def unmet(frames: Iterable[pd.DataFrame], suite: Sequence[expect.Expectation]) -> Unmet:
    """What any of the frames breaks."""
    critical: set[str] = set()
    minor: set[str] = set()
    with _own_context() as context:
        asset = context.data_sources.add_pandas("table").add_dataframe_asset("table")
        batches = asset.add_batch_definition_whole_dataframe("all")
        copies = [expectation.copy() for expectation in suite]
        whole_suite = gx.ExpectationSuite("table", expectations=copies)
        for frame in frames:
            with warnings.catch_warnings(action="ignore"):
                batch = batches.get_batch({"dataframe": frame})
                results = batch.validate(whole_suite, result_format="BOOLEAN_ONLY").results
            broken: list[Any] = [each.expectation_config for each in results if not each.success]
            for each in broken:
                (critical if each.severity == CRITICAL else minor).add(_described(each))
    return Unmet(sorted(critical), sorted(minor))


@contextmanager
def _own_context() -> Iterator[AbstractDataContext]:
    """Great Expectations makes each new context the process's. The caller's is put back."""
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(),
        progress_bars=ProgressBarsConfig(globally=False),
    )
    with _CONTEXT_LOCK:
        callers = None
        with suppress(gx.exceptions.DataContextRequiredError):
            callers = project_manager.get_current_project()
        try:
            yield gx.get_context(project_config=config, mode="ephemeral")
        finally:
            project_manager.set_project(callers)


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
    return unmet((_comparable(frame, schema) for frame in frames), suite).critical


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
