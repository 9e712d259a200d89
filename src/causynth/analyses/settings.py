"""What users say of the analyses that a release must keep."""

from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field, model_validator

from causynth.analyses.formulas import parse_formula
from causynth.graph.declarations import EventSetting
from causynth.records import Name
from causynth.settings import Settings


class AnalysisSettings(Settings):
    naming = ["event", "entry", "weights", "fixed_effects"]

    model: Literal["linear", "logistic", "poisson", "cox", "iv", "mixed", "gee"]
    formula: str = Field(description='Such as "died ~ arm * age + log(bili)".')
    event: EventSetting | None = Field(None, description="For cox: whether the time is an event's.")
    entry: Name | None = Field(None, description="For cox: the time after which a row is at risk.")
    family: Literal["linear", "logistic", "poisson"] | None = Field(
        None, description="For gee. By default logistic for a yes or no, and otherwise linear."
    )
    weights: Name | None = Field(None, description="A column of survey weights.")
    fixed_effects: Name | None = Field(
        None, description="For linear: the people's or the clusters' id, to compare within them."
    )
    table: str | None = Field(None, description="A linked table. By default, the main one.")

    @property
    def title(self) -> str:
        """A stored model finds its statistics by this."""
        further = {
            "event": self.event,
            "entry": self.entry,
            "weights": self.weights,
            "fixed effects of": self.fixed_effects,
            "in": self.table,
        }
        said = [f"{word} {value}" for word, value in further.items() if value is not None]
        return ", ".join([f"{self.model}: {self.formula}", *said])

    @property
    def where(self) -> str:
        """For messages."""
        return f'analyses, "{self.formula}"'

    def named_columns(self) -> Iterator[tuple[str, object]]:
        if self.table is not None:
            return
        yield from super().named_columns()
        formula = parse_formula(self.formula)
        terms = [(formula.response,), *formula.terms, *(formula.instruments or ())]
        yield from (("formula", factor.column) for term in terms for factor in term)

    def link(self, is_yes_or_no: bool) -> Literal["linear", "logistic", "poisson", "cox"]:
        """The plain model that this one builds on."""
        if self.model == "gee":
            return self.family or ("logistic" if is_yes_or_no else "linear")
        return "linear" if self.model in ("iv", "mixed") else self.model

    @model_validator(mode="after")
    def _fits_its_model(self) -> Self:
        has_instruments = parse_formula(self.formula).instruments is not None
        if has_instruments != (self.model == "iv"):
            raise ValueError('"iv", and no other model, has instruments: "y ~ x + c | z + c"')
        if (self.event is not None) != (self.model == "cox"):
            raise ValueError('"cox", and no other model, needs an "event"')
        if self.model in ("cox", "iv") and not parse_formula(self.formula).terms:
            raise ValueError(f'"{self.model}" needs a term beside the intercept')
        if self.entry is not None and self.model != "cox":
            raise ValueError('only "cox" has an "entry"')
        if self.entry is not None and parse_formula(self.formula).response.function:
            raise ValueError('with an "entry", the time must be a column as it is')
        if self.fixed_effects is not None:
            is_plain = self.model == "linear" and self.weights is None
            if not (is_plain and parse_formula(self.formula).terms):
                raise ValueError('"fixed_effects" need "linear", a term, and no "weights"')
        if self.family is not None and self.model != "gee":
            raise ValueError('only "gee" has a "family"')
        if self.weights is not None and self.model not in ("linear", "logistic", "poisson"):
            raise ValueError('only "linear", "logistic" and "poisson" have "weights"')
        grouping = parse_formula(self.formula).grouping
        if grouping and self.model not in (("mixed",) if grouping.slope else ("mixed", "gee")):
            raise ValueError('"(1 | id)" needs "mixed" or "gee", and "(day | id)" needs "mixed"')
        return self
