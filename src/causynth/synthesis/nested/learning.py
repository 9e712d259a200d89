"""Fitting a stage: its schema, each column's inputs, and their mechanisms."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from causynth.arrays import some_rows
from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.data.relations import Relation, Values
from causynth.data.rules import Rule
from causynth.data.schema import Schema
from causynth.graph.design import CausalDesign
from causynth.logic.declared import struck_out
from causynth.logic.evidence import Evidence
from causynth.logic.search import find_rules
from causynth.records import Array, Name
from causynth.synthesis.engines.choice import choose_engine
from causynth.synthesis.nested.helpers import Cells, take
from causynth.synthesis.nested.screening import Screen
from causynth.synthesis.nested.stage import Stage
from causynth.synthesis.plans import Plan, Step
from causynth.synthesis.recipe import Recipe
from causynth.synthesis.rows import Rows
from causynth.synthesis.training import fit_mechanisms

MAX_SCREENED_ROWS = 20_000
"""A relation that they do not show is too weak to matter."""


@dataclass(frozen=True)
class Lesson:
    """Real rows, and what a stage is given of them."""

    values: Cells
    people: Array
    known: Sequence[Name] = ()
    """The table's nodes that earlier stages have drawn."""
    helpers: Sequence[Column] = ()
    """Further inputs, and any further columns to draw."""
    relations: Sequence[Relation] = ()
    rules: Sequence[Rule] = ()
    """Those that involve the helpers."""
    sure: Mapping[Name, Sequence[Name]] = field(default_factory=dict)
    """For a column, the inputs that it gets without being screened."""
    standing_for: Mapping[Name, Name] = field(default_factory=dict)
    """Helpers that foretell a column. Later steps ask the column itself, which `do` may set."""

    def take(self, rows: Array) -> Self:
        return replace(self, values=take(self.values, rows), people=self.people[rows])

    def adding(
        self,
        values: Values,
        helpers: Iterable[Column] = (),
        relations: Iterable[Relation] = (),
        sure: Mapping[Name, Sequence[Name]] | None = None,
    ) -> Self:
        merged = dict(self.sure)
        for name, inputs in (sure or {}).items():
            merged[name] = [*merged.get(name, ()), *inputs]
        return replace(
            self,
            values={**self.values, **values},
            helpers=[*self.helpers, *helpers],
            relations=[*self.relations, *relations],
            sure=merged,
        )

    def knowing(self, names: Iterable[Name]) -> Self:
        return replace(self, known=[*self.known, *names])


