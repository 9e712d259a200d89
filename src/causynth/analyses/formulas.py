"""Formulas such as `died ~ arm * age + log(bili)`. They are parsed as data, and never evaluated."""

import re
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from causynth.errors import InputError

AS_CATEGORY = "C"
FUNCTIONS = {"log": np.log, "log1p": np.log1p, "sqrt": np.sqrt, "square": np.square}
MAX_CROSSED = 4
"""The factors of one product. `*` doubles the terms with each, and no reader follows more."""

_NAME = r"`[^`]+`|[\w.]+"
_FACTOR = re.compile(rf"(?P<function>\w+)\(\s*(?P<argument>{_NAME})\s*\)|(?P<name>{_NAME})")
_GROUPING = re.compile(rf"\+\s*\(\s*(?:1\s*\+)?(?P<slope>[^|]+)\|\s*(?P<group>{_NAME})\s*\)\s*$")


class Factor(NamedTuple):
    column: str
    function: str | None = None

    def __str__(self) -> str:
        return f"{self.function}({self.column})" if self.function else self.column


Term: TypeAlias = tuple[Factor, ...]
"""The product of its factors."""


class Grouping(NamedTuple):
    """`(1 | id)` or `(day | id)`, as in R's lme4."""

    column: str
    slope: Factor | None


@dataclass(frozen=True)
class Formula:
    response: Factor
    terms: list[Term]
    instruments: list[Term] | None
    """What follows a `|`, as in R's ivreg: the instruments, and the terms that need none."""
    grouping: Grouping | None = None


def parse_formula(text: str) -> Formula:
    if found := _GROUPING.search(text):
        slope = None if found["slope"].strip() == "1" else _factor(found["slope"])
        grouping = Grouping(found["group"].strip("`"), slope)
        return replace(_parsed(text[: found.start()]), grouping=grouping)
    return _parsed(text)


def _parsed(text: str) -> Formula:
    sides = _split(text, "~")
    if len(sides) != 2:
        raise InputError('a formula has one "~", as in "y ~ a + b".')
    parts = _split(sides[1], "|")
    if len(parts) > 2:
        raise InputError('a formula has at most one "|".')
    response = _factor(sides[0])
    terms = _terms(parts[0])
    if (response,) in terms:
        raise InputError(f"{response} is on both sides of the formula.")
    if len(parts) == 1:
        return Formula(response, terms, instruments=None)
    # A term that is on both sides of the bar is spelled alike there.
    spelling = {frozenset(term): term for term in terms}
    instruments = [spelling.get(frozenset(term), term) for term in _terms(parts[1])]
    return Formula(response, terms, instruments)


def _terms(text: str) -> list[Term]:
    """Each once, the main effects first."""
    terms: dict[frozenset[Factor], Term] = {}
    for summand in _split(text, "+"):
        is_intercept = summand.strip() == "1"
        for term in [] if is_intercept else _crossed(summand):
            terms.setdefault(frozenset(term), term)
    return sorted(terms.values(), key=len)


def _crossed(text: str) -> list[Term]:
    """`a * b` is `a + b + a:b`."""
    parts = [[_factor(name) for name in _split(part, ":")] for part in _split(text, "*")]
    if sum(map(len, parts)) > MAX_CROSSED:
        raise InputError(f"a product has at most {MAX_CROSSED} factors.")
    terms = []
    for size in range(1, len(parts) + 1):
        for chosen in combinations(parts, size):
            factors = [factor for part in chosen for factor in part]
            terms.append(tuple(dict.fromkeys(factors)))
    return terms


def _factor(text: str) -> Factor:
    found = _FACTOR.fullmatch(text.strip())
    function = found["function"] if found else None
    if found is None or function not in (None, AS_CATEGORY, *FUNCTIONS):
        known = ", ".join([*FUNCTIONS, AS_CATEGORY])
        raise InputError(
            f'"{text.strip()}" is not understood. A formula has column names, + : * and the '
            f"functions {known}. Put a name with other signs between backticks."
        )
    name = found["argument"] or found["name"]
    return Factor(name.strip("`"), function)


def _split(text: str, sign: str) -> list[str]:
    """At each sign that is not between backticks."""
    pieces = [""]
    is_quoted = False
    for character in text:
        if character == "`":
            is_quoted = not is_quoted
        if character == sign and not is_quoted:
            pieces.append("")
        else:
            pieces[-1] += character
    return pieces
