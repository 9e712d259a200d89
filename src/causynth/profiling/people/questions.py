"""What the user is asked where the values cannot tell people from groups."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd

from causynth.data.columns import OTHER, Column
from causynth.data.settings import Kind, TableSettings, one_or_list
from causynth.errors import InputError
from causynth.profiling.forms import MEASURED_FORMS
from causynth.profiling.keys import Key
from causynth.profiling.known_names import DOUBTFUL_SHARE, known_share
from causynth.profiling.people.units import Unit
from causynth.records import Name
from causynth.text import quoted, yaml_text

MAX_QUOTED_KEYS = 6
MAX_QUOTED_TRAITS = 3
"""The columns that a question names: enough to know the unit by, and few enough to read."""

Settings = TypeVar("Settings", bound=TableSettings)
Result = TypeVar("Result")


@dataclass(frozen=True)
class Question:
    doubt: str
    columns: list[Name]
    as_groups: dict[Name, Kind]
    person: Name | list[Name] | None = None
    """If they may be the table's own people. Other people's names need only be replaced."""

    @property
    def as_replaced(self) -> dict[Name, Kind]:
        return dict.fromkeys(self.columns, "text")

    def __str__(self) -> str:
        as_people = f"person: {yaml_text(self.person)}"
        if self.person is None:
            as_people = f"kinds: {yaml_text(self.as_replaced)}"
        return (
            f"{self.doubt} Add one line to the job file: `{as_people}` for people, "
            f"or `kinds: {yaml_text(self.as_groups)}` for groups."
        )


class UnsureError(InputError):
    question: Question

    @classmethod
    def asking(cls, question: Question) -> "UnsureError":
        error = cls(str(question))
        error.question = question
        return error


def assuming_people(
    attempt: Callable[[Settings], Result], settings: Settings
) -> tuple[Result, list[Question]]:
    """The result once each question has its safer answer, and the questions."""
    questions: list[Question] = []
    while True:
        try:
            return attempt(settings), questions
        except UnsureError as error:
            question = error.question
        questions.append(question)
        if question.person is None:
            kinds = {**settings.kinds, **question.as_replaced}
            settings = settings.model_copy(update={"kinds": kinds})
        else:
            settings = settings.model_copy(update={"person": question.person})


def about_units(units: Sequence[Unit]) -> Question:
    """The likeliest people come first in `units`. Either answer settles them all."""
    as_groups: dict[Name, Kind] = {}
    for unit in units:
        as_groups |= _kinds_as_groups(unit)
    columns = [name for unit in units for name in unit.names]
    return Question(_doubt(units[0]), columns, as_groups, one_or_list(units[0].lead.names))


def ask_about_names(
    columns: Mapping[Name, Column], keys: Sequence[Key], vouched: Collection[Name]
) -> None:
    """If labels that would be released may be names. Smith and Rossi are spelled as towns are."""
    doubtful = [
        key.name for key in keys if key.name not in vouched and _may_name(key, columns[key.name])
    ]
    if doubtful:
        doubt = (
            f"Many labels of {quoted(doubtful)} are known as names. The values do not tell whether "
            "those are people, who must be hidden, or groups, which may be named."
        )
        raise UnsureError.asking(Question(doubt, doubtful, dict.fromkeys(doubtful, "category")))


def _may_name(key: Key, column: Column) -> bool:
    """A long list in which a few labels hold most rows is one of brands or places."""
    is_popular_choice = key.has_many_levels and key.is_lopsided
    if not (column.labels and key.may_be_names) or is_popular_choice:
        return False
    released = pd.Series([label for label in column.labels if label != OTHER], dtype=str)
    return known_share(released) >= DOUBTFUL_SHARE


def _doubt(unit: Unit) -> str:
    key_names = quoted(unit.names[:MAX_QUOTED_KEYS])
    sets = f"{unit.lead.n_levels:,} sets by {key_names}"
    traits = [key.name for key in unit.traits if key.name not in unit.names]
    if traits:
        sets += f", each with its own {quoted(traits[:MAX_QUOTED_TRAITS])}"
    return (
        f"The rows fall into {sets}. The values do not tell whether those are people, "
        "who must be hidden, or groups, which may be named."
    )


def _kinds_as_groups(unit: Unit) -> dict[Name, Kind]:
    """What a user would declare to say that these are groups."""
    group_labels = [key for key in unit.keys if key.is_headed_as_group]
    label = group_labels[0] if group_labels else unit.lead
    kind: Kind = "category"
    if label.form in MEASURED_FORMS and not label.is_whole:
        kind = "date" if label.is_time else "decimal"
    return dict.fromkeys(label.names, kind)
