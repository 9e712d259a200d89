"""Keys: a column, or a pair of them, seen only as a way of grouping the rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from causynth.data.dtypes import Dtype
from causynth.data.numerals import MAX_LISTED_VALUES
from causynth.profiling.forms import FORM_WEIGHTS, MEASURED_FORMS, Form, text_form
from causynth.profiling.hints import Hint, hint_of, words_of
from causynth.profiling.known_names import CERTAIN_SHARE, known_share
from causynth.profiling.quantities import are_whole, is_smooth, number_form, time_form
from causynth.records import Array, Name

MAX_FLAG_LEVELS = 2
"""So few levels make a yes/no column, whatever its header says."""
MIN_COMMON_SIZE = 5
"""A level with this many people or rows is an ordinary one, which the default settings release."""
MIN_FORM_LEVELS = 5
"""A handful of values can have any form by chance."""
MAX_SCALE_LEVELS = MAX_LISTED_VALUES
"""So few levels make a scale or a short list of choices."""
MIN_ID_LEVELS = 30
"""Without a telling form, fewer levels are taken for groups. Lists of choices are often so long."""
MIN_SERIAL_LENGTH = 4
"""Shorter labels, such as B12, are those of wards and arms more often than of people."""
MIN_LOPSIDED_VARIATION = 1.2
"""The sizes' standard deviation over their mean. Even geometric numbers of visits stay under 1."""
MAX_EVEN_VARIATION = 0.25
"""The same ratio for planned visits, of which a few are missed."""
MAX_EVEN_DISPERSION = 0.5
"""The sizes' variance over their mean. Rows that are dealt out at random give 1."""
MIN_NUMBERING_SHARE = 0.8
"""How nearly numbers must run on, or keep to blocks of rows. It allows for a few drop-outs."""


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
            names=(series.name,),
            codes=codes.astype(np.int32),
            levels=pd.Series(levels),
            is_text=is_text,
            is_time=dtype.is_time,
        )

    @property
    def name(self) -> Name:
        """The column's name, or the first of a pair's."""
        return self.names[0]

    # The levels.

    @property
    def n_levels(self) -> int:
        return len(self.levels)

    @property
    def has_many_levels(self) -> bool:
        return self.n_levels > MAX_SCALE_LEVELS

    @cached_property
    def is_whole(self) -> bool:
        return not (self.is_text or self.is_time) and are_whole(self.levels)

    @property
    def may_be_labels(self) -> bool:
        return self.is_text or self.is_whole

    @cached_property
    def form(self) -> Form | None:
        if self.n_levels < MIN_FORM_LEVELS:
            return None
        if self.is_text:
            return text_form(self.levels)
        if self.is_time:
            return time_form(self.levels.to_numpy())
        return number_form(self.levels.to_numpy())

    @property
    def weight(self) -> int:
        """How strongly the form suggests a person."""
        return FORM_WEIGHTS.get(self.form, 0)

    @property
    def is_telling(self) -> bool:
        """Whether the labels have a form that people's do, and are not plainly popular choices."""
        if self.form == "e-mail":
            return True
        if self.form == "long number":
            return not (self.is_lopsided and self.hint == "code")
        if self.form == "name":
            middle_label = self.levels.iloc[self.n_levels // 2]
            return not middle_label.islower() or self.n_levels >= MIN_ID_LEVELS
        if self.n_levels < MIN_ID_LEVELS or self.is_lopsided:
            return False
        if self.form == "serial":
            is_long = self.levels.str.len().median() >= MIN_SERIAL_LENGTH
            return bool(is_long) and self.hint not in ("count", "code")
        return self.form in ("code", "prose")

    @cached_property
    def known_share(self) -> float:
        """Of the labels, those that are known as people's names."""
        return known_share(self.levels) if self.may_be_names else 0.0

    @cached_property
    def names_people(self) -> bool:
        """Beyond doubt. A few single words never do: Farmer, Cook and Baker may be trades."""
        if not self.may_be_names:
            return False
        common = self.levels[self.sizes >= MIN_COMMON_SIZE]
        return known_share(common, single_words=len(common) > MAX_SCALE_LEVELS) >= CERTAIN_SHARE

    @property
    def may_be_names(self) -> bool:
        """A school may be named after somebody."""
        return self.is_text and len(self.names) == 1 and self.hint != "group"

    # The header.

    @cached_property
    def hint(self) -> Hint | None:
        hints = [hint_of(name) for name in self.names]
        return next(filter(None, hints), None)

    @cached_property
    def is_personal(self) -> bool:
        """Whether these are e-mail addresses, or the header says outright that they are people."""
        if len(self.names) > 1 or not self.may_be_labels:
            return False
        header = words_of(self.name)
        if header == "id" and not self.repeats:
            return False  # It may only number the rows.
        if self.form == "e-mail":
            return True
        if self.hint not in ("person id", "full name") or self.n_levels <= MAX_FLAG_LEVELS:
            return False
        return self.has_many_levels or self.weight > 0 or header.endswith(" id")

    @property
    def is_headed_as_person(self) -> bool:
        """A bare "PT" or "member" may head a laboratory value or a type, so values must agree."""
        if self.hint == "person" and self.has_many_levels:
            return self.is_numbering or self.form not in (None, *MEASURED_FORMS)
        return self.is_personal

    @property
    def is_headed_as_group(self) -> bool:
        """A long number under such a header is as often one that the group gave to a person."""
        return self.hint == "group" and (self.form == "name" or not self.weight)

    # How the rows fall into the levels.

    @cached_property
    def sizes(self) -> Array:
        """The number of rows of each level."""
        return np.bincount(self.codes[self.codes >= 0], minlength=self.n_levels)

    @property
    def repeats(self) -> bool:
        return bool((self.sizes > 1).any())

    @property
    def mostly_repeats(self) -> bool:
        """Whether the median level has a second row."""
        return self.repeats and bool(np.median(self.sizes) >= 2)

    @property
    def is_lopsided(self) -> bool:
        """Whether a few levels hold most rows, as popular choices do and people seldom do."""
        if not self.n_levels:
            return False
        return bool(self.sizes.std() > MIN_LOPSIDED_VARIATION * self.sizes.mean())

    @property
    def has_even_sizes(self) -> bool:
        """Whether the sizes are nearly equal, and more so than if rows were dealt out at random."""
        mean = self.sizes.mean()
        are_nearly_equal = self.sizes.std() < MAX_EVEN_VARIATION * mean
        are_underdispersed = self.sizes.var() < MAX_EVEN_DISPERSION * mean
        return bool(are_nearly_equal and are_underdispersed)

    @cached_property
    def is_bell_shaped(self) -> bool:
        """Whether the sizes rise and fall along the levels, as a measurement's do, not an id's."""
        sizes_vary = self.sizes.std() > MAX_EVEN_VARIATION * self.sizes.mean()
        return bool(sizes_vary) and is_smooth(self.sizes)

    @cached_property
    def is_numbering(self) -> bool:
        """Whether whole numbers look dealt out: each as often, from 1 on, or in blocks of rows."""
        if not self.is_whole or self.n_levels <= 1 or self.is_lopsided:
            return False
        if self.has_even_sizes:
            return True
        least, greatest = self.levels.iloc[[0, -1]]
        counts_up = least in (0, 1) and self.n_levels >= MIN_NUMBERING_SHARE * greatest
        changes = np.count_nonzero(np.diff(self.codes))
        is_in_blocks = self.n_levels > MIN_NUMBERING_SHARE * changes
        return bool(counts_up or is_in_blocks) and not self.is_bell_shaped

    @cached_property
    def is_counter(self) -> bool:
        """Whether such numbers also skip few, or rise down the table. Salaries do neither."""
        if not self.is_numbering:
            return False
        is_adjacent = np.diff(self.levels) == 1
        steps_down_table = np.diff(self.codes[self.codes >= 0])
        return bool(is_adjacent.mean() >= MIN_NUMBERING_SHARE or (steps_down_table >= 0).all())
