"""The check that no real value recurs which is detailed enough to point at somebody.

It reads the real and the synthetic cells afresh, and believes only what the user declared. The kinds and
people that were inferred play no part, so it holds a table whose inference went wrong.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import binom

from causynth.checks.fidelity.marginals import BEYOND_DOUBT
from causynth.checks.findings import Finding, passes
from causynth.data.columns import Column, without_marks
from causynth.data.dtypes import Dtype
from causynth.data.people import People
from causynth.errors import find_column
from causynth.profiling.columns import SPIKE_SHARE
from causynth.profiling.forms import CONCLUSIVE, EMAIL, MEASURED, is_precise, may_be_surnames
from causynth.profiling.keys import FEW_LEVELS, MIN_UNITS, Key, joined, split_names
from causynth.profiling.people.holders import Holders
from causynth.profiling.people.units import find_units, settled_by
from causynth.records import Array, Name
from causynth.synthesis.recipe import Recipe
from causynth.text import quoted

CHECK = "Identifying values"
CHANCE_FACTOR = 2.0
"""Room for the error in the estimate of chance."""
NEIGHBOURS = 10
"""The gaps over which the density of real numbers is taken."""
RECODING = 0.999
"""The rank correlation of a number with its own logarithm, once both are rounded."""
MAX_WORDS = 8
"""Of a value that is sought within a page's sentences."""
MIN_SHOWN_BYTES = 6
"""A shorter value may be in a page as a word or a figure of its own."""
SHORTENED = "…"


@dataclass(frozen=True)
class Suspect:
    """A column, or a pair, and those of its values that too few people or records are behind."""

    key: Key
    values: pd.Index
    chance: float
    """The share of honest synthetic cells that would equal one of them."""
    is_public: bool
    """Whether the user or the header says that the values describe groups."""


@dataclass(frozen=True)
class Pointing:
    suspects: list[Suspect]
    columns: dict[Name, Column]
    """Used for their types and missing marks alone."""
    person_is_declared: bool
    harmless: pd.Index
    """Column names, and labels that a page may show even if they are also somebody's value elsewhere."""

    @classmethod
    def of(cls, real: pd.DataFrame, columns: Sequence[Column], declared: Recipe) -> Self:
        cells = pd.DataFrame(
            {column.name: without_marks(real[column.name], column.marks) for column in columns}
        )
        keys = [
            Key.of(cells[column.name], _dtype(column, cells[column.name])) for column in columns
        ]
        keys += list(split_names(keys))
        person = declared.person_on(real.columns)
        records = _records(keys) if person is None else People(person).index(cells)
        public = _public(keys, declared)
        suspects = []
        for key in keys:
            if key.is_telling or key.weight or key.form in MEASURED:
                values = _pointing_levels(key, records, max(declared.min_people, 2))
                is_public = key in public or not _stands_alone(key, keys)
                suspects.append(Suspect(key, values, _chance(key), is_public))
            if (
                key.is_text
                and key.form != "e-mail"
                and (has_address := key.levels.str.contains(EMAIL)).any()
            ):
                suspects.append(
                    Suspect(key, pd.Index(key.levels[has_address]), chance=0.0, is_public=False)
                )
        named = {column.name: column for column in columns}
        return cls(
            suspects, named, person is not None, _harmless(keys, suspects, declared.min_people)
        )

    def judge(self, parts: Iterable[pd.DataFrame], page: Sequence[str] = ()) -> Finding:
        """`page` has the pieces of text that the report shows."""
        hits, filled = np.zeros((2, len(self.suspects)), dtype=int)
        for part in parts if self.suspects else ():
            for i, suspect in enumerate(self.suspects):
                cells = self._cells(part, suspect.key)
                hits[i] += np.count_nonzero(suspect.values.get_indexer(cells) >= 0)
                filled[i] += len(cells)
        chances = np.minimum([CHANCE_FACTOR * suspect.chance for suspect in self.suspects], 1)
        recurs = binom.sf(hits - 1, filled, chances) < BEYOND_DOUBT
        in_table = [suspect for suspect, found in zip(self.suspects, recurs, strict=True) if found]
        phrases = _phrases(page)
        in_page = [
            suspect
            for suspect in self.suspects
            if page and _is_shown(suspect, page, phrases, self.harmless)
        ]
        places = {"table": self._disclosed(in_table), "report": self._disclosed(in_page)}
        found = [f"in the {place}: {quoted(names)}" for place, names in places.items() if names]
        return Finding(
            check=CHECK,
            verdict=passes(not found),
            detail=f"Real values that may point at one person recur {'; '.join(found)}."
            if found
            else "No real name, contact, long code, birth date or exact position recurs beyond chance.",
            advice='Name the column that tells people apart as "person", and give the others the kind "text". '
            'If they describe groups, give the groups\' label the kind "category".',
        )

    def _disclosed(self, recurring: Sequence[Suspect]) -> list[Name]:
        """A column's kind is no excuse when so much recurs together that it must be a person's record."""
        units = (
            [] if self.person_is_declared else find_units([suspect.key for suspect in recurring])
        )
        records = [
            unit
            for unit in units
            if unit.weight >= CONCLUSIVE and all(k.hint != "group" for k in unit.keys)
        ]
        keys = [
            each.key
            for each in recurring
            if not each.is_public or any(each.key in unit.keys for unit in records)
        ]
        return list(dict.fromkeys(name for key in keys for name in key.names))

    def _cells(self, part: pd.DataFrame, key: Key) -> pd.Series:
        """The part's filled cells, as the key's levels are spelled."""
        cells = part.reindex(columns=list(key.names)).dropna()
        if key.is_text:
            return joined([cells[name] for name in key.names])
        column = self.columns[key.names[0]]
        if column.is_numeric:
            return pd.Series(
                column.dtype.to_numbers(without_marks(cells[column.name], column.marks))
            ).dropna()
        return pd.to_numeric(cells[column.name], errors="coerce").dropna().astype(float)


