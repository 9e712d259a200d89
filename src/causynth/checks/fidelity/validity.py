"""Whether the synthetic table keeps its schema, its rules and the user's own suite."""

from collections.abc import Iterator
from itertools import islice

import pandas as pd

from causynth.checks.comparison import Comparison
from causynth.checks.findings import Result, passes
from causynth.logic.rules import declared_rules

MAX_SUITE_PARTS = 10
"""Of each table. A suite may speak of the whole table, and so needs its rows in memory at once."""


def judge(comparison: Comparison) -> Iterator[Result]:
    """Another tool knows nothing of the inferred schema, and is held only to what is declared."""
    rules = comparison.declared.rules
    has_declared = rules.bounds or rules.inequalities or comparison.expectations
    if comparison.origin is None and not has_declared:
        yield Result("pass", "No bounds, inequalities or suite are declared.")
        return
    unmet = _unmet(comparison)
    detail = f"It fails {'; '.join(unmet)}." if unmet else "It meets every expectation."
    advice = 'Declare what the suite expects under "rules", so that every row keeps it.'
    yield Result(passes(not unmet), detail, advice)


def _unmet(comparison: Comparison) -> list[str]:
    # Great Expectations takes seconds to import.
    from causynth.checks.fidelity import expectations

    schema = comparison.schema
    if comparison.origin is None:
        rules = declared_rules(comparison.declared.rules, schema.named)
        unmet = expectations.unmet_rules(comparison.parts(), schema, rules)
    else:
        within_ranges = not comparison.origin.is_intervention
        unmet = expectations.unmet_schema(comparison.parts(), schema, within_ranges)
    if comparison.expectations:
        first_parts = (islice(table(), MAX_SUITE_PARTS) for table in comparison.tables)
        tables = (pd.concat(parts, ignore_index=True) for parts in first_parts)
        unmet += expectations.unmet(tables, expectations.read_suite(comparison.expectations))
    return unmet
