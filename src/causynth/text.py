"""Showing users' text, such as a column's name, as text."""

import json
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

MAX_LISTED_NAMES = 8
"""In one sentence. More would bury it."""
SMALLEST_PLAIN_NUMBER = 1e-6
LARGEST_PLAIN_NUMBER = 1e12
LEAST_GROUPED_NUMBER = 10_000
"""Commas set its thousands apart. A year has none."""

_FORMULA_START = re.compile(r"[=@\t\r]|[-+](?![\d.]*$)")
"""A sign starts a formula too, unless only a number follows it."""


def spreadsheet_text(cell: Any) -> Any:
    """A CSV cell that a spreadsheet shows as text instead of running it as a formula."""
    is_formula = isinstance(cell, str) and _FORMULA_START.match(cell)
    return f"'{cell}" if is_formula else cell


def quoted(names: Iterable[object]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def listed(names: Sequence[object], most: int = MAX_LISTED_NAMES, counts_rest: bool = True) -> str:
    """The first few, quoted."""
    unlisted = len(names) - most
    first = quoted(names[:most])
    return f"{first} and {unlisted} more" if unlisted > 0 and counts_rest else first


def number_text(number: float, digits: int = 4) -> str:
    """With so many significant digits, and an exponent only where it would be very long."""
    if not SMALLEST_PLAIN_NUMBER <= abs(number) < LARGEST_PLAIN_NUMBER:
        return f"{number + 0.0:.{digits}g}"
    rounded = Decimal(f"{number:.{digits}g}")
    return format(rounded, ",f" if abs(rounded) >= LEAST_GROUPED_NUMBER else "f")


def printable(text: object) -> str:
    """Text that cannot move a cursor, recolour a screen or break an image."""
    return "".join(character if character.isprintable() else "�" for character in str(text))


def yaml_text(value: object) -> str:
    """JSON is YAML that no name can break out of."""
    if isinstance(value, dict):
        entries = [f"{yaml_text(key)}: {yaml_text(item)}" for key, item in value.items()]
        return "{" + ", ".join(entries) + "}"
    needs_escapes = not str(value).isprintable()
    return json.dumps(value, ensure_ascii=needs_escapes)
