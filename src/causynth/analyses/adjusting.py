"""Which declared covariates an estimate can be adjusted for."""

import pandas as pd

from causynth.data.columns import Column
from causynth.data.relations import Lookup
from causynth.data.schema import Schema


def restates(covariate: Column, treatment: Column, schema: Schema) -> bool:
    """Whether the covariate is the treatment in another form, and would adjust its effect away.

    Two recodings of one category need not be: a hospital sets both its policy and its region.
    """
    if schema.sources[covariate.name] != schema.sources[treatment.name]:
        return False
    node, *_ = schema.sources[treatment.name]
    by_level = {node: schema.named[node].points}
    for relation in schema.relations:
        if isinstance(relation, Lookup) and relation.sources[0] in by_level:
            by_level[relation.column] = relation.compute(by_level)
    if treatment.name == node or not {covariate.name, treatment.name} <= by_level.keys():
        return True
    treatments = pd.Series(by_level[treatment.name]).groupby(by_level[covariate.name])
    return treatments.nunique().max() <= 1