def _dtype(column: Column, cells: pd.Series) -> Dtype:
    """A replaced column has the type of its placeholders, so its own is read again."""
    return column.dtype if column.is_numeric else Dtype.of(cells, "text")


def _records(keys: Sequence[Key]) -> Array:
    """For each row, its value in the finest column that plainly tells people apart. Without one, all are alike."""
    witnesses = [
        key
        for key in keys
        if key.is_personal or (key.form in ("name", "birth date") and key.mostly_repeats)
    ]
    return (
        max(witnesses, key=lambda key: len(key.levels)).codes
        if witnesses
        else np.zeros(len(keys[0].codes), int)
    )


def _pointing_levels(key: Key, records: Array, min_people: int) -> pd.Index:
    is_pointing = Holders(records, min_people).of_levels(key) < min_people
    if key.is_text:
        is_pointing &= ~key.levels.str.fullmatch(
            "[A-Za-z]+"
        ).to_numpy()  # Such as "unknown" among names.
    elif not key.is_time:
        is_pointing &= is_precise(key.levels.to_numpy())
    if key.form in MEASURED and len(key.levels) >= MIN_UNITS:
        is_pointing &= (
            key.sizes < SPIKE_SHARE * key.sizes.sum()
        )  # Such as the day on which a study closed.
    return pd.Index(key.levels[is_pointing])


def _harmless(keys: Sequence[Key], suspects: Sequence[Suspect], min_people: int) -> pd.Index:
    pointing = {suspect.key: suspect.values for suspect in suspects}
    public = {suspect.key for suspect in suspects if suspect.is_public}
    labels = [str(key.names[0]) for key in keys]
    for key in (key for key in keys if key.is_text and len(key.names) == 1):
        common = key.levels[key.sizes >= min_people]
        labels += list(common if key in public else common[~common.isin(pointing.get(key, ()))])
    return pd.Index(labels, dtype=str)


