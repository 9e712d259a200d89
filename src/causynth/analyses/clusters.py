"""Which rows are independent evidence of a treatment's effect."""

import numpy as np
import pandas as pd

from causynth.data.columns import OTHER, Column
from causynth.data.dataset import Dataset
from causynth.records import Array, Name

MIN_GROUPS_PER_ARM = 4
"""Fewer levels are more likely the arms of a factorial trial, or doses, than sampled groups."""


def assigned_group(dataset: Dataset, treatment: Name, outcome: Name) -> Name | None:
    """The category whose whole groups were given one treatment each, as in a cluster trial.

    Errors must be clustered at the level at which the treatment was assigned. Of nested groups,
    such as classes within schools, that is the widest.
    """
    doses = dataset.cells(treatment)
    is_dose = dataset.schema.named[treatment].span is not None
    candidates = [
        column
        for column in dataset.compared.columns
        if column.span is None and column.name not in (treatment, outcome)
    ]
    for column in sorted(candidates, key=lambda column: len(column.points)):
        if _fixes_treatment(_groups(dataset, column), doses, is_dose):
            return column.name
    return None


def clusters_of(dataset: Dataset, group: Name | None) -> Array:
    """Each row's cluster: its level of the `group` if it has one, or else its person."""
    if group is None:
        return dataset.people
    groups = _groups(dataset, dataset.schema.named[group])
    return np.where(groups >= 0, dataset.n_people + groups, dataset.people)


def _groups(dataset: Dataset, column: Column) -> Array:
    """Each row's level, or -1 if that is missing or stands for many rare ones."""
    states = dataset.cells(column.name).astype(int)
    no_group = [len(column.points)]
    if column.pooled and column.labels:
        no_group.append(column.labels.index(OTHER))
    return np.where(np.isin(states, no_group), -1, states)


def _fixes_treatment(groups: Array, doses: Array, is_dose: bool) -> bool:
    pairs = pd.DataFrame({"group": groups, "dose": doses})[groups >= 0].dropna().drop_duplicates()
    if len(pairs) < 2 * MIN_GROUPS_PER_ARM or not pairs["group"].is_unique:
        return False
    groups_per_arm = pairs["dose"].value_counts()
    return is_dose or (groups_per_arm >= MIN_GROUPS_PER_ARM).sum() >= 2
