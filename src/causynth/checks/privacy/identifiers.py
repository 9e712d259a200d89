"""Real identifiers in the synthetic table: in the columns known to hold them, and in any other."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from causynth.arrays import count_true
from causynth.checks.comparison import Comparison
from causynth.checks.findings import Result, passes
from causynth.checks.privacy.contrast import count_exceeds
from causynth.checks.privacy.copies import MAX_CHANCE_RATIO
from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.data.links import spelled
from causynth.records import Name
from causynth.text import quoted

TEXT_FALSE_ALARM = 0.01
"""For each column of text. Only another tool's table can hold real text by chance."""


def judge_values(comparison: Comparison) -> Iterator[Result]:
    """Whatever the kinds that were inferred."""
    yield comparison.pointing.judge_table(comparison.parts())


def judge_reuse(comparison: Comparison) -> Iterator[Result]:
    """Any real id fails. One person's text fails if it recurs more than text does by chance."""
    real = comparison.real
    columns = [column for column in real.schema.columns if column.is_replaced]
    reused = _reused_columns(comparison, columns) if columns else []
    detail = "No real value recurs in the columns that are read as ids or text."
    if reused:
        detail = f"Real values recur in {quoted(reused)}."
    yield Result(passes(not reused), detail, "Replace these columns with fresh values.")


def _reused_columns(comparison: Comparison, columns: list[Column]) -> list[Name]:
    real = comparison.real
    holders = {column.name: _people_by_value(real, column.name) for column in columns}
    telling = {column.name: _telling_values(column, holders[column.name]) for column in columns}
    recurrences: Counter[Name] = Counter()
    rows = 0
    for part in comparison.parts():
        rows += len(part)
        for name, values in telling.items():
            if name in part:
                recurrences[name] += count_true(values.get_indexer(spelled(part[name])) >= 0)

    def is_reused(column: Column) -> bool:
        count = recurrences[column.name]
        # A held-out person has another's own text just when the two of them share it.
        by_chance = 2 * count_true(holders[column.name] == 2)
        if column.kind == "id" or not by_chance:
            return count > 0
        return count_exceeds(
            count, rows, by_chance, real.n_rows, MAX_CHANCE_RATIO, TEXT_FALSE_ALARM
        )

    return [column.name for column in columns if is_reused(column)]


def _people_by_value(real: Dataset, name: Name) -> pd.Series:
    pairs = pd.DataFrame({"value": spelled(real.frame[name]), "person": real.people})
    return pairs.dropna().drop_duplicates()["value"].value_counts()


def _telling_values(column: Column, holders: pd.Series) -> pd.Index:
    return holders.index if column.kind == "id" else holders.index[holders == 1]