def _public(keys: Sequence[Key], declared: Recipe) -> set[Key]:
    """The labels of groups, and the columns that describe those groups."""
    names = [name for key in keys for name in key.names]
    categories = [name for name, kind in declared.kinds.items() if kind == "category"]
    vouched = [
        *categories,
        *declared.studied,
        *(declared.covariates or ()),
        *declared.rules.derived,
    ]
    vouched = [find_column(name, dict.fromkeys(names), "kinds") for name in vouched]
    groups = [key for key in keys if set(key.names) <= set(vouched) or key.is_headed_as_group]
    described = {each for each in settled_by(groups, keys) if each.form != "e-mail"}
    # A plain label, such as a product, may have an exact number of its own. It may not have a person's name.
    plain = [key for key in keys if _is_plain_label(key)]
    return {
        *groups,
        *described,
        *(each for each in settled_by(plain, keys) if each.form in MEASURED),
    }


def _is_plain_label(key: Key) -> bool:
    if key.is_telling or not key.is_text:
        return not key.is_telling and key.hint == "code"
    return key.is_lopsided or len(key.levels) < MIN_UNITS or not may_be_surnames(key.levels)


def _stands_alone(key: Key, keys: Sequence[Key]) -> bool:
    """Whether the key's values could point at somebody without the help of other columns."""
    if key.form not in MEASURED:
        return key.is_telling and (
            len(key.levels) > FEW_LEVELS or key.form in ("e-mail", "long number")
        )
    if len(key.levels) < MIN_UNITS:
        return False
    # The logarithm of a round number has many digits, and says no more than the number.
    rough = (
        each
        for each in keys
        if not each.is_text and each.form is None and len(each.levels) >= MIN_UNITS
    )
    return not any(_is_recoding(key, each) for each in rough)


def _is_recoding(key: Key, other: Key) -> bool:
    both = np.flatnonzero((key.codes >= 0) & (other.codes >= 0))[:1_000]
    a, b = key.codes[both], other.codes[both]
    return len(set(a)) > 2 and len(set(b)) > 2 and abs(np.corrcoef(a, b)[0, 1]) > RECODING


def _chance(key: Key) -> float:
    """A fresh number may land on a real one, and a fresh person may share a popular value (Good–Turing)."""
    is_popular = not key.is_text and (key.is_lopsided or key.is_bell_shaped)
    is_shared_by_chance = key.form != "e-mail" and (is_popular or not key.mostly_repeats)
    shared = key.sizes[key.sizes > 1].sum() / key.sizes.sum() if is_shared_by_chance else 0.0
    if key.is_text:
        return float(shared)
    gaps = key.levels.diff()
    usual_gaps = gaps.rolling(NEIGHBOURS, min_periods=1, center=True).mean()
    return float(shared + np.average(gaps.min() / usual_gaps, weights=key.sizes))


def _phrases(page: Sequence[str]) -> set[str]:
    """The page's pieces of text, and every run of words within them."""
    phrases = set(page)
    for words in map(str.split, page):
        for size in range(1, MAX_WORDS + 1):
            phrases |= {
                " ".join(words[i : i + size]).strip("\"',.:;()")
                for i in range(len(words) - size + 1)
            }
    return phrases


def _is_shown(suspect: Suspect, page: Sequence[str], phrases: set[str], harmless: pd.Index) -> bool:
    """Whether a value is in the page, whole or shortened. Quantities are drawn there only as bins."""
    if suspect.key.form in MEASURED or suspect.values.empty:
        return False
    values = suspect.values if suspect.key.is_text else suspect.values.map("{:.0f}".format)
    starts = [text.removesuffix(SHORTENED) for text in page if text.endswith(SHORTENED)]
    if not suspect.is_public:
        phrases = phrases - set(harmless)
        starts = [start for start in starts if not harmless.str.startswith(start).any()]
    shown = values[values.isin(phrases) | values.str.startswith(tuple(filter(None, starts)))]
    return any(len(value.encode()) >= MIN_SHOWN_BYTES for value in shown)
