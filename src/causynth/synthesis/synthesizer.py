"""The Synthesizer: fit on a real table, then sample synthetic ones."""

from collections.abc import Iterable, Mapping
from os import fspath
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from causynth.analyses.declared import regressions_of
from causynth.analyses.effects import TreatmentEffect
from causynth.analyses.refusals import refuse_unusable
from causynth.data.dataset import Dataset, Tables
from causynth.data.limits import check_shape
from causynth.data.links import MAIN_TABLE
from causynth.data.schema import Schema
from causynth.data.settings import as_categories
from causynth.discovery.derived import with_derived
from causynth.errors import CausynthError, InputError, checked_seed, settings_errors
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph
from causynth.graph.resolution import named_baseline, resolve_design
from causynth.profiling.schema import infer_schema
from causynth.records import Name
from causynth.storage import Url, read_json, write_json
from causynth.synthesis.amounts import Amount, first_id
from causynth.synthesis.calibration.targets import Precedent
from causynth.synthesis.conditions import conditions_of
from causynth.synthesis.counterfactual import counterfactual
from causynth.synthesis.engines import engine_options, prepare_engine
from causynth.synthesis.evidence import people_behind_answer
from causynth.synthesis.fitting import train
from causynth.synthesis.interventions import checked_intervention, refuse_unlearned_causes
from causynth.synthesis.model import Model, model_type
from causynth.synthesis.recipe import Recipe
from causynth.synthesis.structure import Structure, learn_structure
from causynth.synthesis.tables import sample_tables
from causynth.threads import one_blas_thread

# Each stage has its own stream of random numbers, so it gives the same result when run alone.
_STRUCTURE, _TRAINING, _SAMPLING, _COUNTERFACTUAL, _PILOT, _CALIBRATION = range(6)

Cells: TypeAlias = Mapping[Name, Any] | None
"""Values by column, as `do` and `given` take them."""


