"""The errors that causynth raises. Their messages name columns and lines, and never quote a cell."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral
from typing import TypeVar

from pydantic import ValidationError

from causynth.credentials import without_secrets

T = TypeVar("T")

_PLAINER = {"list_type": "this takes a list, such as [a, b]", "missing": "this setting is needed"}


class CausynthError(Exception):
    """The base of all errors whose message is safe to log."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_secrets(message))


class InputError(CausynthError, ValueError):
    """The table, graph or settings cannot be used as they are."""


class HeldError(CausynthError):
    """The gate did not release the synthetic table."""


def suggestion(name: object, options: Iterable[object]) -> str:
    close = get_close_matches(str(name), [str(option) for option in options], n=1)
    return f' Did you mean "{close[0]}"?' if close else ""


def find_column(name: object, columns: Iterable[T], where: str) -> T:
    """The column that a user's setting names, allowing for letter case if that leaves one choice."""
    columns = list(columns)
    for spelling in (str, lambda text: str(text).strip().casefold()):
        matches = [column for column in columns if spelling(column) == spelling(name)]
        if len(matches) == 1:
            return matches[0]
    is_list = "," in str(name) and {part.strip() for part in str(name).split(",")} <= set(
        map(str, columns)
    )
    hint = " Name each column on its own." if is_list else suggestion(name, columns)
    raise InputError(f'{where}: no column "{name}" in the table.{hint}')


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
        faults = []
        for fault in error.errors(include_input=False):
            setting = ".".join(map(str, fault["loc"]))
            message = _PLAINER.get(fault["type"], fault["msg"].removeprefix("Value error, "))
            faults.append(
                f"{setting}: " * bool(setting) + message + "." * (not message.endswith((".", "?")))
            )
        raise InputError(f"{where}: {' '.join(faults)}") from None
