"""A whole model from a dataset: its mechanisms, its nesting, its links and its calibration."""

import hashlib
from typing import Any

import numpy as np

from causynth.data.dataset import Dataset
from causynth.graph.graph import CausalGraph
from causynth.synthesis.calibration.fitting import Draft
from causynth.synthesis.calibration.targets import Precedent
from causynth.synthesis.engines.choice import choose_engine
from causynth.synthesis.model import Model, model_type
from causynth.synthesis.nested.fitting import Pruning, fit_hierarchy, fit_linked
from causynth.synthesis.recipe import Recipe
from causynth.synthesis.rows import Rows
from causynth.synthesis.structure import Structure
from causynth.synthesis.training import MAX_TRAINING_ROWS, fit_mechanisms


def train(
    dataset: Dataset,
    structure: Structure,
    recipe: Recipe,
    user_graph: CausalGraph | None,
    precedent: Precedent,
    rng: np.random.Generator,
    calibration_rng: np.random.Generator,
) -> Model:
    engine = recipe.engine
    engine_reason = "The engine was named in the settings."
    if engine == "auto":
        engine, engine_reason = choose_engine(dataset.schema, dataset.n_rows)
    untrained = model_type(engine)(
        recipe=recipe,
        user_graph=user_graph,
        table_schema=dataset.schema,
        structure=structure,
        engine=engine,
        engine_reason=engine_reason,
        rows=dataset.n_rows,
        people=dataset.n_people,
        learned_people=0,
        mechanisms=[],
    )
    # The paper's strategies are left as the paper has them.
    if not recipe.calibrate or recipe.strategy != "auto":
        return _trained(untrained, dataset, lambda plan, _: plan, rng)
    draft = Draft.of(untrained, dataset, precedent, calibration_rng)
    model = _trained(untrained, dataset, draft.pruned, rng)
    return model.model_copy(update={"calibration": draft.finished(model, calibration_rng)})


def _trained(untrained: Model, dataset: Dataset, prune: Pruning, rng: np.random.Generator) -> Model:
    recipe = untrained.recipe
    design = untrained.design
    plan = prune(untrained.structure.plan, None)
    mechanisms: list[dict[str, Any]] = []
    hierarchy = None
    if dataset.schema.nesting.is_flat:
        sample = dataset.sample(MAX_TRAINING_ROWS, rng)
        rows = Rows(sample.schema, sample.values, sample.n_rows)
        mechanisms, learned_people = fit_mechanisms(
            rows, sample.people, sample, design, plan, recipe, untrained.engine, rng
        )
    else:
        hierarchy, learned_people = fit_hierarchy(dataset, design, plan, recipe, rng)
    learned = {
        "structure": untrained.structure.model_copy(update={"plan": plan}),
        "learned_people": learned_people,
        "mechanisms": mechanisms,
        "hierarchy": hierarchy,
        "linked": fit_linked(dataset, recipe, prune, rng),
    }
    given = {name: getattr(untrained, name) for name in untrained.model_fields_set}
    model = type(untrained)(**given | learned)
    # Not a digest of the cells, against which a guess could be tested without a whole fit.
    salt = hashlib.sha256(model.model_dump_json().encode()).hexdigest()
    return model.model_copy(update={"id_salt": salt})
