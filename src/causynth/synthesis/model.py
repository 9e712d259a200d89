"""A fitted model: a schema, a plan, and a mechanism for each of its steps."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Generic, TypeAlias

from causynth.data.schema import Schema
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph
from causynth.graph.resolution import resolve_design
from causynth.records import Name, Record
from causynth.synthesis.calibration.targets import Calibration
from causynth.synthesis.column_model import C, N
from causynth.synthesis.engines import load_engine
from causynth.synthesis.mechanism import Mechanism
from causynth.synthesis.nested.hierarchy import Hierarchy
from causynth.synthesis.nested.linked import LinkedModel
from causynth.synthesis.recipe import Recipe
from causynth.synthesis.structure import Structure
from causynth.synthesis.walking import Mechanisms
from causynth.text import quoted


class EngineModel(Record, Generic[N, C]):
    """Generic in its engine's two kinds of mechanism, so that they are read back as they were."""

    recipe: Recipe
    user_graph: CausalGraph | None
    table_schema: Schema
    structure: Structure
    engine: str
    engine_reason: str
    rows: int
    people: int
    """Of the real table."""
    learned_people: int
    """How many of them its answers rest on. An engine may learn from a sample."""
    mechanisms: list[Mechanism[N, C]]
    """In the order of the plan. There are none if the rows nest."""
    hierarchy: Hierarchy | None = None
    """Instead, if people have several rows or are in clusters."""
    linked: dict[str, LinkedModel] = {}
    id_salt: str | None = None
    """It decides where a sample's ids begin. Without it, they begin at 1."""
    calibration: Calibration | None = None
    """What samples are steered to."""

    @cached_property
    def design(self) -> CausalDesign:
        return resolve_design(self.recipe, self.user_graph, self.table_schema.sources)

    def describe_columns(self) -> dict[Name, list[str]]:
        """For each column that is drawn, what its model is and why."""
        described = _described(self.mechanisms)
        for table, hierarchy in _hierarchies("", self.hierarchy, self.linked):
            for title, stage in hierarchy.stages():
                for name, sentences in _described(stage.mechanisms).items():
                    in_table = f"{table}: {name}" if table else name
                    described.setdefault(in_table, []).extend([f"{title}:", *sentences])
        return described


def _described(mechanisms: Mechanisms) -> dict[Name, list[str]]:
    described = {}
    for mechanism in mechanisms:
        for name, model in zip(mechanism.step.columns, mechanism.models, strict=True):
            described[name] = [*mechanism.reasons, *model.describe()]
            if inputs := mechanism.step.inputs_of(name):
                described[name].append(f"It is drawn given {quoted(inputs)}.")
    return described


def _hierarchies(
    table: str, hierarchy: Hierarchy | None, linked: Mapping[str, LinkedModel]
) -> Iterator[tuple[str, Hierarchy]]:
    if hierarchy is not None:
        yield table, hierarchy
    for name, model in linked.items():
        yield from _hierarchies(name, model.hierarchy, model.linked)


Model: TypeAlias = EngineModel[Any, Any]


def model_type(engine: str) -> type[Model]:
    module = load_engine(engine)
    return EngineModel[module.Number, module.Category]  # type: ignore[name-defined]