class Synthesizer:
    """Learns a table column by column along a causal graph.

    Further keywords are the job file's settings of the same names, such as `kinds`, `missing`,
    `rules`, `tiers`, `order` and `engine_options`.
    """

    def __init__(
        self,
        graph: CausalGraph | None = None,
        strategy: str = "auto",
        engine: str = "auto",
        categorical: Iterable[Name] = (),
        treatment: Name | None = None,
        outcome: Name | None = None,
        covariates: Iterable[Name] | None = None,
        randomized: bool = False,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        settings["kinds"] = as_categories(categorical) | settings.get("kinds", {})
        if not isinstance(graph, CausalGraph | None):
            raise InputError(
                "graph must be a CausalGraph. Make one with CausalGraph.from_edges or read_graph."
            )
        with settings_errors("Synthesizer"):
            self.recipe = Recipe(
                strategy=strategy,
                engine=engine,
                treatment=treatment,
                outcome=outcome,
                covariates=covariates,
                randomized=randomized,
                seed=seed,
                **settings,
            )
        self.graph = graph
        self._model: Model | None = None

    @classmethod
    def of(cls, recipe: Recipe, graph: CausalGraph | None = None) -> Self:
        return cls(graph, **dict(Recipe.part_of(recipe)))

    def describe(
        self, df: pd.DataFrame, like: Schema | None = None, linked: Tables | None = None
    ) -> Schema:
        """The first stage of `fit`: the kinds of the columns, and the relations between them.

        `like` is the schema of a table that these rows are from.
        """
        check_shape(df)
        recipe, graph = self.declarations_on(df.columns)
        if recipe.engine != "auto":
            engine_options(recipe.engine, recipe.engine_options)
        causal_order = graph.topological_order() if graph else ()
        weights = [each.weights for each in recipe.analyses if each.weights is not None]
        vouched = [*named_baseline(recipe, graph), *weights]
        schema = infer_schema(df, recipe, recipe.studied, causal_order, like, vouched, linked)
        design = self.design(schema)
        refuse_unlearned_causes(schema, design.confounders)
        if like is not None:
            return schema
        if recipe.event is not None or recipe.control is not None:
            TreatmentEffect.of(schema, design)  # Refuses a level that the table lacks.
        if recipe.analyses:
            regressions = regressions_of(recipe.analyses, schema, design)
            refuse_unusable(regressions, Dataset.of(df, schema, linked), recipe.min_people)
        return schema

    def design(self, schema: Schema) -> CausalDesign:
        """What the declarations settle about a table with this schema."""
        recipe, graph = self.declarations_on(schema.named)
        return resolve_design(recipe, graph, schema.sources)

    def learn_structure(self, dataset: Dataset) -> Structure:
        """The second stage of `fit`: the graph and the plan."""
        design = self.design(dataset.schema)
        with one_blas_thread():
            return learn_structure(dataset, design, self.recipe, self._rng(_STRUCTURE))

    def train(
        self, dataset: Dataset, structure: Structure, precedent: Precedent | None = None
    ) -> Self:
        """The last stage of `fit`: a mechanism for each step, and the targets of calibration."""
        self._prepare_engine()
        recipe, graph = self.declarations_on(dataset.schema.named)
        rngs = self._rng(_TRAINING), self._rng(_CALIBRATION)
        with one_blas_thread():
            self._model = train(dataset, structure, recipe, graph, precedent or Precedent(), *rngs)
        return self

    def fit(self, df: pd.DataFrame, linked: Tables | None = None) -> Self:
        """Learn the table. `linked` has each table that the setting of that name describes."""
        self._prepare_engine()
        with one_blas_thread():
            dataset = Dataset.of(df, self.describe(df, linked=linked), linked)
        return self.train(dataset, self.learn_structure(dataset))

    @property
    def model(self) -> Model:
        if self._model is None:
            raise CausynthError("This Synthesizer has not been fitted. Call fit first.")
        return self._model

    @property
    def graph_(self) -> CausalGraph:
        """The fitted graph: the declared edges, and those that were found."""
        return with_derived(self.model.structure.graph, self.model.table_schema)

    def sample(
        self,
        rows: int | None = None,
        seed: int | None = None,
        *,
        people: int | None = None,
        do: Cells = None,
        given: Cells = None,
    ) -> pd.DataFrame:
        """So many rows, or whole people, with the real table's columns and types.

        The default seed is the model's. `do` sets columns by intervention. `given` keeps the rows
        with a value, one of a list of values, or a number within `{"min": …, "max": …}`.
        """
        return self._all_parts(Amount.of(rows, people), seed, do, given, False)[MAIN_TABLE]

    def sample_tables(
        self,
        rows: int | None = None,
        seed: int | None = None,
        *,
        people: int | None = None,
        do: Cells = None,
        given: Cells = None,
    ) -> dict[str, pd.DataFrame]:
        """The same table as "synthetic", and each linked one under its name."""
        return self._all_parts(Amount.of(rows, people), seed, do, given, True)

    def counterfactual(
        self, rows: pd.DataFrame, do: Mapping[Name, Any], seed: int | None = None
    ) -> pd.DataFrame:
        """What these rows would have been under `do`. The result is as sensitive as they are."""
        intervention = checked_intervention(self.model, do)
        rng = self._rng(_COUNTERFACTUAL, seed=seed)
        with one_blas_thread():
            return counterfactual(self.model, rows, intervention, rng)

    def real_rows(self, *, do: Cells = None, given: Cells = None, undeclared: bool = False) -> int:
        """How many independent real rows a sample is worth. `combine` takes this number.

        An `undeclared` answer may be blurred, and then rests on fewer.
        """
        rng = self._rng(_PILOT)
        with one_blas_thread():
            return people_behind_answer(self.model, do or {}, given or {}, undeclared, rng)

    def part(
        self,
        amount: Amount,
        index: int,
        seed: int | None,
        do: Cells,
        given: Cells,
        linked: bool = True,
    ) -> dict[str, pd.DataFrame]:
        """One part of each table, or of the main one alone. Parts can be drawn on any machine."""
        model = self.model
        own, start = amount.part(index, model)
        intervention = checked_intervention(model, do or {})
        conditions = conditions_of(model.table_schema, given or {})
        rng = self._rng(_SAMPLING, index, seed=seed)
        request = [
            int(self.recipe.seed if seed is None else seed),
            amount,
            intervention,
            conditions,
        ]
        start += first_id(model, request)
        with one_blas_thread():
            return sample_tables(model, own, rng, intervention, conditions, start, linked)

    def _all_parts(
        self, amount: Amount, seed: int | None, do: Cells, given: Cells, linked: bool
    ) -> dict[str, pd.DataFrame]:
        indices = range(amount.parts(self.model))
        parts = [self.part(amount, index, seed, do, given, linked) for index in indices]
        return {
            name: pd.concat([part[name] for part in parts], ignore_index=True) for name in parts[0]
        }

    def save(self, url: Url) -> None:
        """Write the model to the folder `url`. It is as sensitive as the real table."""
        write_json(f"{fspath(url)}/model.json", self.model.model_dump(mode="json"), indent=None)

    @classmethod
    def load(cls, url: Url) -> Self:
        stored = read_json(f"{fspath(url)}/model.json")
        with settings_errors(f"{url} is damaged"):
            model = model_type(stored.get("engine", "")).model_validate(stored)
        loaded = cls.of(model.recipe, model.user_graph)
        loaded._model = model
        return loaded

    def declarations_on(self, columns: Iterable[Name]) -> tuple[Recipe, CausalGraph | None]:
        """The recipe and the graph, under the table's own spelling of its names."""
        columns = list(columns)
        graph = self.graph.on_columns(columns) if self.graph else None
        return self.recipe.on_columns(columns), graph

    def _prepare_engine(self) -> None:
        if self.recipe.engine != "auto":
            prepare_engine(self.recipe.engine, self.recipe.engine_options)

    def _rng(self, *stage: int, seed: int | None = None) -> np.random.Generator:
        seed = self.recipe.seed if seed is None else checked_seed(seed)
        return np.random.default_rng([seed, *stage])
