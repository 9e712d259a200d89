"""The base of the records that users write."""

from typing import Any, Self

from pydantic import model_validator

from causynth.errors import suggestion
from causynth.records import Record


class Settings(Record):
    @classmethod
    def part_of(cls, wider: "Settings") -> Self:
        """These settings alone, from a subclass that has more."""
        return cls(**{name: getattr(wider, name) for name in cls.model_fields})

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
