"""Every setting that shapes a fitted model, apart from the graph."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from causynth.analyses.settings import AnalysisSettings
from causynth.data.settings import TableSettings
from causynth.discovery import METHODS
from causynth.errors import check_choice
from causynth.graph.declarations import Declarations
from causynth.records import Name
from causynth.synthesis.calibration.budget import STATISTICS_PER_PERSON
from causynth.synthesis.engines import ENGINES


class Recipe(TableSettings, Declarations):
    naming = ["order", "analyses"]

    strategy: Literal["auto", "dag", "cpdag", "sequential"] = Field(
        "auto", description="How the graph becomes a plan. All but auto are the paper's rules."
    )
    order: list[Name] | None = Field(
        None, description="The column order of the sequential strategy."
    )
    discovery: str | None = Field(
        None, description="The method that finds a graph if none is given."
    )
    discovery_options: dict[str, Any] = Field({}, description="The options of that method.")
    engine: str = Field("auto", description=f"What models each column: auto, {', '.join(ENGINES)}.")
    engine_options: dict[str, Any] = Field({}, description="The options of that engine.")
    balanced: bool = Field(
        True, description="Balance the noise, so that a sample strays less from the model."
    )
    analyses: list[AnalysisSettings] = Field([], description="Regressions that must hold.")
    calibrate: bool = Field(True, description="Steer samples to the real table's answers.")
    disclosure_budget: float = Field(
        STATISTICS_PER_PERSON,
        gt=0,
        allow_inf_nan=False,
        description="Exact statistics for each real person. Any more are blurred.",
    )
    seed: int = Field(0, ge=0, description="The same seed, input and settings give the same table.")

    @property
    def method(self) -> str:
        """The discovery method. The paper's CPDAG strategy takes its graph from PC."""
        return self.discovery or ("pc" if self.strategy == "cpdag" else "auto")

    @model_validator(mode="after")
    def _known_names(self) -> Self:
        check_choice(self.engine, ("auto", *ENGINES), "engine")
        check_choice(self.method, METHODS, "discovery method")
        for analysis in self.analyses:
            if analysis.table not in (None, *self.linked):
                raise ValueError(f'{analysis.where}: no table "{analysis.table}" under "linked"')
        if self.discovery_options and self.method == "auto":
            raise ValueError('"discovery_options" need a "discovery" method other than "auto"')
        if self.engine_options and self.engine == "auto":
            raise ValueError('"engine_options" need an "engine" other than "auto"')
        if self.order is not None and self.strategy != "sequential":
            raise ValueError('"order" needs the strategy "sequential"')
        return self
