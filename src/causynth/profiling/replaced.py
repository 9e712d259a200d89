"""Telling the user which columns are replaced, and not learned."""

from collections.abc import Iterator

from causynth.data.schema import Schema
from causynth.text import quoted


def replaced_columns(schema: Schema) -> str:
    """A sentence that names them all, or none."""
    names = replaced_names(schema)
    if not names:
        return ""
    return (
        f"Replaced by fresh ids or placeholders, and not learned: {quoted(names)}. "
        'To learn one, give it another kind under "kinds".'
    )


def replaced_names(schema: Schema) -> list[str]:
    return list(_replaced(schema, prefix="", inherited=set()))


def _replaced(schema: Schema, prefix: str, inherited: set[object]) -> Iterator[str]:
    for column in schema.columns:
        if column.is_replaced and column.name not in inherited:
            yield f"{prefix}{column.name}"
    for name, link in schema.linked.items():
        yield from _replaced(link.table, f"{name}.", set(link.renamed.values()))
