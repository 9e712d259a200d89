"""What the user declares about causes. `resolve_design` alone says what it means."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Annotated, Self, TypeAlias

from pydantic import Field, model_validator

from causynth.errors import InputError, find_column, refuse_unknown_columns
from causynth.records import Name
from causynth.settings import Settings

Level: TypeAlias = bool | int | float | str
EventSetting: TypeAlias = Name | Annotated[dict[Name, Level], Field(min_length=1, max_length=1)]
"""A column of yes and no, or a column and the level of it that is the event."""


class Declarations(Settings):
    naming = ["treatment", "outcome", "event", "covariates", "tiers", "required", "forbidden"]

    treatment: Name | None = Field(None, description="The column whose effect is studied.")
    outcome: Name | None = Field(None, description="The column that the treatment may affect.")
    event: EventSetting | None = Field(
        None, description="If the outcome is a censored time: whether it is the event's."
    )
    control: Level | None = Field(None, description="The arm that the others are compared with.")
    covariates: list[Name] | None = Field(
        None, description="Columns measured before the treatment."
    )
    randomized: bool = Field(False, description="Whether the treatment was assigned at random.")
    tiers: list[list[Name]] = Field(
        [], description="Groups of columns, from the earliest to the latest."
    )
    required: list[tuple[Name, Name]] = Field(
        [], description="Edges (cause, effect) that must be present."
    )
    forbidden: list[tuple[Name, Name]] = Field(
        [], description="Edges (cause, effect) that must be absent."
    )

    @model_validator(mode="after")
    def _needs_treatment(self) -> Self:
        speaks_of_treatment = self.randomized or self.covariates or self.outcome is not None
        if speaks_of_treatment and self.treatment is None:
            raise ValueError(
                '"outcome", "covariates" and "randomized" need a "treatment". In a study without '
                'one, name its regression or its Cox model under "analyses"'
            )
        if self.outcome is None and (self.event is not None or self.control is not None):
            raise ValueError('"event" and "control" need a "treatment" and an "outcome"')
        return self

    @property
    def event_column(self) -> Name | None:
        return next(iter(self.event)) if isinstance(self.event, dict) else self.event

    @property
    def studied(self) -> list[Name]:
        """The treatment, the outcome and its event, as far as they are named."""
        names = (self.treatment, self.outcome, self.event_column)
        return [name for name in names if name is not None]

    def on_columns(self, columns: Sequence[Name]) -> Self:
        """The same declarations under the table's own spelling of its names."""
        refuse_unknown_columns(self.named_columns(), columns)
        settings = [
            name for name in Declarations.model_fields if name not in ("randomized", "control")
        ]
        respelled = {
            setting: _respelled(getattr(self, setting), columns, setting) for setting in settings
        }
        declarations = self.model_copy(update=respelled)
        roles = [*declarations.studied, *(declarations.covariates or ())]
        _refuse_repeats(roles, "treatment, outcome, event and covariates")
        _refuse_repeats(chain.from_iterable(declarations.tiers), "tiers")
        return declarations


def _respelled(names: object, columns: Sequence[Name], setting: str) -> object:
    """A name, or nested lists and pairs of names, as the table spells them."""
    if names is None:
        return None
    if isinstance(names, dict):
        return {find_column(name, columns, setting): level for name, level in names.items()}
    if isinstance(names, list | tuple):
        return type(names)(_respelled(name, columns, setting) for name in names)
    return find_column(names, columns, setting)


def _refuse_repeats(names: Iterable[Name], among: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f'"{name}" is named twice among the {among}. Name it once.')
