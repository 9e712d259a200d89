"""The base of the records that users write."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

from pydantic import model_validator

from causynth.errors import suggestion
from causynth.records import Record


class Settings(Record):
    naming: ClassVar[list[str]] = []
    """The settings whose values, or whose keys, are names of the main table's columns."""

    @classmethod
    def part_of(cls, wider: "Settings") -> Self:
        """These settings alone, from a subclass that has more."""
        return cls(**{name: getattr(wider, name) for name in cls.model_fields})

    def named_columns(self) -> Iterator[tuple[str, object]]:
        """Each such name, after the setting that has it."""
        for kind in type(self).__mro__:
            for setting in vars(kind).get("naming", ()):
                for name in _names_in(getattr(self, setting)):
                    yield setting, name

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_settings(cls, written: Any) -> Any:
        if isinstance(written, dict):
            for key in written:
                if key not in cls.model_fields:
                    raise ValueError(f'unknown setting "{key}".{cls._hint_for(key)}')
        return written

    @classmethod
    def _hint_for(cls, key: object) -> str:
        """The section in which an unknown setting belongs, or else one that is spelled like it."""
        for name, field in cls.model_fields.items():
            section = field.default
            if isinstance(section, Settings) and key in dict(section):
                return f' It belongs under "{name}".'
        return suggestion(key, cls.model_fields)


def _names_in(value: object) -> Iterator[object]:
    if isinstance(value, Settings):
        yield from (name for _, name in value.named_columns())
    elif isinstance(value, dict):
        yield from value
        yield from _names_in([each for each in value.values() if isinstance(each, Settings)])
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _names_in(each)
    elif value is not None:
        yield value
