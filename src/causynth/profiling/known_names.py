"""Whether labels are people's names. Their spelling cannot tell, so lists of names must."""

import calendar
import pkgutil
import re
from collections.abc import Collection
from functools import cache
from importlib import import_module
from itertools import permutations

import pandas as pd

from causynth.profiling.forms import MAX_NAME_WORDS, are_abbreviations, inspected

DOUBTFUL_SHARE = 1 / 3
"""The lists hold about half the surnames in public tables, and a quarter of the names of places."""
CERTAIN_SHARE = 3 / 4
"""Common names are nearly all known. Lists of towns, trades or faiths can pass a half."""
FULL_NAME_WEIGHT = 2
"""A first name with a surname is seldom anything else, and the lists less often have both."""
MAX_PARTICLE_LENGTH = 2
"""Such words as "No" and "In" are first names somewhere."""
MIN_KNOWN_NAMES = 3
"""Fewer are chance: of Male, Female and Unknown, two are names in some language."""


def known_share(labels: pd.Series, single_words: bool = True) -> float:
    """Of the labels that are names, and no ordinary words too."""
    labels = inspected(labels)
    labels_words = [re.findall(r"[^\W_]+", label) for label in labels.str.casefold()]
    is_long = ~are_abbreviations(labels)
    candidates = [words for words, long in zip(labels_words, is_long, strict=True) if long]
    if not single_words:
        candidates = [words for words in candidates if len(words) > 1]
    if len(candidates) < MIN_KNOWN_NAMES:
        return 0.0
    # The lists of other words take long to load, so most columns are settled without them.
    if _share(candidates, len(labels), frozenset()) < DOUBTFUL_SHARE:
        return 0.0
    return _share(candidates, len(labels), _other_words())


def _share(labels_words: list[list[str]], labels: int, other_words: frozenset[str]) -> float:
    weights = [_weight(words, other_words) for words in labels_words]
    known = sum(weight > 0 for weight in weights)
    return sum(weights) / labels if known >= MIN_KNOWN_NAMES else 0.0


def _weight(words: list[str], other_words: frozenset[str]) -> int:
    first_names, surnames = _names()
    if len(words) == 1:
        (word,) = words
        return (word in first_names or word in surnames) and word not in other_words
    if len(words) > MAX_NAME_WORDS:
        return 0
    is_full_name = any(
        len(first) > MAX_PARTICLE_LENGTH
        and first in first_names
        and first not in other_words
        and last in surnames
        for first, last in permutations(words, 2)
    )
    return FULL_NAME_WEIGHT * is_full_name


@cache
def _names() -> tuple[frozenset[str], frozenset[str]]:
    """First names, and surnames."""
    surnames = _listed("person", "last_names", "last_names_female", "last_names_male")
    return _listed("person", "first_names"), surnames


@cache
def _other_words() -> frozenset[str]:
    """Such as White, May, French, Georgia and Paris."""
    common = import_module("faker.providers.lorem.en_US").Provider.word_list
    colours = import_module("faker.providers.color").Provider.all_colors
    languages = import_module("faker.providers.person").Provider.language_names
    words = [*common, *colours, *languages, *calendar.month_name, *calendar.day_name]
    return _listed("address", "states", "countries", "cities").union(map(str.casefold, words))


def _listed(topic: str, *titles: str) -> frozenset[str]:
    """In all languages."""
    package = import_module(f"faker.providers.{topic}")
    words: set[str] = set()
    for language in pkgutil.iter_modules(package.__path__):
        provider = import_module(f"{package.__name__}.{language.name}").Provider
        for title in titles:
            listed = getattr(provider, title, ())
            if isinstance(listed, Collection):  # Some languages have a property there.
                words.update(word.casefold() for word in listed if isinstance(word, str))
    return frozenset(words)
