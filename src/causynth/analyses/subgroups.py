"""The parts of the two tables within which an effect is compared."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from causynth.analyses.contrasts import compared_levels
from causynth.data.columns import Column
from causynth.data.comparable import ComparedColumns
from causynth.data.dataset import Dataset
from causynth.errors import InputError
from causynth.records import Name


class Subgroup(NamedTuple):
    label: str | None
    """None for everyone."""
    real: Dataset
    synthetic: Dataset


def subgroup_columns(compared: ComparedColumns, names: Sequence[Name]) -> list[Column]:
    columns = [compared.columns[compared.position(name, "gate.subgroups")] for name in names]
    for column in columns:
        if column.span:
            raise InputError(f'gate.subgroups: "{column.name}" is a number. Name a category.')
    return columns


def subgroups_of(real: Dataset, synthetic: Dataset, names: Sequence[Name]) -> Iterator[Subgroup]:
    """Everyone, and then the rows of each level of the named columns."""
    yield Subgroup(None, real, synthetic)
    for column in subgroup_columns(real.compared, names):
        for level in compared_levels(real, column):
            yield Subgroup(
                label=f"{column.name} = {column.label(level)}",
                real=real.take(real.cells(column.name) == level),
                synthetic=synthetic.take(synthetic.cells(column.name) == level),
            )
