"""Sums, means and maxima of whichever cells a row has, as a questionnaire's score often is."""

import numpy as np

from causynth.arrays import count_true
from causynth.data.relations import Arithmetic, GapRule, Relation, Values
from causynth.logic.evidence import MAX_SLIPS_PER_EXPECTED, MIN_WITNESSES

GAP_RULES: dict[str, tuple[GapRule, ...]] = {"sum": ("skipped", "prorated"), "max": ("skipped",)}


def despite_gaps(relation: Relation, numbers: Values, slack: float) -> Relation:
    """The formula of the complete rows, extended to those with gaps if one rule gives them too.

    `slack` is how far the result may be rounded.
    """
    if not isinstance(relation, Arithmetic) or relation.total:
        return relation
    real = numbers[relation.column]
    is_open = np.isnan(relation.compute(numbers)) & ~np.isnan(real)
    for rule in GAP_RULES.get(relation.form, ()):
        extended = relation.model_copy(update={"gaps": rule})
        misses = np.abs(extended.compute(numbers) - real)[is_open]
        hits = count_true(misses <= slack)
        if hits >= MIN_WITNESSES and count_true(misses > slack) <= MAX_SLIPS_PER_EXPECTED * hits:
            return extended
    return relation
