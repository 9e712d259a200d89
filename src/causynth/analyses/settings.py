"""What users say of the analyses that a release must keep."""

from typing import Literal, Self

from pydantic import Field, model_validator

from causynth.analyses.formulas import parse_formula
from causynth.graph.declarations import EventSetting
from causynth.settings import Settings


class AnalysisSettings(Settings):
    model: Literal["linear", "logistic", "poisson", "cox", "iv"]
    formula: str = Field(description='Such as "died ~ arm * age + log(bili)".')
    event: EventSetting | None = Field(None, description="For cox: whether the time is an event's.")

    @model_validator(mode="after")
    def _fits_its_model(self) -> Self:
        has_instruments = parse_formula(self.formula).instruments is not None
        if has_instruments != (self.model == "iv"):
            raise ValueError('"iv", and no other model, has instruments: "y ~ x + c | z + c"')
        if (self.event is not None) != (self.model == "cox"):
            raise ValueError('"cox", and no other model, needs an "event"')
        return self
