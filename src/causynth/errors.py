"""The errors that causynth raises. They name columns and lines, and never quote a cell."""

import errno
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice
from numbers import Integral
from typing import Any, TypeVar

from pydantic import ValidationError

from causynth.credentials import without_secrets

T = TypeVar("T")
V = TypeVar("V")

MAX_REPORTED_NAMES = 30
"""In one message. More mean another table, and would bury the rest of it."""

_PLAINER_MESSAGES = {
    "list_type": "this takes a list, such as [a, b]",
    "missing": "this setting is needed",
}
"""By the type of pydantic's error."""


class CausynthError(Exception):
    """The base of all errors whose message is safe to log."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_secrets(message))


class InputError(CausynthError, ValueError):
    """The table, graph or settings cannot be used as they are."""


class HeldError(CausynthError):
    """The gate did not release the synthetic table."""


def full_disk(error: BaseException) -> CausynthError | None:
    """The message for an error that a full disk caused."""
    if getattr(error, "errno", None) not in (errno.ENOSPC, errno.EDQUOT):
        return None
    return CausynthError(
        'The disk is full, or its quota is used up. Free some space, as "causynth prune" does, '
        "and run the job again."
    )


def suggestion(name: object, options: Iterable[object]) -> str:
    """A sentence to add to a message, if one of the options is spelled nearly like the name."""
    close = get_close_matches(str(name), [str(option) for option in options], n=1)
    return f' Did you mean "{close[0]}"?' if close else ""


def find_column(name: object, columns: Iterable[T], where: str) -> T:
    """The column that a setting names, allowing for letter case if that leaves one choice."""
    columns = list(columns)
    refuse_unknown_columns([(where, name)], columns)
    return _matches(name, columns)[0]


def by_column(declared: Mapping[Any, V], columns: Iterable[T]) -> dict[T, V]:
    """What is declared of these columns. A name that is none of them is left to a later check."""
    columns = list(columns)
    return {each: value for name, value in declared.items() for each in _matches(name, columns)}


def refuse_unknown_columns(named: Iterable[tuple[str, object]], columns: Iterable[object]) -> None:
    """All at once. Each name comes after the setting that has it."""
    columns = list(columns)
    unknown = dict.fromkeys(each for each in named if not _matches(each[1], columns))
    lines = []
    for where, name in islice(unknown, MAX_REPORTED_NAMES):
        is_list = _lists_columns(str(name), columns)
        hint = " Name each column on its own." if is_list else suggestion(name, columns)
        lines.append(f'{where}: no column "{name}" in the table.{hint}')
    if len(unknown) > len(lines):
        lines.append(f"{len(unknown) - len(lines):,} more names are unknown too.")
    if lines:
        raise InputError("\n".join(lines))


def _matches(name: object, columns: list[T]) -> list[T]:
    """The one column of that name, or none."""
    for spelling in (str, _loose_spelling):
        wanted = spelling(name)
        matches = [column for column in columns if spelling(column) == wanted]
        if len(matches) == 1:
            return matches
    return []


def _loose_spelling(name: object) -> str:
    return str(name).strip().casefold()


def _lists_columns(text: str, columns: Iterable[object]) -> bool:
    """Whether the text is several columns' names with commas between them."""
    parts = {part.strip() for part in text.split(",")}
    return "," in text and parts <= {str(column) for column in columns}


def checked_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError("The seed must be a whole number, 0 or more.")
    return seed


def check_choice(name: str, options: Collection[str], what: str) -> str:
    if name not in options:
        raise InputError(f'Unknown {what} "{name}". Choose from: {", ".join(options)}.')
    return name


@contextmanager
def settings_errors(where: str) -> Iterator[None]:
    """Turn pydantic's report into one message that does not repeat the offending value."""
    try:
        yield
    except ValidationError as error:
        sentences = [_sentence(fault) for fault in error.errors(include_input=False)]
        raise InputError(f"{where}: {' '.join(sentences)}") from None


@contextmanager
def naming(where: str) -> Iterator[None]:
    """Say in a refusal which of several tables it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _sentence(fault: Mapping[str, Any]) -> str:
    """One of pydantic's errors, after the setting that it is about."""
    if fault["type"] in _PLAINER_MESSAGES:
        message = _PLAINER_MESSAGES[fault["type"]]
    else:
        message = fault["msg"].removeprefix("Value error, ")
    if not message.endswith((".", "?")):
        message += "."
    setting = ".".join(str(part) for part in fault["loc"])
    return f"{setting}: {message}" if setting else message
