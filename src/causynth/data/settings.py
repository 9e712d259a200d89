"""What users say about their table: what its columns are and which rules hold."""

import datetime
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from causynth.data.links import MAIN_TABLE
from causynth.errors import find_column
from causynth.records import Name
from causynth.settings import Settings
from causynth.text import quoted

Kind: TypeAlias = Literal[
    "integer", "decimal", "category", "boolean", "date", "timestamp", "id", "text"
]
REPLACED_KINDS: tuple[Kind, ...] = ("id", "text")
"""The kinds whose real values are never learned or released."""
RELEASED_FILES = (MAIN_TABLE, "graph", "report", "manifest")
Limit: TypeAlias = float | datetime.date | datetime.datetime


class Bounds(Settings):
    min: Limit | None = None
    max: Limit | None = None


class Inequality(Settings):
    naming = ["left", "right"]

    left: Name
    op: Literal["<", "<=", "==", ">", ">="] = "<="
    right: Name
    plus: float = Field(0.0, description="Added to the right side. Dates count in days.")


class Conditional(Settings):
    """A column is given a value, a list, a range `{min, max}`, or `{not: VALUE or LIST}`."""

    naming = ["when", "then", "holds"]

    when: dict[Name, Any] = Field(min_length=1, description="The rows that the rule is about.")
    then: dict[Name, Any] = Field({}, description="What their cells must be.")
    holds: Inequality | None = Field(None, description="A comparison that holds in them.")

    @model_validator(mode="after")
    def _has_a_consequence(self) -> Self:
        if not (self.then or self.holds):
            raise ValueError('give "then" or "holds"')
        return self


class Combinations(Settings):
    naming = ["columns"]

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

    naming = ["sum", "product", "log"]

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
    naming = ["bounds", "inequalities", "derived", "if_then", "combinations", "ignore"]

    bounds: dict[Name, Bounds] = Field({}, description="The least and greatest value of a column.")
    inequalities: list[Inequality] = Field([], description="Comparisons between two columns.")
    derived: dict[Name, Formula] = Field({}, description="Columns that are computed from others.")
    if_then: list[Conditional] = Field([], description="Rules that hold under a condition.")
    combinations: list[Combinations] = Field([], description="The levels that may meet.")
    ignore: list[list[Name]] = Field(
        [], description="Sets of columns whose found rules and formulas are struck out."
    )


class ColumnSettings(Settings):
    """What may be said of the main table, and of each linked one."""

    naming = ["kinds", "missing", "rules", "time"]

    kinds: dict[Name, Kind] = Field({}, description="Overrides of the inferred column kinds.")
    missing: dict[Name, list[float | str]] = Field(
        {}, description="Values that mean missing, by column."
    )
    rules: Rules = Field(Rules(), description="Rules that hold in every row.")
    time: Name | Annotated[list[Name], Field(max_length=0)] | None = Field(
        None, description="The column that orders a person's rows. [] if they have no order."
    )

    def time_on(self, columns: Iterable[Name]) -> list[Name] | None:
        """None unless `time` is declared. Otherwise its column, or none."""
        names = as_list(self.time)
        return names and [find_column(names[0], columns, "time")]


class LinkedSettings(ColumnSettings):
    key: Name = Field(description="The column that names each row's parent.")
    parent: str | None = Field(None, description="A linked table. By default, the main one.")
    parent_key: Name | None = Field(None, description="The key's name there, if it differs.")


class TableSettings(ColumnSettings):
    naming = ["person", "cluster"]

    person: Name | list[Name] | None = Field(
        None,
        description="The column, or the columns together, that tell whose a row is. "
        "[] if no one has several.",
    )
    cluster: Name | None = Field(
        None, description="The column of the groups that people are in, such as practices."
    )
    linked: Mapping[str, LinkedSettings] = Field({}, description="Child tables, by name.")
    min_people: int = Field(5, ge=1, description="A value held by fewer people is not released.")

    @model_validator(mode="after")
    def _links_make_a_tree(self) -> Self:
        """A table's name becomes a file's."""
        earlier: list[str] = []
        for name, settings in self.linked.items():
            taken = map(str.lower, [*RELEASED_FILES, *earlier])
            if name.lower() in taken or not re.fullmatch(r"\w+", name):
                raise ValueError(
                    "a linked table needs a name of its own, of letters, digits and _, other than "
                    + quoted(RELEASED_FILES)
                )
            if settings.parent not in (None, *earlier):
                raise ValueError(f'the parent of "{name}" must be a linked table listed before it')
            earlier.append(name)
        return self

    def of_linked(self, name: str) -> "TableSettings":
        """A linked table's rows go together by their key, as a person's do."""
        own = self.linked[name]
        fields = dict(ColumnSettings.part_of(own))
        return TableSettings(person=own.key, min_people=self.min_people, **fields)

    def cluster_on(self, columns: Iterable[Name]) -> Name | None:
        return None if self.cluster is None else find_column(self.cluster, columns, "cluster")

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
