"""A regression that the user declared: its estimates, and the statistics that keep them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np

from causynth.analyses.compared import Compared
from causynth.analyses.events import Event
from causynth.analyses.formulas import Factor, parse_formula
from causynth.analyses.groups import Groups
from causynth.analyses.intervals import Interval, as_ratio
from causynth.analyses.models import (
    ModelName,
    Sample,
    fit_model,
    information_roots,
    sandwich_errors,
    scores,
)
from causynth.analyses.precision import Precision, partialling
from causynth.analyses.settings import AnalysisSettings
from causynth.analyses.terms import BoundFactor, Terms, numbers_of
from causynth.arrays import codes_of
from causynth.data.cells import learned_column
from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.records import Array, Name, Record

INTERCEPT = "(intercept)"
UNITS = {
    "linear": "coefficient",
    "logistic": "odds ratio",
    "poisson": "rate ratio",
    "cox": "hazard ratio",
}


class Coefficient(Compared):
    term: str


class RegressionResult(Record):
    title: str
    unit: str
    coefficients: list[Coefficient]


@dataclass(frozen=True)
class Regression:
    """Rows with a gap in any of its columns are left out, as R and statsmodels leave them."""

    title: str
    model: ModelName
    response: BoundFactor | Event
    terms: Terms
    event: Event | None = None
    instruments: Terms | None = None
    """With these it is two-stage least squares."""
    survey_weights: Column | None = None
    entry: Column | None = None
    """Rows that end no later than they enter are left out."""
    fixed_effects: Groups | None = None
    table: str | None = None
    """A linked one. All methods take that table's rows."""
    cluster: Name | None = None
    """There, the inherited column of the main table's clusters."""

    @classmethod
    def of(cls, settings: AnalysisSettings, schema: Schema, references: Mapping[Name, int]) -> Self:
        where = settings.where
        formula = parse_formula(settings.formula)
        response: BoundFactor | Event
        model = settings.link(_is_yes_or_no(formula.response, schema, where))
        if model == "logistic" and formula.response.function is None:
            response = Event.of(schema, formula.response.column, where)
        else:
            response = BoundFactor.of(formula.response, schema, {}, where)
            if response.levels is not None or model == "logistic":
                raise InputError(f"{where}: {formula.response} cannot be this model's response.")
        instruments = event = fixed_effects = None
        if formula.instruments is not None:
            instruments = Terms.of(formula.instruments, schema, references, where)
        if settings.event is not None:
            event = Event.of(schema, settings.event, where)
        if settings.fixed_effects is not None:
            fixed_effects = Groups.named(settings.fixed_effects, schema, where)
        return cls(
            title=settings.title,
            model=model,
            response=response,
            terms=Terms.of(formula.terms, schema, references, where),
            event=event,
            instruments=instruments,
            survey_weights=_column_of_amounts(settings.weights, "the weights", schema, where),
            entry=_column_of_amounts(settings.entry, "the entry times", schema, where),
            fixed_effects=fixed_effects,
            table=settings.table,
        )

    def compare(self, real: Dataset, synthetic: Dataset) -> RegressionResult:
        in_synthetic = self.estimate(synthetic)
        is_ratio = self.model != "linear"
        coefficients = []
        for term, interval in self.estimate(real).items():
            other = in_synthetic.get(term)
            coefficient = Coefficient(
                term=term,
                real=as_ratio(interval) if is_ratio else interval,
                synthetic=as_ratio(other) if is_ratio and other else other,
                tolerance=interval.margin,
                is_ratio=is_ratio,
            )
            coefficients.append(coefficient)
        return RegressionResult(title=self.title, unit=UNITS[self.model], coefficients=coefficients)

    def estimate(self, dataset: Dataset) -> dict[str, Interval]:
        """Each term's weight, with errors clustered by unit. Empty if they cannot be had."""
        used, sample = self.sample(dataset)
        units = dataset.units if self.cluster is None else codes_of(dataset.frame[self.cluster])
        people = units[used]
        intervals = {}
        if self.instruments is not None:
            names = self.instruments.names
            for position, first_stage in self._first_stages(sample).items():
                for name, interval in _intervals("linear", first_stage, people, names).items():
                    if name not in self.terms.names:
                        intervals[f"{name}, on {self.terms.names[position - 1]}"] = interval
            sample = _second_stage(sample, _projection(sample))
        main = _intervals(self.model, sample, people, self._names)
        return main | intervals if main else {}

    def statistics(self, real: Dataset) -> Array | None:
        """The weights, followed by those of the first stage. None if they cannot be had."""
        _, sample = self.sample(real)
        projection = np.empty(0)
        if self.instruments is not None:
            projection = _projection(sample)
            sample = _second_stage(sample, projection)
        fit = fit_model(self.model, sample)
        return None if fit is None else np.append(fit[0], projection)

    def scores(self, statistics: Array, dataset: Dataset, reference: Dataset) -> Array:
        """Rows × equations. In a table where these sum to 0, the estimates are the `statistics`."""
        used, sample = self.sample(dataset)
        weights, projection = np.split(statistics, [sample.x.shape[1]])
        blocks = []
        if self.instruments is not None:
            projection = projection.reshape(sample.instruments.shape[1], -1)
            for position, stage in self._first_stages(sample).items():
                blocks.append(scores("linear", projection[:, position], stage, stage))
            sample = _second_stage(sample, projection)
        blocks.append(scores(self.model, weights, sample, self.sample(reference)[1]))
        of_used_rows = np.hstack(blocks)
        all_scores = np.zeros((dataset.n_rows, of_used_rows.shape[1]))
        all_scores[used] = of_used_rows
        return all_scores

    def precision(
        self, statistics: Array, dataset: Dataset, reference: Dataset
    ) -> Precision | None:
        """Of each weight but the intercept, unless that is the only one."""
        used, row_scores, roots = self._scores_and_roots(statistics, dataset, reference)
        *_, of_reference = self._scores_and_roots(statistics, reference, reference)
        partials = partialling(of_reference)[:, -max(len(self.terms.names), 1) :]
        of_rows = np.zeros((2, dataset.n_rows, partials.shape[1]))
        of_rows[:, used] = row_scores @ partials, np.square(roots @ partials)
        return Precision.of(of_rows[0], of_rows[1], dataset.units)

    def _scores_and_roots(
        self, statistics: Array, dataset: Dataset, reference: Dataset
    ) -> tuple[Array, Array, Array]:
        used, sample = self.sample(dataset)
        weights, projection = np.split(statistics, [sample.x.shape[1]])
        if self.instruments is not None:
            sample = _second_stage(sample, projection.reshape(sample.instruments.shape[1], -1))
        row_scores = scores(self.model, weights, sample, self.sample(reference)[1])
        return used, row_scores, information_roots(self.model, weights, sample, row_scores)

    @property
    def columns(self) -> list[Name]:
        products = [*self.terms.products, *(self.instruments.products if self.instruments else ())]
        parts = [self.response, self.event, *chain.from_iterable(products)]
        return [part.column.name for part in parts if part is not None]

    @property
    def size(self) -> int:
        """The number of statistics that it discloses."""
        weights = len(self._names)
        if self.instruments is None:
            return weights
        return weights + len(self._instrumented) * (len(self.instruments.names) + 1)

    def sample(self, dataset: Dataset) -> tuple[Array, Sample]:
        """Which rows are complete, and those rows."""
        if isinstance(self.response, Event):
            y = self.response.happened(dataset)
        else:
            y = self.response.regressors(dataset)[:, 0]
        happened = self.event.happened(dataset) if self.event else np.ones(len(y))
        x = self._design(self.terms, dataset)
        instruments = self._design(self.instruments, dataset) if self.instruments else x
        cells = np.column_stack([y, happened, x, instruments])
        used = ~np.isnan(cells.sum(axis=1))
        survey_weights = entry = None
        if self.entry is not None:
            starts = numbers_of(dataset, self.entry)
            used &= starts < y
            entry = starts[used]
        if self.survey_weights is not None:
            given = numbers_of(dataset, self.survey_weights)
            used &= given > 0
            survey_weights = given[used] * used.sum() / given[used].sum()
        sample = Sample(x[used], y[used], happened[used], instruments[used], survey_weights, entry)
        if self.fixed_effects is None:
            return used, sample
        within = self.fixed_effects.within(np.column_stack([sample.y, sample.x]), dataset, used)
        return used, replace(sample, y=within[:, 0], x=within[:, 1:], instruments=within[:, 1:])

    @property
    def _has_intercept(self) -> bool:
        return self.model != "cox" and self.fixed_effects is None

    @property
    def _names(self) -> list[str]:
        return [INTERCEPT, *self.terms.names] if self._has_intercept else self.terms.names

    def _design(self, terms: Terms, dataset: Dataset) -> Array:
        if not self._has_intercept:
            return terms.matrix(dataset)
        return np.column_stack([np.ones(dataset.n_rows), terms.matrix(dataset)])

    @property
    def _instrumented(self) -> list[int]:
        """The positions in `x` of the terms that are not their own instruments."""
        own = self.instruments.names if self.instruments else self.terms.names
        return [index for index, name in enumerate(self.terms.names, 1) if name not in own]

    def _first_stages(self, sample: Sample) -> dict[int, Sample]:
        return {
            position: replace(sample, x=sample.instruments, y=sample.x[:, position])
            for position in self._instrumented
        }


