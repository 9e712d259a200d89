"""A whole model from a dataset: its mechanisms, its nesting, its links and its calibration."""

import hashlib
from typing import Any

import numpy as np

from causynth.data.dataset import Dataset
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph
from causynth.synthesis.engines.choice import choose_engine
from causynth.synthesis.model import Model, model_type
from causynth.synthesis.nested.fitting import fit_hierarchy, fit_linked
from causynth.synthesis.recipe import Recipe
from causynth.synthesis.rows import Rows
from causynth.synthesis.structure import Structure
from causynth.synthesis.training import MAX_TRAINING_ROWS, fit_mechanisms


def train(
    dataset: Dataset,
    design: CausalDesign,
    structure: Structure,
    recipe: Recipe,
    user_graph: CausalGraph | None,
    rng: np.random.Generator,
) -> Model:
    engine = recipe.engine
    engine_reason = "The engine was named in the settings."
    if engine == "auto":
        engine, engine_reason = choose_engine(dataset.schema, dataset.n_rows)
    mechanisms: list[dict[str, Any]] = []
    hierarchy = None
    if dataset.schema.nesting.is_flat:
        sample = dataset.sample(MAX_TRAINING_ROWS, rng)
        rows = Rows(sample.schema, sample.values, sample.n_rows)
        mechanisms, learned_people = fit_mechanisms(
            rows, sample.people, sample, design, structure.plan, recipe, engine, rng
        )
    else:
        hierarchy, learned_people = fit_hierarchy(dataset, design, structure.plan, recipe, rng)
    model = model_type(engine)(
        recipe=recipe,
        user_graph=user_graph,
        table_schema=dataset.schema,
        structure=structure,
        engine=engine,
        engine_reason=engine_reason,
        rows=dataset.n_rows,
        people=dataset.n_people,
        learned_people=learned_people,
        mechanisms=mechanisms,
        hierarchy=hierarchy,
        linked=fit_linked(dataset, recipe, rng),
    )
    # Not a digest of the cells, against which a guess could be tested without a whole fit.
    salt = hashlib.sha256(model.model_dump_json().encode()).hexdigest()
    return model.model_copy(update={"id_salt": salt})
