"""Regressions of rows that come in groups: linear mixed models, and GEE."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from statsmodels.genmod.cov_struct import Exchangeable
from statsmodels.genmod.generalized_estimating_equations import GEE

from causynth.analyses.formulas import parse_formula
from causynth.analyses.groups import Groups
from causynth.analyses.intervals import Interval
from causynth.analyses.mixed import MixedFit, whitened_residuals
from causynth.analyses.models import FAMILIES, Sample, fit_model
from causynth.analyses.regressions import INTERCEPT, Regression
from causynth.analyses.settings import AnalysisSettings
from causynth.analyses.terms import BoundFactor
from causynth.data.dataset import Dataset
from causynth.data.nesting import first_rows
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.records import Array, Name


@dataclass(frozen=True)
class _Fit:
    weights: Array
    errors: Array
    covariance: Array
    """Of a group's effects. In GEE, the covariance of two of its Pearson residuals."""
    noise: float


@dataclass(frozen=True)
class GroupedRegression(Regression):
    """GEE has an exchangeable working correlation and robust errors. A mixed model is by REML."""

    is_mixed: bool = False
    groups: Groups = field(default_factory=Groups)
    slope: BoundFactor | None = None
    """What has a random slope, beside the random intercept."""

    @classmethod
    def of(cls, settings: AnalysisSettings, schema: Schema, references: Mapping[Name, int]) -> Self:
        where = settings.where
        formula = parse_formula(settings.formula)
        slope = None
        if formula.grouping and formula.grouping.slope:
            slope = BoundFactor.of(formula.grouping.slope, schema, references, where)
            if (formula.grouping.slope,) not in formula.terms or len(slope.names) != 1:
                raise InputError(f"{where}: a random slope is of one number among the terms.")
        return replace(
            super().of(settings, schema, references),
            is_mixed=settings.model == "mixed",
            groups=Groups.named(formula.grouping and formula.grouping.column, schema, where),
            slope=slope,
        )

    def estimate(self, dataset: Dataset) -> dict[str, Interval]:
        fit = self._fit(dataset, is_restricted=True)
        if fit is None:
            return {}
        freedom = self.groups.of_rows(dataset, np.arange(dataset.n_rows)).max()
        named = zip([INTERCEPT, *self.terms.names], fit.weights, fit.errors, strict=True)
        return {name: Interval.around(weight, error, freedom) for name, weight, error in named}

    def statistics(self, real: Dataset) -> Array | None:
        """The weights, the noise, and the covariance of the effects."""
        fit = self._fit(real, is_restricted=False)
        if fit is None:
            return None
        of_effects = fit.covariance[np.tril_indices(len(fit.covariance))]
        return np.concatenate([fit.weights, [fit.noise], of_effects])

    def scores(self, statistics: Array, dataset: Dataset, reference: Dataset) -> Array:
        """Those of the variances stand in each group's first row. They keep the errors too."""
        used, sample = self.sample(dataset)
        z = self._effects_design(dataset, used)
        weights, (noise, *entries) = np.split(statistics, [sample.x.shape[1]])
        covariance = np.zeros((z.shape[1], z.shape[1]))
        covariance[np.tril_indices(z.shape[1])] = entries
        covariance += np.tril(covariance, -1).T

        family = FAMILIES[self.model]
        means = family.link.inverse(sample.x @ weights)
        spreads = np.sqrt(family.variance(means))
        residuals = (sample.y - means) / spreads
        groups = self.groups.of_rows(dataset, used)
        whitened, of_variances = whitened_residuals(residuals, z, groups, covariance, noise)
        if not self.is_mixed:
            of_variances = _moment_scores(residuals, groups, covariance[0, 0], noise)

        scores = np.zeros((dataset.n_rows, len(statistics)))
        rows = np.flatnonzero(used)
        scores[rows, : len(weights)] = sample.x * (spreads * whitened)[:, None]
        scores[rows[first_rows(groups)], len(weights) :] = of_variances
        return scores

    def precision(self, statistics: Array, dataset: Dataset, reference: Dataset) -> None:
        """Its variances are among its statistics."""

    def _effects_design(self, dataset: Dataset, used: Array) -> Array:
        ones = np.ones((np.count_nonzero(used), 1))
        return (
            ones if self.slope is None else np.hstack([ones, self.slope.regressors(dataset)[used]])
        )

    def _fit(self, dataset: Dataset, is_restricted: bool) -> _Fit | None:
        used, sample = self.sample(dataset)
        groups = self.groups.of_rows(dataset, used)
        if fit_model(self.model, sample) is None or not 1 < groups.max() < len(groups) - 1:
            return None
        # On one scale, since the searches are not indifferent to units.
        scales = np.abs(sample.x).max(axis=0)
        sample = replace(sample, x=sample.x / scales)
        if self.is_mixed:
            fit = _fit_mixed(sample, self._effects_design(dataset, used), groups, is_restricted)
        else:
            fit = self._fit_gee(sample, groups)
        if not np.isfinite([fit.weights, fit.errors]).all():
            return None
        return replace(fit, weights=fit.weights / scales, errors=fit.errors / scales)

    def _fit_gee(self, sample: Sample, groups: Array) -> _Fit:
        correlation = Exchangeable()
        model = GEE(sample.y, sample.x, groups, family=FAMILIES[self.model], cov_struct=correlation)
        with warnings.catch_warnings(action="ignore"):
            fit = model.fit()
        variance = float(np.mean(np.square(fit.resid_pearson)))
        shared = variance * correlation.dep_params
        return _Fit(fit.params, fit.bse, np.array([[shared]]), variance - shared)


def _fit_mixed(sample: Sample, z: Array, groups: Array, is_restricted: bool) -> _Fit:
    standardising = np.eye(z.shape[1])
    if z.shape[1] > 1:
        standardising[:, 1] = np.array([-z[:, 1].mean(), 1]) / z[:, 1].std()
    fit = MixedFit.of(sample.y, sample.x, z @ standardising, groups, is_restricted)
    covariance = standardising @ fit.effects_covariance @ standardising.T
    return _Fit(fit.weights, np.sqrt(fit.weights_covariance.diagonal()), covariance, fit.noise)


def _moment_scores(residuals: Array, groups: Array, shared: float, noise: float) -> Array:
    """Groups × the equations by which GEE estimates its correlation and its scale."""
    sizes = np.bincount(groups)
    squares = np.bincount(groups, np.square(residuals))
    products = np.square(np.bincount(groups, residuals)) - squares
    return np.column_stack(
        [products - shared * sizes * (sizes - 1), squares - (shared + noise) * sizes]
    )