@dataclass(frozen=True)
class Teacher:
    """What all the stages of one table share."""

    schema: Schema
    plan: Plan
    """Of the table's rows taken one by one. Each stage follows its order."""
    design: CausalDesign
    recipe: Recipe
    rng: np.random.Generator
    reach: float | None = None
    """If the rows keep to the encounters of earlier tables, how far from one they may be."""

    def steps_of(self, names: Collection[Name]) -> list[Step]:
        """The plan's steps, cut down to these nodes."""
        steps = []
        for step in self.plan.steps:
            if columns := tuple(name for name in step.columns if name in names):
                steps.append(step.model_copy(update={"columns": columns}))
        return steps

    def open_to_rules(self, names: Iterable[Name]) -> list[Column]:
        """Without the columns whose rules from row to row are struck out."""
        ignored = struck_out(self.recipe.rules, self.schema.named)
        return [self.schema.named[name] for name in names if frozenset([name]) not in ignored]

    def with_rules(self, lesson: Lesson, is_sought: Callable[[Sequence[Name]], bool]) -> Lesson:
        """With the rules that the lesson's rows show on such sets of columns."""
        columns = [*self.schema.columns, *lesson.helpers]
        columns = [column for column in columns if column.varies and column.name in lesson.values]
        values = {column.name: column.exact(lesson.values[column.name]) for column in columns}
        real = Evidence.of_values(columns, values, lesson.people, self.recipe.min_people)
        return replace(lesson, rules=[*lesson.rules, *find_rules(real, is_sought)])

    def stage(
        self, lesson: Lesson, steps: Sequence[Step], continued: Collection[Name] = ()
    ) -> Stage:
        """The `continued` numbers stay close to an earlier value, or to their group's level."""
        drawn = [name for step in steps for name in step.columns]
        schema = self.schema_of(lesson, drawn)
        count = len(lesson.people)
        nodes = {name: lesson.values[name] for name in schema.nodes}
        rows = Rows(schema, schema.complete(nodes, count) | nodes, count)
        steps = [step for step in steps if set(step.columns) <= set(schema.nodes)]
        engine = self.recipe.engine
        if engine == "auto":
            engine, _ = choose_engine(schema, count)
        if not steps:
            return Stage(engine=engine, table_schema=schema, mechanisms=[])
        plan = self._plan_of(lesson, steps, rows)
        has_race = any(len(step.columns) > 1 for step in steps)
        raced = Dataset(schema.decode(rows.values), schema, lesson.people) if has_race else None
        mechanisms, _ = fit_mechanisms(
            rows, lesson.people, raced, self.design, plan, self.recipe, engine, self.rng, continued
        )
        return Stage(engine=engine, table_schema=schema, mechanisms=mechanisms)

    def schema_of(self, lesson: Lesson, drawn: list[Name]) -> Schema:
        """All that can be known once the stage is drawn, with the rules that it has to keep."""
        whole = Schema(
            columns=[*self.schema.columns, *lesson.helpers],
            relations=[*self.schema.relations, *lesson.relations],
        )
        at_hand = {*lesson.known, *drawn, *(column.name for column in lesson.helpers)}
        named = {name for name, nodes in whole.sources.items() if at_hand.issuperset(nodes)}
        relations = [
            relation
            for relation in whole.relations
            if named.issuperset(relation.columns) and (relation.total or relation.column in drawn)
        ]
        rules = [
            rule
            for rule in (*self.schema.rules, *lesson.rules)
            if named.issuperset(rule.columns)
            and any(node in drawn for name in rule.columns for node in whole.sources[name])
        ]
        columns = [column for column in whole.columns if column.name in named]
        usual = [each for each in self.schema.usual_formulas if named.issuperset(each.columns)]
        return Schema(columns=columns, relations=relations, usual_formulas=usual, rules=rules)

    def _plan_of(self, lesson: Lesson, steps: Sequence[Step], rows: Rows) -> Plan:
        schema = rows.schema
        drawn = [name for step in steps for name in step.columns]
        given = [name for name in schema.nodes if name not in drawn]
        screened = rows.take(some_rows(np.arange(rows.count), MAX_SCREENED_ROWS, self.rng))
        screen = Screen(screened, [*schema.nodes, *schema.derivations])
        # The parts of a series never meet, so a rule on the whole does not tie them to each other.
        parts = {
            name for each in schema.relations if each.form == "choice" for name in each.sources[1:]
        }
        ties = [*schema.ties(observed=True), *schema.ties(observed=False)]
        ties = [pair for pair in ties if not parts.issuperset(pair)]

        planned = []
        for place, step in enumerate(steps):
            earlier = {*given, *(name for before in steps[:place] for name in before.columns)}
            wanted = [name for column in step.columns for name in lesson.sure.get(column, ())]
            wanted += [name for name in step.parents if name not in step.doubtful]
            wanted += [name for pair in ties if set(pair) & set(step.columns) for name in pair]
            wanted = [name for name in wanted if name in screen.places]
            sure = [name for name in wanted if earlier.issuperset(schema.sources[name])]
            doubtful = [name for name in step.doubtful if name in earlier]
            timely = [name for name in given if lesson.standing_for.get(name) not in earlier]
            for column in step.columns:
                candidates = [n for n in timely if n not in sure and self._may_depend(column, n)]
                clear, likely = screen.chosen(column, sure, candidates)
                sure += clear
                doubtful += likely
            doubtful = [name for name in dict.fromkeys(doubtful) if name not in sure]
            parents = (*dict.fromkeys(sure), *doubtful)
            planned.append(Step(columns=step.columns, parents=parents, doubtful=tuple(doubtful)))
        return Plan(steps=tuple(planned))

    def _may_depend(self, column: Name, given: Name) -> bool:
        """Not if it was randomized, or if the user's graph keeps the two apart."""
        if column in self.design.roots:
            return False
        if not {column, given} <= self.design.graph_nodes:
            return True
        return any(edge.ends == {column, given} for edge in self.design.graph.edges)
