"""Whether single words are people's names. Their spelling cannot tell, so lists of names must."""

import pkgutil
from collections.abc import Collection
from functools import cache
from importlib import import_module

import pandas as pd

from causynth.profiling.forms import MAX_ABBREVIATION_LENGTH, inspected

LISTS = ("first_names", "last_names", "last_names_female", "last_names_male")
"""Of each of Faker's languages."""
MIN_KNOWN_SHARE = 1 / 3
"""The lists hold about half the surnames in public tables, and a quarter of the names of places."""


def are_known_names(labels: pd.Series) -> bool:
    words = inspected(labels).str.casefold()
    is_abbreviation = (words.str.len() <= MAX_ABBREVIATION_LENGTH) & words.str.isascii()
    return bool((words.isin(_known_names()) & ~is_abbreviation).mean() >= MIN_KNOWN_SHARE)


@cache
def _known_names() -> frozenset[str]:
    people = import_module("faker.providers.person")
    names: set[str] = set()
    for language in pkgutil.iter_modules(people.__path__):
        provider = import_module(f"{people.__name__}.{language.name}").Provider
        for title in LISTS:
            listed = getattr(provider, title, ())
            if isinstance(listed, Collection):  # One language has a property there.
                names.update(name.casefold() for name in listed)
    return frozenset(names)
