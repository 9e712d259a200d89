"""The real values that may point at somebody, for the check in `pointing`.

Like that check, this uses no inferred kind or person.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causynth.data.people import People
from causynth.errors import find_column
from causynth.profiling.forms import EMAIL, MEASURED_FORMS, may_be_surnames
from causynth.profiling.keys import MAX_FLAG_LEVELS, MIN_ID_LEVELS, Key
from causynth.profiling.people.agreement import settled_by
from causynth.profiling.people.holders import Holders
from causynth.profiling.people.units import names_of
from causynth.profiling.quantities import is_precise
from causynth.profiling.spans import MIN_SHARING_PEOPLE, MIN_SPIKE_SHARE
from causynth.records import Array, Name
from causynth.synthesis.recipe import Recipe

DENSITY_WINDOW_GAPS = 10
"""The density of real numbers is taken over these. Fewer would be noisy, and more would blur it."""
MIN_RECODING_CORRELATION = 0.999
"""The rank correlation of a number with its own logarithm, once both are rounded."""
MAX_CORRELATED_ROWS = 1_000
"""They show so high a correlation well enough, and it is taken for many pairs of columns."""


@dataclass(frozen=True)
class Suspect:
    """A column, or a pair, and those of its values that too few people or records are behind."""

    key: Key
    values: pd.Index
    chance: float
    """The share of honest synthetic cells that would equal one of them."""
    is_public: bool
    """Whether the values describe groups, or could point at nobody without other columns."""


def find_suspects(
    cells: pd.DataFrame, keys: Sequence[Key], person: list[Name] | None, declared: Recipe
) -> list[Suspect]:
    """`person` is None unless it is declared."""
    if person is None:
        holders = Holders(_record_of_row(keys))
    else:
        holders = Holders(People(columns=person).index(cells))
    min_people = max(declared.min_people, MIN_SHARING_PEOPLE)
    about_groups = _keys_about_groups(keys, declared)

    suspects = []
    for key in keys:
        if key.is_telling or key.weight or key.form in MEASURED_FORMS:
            is_rare = holders.of_levels(key) < min_people
            values = pd.Index(key.levels[is_rare & _is_detailed(key)])
            is_public = key in about_groups or not _points_alone(key, keys)
            suspects.append(Suspect(key, values, _chance_of_match(key), is_public))
        if key.is_text and key.form != "e-mail":
            stray_addresses = pd.Index(key.levels[key.levels.str.contains(EMAIL)])
            if len(stray_addresses):
                suspects.append(Suspect(key, stray_addresses, chance=0.0, is_public=False))
    return suspects


def _record_of_row(keys: Sequence[Key]) -> Array:
    """Each row's level in the finest key that plainly tells people apart, or else all 0."""
    plain_ids = [key for key in keys if _plainly_tells_people(key)]
    if not plain_ids:
        return np.zeros(len(keys[0].codes), dtype=int)
    finest = max(plain_ids, key=lambda key: key.n_levels)
    return finest.codes


def _plainly_tells_people(key: Key) -> bool:
    return key.is_personal or (key.form in ("name", "birth date") and key.mostly_repeats)


def _is_detailed(key: Key) -> Array:
    """For each level, whether it is as detailed as its column, and no placeholder."""
    if key.is_text:
        is_one_word = key.levels.str.fullmatch("[A-Za-z]+")  # Such as "unknown" among names.
        return ~is_one_word.to_numpy()
    if key.is_time:
        is_detailed = np.ones(key.n_levels, dtype=bool)
    else:
        is_detailed = is_precise(key.levels.to_numpy())
    if key.form in MEASURED_FORMS and key.n_levels >= MIN_ID_LEVELS:
        is_spike = key.sizes >= MIN_SPIKE_SHARE * key.sizes.sum()  # Such as a study's last day.
        is_detailed &= ~is_spike
    return is_detailed


