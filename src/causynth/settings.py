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
    def _name_unknown_settings(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                sections = {name: field.default for name, field in cls.model_fields.items()}
                homes = [
                    name
                    for name, each in sections.items()
                    if isinstance(each, Settings) and key in dict(each)
                ]
                hint = (
                    f' It belongs under "{homes[0]}".'
                    if homes
                    else suggestion(key, cls.model_fields)
                )
                raise ValueError(f'unknown setting "{key}".{hint}')
        return given
