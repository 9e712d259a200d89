"""The Synthesizer: fit on a real table, then sample synthetic ones."""

from collections.abc import Iterable, Mapping
from os import fspath
from typing import Any, Self

import numpy as np
import pandas as pd

from causynth.data.limits import MAX_SAMPLE_ROWS, check_shape
from causynth.data.schema import Schema
from causynth.data.settings import as_categories
from causynth.discovery.problem import Problem, with_derived
from causynth.errors import CausynthError, InputError, checked_seed, settings_errors
from causynth.graph.graph import CausalGraph
from causynth.graph.knowledge import Constraints
from causynth.profiling.schema import infer_schema
from causynth.records import Name
from causynth.storage import Url, read_json, write_json
from causynth.synthesis.counterfactual import counterfactual
from causynth.synthesis.engines import engine_options
from causynth.synthesis.model import Model, model_type, train
from causynth.synthesis.questions import conditions, intervention
from causynth.synthesis.recipe import Recipe
from causynth.synthesis.sampling import part_rows, sample_given, sample_values
from causynth.synthesis.structure import Structure, check_confounders, learn_structure
from causynth.threads import one_blas_thread

_STRUCTURE, _TRAINING, _SAMPLING, _COUNTERFACTUAL = range(4)

Question = Mapping[Name, Any] | None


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
        self._model: Model[Any, Any] | None = None

    @classmethod
    def of(cls, recipe: Recipe, graph: CausalGraph | None = None) -> Self:
        return cls(graph, **dict(Recipe.part_of(recipe)))

    def describe(self, df: pd.DataFrame, like: Schema | None = None) -> Schema:
        """The first stage of `fit`: the kinds of the columns, and the relations between them."""
        recipe, graph = self._declarations(df)
        if recipe.engine != "auto":
            engine_options(recipe.engine, recipe.engine_options)
        causal_order = graph.topological_order() if graph else ()
        schema = infer_schema(
            df, recipe, recipe.studied, causal_order, like, recipe.covariates or ()
        )
        check_confounders(schema, recipe, graph)
        return schema

    def learn_structure(self, df: pd.DataFrame, schema: Schema) -> Structure:
        """The second stage of `fit`: the graph and its plans."""
        with one_blas_thread():
            return learn_structure(self.problem(df, schema), self.recipe, self._rng(_STRUCTURE))

    def fit(
        self, df: pd.DataFrame, schema: Schema | None = None, structure: Structure | None = None
    ) -> Self:
        """Learn the table. `schema` and `structure` take the results of stages that were already run."""
        recipe, graph = self._declarations(df)
        with one_blas_thread():
            schema = schema or self.describe(df)
            people = schema.people(df)
            problem = self.problem(df, schema)
            structure = structure or learn_structure(problem, recipe, self._rng(_STRUCTURE))
            self._model = train(problem, structure, recipe, graph, people, self._rng(_TRAINING))
        return self

    def problem(self, df: pd.DataFrame, schema: Schema) -> Problem:
        return Problem(
            schema, schema.encode(df), Constraints.of(*self._declarations(df), schema.sources)
        )

    @property
    def model(self) -> Model[Any, Any]:
        if self._model is None:
            raise CausynthError("This Synthesizer has not been fitted. Call fit first.")
        return self._model

    @property
    def graph_(self) -> CausalGraph:
        """The fitted graph: the declared edges, and those that were found."""
        return with_derived(self.model.structure.graph, self.model.table)

    def sample(
        self, rows: int, seed: int | None = None, *, do: Question = None, given: Question = None
    ) -> pd.DataFrame:
        """Synthetic rows with the real table's columns and types. The default seed is the model's.

        `do` sets columns by intervention. `given` keeps the rows with a value, one of a list of values,
        or a number within `{"min": …, "max": …}`.
        """
        parts = [
            self.sample_part(rows, part, seed, do=do, given=given)
            for part in range(self.count_parts(rows))
        ]
        return pd.concat(parts, ignore_index=True)

    def counterfactual(
        self, rows: pd.DataFrame, do: Mapping[Name, Any], seed: int | None = None
    ) -> pd.DataFrame:
        """What these rows would have been under the intervention. The result is as sensitive as they are."""
        rng = self._rng(_COUNTERFACTUAL, seed=seed)
        with one_blas_thread():
            return counterfactual(self.model, rows, intervention(self.model, do), rng)

    def count_parts(self, rows: int) -> int:
        if not isinstance(rows, int | np.integer) or not 0 <= rows <= MAX_SAMPLE_ROWS:
            raise InputError(
                f"The number of rows must be a whole number from 0 to {MAX_SAMPLE_ROWS:,}."
            )
        return max(-(-rows // part_rows(self.model)), 1)

    def sample_part(
        self,
        rows: int,
        part: int,
        seed: int | None = None,
        *,
        do: Question = None,
        given: Question = None,
    ) -> pd.DataFrame:
        """One part of `sample(rows, seed)`. Parts can be drawn in any order, on any machine."""
        model, first = self.model, part * part_rows(self.model)
        size, fixed = min(part_rows(model), rows - first), intervention(model, do or {})
        rng = self._rng(_SAMPLING, part, seed=seed)
        with one_blas_thread():
            if given:
                return model.table.decode(
                    sample_given(model, size, rng, fixed, conditions(model.table, given)), first
                )
            return model.table.decode(sample_values(model, size, rng, fixed), first)

    def save(self, url: Url) -> None:
        """Write the model to the folder `url`. It is as sensitive as the real table."""
        write_json(f"{fspath(url)}/model.json", self.model.model_dump(mode="json"), indent=None)

    @classmethod
    def load(cls, url: Url) -> Self:
        stored = read_json(f"{fspath(url)}/model.json")
        with settings_errors(f"{url} is damaged"):
            model = model_type(stored.get("engine", "")).model_validate(stored)
        loaded = cls.of(model.recipe, model.given)
        loaded._model = model
        return loaded

    def _declarations(self, df: pd.DataFrame) -> tuple[Recipe, CausalGraph | None]:
        check_shape(df)
        columns = list(df.columns)
        return self.recipe.on_columns(columns), self.graph and self.graph.on_columns(columns)

    def _rng(self, *stage: int, seed: int | None = None) -> np.random.Generator:
        return np.random.default_rng(
            [self.recipe.seed if seed is None else checked_seed(seed), *stage]
        )
