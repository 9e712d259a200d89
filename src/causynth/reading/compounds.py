"""Cells that hold two things, as columns that each hold one, and back.

They are a pair of readings, an empty cell with a code for why, and a code with its label.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from causynth.data.columns import without_marks
from causynth.data.misfits import PAIR, are_pairs
from causynth.data.numerals import MAX_LISTED_VALUES, all_match
from causynth.data.settings import TableSettings, as_list
from causynth.errors import InputError, by_column
from causynth.profiling.forms import text_form
from causynth.profiling.hints import hint_of
from causynth.reading.batches import GAP_CODES
from causynth.reading.codebook import (
    PLAIN_GAP,
    Code,
    Codebook,
    Entry,
    Pair,
    code_text,
    halves_of,
    reasons_of,
)
from causynth.records import Name

_PERSONAL_FORMS = ("name", "e-mail", "long number", "code")


def completed(codebook: Codebook, frame: pd.DataFrame, table: TableSettings) -> Codebook:
    """With what the cells show: which are pairs, which codes they have, and how they are read."""
    keys = [*(as_list(table.person) or []), table.cluster]
    keys += [link.parent_key or link.key for link in table.linked.values()]
    is_key = by_column({key: True for key in keys if key is not None}, frame)
    kinds = by_column(table.kinds, frame)
    marks = by_column(table.missing, frame)

    entries = {}
    for name in _own_columns(frame):
        entry = codebook.entry(name)
        kind = kinds.get(name)
        cells = without_marks(frame[name], marks.get(name, []))
        found = {
            "gap_codes": _common_gap_codes(frame, name, table.min_people),
            "spelled_out": None if name in is_key else _telling_labels(cells, entry, kind),
            "pair": _pair_of(cells) if kind is None and name not in is_key else None,
        }
        entry = entry.model_copy(update=found)
        if entry != Entry():
            entries[name] = entry
    return codebook.model_copy(update={"entries": entries})


def taken_apart(frame: pd.DataFrame, codebook: Codebook, table: TableSettings) -> pd.DataFrame:
    marks = by_column(table.missing, frame)
    columns: list[pd.Series] = []
    for name in _own_columns(frame):
        entry = codebook.entry(name)
        cells = frame[name]
        if entry.pair or entry.spelled_out:
            cells = without_marks(cells, marks.get(name, []))
        if entry.pair:
            columns += _halves(cells)
        elif entry.spelled_out:  # A file of another format has the labels already.
            labels = cells.astype(object).map(dict(entry.spelled_out))
            columns.append(labels.fillna(cells.astype(str)).astype(str))
        else:
            columns.append(cells)
        if len(entry.gap_codes) > 1:
            codes = _gap_codes(frame, name)
            common = codes.where(codes.isin(entry.gap_codes) | codes.isna(), entry.gap_codes[0])
            columns.append(common.rename(reasons_of(name)))
    return pd.concat(columns, axis=1)


def put_together(frame: pd.DataFrame, codebook: Codebook) -> pd.DataFrame:
    """The file's own columns. Only `statistical_writing` has a place for the codes of gaps."""
    frame = without_reasons(frame, codebook)
    for name, entry in codebook.entries.items():
        halves = halves_of(name)
        if entry.pair and set(halves) <= set(frame):
            first, second = (frame[half].map("{:g}".format, na_action="ignore") for half in halves)
            joined = first.astype(str) + entry.pair.between + second.astype(str) + entry.pair.unit
            frame = frame.assign(**{halves[0]: joined}).drop(columns=halves[1])
            frame = frame.rename(columns={halves[0]: name})
    return frame


def without_reasons(frame: pd.DataFrame, codebook: Codebook) -> pd.DataFrame:
    learned = [name for name, entry in codebook.entries.items() if len(entry.gap_codes) > 1]
    return frame.drop(columns=list(map(reasons_of, learned)), errors="ignore")


def with_possible_parts(names: Collection[str]) -> list[str]:
    """For a check of settings against a header alone."""
    return [*names, *(part for name in names for part in (*halves_of(name), reasons_of(name)))]


def _own_columns(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame if not name.startswith(GAP_CODES)]


def _gap_codes(frame: pd.DataFrame, name: Name) -> pd.Series:
    """Empty where the cell is not."""
    codes = frame.get(f"{GAP_CODES}{name}", pd.Series(None, frame.index, dtype=str))
    return codes.astype(str).fillna(PLAIN_GAP).where(frame[name].isna())


def _common_gap_codes(frame: pd.DataFrame, name: Name, min_people: int) -> list[str]:
    if f"{GAP_CODES}{name}" not in frame:
        return []
    counts = _gap_codes(frame, name).value_counts()
    return counts.index[counts >= min_people].tolist()


def _telling_labels(
    cells: pd.Series, entry: Entry, kind: str | None
) -> list[tuple[Code, str]] | None:
    """A long list of labels, or a detailed one, must be judged as text is: it may be of people."""
    if not entry.value_labels or kind in ("integer", "decimal"):
        return None
    codes = cells.dropna().unique().tolist()
    labelled = dict(entry.value_labels)
    labels = pd.Series([labelled[code] for code in codes if code in labelled], dtype=str)
    if len(labels) <= len(codes) / 2:
        return None
    if len(labels) <= MAX_LISTED_VALUES and text_form(labels) not in _PERSONAL_FORMS:
        return None
    spellings = entry.spellings
    return [(code, spellings.get(code, f"({code_text(code)})")) for code in codes]


def _pair_of(cells: pd.Series) -> Pair | None:
    if cells.dtype != "str" or hint_of(cells.name) is not None:
        return None
    present = cells.dropna()
    if not (all_match(present, PAIR) and are_pairs(present.drop_duplicates())):
        return None
    parts = present.str.extract(PAIR).fillna("")
    if parts[3].str.strip().nunique() > 1:
        raise InputError(f'Column "{cells.name}" holds pairs in several units. Give all the same.')
    return Pair(between=parts[1].mode()[0], unit=parts[3].mode()[0])


def _halves(cells: pd.Series) -> list[pd.Series]:
    parts = cells.astype(str).str.extract(f"^{PAIR}$")
    if parts[0].count() < cells.count():
        raise InputError(f'Column "{cells.name}" must hold pairs such as 120/80, as the real one.')
    halves = zip(halves_of(cells.name), (parts[0], parts[2]), strict=True)
    return [whole_if_possible(half.astype(float)).rename(name) for name, half in halves]


def whole_if_possible(numbers: pd.Series) -> pd.Series:
    """Floats as integers, if they all are."""
    largest_exact = 2**53
    present = numbers.dropna()
    if present.empty or (present % 1 != 0).any() or np.abs(present).max() > largest_exact:
        return numbers
    return numbers.astype("Int64" if numbers.hasnans else "int64")
