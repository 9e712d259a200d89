"""What a file says of its columns beside their cells, so that a release can say the same."""

import re
from typing import Literal, Self, TypeAlias

import numpy as np
import pandas as pd

from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.data.dates import DATE
from causynth.data.numerals import MAX_LISTED_VALUES
from causynth.profiling.forms import EMAIL
from causynth.records import Name, Record

Package: TypeAlias = Literal["stata", "spss", "sas"]
Code: TypeAlias = float | str
"""A value. Stata's and SAS's missing ones are spelled as there: .a, or .A."""

PLAIN_GAP = "."
"""The code of a cell that is missing without one."""


def halves_of(name: Name) -> list[str]:
    return [f"{name} (1)", f"{name} (2)"]


def reasons_of(name: Name) -> str:
    """The column that says with which code this one is missing."""
    return f"{name} (missing as)"


class Pair(Record):
    """What stands between two readings in one cell, and after them."""

    between: str
    unit: str


class Entry(Record):
    label: str | None = None
    format: str | None = None
    measure: str | None = None
    value_labels: list[tuple[Code, str]] = []
    missing_ranges: list[tuple[Code, Code]] = []
    """As SPSS declares them."""
    gap_codes: list[str] = []
    """The codes that enough empty cells have, the commonest first. Several are learned."""
    spelled_out: list[tuple[Code, str]] | None = None
    """Each code's text, if the cells were read as their labels."""
    pair: Pair | None = None

    @property
    def spellings(self) -> dict[Code, str]:
        """Each code's label, made distinct, and unlike a measurement or a date."""
        labels = pd.Series(dict(self.value_labels), dtype=str)
        with_codes = labels + " (" + labels.index.map(code_text) + ")"
        is_like_a_value = labels.str.match(r"[^A-Za-z]*\d") | labels.str.fullmatch(DATE)
        return labels.mask(labels.duplicated(keep=False) | is_like_a_value, with_codes).to_dict()


class Codebook(Record):
    package: Package | None = None
    table_name: str | None = None
    entries: dict[str, Entry] = {}

    def entry(self, name: Name) -> Entry:
        return self.entries.get(str(name), Entry())

    def released(self, real: Dataset, min_people: int) -> Self:
        """A value label may name somebody, so only those of released values are kept."""
        entries = {
            name: _released(entry, name, real, min_people) if name in real.schema.named else entry
            for name, entry in self.entries.items()
        }
        return self.model_copy(update={"entries": entries})


def code_text(code: Code) -> str:
    return code if isinstance(code, str) else f"{code:.15g}"


def _released(entry: Entry, name: str, real: Dataset, min_people: int) -> Entry:
    column = real.schema.named[name]
    if reasons_of(name) in real.schema.named:
        released_reasons = real.schema.named[reasons_of(name)].labels or []
        gap_codes = [code for code in entry.gap_codes if code in released_reasons]
    else:
        people_with_gaps = len(np.unique(real.people[real.frame[name].isna()]))
        gap_codes = entry.gap_codes if people_with_gaps >= min_people else []

    values = set(_released_values(column))
    if entry.spelled_out is not None:
        spelled = [(code, text) for code, text in entry.spelled_out if text in values]
        codes = [code_text(code) for code, _ in spelled]
    else:
        spelled = None
        codes = [code_text(code) for code, _ in entry.value_labels if code_text(code) in values]
        if len(codes) > MAX_LISTED_VALUES:  # They were not judged as text, and may be names.
            codes = []
    kept = {*codes, *gap_codes}
    labels = [(code, label) for code, label in entry.value_labels if code_text(code) in kept]
    labels = [(code, label) for code, label in labels if not re.search(EMAIL, label)]
    update = {"value_labels": labels, "spelled_out": spelled, "gap_codes": gap_codes}
    return entry.model_copy(update=update)


def _released_values(column: Column) -> list[str]:
    if column.is_replaced:
        return []
    if column.labels is not None:
        return column.labels
    shared = column.span.shared if column.span else np.empty(0)
    return [code_text(number) for number in (*column.points, *shared)]
