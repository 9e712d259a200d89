"""How large each kind of term is expected to be, before the data is seen.

The surer a parent, the larger its terms' prior, and the less doubt they must overcome. Larger
priors would let a model follow noise, and smaller ones would weaken true dependence.
"""

from collections.abc import Sequence

from causynth.synthesis.engines.base import Role
from causynth.synthesis.engines.smooth.basis import Scale, Term
from causynth.synthesis.engines.smooth.evidence import UNSHRUNK, Prior
from causynth.synthesis.engines.smooth.families import Family

LIKELY_MAIN = Prior(size=2.0, strength=0.4)
LIKELY_CURVE = Prior(size=0.3, strength=0.4)
"""A sure parent is taken to matter, and mostly along a line."""
POSSIBLE_MAIN = Prior(size=0.01, strength=0.05, doubt=1.2)
POSSIBLE_CURVE = Prior(size=0.01, strength=0.05, doubt=0.8)
"""Most possible parents do not matter. The pull is weak, so one that does is hardly shrunk."""
LEVEL_TREND = Prior(size=0.01, strength=0.05, doubt=0.5)
"""A line along a category's levels, in case they are ordered."""
INTERACTION = Prior(size=0.003, strength=0.05, doubt=1.0)
"""Also that of a weight for each value of a number. Such terms are many, and few are real."""
NOISE_SCALE = Prior(size=0.001, strength=0.05, doubt=2.5)
"""The most doubted, since a false change of spread also weights the rows of the mean wrongly."""
TREATMENT_ON_LINK = Prior(size=2.0, strength=100.0)
"""Wide but proper, since an arm may have no event at all."""


def prior_of(term: Term, family: Family, roles: Sequence[Role], scales: Sequence[Scale]) -> Prior:
    if family == "scale":
        return NOISE_SCALE
    if term.shape in ("product", "joint", "values"):
        return INTERACTION
    (j,) = term.parents
    if term.shape == "curve":
        return POSSIBLE_CURVE if roles[j] == Role.POSSIBLE else LIKELY_CURVE
    if term.shape == "linear" and scales[j].is_category:
        return LEVEL_TREND
    if roles[j] == Role.TREATMENT or term.shape == "exposure":
        return UNSHRUNK if family == "mean" else TREATMENT_ON_LINK
    return POSSIBLE_MAIN if roles[j] == Role.POSSIBLE else LIKELY_MAIN
