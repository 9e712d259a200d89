"""How a regression holds each parent: the part of `choose_model` that looks at the parents."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from causynth.data.encoding import Encoder
from causynth.data.limits import MAX_CAUSE_LEVELS
from causynth.records import Array
from causynth.synthesis.engines.base import FitRequest, Role, Variable
from causynth.synthesis.engines.model_choice import MAX_PARENT_LEVELS, ParentChoice
from causynth.synthesis.engines.signs import determining_parent, is_function_of
from causynth.text import quoted

MAX_UNCROWDED_PARENTS = 6
MIN_ROWS_PER_BENDING_PARENT = 50
"""Among more parents, with fewer rows for each, bends cancel each other on the real rows and run
wild on drawn ones. Stricter limits would lose true curves."""

MAX_CODES = 150
MIN_ROWS_PER_CODE = 10
"""A number with more values, or fewer rows for each, is more likely a measurement than a code."""

MIN_EXPOSED_GROUPS = 10
"""The weights of a few large groups are hardly shrunk, so they leave little confounding."""
MIN_WITHIN_GROUP_SHARE = 0.1
"""Of the treatment's variance. In a cluster trial a group's exposure is its treatment, and a free
weight on it would take half the effect."""


def choose_parents(request: FitRequest) -> ParentChoice:
    """Where a cause is declared, each sure parent is adjusted for as a confounder would be."""
    in_full = []
    possible_codes = []
    exposed = []
    for j, parent in enumerate(request.parents):
        if not request.is_declared or parent.role == Role.POSSIBLE:
            continue
        values = parent.values[request.rows]
        if has_indicators(parent):
            in_full.append(j)
        elif _may_be_codes(values):
            possible_codes.append(j)
        else:
            continue
        if parent.role == Role.LIKELY and _needs_exposure(values, request):
            exposed.append(j)

    crowded_out = []
    if _is_crowded(request):
        crowded_out = [j for j, role in enumerate(request.roles) if role == Role.POSSIBLE]
    determining = None if request.target.levels else determining_parent(request)
    redundant = [] if determining is None else _fixed_by(request, determining)
    return ParentChoice(
        in_full=tuple(in_full),
        possible_codes=tuple(possible_codes),
        exposed=tuple(exposed),
        crowded_out=tuple(crowded_out),
        redundant=tuple(redundant),
    )


def explain_parents(request: FitRequest, choice: ParentChoice) -> list[str]:
    """The reasons for the choice, where it makes a difference."""

    def names(places: Sequence[int]) -> str:
        columns = [request.parents[j].column for j in places]
        return quoted(dict.fromkeys(columns))

    reasons = []
    many_levels = [j for j in choice.in_full if request.levels[j] > MAX_PARENT_LEVELS]
    if many_levels:
        reasons.append(f"Causal answers rest on it, so rare levels of {names(many_levels)} count.")
    if choice.possible_codes:
        reasons.append(f"The few values of {names(choice.possible_codes)} are tried as codes.")
    if choice.exposed:
        reasons.append(
            f"The treatment varies within the many groups of {names(choice.exposed)}, "
            "so a group's mean treatment may be adjusted for."
        )
    if choice.redundant:
        reasons.append(
            "It is a function of one parent, so the others that this one determines may not bend: "
            f"{names(choice.redundant)}."
        )
    if choice.crowded_out:
        reasons.append("It has many parents and few rows, so only its sure parents may bend.")
    return reasons


def for_split(request: FitRequest, rows: Array) -> FitRequest:
    """The request on the rows that reach one two-way choice of a category.

    The parents are judged again, since these rows may be crowded where the whole column is not.
    """
    request = request.on(rows)
    choice = replace(request.choice, parents=choose_parents(request))
    return replace(request, choice=choice)


def has_indicators(parent: Variable) -> bool:
    """A category of two levels needs none, since its code serves as a number."""
    return parent.levels > 2


def max_levels(request: FitRequest, j: int) -> int:
    """How many levels of parent `j` may have an indicator."""
    if not has_indicators(request.parents[j]):
        return 0
    return MAX_CAUSE_LEVELS if j in request.choice.parents.in_full else MAX_PARENT_LEVELS


def treatment_contrasts(request: FitRequest) -> pd.DataFrame:
    """The treatment's regressors, centred. Indicators are scaled as in the regression's terms."""
    blocks = []
    for parent in request.parents:
        if parent.role != Role.TREATMENT:
            continue
        values = parent.values[request.rows]
        if has_indicators(parent):
            members = Encoder.fit(values, MAX_CAUSE_LEVELS).encode(values)
            blocks.append(centred_indicators(members, members.mean(axis=0)))
        else:
            blocks.append(Encoder.fit(values).encode(values))
    return pd.DataFrame(np.hstack(blocks))


def centred_indicators(members: Array, shares: Array) -> Array:
    """Scaled so that two levels lie 2 apart, as do the standard scores of two equal groups."""
    return (members - shares) * np.sqrt(2)


def _fixed_by(request: FitRequest, determining: int) -> list[int]:
    """The other parents that this one determines too, such as the other figures of a county.

    With the column, they make only as many points as it has values, however many the rows. Their
    bends could pass through every point, and would run wild on drawn rows.
    """
    x = request.x
    others = [j for j in range(x.shape[1]) if j != determining]
    return [j for j in others if is_function_of(x[:, j], x[:, determining])]


def _is_crowded(request: FitRequest) -> bool:
    n_varying = np.count_nonzero(np.ptp(request.x, axis=0))
    has_few_rows = len(request.rows) < MIN_ROWS_PER_BENDING_PARENT * n_varying
    return bool(n_varying > MAX_UNCROWDED_PARENTS and has_few_rows)


def _may_be_codes(values: Array) -> bool:
    most = min(len(values) / MIN_ROWS_PER_CODE, MAX_CODES)
    return 2 < len(np.unique(values)) <= most


def _needs_exposure(groups: Array, request: FitRequest) -> bool:
    """Whether the groups are many, and the treatment varies within them."""
    if Role.TREATMENT not in request.roles or len(np.unique(groups)) < MIN_EXPOSED_GROUPS:
        return False
    treatment = treatment_contrasts(request)
    deviations = treatment - treatment.groupby(groups).transform("mean")
    within = deviations.var(ddof=0).sum()
    total = treatment.var(ddof=0).sum()
    return bool(within >= MIN_WITHIN_GROUP_SHARE * total)
