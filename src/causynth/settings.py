"""The base of the records that users write."""

from typing import Any

from pydantic import model_validator

from causynth.errors import suggestion
from causynth.records import Record


class Settings(Record):
    @model_validator(mode="before")
    @classmethod
    def _name_unknown_settings(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f'unknown setting "{key}".{suggestion(key, cls.model_fields)}')
        return given
