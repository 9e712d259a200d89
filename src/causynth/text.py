"""Showing users' text, such as a column's name, as text."""

import json
import re
from collections.abc import Iterable
from typing import Any

_FORMULA_START = re.compile(r"[=@\t\r]|[-+](?![\d.]*$)")
"""A sign starts a formula too, unless only a number follows it."""


def spreadsheet_text(cell: Any) -> Any:
    """A CSV cell that a spreadsheet shows as text instead of running it as a formula."""
    is_formula = isinstance(cell, str) and _FORMULA_START.match(cell)
    return f"'{cell}" if is_formula else cell


def quoted(names: Iterable[object]) -> str:
    return ", ".join(f'"{name}"' for name in names)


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
