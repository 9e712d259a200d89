"""A synthesizer's own procedure, to be run again on some of the people."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from causynth.data.dataset import Dataset
from causynth.data.links import MAIN_TABLE
from causynth.errors import InputError
from causynth.records import Name
from causynth.synthesis.amounts import Amount
from causynth.synthesis.conditions import conditions_of, with_known_levels
from causynth.synthesis.engines.choice import choose_engine
from causynth.synthesis.interventions import intervention_of
from causynth.synthesis.model import Model
from causynth.synthesis.synthesizer import Cells, Synthesizer
from causynth.synthesis.tables import sample_tables

Procedure = Callable[[Dataset, int, int], Dataset]
"""Takes the members' rows, a number of rows to make, and a seed."""


class TooRareError(InputError):
    """Half the people are too few to answer the release's question."""


def procedure_of(
    synthesizer: Synthesizer, real: Dataset, do: Cells = None, given: Cells = None
) -> Procedure:
    """Kinds, people and the engine are held fixed, since half a table might suggest others.

    Everything else is learned anew, so the synthesizer need not have been fitted.
    """
    engine = synthesizer.recipe.engine
    # A nested model's stages each choose an engine for themselves.
    if engine == "auto" and real.schema.nesting.is_flat and not real.linked:
        engine, _ = choose_engine(real.schema, real.n_rows)

    def procedure(members: Dataset, rows: int, seed: int) -> Dataset:
        recipe = synthesizer.recipe.model_copy(update={"engine": engine, "seed": seed})
        again = Synthesizer.of(recipe, synthesizer.graph)
        frame = members.frame.reset_index(drop=True)
        linked = members.linked_frames()
        try:
            schema = again.describe(frame, real.schema, linked)
            dataset = Dataset.of(frame, schema, linked)
            again.train(dataset, again.learn_structure(dataset))
            if do or given:
                tables = _sample_as_asked(again.model, rows, seed, do or {}, given or {})
            else:
                tables = again.sample_tables(rows)
        except InputError:  # Half the people may lack a level, or have too few linked rows.
            raise TooRareError from None
        return Dataset.of_synthetic(tables[MAIN_TABLE], members.schema, tables)

    return procedure


def _sample_as_asked(
    model: Model, rows: int, seed: int, do: Mapping[Name, Any], given: Mapping[Name, Any]
) -> dict[str, pd.DataFrame]:
    """The release's model has settled that `do` may be served, so this one is not asked."""
    schema = model.table_schema
    intervention = intervention_of(schema, do)
    conditions = conditions_of(schema, with_known_levels(schema, given))
    rng = np.random.default_rng(seed)
    return sample_tables(model, Amount(rows), rng, intervention, conditions)
