"""Groups that were treated as a whole, such as the practices of a cluster trial."""

import numpy as np
import pandas as pd

from causynth.data.columns import OTHER, Column
from causynth.data.dataset import Dataset
from causynth.profiling.hints import hint_of
from causynth.records import Array, Name

MIN_GROUPS_PER_ARM = 4
"""Fewer levels are more likely the arms of a factorial trial, or doses, than sampled groups."""
MIN_SHARE_AS_ASSIGNED = 0.95
"""Of the rows, which must have their group's usual treatment. A few people cross over."""


def treated_group(
    dataset: Dataset, treatment: Name, outcome: Name, randomized: bool
) -> Name | None:
    """The declared cluster, or the widest category whose levels were each given one treatment.

    A randomized treatment follows a category only if that is what was randomized. Any other may
    just be cut from a scale, as "college" is from "education", so there the header must tell.
    """
    if dataset.schema.nesting.cluster is not None:
        return dataset.schema.nesting.cluster
    doses = dataset.cells(treatment)
    is_dose = dataset.schema.named[treatment].span is not None
    categories = [column for column in dataset.compared.columns if column.span is None]
    for column in sorted(categories, key=lambda column: len(column.points)):
        if column.name in (treatment, outcome):
            continue
        may_be_groups = randomized or hint_of(column.name) in ("group", "id")
        if may_be_groups and _fixes_treatment(_groups(dataset, column), doses, is_dose):
            return column.name
    return None


def clusters_of(dataset: Dataset, group: Name) -> Array:
    """Each row's level of the group if it has one, or else its person."""
    if group == dataset.schema.nesting.cluster:
        return dataset.units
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
    pairs = pd.DataFrame({"group": groups, "dose": doses})[groups >= 0]
    counts = pairs.value_counts().reset_index()
    usual = counts.drop_duplicates("group")  # The counts are sorted, the largest first.
    if usual["count"].sum() < MIN_SHARE_AS_ASSIGNED * counts["count"].sum():
        return False
    if is_dose:
        return len(usual) >= 2 * MIN_GROUPS_PER_ARM
    groups_per_arm = usual["dose"].value_counts()
    return (groups_per_arm >= MIN_GROUPS_PER_ARM).sum() >= 2
