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
from causynth.data.relations import Ordered, Within
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.storage import Url, read_text

# Its logs quote the cells that an expectation could not handle.
logging.getLogger("great_expectations").propagate = False
logging.getLogger("great_expectations").addHandler(logging.NullHandler())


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
            suite.append(
                ExpectationConfiguration(type=item["type"], kwargs=item["kwargs"]).to_domain_obj()
            )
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
    batches = (
        context.data_sources.add_pandas("table")
        .add_dataframe_asset("table")
        .add_batch_definition_whole_dataframe("all")
    )
    whole = gx.ExpectationSuite("table", expectations=[each.copy() for each in suite])
    failed = []
    for frame in frames:
        with warnings.catch_warnings(action="ignore"):
            results = (
                batches.get_batch({"dataframe": frame})
                .validate(whole, result_format="BOOLEAN_ONLY")
                .results
            )
        failed += [
            _described(result.expectation_config) for result in results if not result.success
        ]
    return sorted(set(failed))


def unmet_schema(frames: Iterable[pd.DataFrame], schema: Schema, within_ranges: bool) -> list[str]:
    """Both tables must have the schema's columns and keep its rules. `within_ranges` adds the labels and
    ranges that may be released, which real rows and those under an intervention need not keep to."""
    suite: list[expect.Expectation] = [
        expect.ExpectTableColumnsToMatchOrderedList(
            column_list=[str(name) for name in schema.named]
        )
    ]
    derived = {relation.column for relation in schema.relations}
    for column in schema.columns:
        if not column.gaps:
            suite.append(expect.ExpectColumnValuesToNotBeNull(column=str(column.name)))
        if within_ranges and not (column.is_numeric and column.name in derived):
            suite += _releasable(column)
    for rule in schema.rules:
        names = [str(name) for name in rule.columns]
        if isinstance(rule, Ordered):
            suite.append(
                expect.ExpectColumnPairValuesAToBeGreaterThanB(
                    column_A=names[1],
                    column_B=names[0],
                    or_equal=not rule.strict,
                    ignore_row_if="either_value_is_missing",
                )
            )
        elif isinstance(rule, Within) and within_ranges:
            suite += _between(names[0], rule.low, rule.high)
    return unmet((_comparable(frame, schema) for frame in frames), suite)


def _releasable(column: Column) -> list[expect.Expectation]:
    name = str(column.name)
    if column.kind == "id":
        return [expect.ExpectColumnValuesToBeUnique(column=name)]
    if column.span:
        ends = [column.span.low, column.span.high, *column.points]
        return _between(name, min(ends), max(ends))
    allowed = column.labels if column.labels is not None else column.points.tolist()
    return (
        []
        if column.is_replaced or not allowed
        else [expect.ExpectColumnValuesToBeInSet(column=name, value_set=allowed)]
    )


def _between(name: str, low: float, high: float) -> list[expect.Expectation]:
    """The slack allows for a narrower float type."""
    limits: dict[str, Any] = {
        key: x + sign * 1e-6 * abs(x)
        for key, x, sign in (("min_value", low, -1), ("max_value", high, 1))
        if np.isfinite(x)
    }
    return [expect.ExpectColumnValuesToBeBetween(column=name, **limits)] if limits else []


def _comparable(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Numbers, dates and booleans as plain floats, which every expectation can compare."""
    columns = {}
    for name in frame:
        column = schema.named[name]
        series = without_marks(frame[name], column.marks)
        columns[str(name)] = (
            column.dtype.to_numbers(series) if column.is_numeric else series.astype(str).to_numpy()
        )
    return pd.DataFrame(columns)


def _described(configuration: Any) -> str:
    columns = [
        f'"{value}"'
        for key, value in configuration.kwargs.items()
        if key in ("column", "column_A", "column_B")
    ]
    return f"{configuration.type} on {' and '.join(columns)}" if columns else configuration.type
