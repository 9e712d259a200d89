"""The check that no real value recurs which is detailed enough to point at somebody.

It reads the real and the synthetic cells afresh, and believes only what the user declared. The
kinds and people that were inferred play no part, so it holds a table whose inference went wrong.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import binom

from causynth.checks.fidelity.marginals import BEYOND_DOUBT
from causynth.checks.findings import Result, passes
from causynth.checks.privacy.page_text import PageText, harmless_labels
from causynth.checks.privacy.suspects import Suspect, find_suspects
from causynth.data.columns import Column, without_marks
from causynth.data.dtypes import Dtype
from causynth.profiling.keys import Key
from causynth.profiling.pairs import joined, split_names
from causynth.profiling.people.units import find_units, names_of
from causynth.records import Name
from causynth.synthesis.recipe import Recipe
from causynth.text import quoted

MAX_TIMES_CHANCE = 2.0
"""Values may recur this many times as often as by chance, as chance is only roughly estimated."""


@dataclass(frozen=True)
class Pointing:
    suspects: list[Suspect]
    columns: dict[Name, Column]
    """Used for their types and missing marks alone."""
    person_is_declared: bool
    harmless: pd.Index
    """Text that a page may show, even if it is also somebody's value in another column."""

    @classmethod
    def of(cls, real: pd.DataFrame, columns: Sequence[Column], declared: Recipe) -> Self:
        cells = pd.DataFrame(
            {column.name: without_marks(real[column.name], column.marks) for column in columns}
        )
        keys = [_key(column, cells[column.name]) for column in columns]
        keys = [*keys, *split_names(keys)]
        person = declared.person_on(real.columns)
        suspects = find_suspects(cells, keys, person, declared)
        return cls(
            suspects=suspects,
            columns={column.name: column for column in columns},
            person_is_declared=person is not None,
            harmless=harmless_labels(keys, suspects, declared.min_people),
        )

    def judge_table(self, parts: Iterable[pd.DataFrame]) -> Result:
        return _result(self._disclosed(self._recurring(parts)), "the table")

    def judge_page(self, page: Sequence[str]) -> Result:
        """`page` has the pieces of text that the report shows."""
        text = PageText.of(page)
        shown = [suspect for suspect in self.suspects if text.shows(suspect, self.harmless)]
        return _result(self._disclosed(shown), "the report")

    def _recurring(self, parts: Iterable[pd.DataFrame]) -> list[Suspect]:
        """The suspects whose values recur in a table's parts, by a binomial test."""
        if not self.suspects:
            return []
        hits = np.zeros(len(self.suspects), dtype=int)
        filled = np.zeros(len(self.suspects), dtype=int)
        for part in parts:
            for i, suspect in enumerate(self.suspects):
                cells = self._filled_cells(part, suspect.key)
                is_real = suspect.values.get_indexer(cells) >= 0
                hits[i] += np.count_nonzero(is_real)
                filled[i] += len(cells)
        chances = np.array([suspect.chance for suspect in self.suspects])
        allowed = np.minimum(MAX_TIMES_CHANCE * chances, 1)
        p_values = binom.sf(hits - 1, filled, allowed)
        return [self.suspects[i] for i in np.flatnonzero(p_values < BEYOND_DOUBT)]

    def _disclosed(self, recurring: Sequence[Suspect]) -> list[Name]:
        """The columns that recur and have no excuse."""
        in_records = self._in_personal_records(recurring)
        private = [
            suspect.key
            for suspect in recurring
            if not suspect.is_public or suspect.key in in_records
        ]
        return names_of(private)

    def _in_personal_records(self, recurring: Sequence[Suspect]) -> set[Key]:
        """A column's kind is no excuse when so much recurs together that it must be a person's."""
        if self.person_is_declared:
            return set()
        units = find_units([suspect.key for suspect in recurring])
        records = [unit for unit in units if unit.is_conclusive and not unit.has_group_hint]
        return {key for unit in records for key in unit.keys}

    def _filled_cells(self, part: pd.DataFrame, key: Key) -> pd.Series:
        """The part's filled cells, as the key's levels are spelled."""
        cells = part.reindex(columns=list(key.names)).dropna()
        if key.is_text:
            return joined([cells[name] for name in key.names])
        column = self.columns[key.name]
        series = cells[column.name]
        if column.is_numeric:
            numbers = column.dtype.to_numbers(without_marks(series, column.marks))
            return pd.Series(numbers).dropna()
        return pd.to_numeric(series, errors="coerce").dropna().astype(float)


def _result(columns: Sequence[Name], place: str) -> Result:
    detail = "No real name, contact, long code, birth date or exact position recurs beyond chance."
    if columns:
        detail = f"Real values that may point at one person recur in {place}: {quoted(columns)}."
    advice = (
        'Name the column that tells people apart as "person", and give the others the kind "text". '
        'If they describe groups, give the groups\' label the kind "category".'
    )
    return Result(passes(not columns), detail, advice)


def _key(column: Column, cells: pd.Series) -> Key:
    """A replaced column has the type of its placeholders, so its own is read again."""
    dtype = column.dtype if column.is_numeric else Dtype.of(cells, "text")
    return Key.of(cells, dtype)
