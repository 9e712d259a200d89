"""A run's settings beyond the library's: where data comes from, and what is written."""

import datetime
from collections.abc import Mapping
from typing import Self

from pydantic import Field, model_validator

from causynth.checks.settings import GateSettings
from causynth.data.limits import MAX_SAMPLE_ROWS
from causynth.data.settings import LinkedSettings
from causynth.discovery.stability import STABILITY_SECONDS
from causynth.reading.settings import ReadSettings
from causynth.reading.writing import Format
from causynth.records import Name
from causynth.settings import Settings
from causynth.synthesis.recipe import Recipe

Cell = bool | int | float | str | datetime.date | datetime.datetime | None


class SourceSettings(Settings):
    input: str = Field(description="A table's file, a folder of Parquet, or a SQLAlchemy URL.")
    read: ReadSettings = Field(ReadSettings(), description="How to read the input.")
    password_env: str | None = Field(
        None, description="The environment variable with the database password."
    )
    password_block: str | None = Field(
        None, description="The Prefect Secret block with the database password."
    )


class LinkedSource(LinkedSettings):
    input: str = Field(description="A file, a folder or a SQLAlchemy URL, as for the main table.")
    read: ReadSettings = Field(ReadSettings(), description="How to read it.")


class Request(Settings):
    naming = ["do", "given", "counterfactual"]

    rows: int | None = Field(
        None,
        ge=1,
        le=MAX_SAMPLE_ROWS,
        description="Rows to make. By default, as many people as the input has.",
    )
    people: int | None = Field(
        None, ge=1, le=MAX_SAMPLE_ROWS, description="Whole people to make, in place of rows."
    )
    datasets: int = Field(
        1, ge=1, le=100, description="How many synthetic tables to make from the one model."
    )
    format: Format = Field("parquet", description="The format of the released table.")
    do: dict[Name, Cell] = Field(
        {}, description="Release rows under this intervention, such as {treat: 1}."
    )
    given: dict[Name, Cell | list[Cell] | dict[str, Cell]] = Field(
        {},
        description="Release only rows with these values, lists of values, or {min, max} ranges.",
    )
    counterfactual: dict[Name, Cell] = Field(
        {},
        description="Write each real row as it would be under this intervention, to the "
        "private folder.",
    )

    @model_validator(mode="after")
    def _one_amount(self) -> Self:
        if self.rows and self.people:
            raise ValueError('set "rows" or "people", and not both')
        return self

    @property
    def asks_question(self) -> bool:
        """Whether the released rows differ from the real ones on purpose."""
        return bool(self.do or self.given)


class RunSettings(Recipe, Request, SourceSettings):
    naming = ["gate"]

    linked: Mapping[str, LinkedSource] = Field({}, description="Child tables, by name.")
    graph: str | None = Field(
        None, description="A graph file. Without one, a graph is found in the data."
    )
    expectations: str | None = Field(
        None, description="A Great Expectations suite (JSON) that both tables must meet."
    )
    stability_seconds: float = Field(
        STABILITY_SECONDS, ge=0, description="The time budget for the edges' stability; 0 skips it."
    )
    gate: GateSettings = Field(GateSettings(), description="What a table must pass to be released.")