def _keys_about_groups(keys: Sequence[Key], declared: Recipe) -> set[Key]:
    """The columns whose values belong to a group, such as a hospital, and not to a person.

    A hospital's name or telephone number looks as personal as a patient's, but is shared by all
    its patients. A faithful table repeats it, and that alone is no leak. Three sorts count:

    - A group's label: a column that the user declared, or one with a header such as "hospital".
    - A column that is constant within such a group, such as the hospital's telephone number. An
      e-mail address never counts, since it may be one person's.
    - An exact number or date that is constant within any ordinary category, such as a product's
      price. Nobody has vouched for that category, so a name that goes with it does not count.
    """
    vouched = _vouched_columns(names_of(keys), declared)
    group_labels = [key for key in keys if _labels_groups(key, vouched)]
    constant_in_groups = settled_by(group_labels, keys)
    descriptions = {key for key in constant_in_groups if key.form != "e-mail"}

    categories = [key for key in keys if _is_ordinary_category(key)]
    constant_in_categories = settled_by(categories, keys)
    quantities = {key for key in constant_in_categories if key.form in MEASURED_FORMS}
    return {*group_labels, *descriptions, *quantities}


def _labels_groups(key: Key, vouched: set[Name]) -> bool:
    return vouched.issuperset(key.names) or key.is_headed_as_group


def _vouched_columns(names: Sequence[Name], declared: Recipe) -> set[Name]:
    """The columns that the user declared to be categories, to have a role, or to be computed."""
    categories = [name for name, kind in declared.kinds.items() if kind == "category"]
    covariates = declared.covariates or ()
    vouched = [*categories, *declared.studied, *covariates, *declared.rules.derived]
    return {find_column(name, names, "kinds") for name in vouched}


def _is_ordinary_category(key: Key) -> bool:
    """Whether its labels are codes or words that do not look like people's names or ids."""
    if key.is_telling:
        return False
    if not key.is_text:
        return key.hint == "code"
    return key.is_lopsided or key.n_levels < MIN_ID_LEVELS or not may_be_surnames(key.levels)


def _points_alone(key: Key, keys: Sequence[Key]) -> bool:
    """Whether the key's values could point at somebody without the help of other columns."""
    if key.form not in MEASURED_FORMS:
        return key.is_telling and (key.has_many_levels or key.form in ("e-mail", "long number"))
    if key.n_levels < MIN_ID_LEVELS:
        return False
    # The logarithm of a round number has many digits, and says no more than the number.
    round_numbers = filter(_holds_many_round_numbers, keys)
    return not any(_is_recoding(key, other) for other in round_numbers)


def _holds_many_round_numbers(key: Key) -> bool:
    return not key.is_text and key.form is None and key.n_levels >= MIN_ID_LEVELS


def _is_recoding(key: Key, other: Key) -> bool:
    """Whether two numbers rise and fall together exactly. Their codes are ranks."""
    both = (key.codes >= 0) & (other.codes >= 0)
    rows = np.flatnonzero(both)[:MAX_CORRELATED_ROWS]
    ranks, other_ranks = key.codes[rows], other.codes[rows]
    if min(len(set(ranks)), len(set(other_ranks))) <= MAX_FLAG_LEVELS:
        return False
    correlation = np.corrcoef(ranks, other_ranks)[0, 1]
    return abs(correlation) > MIN_RECODING_CORRELATION


def _chance_of_match(key: Key) -> float:
    """A fresh person may share a popular value, and a fresh number may land on a real one."""
    chance = _chance_of_sharing(key)
    if not key.is_text:
        chance += _chance_of_landing(key)
    return chance


def _chance_of_sharing(key: Key) -> float:
    """The Good–Turing estimate: the share of rows whose value another row has too.

    It is 0 where the repeats look like one person's visits, and for e-mail addresses.
    """
    is_popular = not key.is_text and (key.is_lopsided or key.is_bell_shaped)
    are_visits = key.mostly_repeats and not is_popular
    if key.form == "e-mail" or are_visits:
        return 0.0
    rows_in_repeats = key.sizes[key.sizes > 1].sum()
    return float(rows_in_repeats / key.sizes.sum())


def _chance_of_landing(key: Key) -> float:
    """The share of the grid that real numbers take up, around a real row's number."""
    gaps = key.levels.diff()
    grid_step = gaps.min()
    usual_gaps = gaps.rolling(DENSITY_WINDOW_GAPS, min_periods=1, center=True).mean()
    return float(np.average(grid_step / usual_gaps, weights=key.sizes))
