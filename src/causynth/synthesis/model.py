"""A fitted model: a schema, a plan, and a mechanism for each of its steps."""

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
from causynth.synthesis.recipe import Recipe
from causynth.synthesis.structure import Structure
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
    """In the order of the plan."""
    calibration: Calibration | None = None
    """What samples are steered to."""

    @cached_property
    def design(self) -> CausalDesign:
        return resolve_design(self.recipe, self.user_graph, self.table_schema.sources)

    def describe_columns(self) -> dict[Name, list[str]]:
        """For each column that is drawn, what its model is and why."""
        described = {}
        for mechanism in self.mechanisms:
            for name, model in zip(mechanism.step.columns, mechanism.models, strict=True):
                described[name] = [*mechanism.reasons, *model.describe()]
                if inputs := mechanism.step.inputs_of(name):
                    described[name].append(f"It is drawn given {quoted(inputs)}.")
        return described


Model: TypeAlias = EngineModel[Any, Any]


def model_type(engine: str) -> type[Model]:
    module = load_engine(engine)
    return EngineModel[module.Number, module.Category]  # type: ignore[name-defined]
