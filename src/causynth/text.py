"""Showing users' text, such as a column's name, as text."""

import re
from collections.abc import Iterable
from typing import Any


def spreadsheet_text(cell: Any) -> Any:
    """A CSV cell that a spreadsheet shows as text instead of running it as a formula."""
    is_formula = isinstance(cell, str) and re.match(r"[=@\t\r]|[-+](?![\d.]*$)", cell)
    return f"'{cell}" if is_formula else cell


def quoted(names: Iterable[object]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def printable(text: object) -> str:
    """Text that cannot move a cursor, recolour a screen or break an image."""
    return "".join(character if character.isprintable() else "�" for character in str(text))
