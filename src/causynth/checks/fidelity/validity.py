"""Whether the synthetic table keeps its schema, its rules and the user's own suite."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from causynth.checks.comparison import Comparison
from causynth.checks.findings import Result, passes
from causynth.data.columns import Column
from causynth.data.rules import Rule
from causynth.logic.declared import declared_rules
from causynth.logic.evidence import exact_values
from causynth.records import Array
from causynth.text import quoted

MAX_SUITE_PARTS = 10
"""Of each table. A suite may speak of the whole table, and so needs its rows in memory at once."""


def judge(comparison: Comparison) -> Iterator[Result]:
    """Another tool knows nothing of the inferred schema, and is held only to what is declared."""
    rules = declared_rules(
        comparison.declared.rules, comparison.schema.named, comparison.real.frame
    )
    if comparison.origin is None and not (rules or comparison.expectations):
        yield Result("pass", "No rules or suite are declared.")
        return
    critical, minor = _unmet(comparison)
    unmet = _broken(rules, comparison) + critical
    detail = f"It fails {'; '.join(unmet)}." if unmet else "It meets every expectation."
    if minor:
        detail = detail.replace("every expectation", "every critical expectation")
        detail += f" Of those that only warn, it fails {'; '.join(minor)}."
    advice = 'Declare what the suite expects under "rules", so that every row keeps it.'
    yield Result(passes(not unmet), detail, advice)


def _broken(rules: list[Rule], comparison: Comparison) -> list[str]:
    if not rules:
        return []
    columns = {name: comparison.schema.named[name] for rule in rules for name in rule.columns}
    broken = []
    for part in comparison.parts():
        values = {name: _as_written(column, part) for name, column in columns.items()}
        broken += [rule.columns for rule in rules if rule.broken(values).any()]
    return [f"the rule on {quoted(names)}" for names in dict.fromkeys(broken)]


def _as_written(column: Column, part: pd.DataFrame) -> Array:
    """A number that is no level of a scale must not pass for the nearest that is."""
    if column.name not in part:  # Another tool may leave out a constant.
        return np.full(len(part), np.nan)
    if column.is_numeric and column.span is None:
        return column.numbers(part[column.name])
    return exact_values(column, part[column.name])


def _unmet(comparison: Comparison) -> tuple[list[str], list[str]]:
    """The critical expectations, and the others."""
    # Great Expectations takes seconds to import.
    from causynth.checks.fidelity import expectations

    unmet = []
    if comparison.origin is not None:
        within_ranges = not comparison.origin.do
        unmet = expectations.unmet_schema(comparison.parts(), comparison.schema, within_ranges)
    if not comparison.expectations:
        return unmet, []
    first_parts = (islice(table(), MAX_SUITE_PARTS) for table in comparison.tables)
    tables = (pd.concat(parts, ignore_index=True) for parts in first_parts)
    of_suite = expectations.unmet(tables, expectations.read_suite(comparison.expectations))
    return unmet + of_suite.critical, of_suite.minor
