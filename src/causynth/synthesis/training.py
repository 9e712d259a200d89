"""Training: ask the engine for each part of each column of the plan."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causynth.data.dataset import Dataset
from causynth.graph.design import CausalDesign
from causynth.records import Array, Name
from causynth.synthesis.column_model import Part, targets_of
from causynth.synthesis.confinement import Confinement
from causynth.synthesis.confining import confinement_of, describe
from causynth.synthesis.engines import engine_options, load_engine
from causynth.synthesis.engines.base import FitRequest, FittedModel, Role, Variable
from causynth.synthesis.engines.choice import choose_model
from causynth.synthesis.heaps import has_heaps_to_restore, with_heaps
from causynth.synthesis.options import Options
from causynth.synthesis.plans import Plan, Step
from causynth.synthesis.recipe import Recipe
from causynth.synthesis.rows import Rows
from causynth.synthesis.survival.learning import LearnedRace, learn_race

MAX_TRAINING_ROWS = 200_000
"""More rows would cost time and memory, and change the fitted mechanisms little."""
SEED_RANGE = 2**31
"""Some engines' libraries take only seeds that fit a 32-bit integer."""


@dataclass(frozen=True)
class FittedPart:
    part: Part
    model: FittedModel
    reasons: tuple[str, ...]
    learned_people: int


def fit_mechanisms(
    rows: Rows,
    people: Array,
    raced: Dataset | None,
    design: CausalDesign,
    plan: Plan,
    recipe: Recipe,
    engine: str,
    rng: np.random.Generator,
    continued: Collection[Name] = (),
) -> tuple[list[dict[str, Any]], int]:
    """The fields of each step's mechanism, and how many people their answers rest on.

    `raced` has the same rows as a dataset, if the plan may hold a censored time.
    """
    n_people = len(np.unique(people))
    confinements = _confinements(rows, people, plan, recipe.min_people)
    requests = _requests(rows, people, design, plan, confinements, rng)
    requests = {
        (name, part): replace(request, is_continued=name in continued)
        for (name, part), request in requests.items()
    }
    parts = _fit(requests, engine, recipe.engine_options, n_people)
    for name, confinement in confinements.items():
        options = Options(confinement, rows.schema.named[name], rows)
        if (name, "number") in requests and has_heaps_to_restore(options):
            confinements[name] = with_heaps(
                options, requests[name, "number"], parts[name][-1].model, rng
            )
    survival = learn_race(raced, design, plan, recipe, rng) if raced else LearnedRace()
    models = {
        name: _column_model(name, parts.get(name, []), confinements[name]) for name in confinements
    }
    mechanisms = [_mechanism(step, models, survival, design) for step in plan.steps]
    # An effect rests on the model of the outcome, and any other answer may rest on any model.
    answering = [part for name in design.outcome or parts for part in parts.get(name, [])]
    learned_people = min((part.learned_people for part in answering), default=n_people)
    return mechanisms, survival.learned_people if survival.race else learned_people


def _confinements(
    rows: Rows, people: Array, plan: Plan, min_people: int
) -> dict[Name, Confinement]:
    confinements: dict[Name, Confinement] = {}
    for step in plan.steps:
        for name in step.columns:
            inputs = step.inputs_of(name)
            confinements[name] = confinement_of(
                name, inputs, rows, people, confinements, min_people
            )
    return confinements


def _requests(
    rows: Rows,
    people: Array,
    design: CausalDesign,
    plan: Plan,
    confinements: dict[Name, Confinement],
    rng: np.random.Generator,
) -> dict[tuple[Name, Part], FitRequest]:
    declared_effects = design.declared_effects
    requests = {}
    for step in plan.steps:
        for name in step.columns:
            inputs = [
                replace(variable, role=_role(parent, name, step, design))
                for parent in step.inputs_of(name)
                for variable in rows.variables(parent)
            ]
            confinement = confinements[name]
            signs = confinement.sign_values(rows).T
            for number, values in enumerate(signs, start=1):
                inputs.append(Variable(f"rule {number} of {name}", values, 2, Role.LIKELY))
            options = Options(confinement, rows.schema.named[name], rows)
            for part, target in targets_of(options, people, rng).items():
                requests[name, part] = FitRequest(
                    target=target.variable,
                    parents=[*inputs, *target.hump],
                    rows=target.rows,
                    shared=target.shared,
                    seed=int(rng.integers(SEED_RANGE)),
                    is_declared=name in declared_effects or bool(rows.schema.grid),
                    is_treatment=name in design.treatment,
                    people=people,
                )
    # A model of one row would be that row.
    return {key: request for key, request in requests.items() if len(request.rows) > 1}


def _role(parent: Name, child: Name, step: Step, design: CausalDesign) -> Role:
    is_treatment = parent in design.treatment
    if is_treatment and child in design.outcome:
        return Role.TREATMENT
    if parent in step.doubtful:
        return Role.POSSIBLE
    return Role.TREATMENT if is_treatment else Role.LIKELY


def _fit(
    requests: dict[tuple[Name, Part], FitRequest], engine: str, options: dict[str, Any], people: int
) -> dict[Name, list[FittedPart]]:
    """All requests go to the engine at once, since it may train them together."""
    chosen = [choose_model(request, engine) for request in requests.values()]
    models = load_engine(engine).fit(chosen, engine_options(engine, options))
    parts: dict[Name, list[FittedPart]] = {}
    for (name, part), request, model in zip(requests, chosen, models, strict=True):
        learned_rows = model.learned_rows or request.choice.sampled_rows or len(request.rows)
        learned_people = _people_behind(learned_rows, requests[name, part], people)
        parts.setdefault(name, []).append(FittedPart(part, model, request.reasons, learned_people))
    return parts


def _people_behind(learned_rows: int, offered: FitRequest, people: int) -> int:
    """The size of a table that tells as much as these of the offered rows do."""
    offered_people = len(np.unique(offered.people[offered.rows]))
    return round(people * min(learned_rows / offered_people, 1))


def _mechanism(
    step: Step, models: dict[Name, dict[str, Any]], survival: LearnedRace, design: CausalDesign
) -> dict[str, Any]:
    """The fields of a `Mechanism`."""
    fields = {"step": step, "models": [models[name] for name in step.columns]}
    if set(step.columns).isdisjoint(design.outcome):
        return fields
    return fields | {"race": survival.race, "reasons": survival.reasons}


def _column_model(name: Name, parts: list[FittedPart], confinement: Confinement) -> dict[str, Any]:
    """The fields of a `ColumnModel`."""
    reasons = [reason for part in parts for reason in part.reasons]
    reasons += describe(confinement, name)
    fields = {"reasons": list(dict.fromkeys(reasons)), "confinement": confinement}
    return fields | {part.part: part.model for part in parts}
