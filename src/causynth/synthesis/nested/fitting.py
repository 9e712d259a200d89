"""From a dataset to the models of its nesting and of its linked tables."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from causynth.data.dataset import Dataset
from causynth.graph.design import CausalDesign
from causynth.graph.resolution import resolve_design
from causynth.logic.siblings import find_sibling_rules, milestones_of
from causynth.records import Array, Name
from causynth.synthesis.nested.encounters import OFFSET, Encounters
from causynth.synthesis.nested.helpers import input_column, level_column, take
from causynth.synthesis.nested.hierarchy import Hierarchy
from causynth.synthesis.nested.learning import Lesson, Teacher
from causynth.synthesis.nested.linked import HAS_ROWS, LinkedModel, inheritance, told_to_siblings
from causynth.synthesis.nested.siblings import (
    awaited_by,
    in_drawing_order,
    milestone_column,
    rules_on_rows,
)
from causynth.synthesis.plans import Plan, Step
from causynth.synthesis.recipe import Recipe
from causynth.synthesis.structure import learn_structure
from causynth.synthesis.training import MAX_TRAINING_ROWS

Pruning: TypeAlias = Callable[[Plan, str | None], Plan]
"""Takes a plan and its table's name, which is None for the main one."""


def fit_hierarchy(
    dataset: Dataset, design: CausalDesign, plan: Plan, recipe: Recipe, rng: np.random.Generator
) -> tuple[Hierarchy, int]:
    """And how many people it was learned from."""
    sample = dataset.sample_whole(MAX_TRAINING_ROWS, rng).in_order()
    teacher = Teacher(dataset.schema, plan, design, recipe, rng)
    lesson = Lesson(sample.numbered_values, sample.people)
    return Hierarchy.fit(teacher, lesson, int(dataset.units.max()) + 1), sample.n_people


def fit_linked(
    parent: Dataset, recipe: Recipe, prune: Pruning, rng: np.random.Generator
) -> dict[str, LinkedModel]:
    """In the order in which they are drawn."""
    models: dict[str, LinkedModel] = {}
    of_siblings: dict[Name, Array] = {}
    encounters = Encounters()
    between_tables = find_sibling_rules(parent, recipe)
    for name in in_drawing_order(parent.linked, between_tables):
        child = parent.linked[name]
        link = parent.schema.linked[name]
        teacher = _teacher_of(name, child, list(link.renamed.values()), recipe, rng)
        teacher = replace(teacher, plan=prune(teacher.plan, name))
        rules = [each for each in between_tables if each.joins(name, models)]
        awaited = awaited_by(name, rules)
        told = of_siblings | milestones_of(parent, awaited)
        given = inheritance(link, parent.values, told)
        helpers = [input_column(title, cells) for title, cells in of_siblings.items()]
        helpers += [milestone_column(each, told[each.name], parent.schema) for each in awaited]
        known = [each for each in link.renamed.values() if each in child.schema.nodes]
        lesson = Lesson(given, parent.people, known, helpers)

        has_rows = parent.has_rows_in(name).astype(float)
        flag = level_column(HAS_ROWS, np.unique(has_rows).tolist())
        of_parents = lesson.adding({HAS_ROWS: has_rows}, [flag])
        of_parents = teacher.with_rules(of_parents, lambda names: HAS_ROWS in names)
        sample = child.sample_whole(MAX_TRAINING_ROWS, rng).in_order()
        of_children = Lesson(
            take(told, sample.parent_rows) | sample.numbered_values,
            sample.people,
            lesson.known,
            helpers,
            rules=list(rules_on_rows(name, rules)),
        )
        reach = encounters.reach_for(link.table, sample.values, sample.parent_rows)
        if reach is not None and (time := link.table.nesting.time) is not None:
            offsets = encounters.offsets(sample.parent_rows, sample.values[time], reach)
            of_children = of_children.adding({OFFSET: offsets})
            teacher = replace(teacher, reach=reach)
        models[name] = LinkedModel(
            presence=teacher.stage(of_parents, [Step(columns=(HAS_ROWS,))]),
            hierarchy=Hierarchy.fit(teacher, of_children, int(has_rows.sum())),
            linked=fit_linked(child, recipe, prune, rng),
            rules=rules,
        )
        of_siblings |= told_to_siblings(name, link, child.values, child.parent_rows, parent.n_rows)
        encounters = encounters.adding(link.table, child.values, child.parent_rows)
    return models


def _teacher_of(
    table: str, child: Dataset, inherited: list[Name], of_main: Recipe, rng: np.random.Generator
) -> Teacher:
    """Nothing is declared of a linked table, but its rules and that it follows its parent."""
    kept = {"engine", "engine_options", "min_people"}
    own = [column.name for column in child.schema.columns if column.varies]
    own = [name for name in own if name not in inherited]
    inherited = [name for name in inherited if child.schema.named[name].varies]
    rules = of_main.linked[table].rules
    recipe = Recipe(tiers=[inherited, own], rules=rules, **of_main.model_dump(include=kept))
    design = resolve_design(recipe, None, child.schema.sources)
    plan = learn_structure(child, design, recipe, rng).plan
    return Teacher(child.schema, plan, design, recipe, rng)