def _column_of_amounts(name: Name | None, what: str, schema: Schema, where: str) -> Column | None:
    if name is None:
        return None
    column = learned_column(schema, name, where)
    if not column.is_from_zero_up:
        raise InputError(f'{where}: {what} "{column.name}" must be numbers from 0 up.')
    return column


def _is_yes_or_no(response: Factor, schema: Schema, where: str) -> bool:
    column = learned_column(schema, response.column, where)
    return response.function is None and column.span is None and len(column.points) == 2


def _projection(sample: Sample) -> Array:
    """Instruments × regressors: the weights of the first stage."""
    return np.linalg.lstsq(sample.instruments, sample.x)[0]


def _second_stage(sample: Sample, projection: Array) -> Sample:
    return replace(sample, instruments=sample.instruments @ projection)


def _intervals(
    model: ModelName, sample: Sample, people: Array, names: list[str]
) -> dict[str, Interval]:
    """`names` are those of the last weights, so an intercept may be left out."""
    fit = fit_model(model, sample)
    if fit is None:
        return {}
    weights, inverse_information = fit
    freedom = min(len(people) - len(weights), len(np.unique(people)) - 1)
    if freedom < 1:
        return {}
    errors = sandwich_errors(scores(model, weights, sample, sample), inverse_information, people)
    named = zip(names, weights[-len(names) :], errors[-len(names) :], strict=True)
    return {name: Interval.around(weight, error, freedom) for name, weight, error in named}
