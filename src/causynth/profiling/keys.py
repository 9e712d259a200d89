"""Keys: a column, or a pair of them, seen only as a way of grouping the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from causynth.data.dtypes import Dtype
from causynth.profiling.forms import (
    MEASURED,
    MOST,
    WEIGHTS,
    Form,
    is_smooth,
    number_form,
    text_form,
    time_form,
)
from causynth.profiling.hints import Hint, hint_of, words_of
from causynth.records import Array, Name

MIN_FORM_LEVELS = 5
"""A handful of values can have any form by chance."""
FEW_LEVELS = 12
"""So few values make a scale or a short list of choices."""
MIN_UNITS = 30
"""Without a telling form, fewer values are taken for groups. Lists of choices are often that long."""
SERIAL_CHARACTERS = 4
"""Shorter labels, such as B12, are those of wards and arms more often than of people."""
LOPSIDED = 1.2
"""Of the sizes' standard deviation to their mean. Even geometric numbers of visits stay under 1."""
EVEN = 0.25
"""The same ratio for planned visits, of which a few are missed."""
MAX_PAIRED_COLUMNS = 12
"""Bounds the pairs that are tried as a first and a last name."""


@dataclass(frozen=True, eq=False)
class Key:
    names: tuple[Name, ...]
    codes: Array
    """For each row, the index of its level, or -1."""
    levels: pd.Series
    """The distinct values in order: text, or else numbers and days."""
    is_text: bool
    is_time: bool = False

    @classmethod
    def of(cls, series: pd.Series, dtype: Dtype) -> Self:
        is_text = dtype.family == "text"
        values = series.astype(str) if is_text else dtype.to_numbers(series)
        codes, levels = pd.factorize(values, sort=True)
        return cls(
            (series.name,), codes.astype(np.int32), pd.Series(levels), is_text, dtype.is_time
        )

    @cached_property
    def sizes(self) -> Array:
        """The rows of each level."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.levels))

    @cached_property
    def form(self) -> Form | None:
        if len(self.levels) < MIN_FORM_LEVELS:
            return None
        if self.is_text:
            return text_form(self.levels)
        return (time_form if self.is_time else number_form)(self.levels.to_numpy())

    @property
    def weight(self) -> int:
        return WEIGHTS.get(self.form, 0)

    @cached_property
    def hint(self) -> Hint | None:
        return next(filter(None, map(hint_of, self.names)), None)

    @cached_property
    def is_personal(self) -> bool:
        """Whether the column is of e-mail addresses, or its header says outright that it tells people apart."""
        if len(self.names) > 1 or not (self.is_text or self.is_whole):
            return False
        # A bare "id" that never repeats may only number the rows.
        if words_of(self.names[0]) == "id" and not self.repeats:
            return False
        is_headed = self.hint in ("person id", "full name") and len(self.levels) > 2
        is_plain = (
            len(self.levels) > FEW_LEVELS
            or self.weight > 0
            or words_of(self.names[0]).endswith(" id")
        )
        return self.form == "e-mail" or (is_headed and is_plain)

    @property
    def is_telling(self) -> bool:
        """Whether the labels are of a form that people's are, and are not plainly those of popular choices."""
        if self.form == "e-mail" or (
            self.form == "name" and not self.levels.iloc[len(self.levels) // 2].islower()
        ):
            return True
        if self.form == "long number":
            return not (self.is_lopsided and self.hint == "code")
        if len(self.levels) < MIN_UNITS:
            return False
        if self.form == "serial":
            is_long = self.levels.str.len().median() >= SERIAL_CHARACTERS
            return bool(is_long and not self.is_lopsided and self.hint not in ("count", "code"))
        return self.form == "name" or (self.form in ("code", "prose") and not self.is_lopsided)

    @property
    def is_headed_as_person(self) -> bool:
        """A bare "PT" or "member" may as well stand over a laboratory value or a type, so the values must agree."""
        if self.hint != "person" or len(self.levels) <= FEW_LEVELS:
            return self.is_personal
        return self.is_numbering or self.form not in (None, *MEASURED)

    @property
    def is_headed_as_group(self) -> bool:
        """A long number under such a header is as often one that the group gave to a person."""
        return self.hint == "group" and (self.form == "name" or not self.weight)

    @property
    def repeats(self) -> bool:
        return bool(len(self.levels) and self.sizes.max() > 1)

    @property
    def is_lopsided(self) -> bool:
        """Whether a few levels hold most rows, as popular choices do and people seldom do."""
        return bool(len(self.sizes) and self.sizes.std() > LOPSIDED * self.sizes.mean())

    @property
    def mostly_repeats(self) -> bool:
        return bool(len(self.levels) and np.median(self.sizes) >= 2)

    @property
    def is_even(self) -> bool:
        """Whether the sizes are nearly equal, and more so than if each row had been dealt out at random."""
        return bool(
            self.sizes.std() < EVEN * self.sizes.mean() and self.sizes.var() < self.sizes.mean() / 2
        )

    @cached_property
    def is_bell_shaped(self) -> bool:
        """Whether the sizes rise and fall along the levels, as a measurement's do and an id's do not."""
        return bool(self.sizes.std() > EVEN * self.sizes.mean()) and is_smooth(self.sizes)

    @cached_property
    def is_numbering(self) -> bool:
        """Whether whole numbers look dealt out: each as often, or from 1 on, or in blocks of rows."""
        if not self.is_whole or len(self.levels) < 2 or self.is_lopsided:
            return False
        counts_up = (
            self.levels.iloc[0] in (0, 1) and len(self.levels) >= MOST * self.levels.iloc[-1]
        )
        is_in_blocks = MOST * np.count_nonzero(np.diff(self.codes)) < len(self.levels)
        return bool(self.is_even or ((counts_up or is_in_blocks) and not self.is_bell_shaped))

    @cached_property
    def is_counter(self) -> bool:
        """Whether such numbers also leave few out, or rise down the table. A salary on each visit does neither."""
        if not self.is_numbering:
            return False
        is_dense = np.mean(np.diff(self.levels) == 1) >= MOST
        return bool(is_dense or (np.diff(self.codes[self.codes >= 0]) >= 0).all())

    @cached_property
    def is_whole(self) -> bool:
        return not (self.is_text or self.is_time or (self.levels % 1).any())


def split_names(keys: Sequence[Key]) -> Iterator[Key]:
    """Pairs of columns that read as one name, and in which a few of all possible pairings recur."""
    words = [key for key in keys if key.is_text and key.form is None and _is_one_word(key)]
    for first, last in combinations(words[:MAX_PAIRED_COLUMNS], 2):
        both = (first.codes >= 0) & (last.codes >= 0)
        pairs = first.codes[both].astype(np.int64) * len(last.levels) + last.codes[both]
        found, index = np.unique(pairs, return_inverse=True)
        shuffled = pairs - last.codes[both] + np.random.default_rng(0).permutation(last.codes[both])
        is_sparse = len(found) < MOST * len(np.unique(shuffled))
        # If one column settles the other, as a model does its maker, the pair adds nothing.
        is_finer = MOST * len(found) > max(len(first.levels), len(last.levels))
        # Nor are two columns of the same labels, such as this year's team and last year's, a name.
        if is_sparse and is_finer and first.levels.isin(last.levels).mean() < 0.5:
            codes = np.full(len(both), -1, dtype=np.int32)
            codes[both] = index
            left, right = np.divmod(found, len(last.levels))
            levels = joined([first.levels.iloc[left], last.levels.iloc[right]])
            yield Key((*first.names, *last.names), codes, levels, is_text=True)


def joined(parts: Sequence[pd.Series]) -> pd.Series:
    """The text of a key's columns, row by row."""
    texts = [part.astype(str).reset_index(drop=True) for part in parts]
    return texts[0].str.cat(texts[1:], sep=" ") if len(texts) > 1 else texts[0]


def _is_one_word(key: Key) -> bool:
    return len(key.levels) > FEW_LEVELS and key.levels.head(1_000).map(str.isalpha).mean() >= MOST
