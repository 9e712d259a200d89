"""What the user declares about causes. `resolve_design` alone says what it means."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Self

from pydantic import Field, model_validator

from causynth.errors import InputError, find_column
from causynth.records import Name
from causynth.settings import Settings


class Declarations(Settings):
    treatment: Name | None = Field(None, description="The column whose effect is studied.")
    outcome: Name | None = Field(None, description="The column that the treatment may affect.")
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
            raise ValueError('"outcome", "covariates" and "randomized" need a "treatment"')
        return self

    @property
    def studied(self) -> list[Name]:
        """The treatment and the outcome, as far as they are named."""
        return [name for name in (self.treatment, self.outcome) if name is not None]

    def on_columns(self, columns: Sequence[Name]) -> Self:
        """The same declarations under the table's own spelling of its names."""
        settings = [setting for setting in Declarations.model_fields if setting != "randomized"]
        respelled = {
            setting: _respelled(getattr(self, setting), columns, setting) for setting in settings
        }
        declarations = self.model_copy(update=respelled)
        roles = [*declarations.studied, *(declarations.covariates or ())]
        _refuse_repeats(roles, "treatment, outcome and covariates")
        _refuse_repeats(chain.from_iterable(declarations.tiers), "tiers")
        return declarations


def _respelled(names: object, columns: Sequence[Name], setting: str) -> object:
    """A name, or nested lists and pairs of names, as the table spells them."""
    if names is None:
        return None
    if isinstance(names, list | tuple):
        return type(names)(_respelled(name, columns, setting) for name in names)
    return find_column(names, columns, setting)


def _refuse_repeats(names: Iterable[Name], among: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f'"{name}" is named twice among the {among}. Name it once.')
