"""Showing users' text, such as a column's name, as text."""

import json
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


def yaml_text(value: object) -> str:
    """JSON is YAML that no name can break out of."""
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{yaml_text(key)}: {yaml_text(each)}" for key, each in value.items())
            + "}"
        )
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
