"""What users say about how to read their table."""

from typing import Literal

from pydantic import Field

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
    header: bool = Field(
        False, description="Whether the first row is the header, even if it looks like the others."
    )
    max_rows: int = Field(
        1_000_000,
        ge=MIN_INPUT_ROWS,
        description="A longer input is sampled down to this many rows, in whole people.",
    )
