"""The search of a page's text for real values, for the check in `pointing`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from causynth.checks.privacy.suspects import Suspect
from causynth.profiling.forms import MEASURED_FORMS
from causynth.profiling.keys import Key

MAX_PHRASE_WORDS = 8
"""Of a value that is sought within sentences. Any name fits, and each further word costs a pass."""
MIN_SHOWN_BYTES = 6
"""A shorter value may be in a page as a word or a figure of its own."""
ELLIPSIS = "…"


@dataclass(frozen=True)
class PageText:
    phrases: set[str]
    """The page's pieces of text, and every short run of words within them."""
    beginnings: list[str]
    """What is left of the pieces that were cut short."""

    @classmethod
    def of(cls, pieces: Sequence[str]) -> Self:
        phrases = set(pieces)
        for piece in pieces:
            phrases.update(_runs_of_words(piece))
        heads = [piece.partition(ELLIPSIS)[0] for piece in pieces if ELLIPSIS in piece]
        return cls(phrases, list(filter(None, heads)))

    def shows(self, suspect: Suspect, harmless: pd.Index) -> bool:
        """Whether a value is here, whole or shortened. Quantities are drawn only as bins."""
        if suspect.key.form in MEASURED_FORMS or suspect.values.empty:
            return False
        values = suspect.values
        if not suspect.key.is_text:
            values = values.map("{:.0f}".format)
        text = self if suspect.is_public else self._without(harmless)
        is_whole = values.isin(text.phrases)
        is_shortened = values.str.startswith(tuple(text.beginnings))
        shown = values[is_whole | is_shortened]
        return any(len(value.encode()) >= MIN_SHOWN_BYTES for value in shown)

    def _without(self, harmless: pd.Index) -> "PageText":
        beginnings = [text for text in self.beginnings if not harmless.str.startswith(text).any()]
        # One person's whole name may be the first words of a label.
        return PageText(self.phrases - PageText.of(list(harmless)).phrases, beginnings)


def harmless_labels(keys: Sequence[Key], suspects: Sequence[Suspect], min_people: int) -> pd.Index:
    """The columns' names, and the common labels that point at nobody in their own column."""
    labels = [str(key.name) for key in keys]
    for key in keys:
        if not key.is_text or len(key.names) > 1:
            continue
        common = key.levels[key.sizes >= min_people]
        for suspect in suspects:
            if suspect.key is key and not suspect.is_public:
                common = common[~common.isin(suspect.values)]
        labels.extend(common)
    return pd.Index(labels, dtype=str)


def _runs_of_words(text: str) -> Iterator[str]:
    words = text.split()
    for length in range(1, MAX_PHRASE_WORDS + 1):
        for start in range(len(words) - length + 1):
            phrase = " ".join(words[start : start + length])
            yield phrase.strip("\"',.:;()")
