"""What users say about how to read their table."""

import codecs
from typing import Literal

from pydantic import Field, field_validator

from causynth.data.limits import MIN_INPUT_ROWS
from causynth.settings import Settings


class ReadSettings(Settings):
    sheet: str | None = Field(None, description="The sheet to read, if the workbook has several.")
    query: str | None = Field(None, description="The SQL query, if the input is a SQLAlchemy URL.")
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, if it is ambiguous."
    )
    date_format: str | None = Field(
        None, description="How ambiguous dates are spelled, such as %d/%m/%Y."
    )
    latest_year: int | None = Field(
        None, ge=1700, le=2200, description="The latest that a two-digit year may stand for."
    )
    encoding: str | None = Field(
        None, description="Such as cp1250, if it is not UTF-8, UTF-16 or Windows-1252."
    )
    header: bool = Field(
        False, description="Whether the first row is the header, even if it looks like the others."
    )
    max_rows: int = Field(
        1_000_000,
        ge=MIN_INPUT_ROWS,
        description="A longer input is sampled down to this many rows, in whole people.",
    )

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            codecs.lookup(encoding or "utf-8")
        except LookupError:
            raise ValueError("no encoding has this name. Try one such as cp1250") from None
        return encoding
