"""Whether the real table can bear the declared regressions.

The report shows each real estimate, so none may describe a few people.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import pandas as pd
from scipy.linalg import orth

from causynth.analyses.declared import MIN_PEOPLE_PER_STATISTIC, analysed_rows
from causynth.analyses.models import Sample
from causynth.analyses.regressions import Regression
from causynth.analyses.terms import BoundFactor
from causynth.data.dataset import Dataset
from causynth.errors import InputError
from causynth.records import Array

MAX_LEVERAGE = 0.45
"""Of one person. At 1 some mix of the weights gives their own value, and at a half that of two
people. An ordinary outlier stays well below."""


def refuse_unusable(regressions: Sequence[Regression], real: Dataset, min_people: int) -> None:
    people = [real.table(regression.table).n_people for regression in regressions]
    sizes = [regression.size for regression in regressions]
    # In a table of half the people, a weight says twice as much of each.
    if sum(map(Fraction, sizes, people)) > Fraction(1, MIN_PEOPLE_PER_STATISTIC):
        raise InputError(
            f"analyses: they have {sum(sizes)} coefficients in all, and more than one for every "
            f"{MIN_PEOPLE_PER_STATISTIC} people would tell who is among {min(people):,} people. "
            "Declare fewer analyses, or fewer terms."
        )
    for regression in regressions:
        if fault := fault_of(regression, analysed_rows(real, regression.table), min_people):
            raise InputError(f'analyses, "{regression.title}": {fault}')


def fault_of(regression: Regression, real: Dataset, min_people: int) -> str | None:
    used, sample = regression.sample(real)
    people = real.people[used]
    if regression.model in ("poisson", "cox") and (sample.y < 0).any():
        return "a count or a time cannot be negative."
    if _people_with_rarer_result(regression, sample, people) < min_people:
        return f"fewer than {min_people} people with complete rows have one of its two results."
    has_small_cell = _smallest_cell(regression, real, used) < min_people
    if has_small_cell or _largest_leverage(sample, people) > MAX_LEVERAGE:
        return (
            f"a coefficient would describe fewer than {min_people} people. Group rare levels, "
            "take the logarithm of a number with extreme values, or leave out an interaction."
        )
    if not regression.estimate(real):
        return (
            "it cannot be estimated. A term repeats others or never varies, a level has no "
            "events, or there are fewer instruments than terms."
        )
    return None


def _people_with_rarer_result(regression: Regression, sample: Sample, people: Array) -> int:
    """Those with an event, or those whose response is not the commonest one."""
    if not len(people):
        return 0
    if regression.model == "cox":
        return len(np.unique(people[sample.happened == 1]))
    values, counts = np.unique(sample.y, return_counts=True)
    return len(np.unique(people[sample.y != values[counts.argmax()]]))


def _largest_leverage(sample: Sample, people: Array) -> float:
    """The largest sum, over one person's rows, of the diagonal of the hat matrix."""
    regressors = np.hstack([sample.x, sample.instruments])
    centred = regressors - regressors.mean(axis=0)
    if sample.survey_weights is not None:  # Then even a mean may be mostly one person's.
        roots = np.sqrt(sample.survey_weights)[:, None]
        centred = np.hstack([roots, roots * centred])
    lengths = np.linalg.norm(centred, axis=0)
    basis = orth(centred[:, lengths > 0] / lengths[lengths > 0])
    return float(np.bincount(people, np.square(basis).sum(axis=1)).max())


def _smallest_cell(regression: Regression, real: Dataset, used: Array) -> int:
    """The fewest people in any combination of levels that a term tells apart."""
    products = [*regression.terms.products]
    if regression.instruments is not None:
        products += regression.instruments.products
    people = pd.Series(real.people[used])
    sizes = [people.nunique()]
    for factors in products:
        if any(_has_lost_levels(factor) for factor in factors):
            return 0
        cells = [real.cells(factor.column.name)[used] for factor in factors if _has_cells(factor)]
        if cells:
            sizes.append(people.groupby(cells).nunique().min())
    return min(sizes)


def _has_lost_levels(factor: BoundFactor) -> bool:
    """Rare numbers are merged or left empty, so the model would not be the analyst's."""
    return factor.levels is not None and factor.column.is_numeric and factor.column.pooled > 0


def _has_cells(factor: BoundFactor) -> bool:
    """A number of two values is an indicator too."""
    is_indicator = factor.column.span is None and len(factor.column.points) == 2
    return factor.levels is not None or is_indicator
