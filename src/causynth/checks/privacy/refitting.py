"""A fitted model's own procedure, to be run again on other people."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from causynth.data.dataset import Dataset
from causynth.errors import InputError
from causynth.records import Name
from causynth.synthesis.calibration.steering import calibrated_values
from causynth.synthesis.conditions import conditions_of, with_known_levels
from causynth.synthesis.interventions import intervention_of
from causynth.synthesis.model import Model
from causynth.synthesis.synthesizer import Cells, Synthesizer

Procedure = Callable[[pd.DataFrame, int, int], pd.DataFrame]
"""Takes the members' rows, a number of rows to make, and a seed."""


class TooRareError(InputError):
    """Half the people are too few to answer the release's question."""


def procedure_of(fitted: Synthesizer, do: Cells = None, given: Cells = None) -> Procedure:
    """Kinds, people and the engine are held fixed, since half a table might suggest others.

    Everything else is learned anew.
    """
    model = fitted.model

    def procedure(members: pd.DataFrame, rows: int, seed: int) -> pd.DataFrame:
        recipe = model.recipe.model_copy(update={"engine": model.engine, "seed": seed})
        again = Synthesizer.of(recipe, model.user_graph)
        dataset = Dataset.of(members, again.describe(members, like=model.table_schema))
        structure = again.learn_structure(dataset)
        try:
            again.train(dataset, structure)  # Half the people may lack a level of an analysis.
        except InputError:
            raise TooRareError from None
        if not (do or given):
            return again.sample(rows)
        try:
            return _sample_as_asked(again.model, rows, seed, do or {}, given or {})
        except InputError:
            raise TooRareError from None

    return procedure


def _sample_as_asked(
    model: Model, rows: int, seed: int, do: Mapping[Name, Any], given: Mapping[Name, Any]
) -> pd.DataFrame:
    """The release's model has settled that `do` may be served, so this one is not asked."""
    schema = model.table_schema
    intervention = intervention_of(schema, do)
    conditions = conditions_of(schema, with_known_levels(schema, given))
    rng = np.random.default_rng(seed)
    return schema.decode(calibrated_values(model, rows, rng, intervention, conditions))
