"""What users say about their table: what its columns are and which rules hold."""

import datetime
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from causynth.errors import find_column
from causynth.records import Name
from causynth.settings import Settings

Kind: TypeAlias = Literal[
    "integer", "decimal", "category", "boolean", "date", "timestamp", "id", "text"
]
REPLACED_KINDS: tuple[Kind, ...] = ("id", "text")
"""The kinds whose real values are never learned or released."""
Limit: TypeAlias = float | datetime.date | datetime.datetime


class Bounds(Settings):
    min: Limit | None = None
    max: Limit | None = None


class Inequality(Settings):
    left: Name
    op: Literal["<", "<=", "==", ">", ">="] = "<="
    right: Name
    plus: float = Field(0.0, description="Added to the right side. Dates count in days.")


class Conditional(Settings):
    """A column is given a value, a list, a range `{min, max}`, or `{not: VALUE or LIST}`."""

    when: dict[Name, Any] = Field(min_length=1, description="The rows that the rule is about.")
    then: dict[Name, Any] = Field({}, description="What their cells must be.")
    holds: Inequality | None = Field(None, description="A comparison that holds in them.")

    @model_validator(mode="after")
    def _has_a_consequence(self) -> Self:
        if not (self.then or self.holds):
            raise ValueError('give "then" or "holds"')
        return self


class Combinations(Settings):
    columns: list[Name] = Field(min_length=2)
    allowed: list[list[Any]] = Field(min_length=1, description="Each has a level of each column.")

    @model_validator(mode="after")
    def _has_a_level_of_each(self) -> Self:
        if any(len(levels) != len(self.columns) for levels in self.allowed):
            raise ValueError(f'each list under "allowed" needs {len(self.columns)} levels')
        return self


class Formula(Settings):
    """`times` × (a weighted sum, a product of powers, or a logarithm) + `plus`.

    Dates count in days.
    """

    sum: dict[Name, float] = Field({}, description="Columns and their weights.")
    product: dict[Name, float] = Field({}, description="Columns and their powers.")
    log: dict[Name, float] = Field(
        {}, description="A column, and what is added to it before the logarithm."
    )
    times: float = 1.0
    plus: float = 0.0

    @model_validator(mode="after")
    def _one_operation(self) -> Self:
        operations = [terms for terms in (self.sum, self.product, self.log) if terms]
        if len(operations) != 1:
            raise ValueError('give one of "sum", "product" and "log"')
        return self


class Rules(Settings):
    bounds: dict[Name, Bounds] = Field({}, description="The least and greatest value of a column.")
    inequalities: list[Inequality] = Field([], description="Comparisons between two columns.")
    derived: dict[Name, Formula] = Field({}, description="Columns that are computed from others.")
    if_then: list[Conditional] = Field([], description="Rules that hold under a condition.")
    combinations: list[Combinations] = Field([], description="The levels that may meet.")
    ignore: list[list[Name]] = Field(
        [], description="Sets of columns whose found rules and formulas are struck out."
    )


class TableSettings(Settings):
    kinds: dict[Name, Kind] = Field({}, description="Overrides of the inferred column kinds.")
    missing: dict[Name, list[float | str]] = Field(
        {}, description="Values that mean missing, by column."
    )
    person: Name | list[Name] | None = Field(
        None,
        description="The column, or the columns together, that tell whose a row is. "
        "[] if no one has several.",
    )
    rules: Rules = Field(Rules(), description="Rules that hold in every row.")
    min_people: int = Field(5, ge=1, description="A value held by fewer people is not released.")

    def person_on(self, columns: Iterable[Name]) -> list[Name] | None:
        """The declared `person`, under the table's own spelling of its names."""
        names = as_list(self.person)
        if names is None:
            return None
        columns = list(columns)
        return [find_column(name, columns, "person") for name in names]


def as_list(names: Name | list[Name] | None) -> list[Name] | None:
    if names is None or isinstance(names, list):
        return names
    return [names]


def one_or_list(names: Sequence[Name]) -> Name | list[Name]:
    """Names as a user writes them: a single one needs no list."""
    return names[0] if len(names) == 1 else list(names)


def as_categories(names: Iterable[Name]) -> dict[Name, Kind]:
    """The `kinds` that the keyword `categorical` stands for."""
    if isinstance(names, str):
        names = [names]
    return dict.fromkeys(names, "category")
