"""What a release keeps: declared answers first, then dependence, then that within subgroups."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from causynth.analyses.curves import SurvivalCurves
from causynth.arrays import count_true
from causynth.data.dataset import Dataset
from causynth.records import Array
from causynth.synthesis.calibration.blurring import targets_within
from causynth.synthesis.calibration.budget import Allowance, shares_of_tables
from causynth.synthesis.calibration.computed import (
    missed_quantiles,
    with_quantiles,
)
from causynth.synthesis.calibration.pool import kept_analyses
from causynth.synthesis.calibration.pruning import pruned
from causynth.synthesis.calibration.real_lines import RealLines
from causynth.synthesis.calibration.real_tables import RealTable, linked_tables
from causynth.synthesis.calibration.rival_pools import COUNT
from causynth.synthesis.calibration.secret import key_of
from causynth.synthesis.calibration.subgroups import missed_contrasts
from causynth.synthesis.calibration.targets import (
    Calibration,
    LinkedCalibration,
    Precedent,
)
from causynth.synthesis.model import Model
from causynth.synthesis.plans import Plan


@dataclass(frozen=True)
class Draft:
    """The targets that the real rows alone settle. They are known before the model is trained."""

    calibration: Calibration
    tables: dict[str | None, RealTable]
    """The main one is None."""
    allowance: Allowance
    """The main table's."""

    @classmethod
    def of(
        cls, model: Model, dataset: Dataset, precedent: Precedent, rng: np.random.Generator
    ) -> Self:
        start = Calibration(precedent=precedent, key=precedent.key or key_of(dataset))
        main = RealTable.of_main(model, dataset, rng)
        linked = list(linked_tables(model, dataset, rng))
        tables = [main, *(table for _, *pair in linked for table in pair)]
        allowances = iter(_allowances(tables, model.recipe.disclosure_budget, precedent))

        of_main = next(allowances)
        of_linked = {}
        for name, counts, rows in linked:
            own = start.model_copy(update={"key": f"{start.key} {name}"})
            of_linked[name] = LinkedCalibration(
                counts=targets_within(next(allowances), own, counts),
                rows=targets_within(next(allowances), own, rows),
                rows_per_parent=counts.sample.values[COUNT].mean(),
            )
        start = start.model_copy(update={"linked": of_linked})
        named = {None: main} | {name: rows for name, _, rows in linked}
        return cls(targets_within(of_main, start, main), named, of_main)

    def pruned(self, plan: Plan, table: str | None) -> Plan:
        calibration = self.calibration if table is None else self.calibration.linked[table].rows
        return pruned(plan, self.tables[table], calibration)

    def finished(self, model: Model, rng: np.random.Generator) -> Calibration:
        """With the statistics that are chosen by what the trained model misses."""
        calibration = self.calibration
        if not calibration.lines:
            return calibration
        table = self.tables[None]
        is_flat = model.hierarchy is None
        budget = self.allowance.spare_beside(0)
        quantiles = missed_quantiles(model, table.sample, budget, rng) if is_flat else []
        if quantiles:
            beside_them = targets_within(self.allowance, calibration, table, len(quantiles))
            if beside_them.is_within_budget:
                calibration = beside_them
            else:
                quantiles = []

        spent = table.lines.statistics + len(calibration.likeness)
        spare = self.allowance.less(len(quantiles)).spare_beside(spent)
        if calibration.blur.is_exact and is_flat and spare >= 1:
            contrasts = missed_contrasts(model, calibration, table.sample, spare, rng)
            calibration = calibration.model_copy(update={"contrasts": contrasts})
        if calibration.blur.noise and _keeps_curves(model, table.declared):
            calibration = _leaving_to_curves(calibration, table.lines, model)
        return with_quantiles(calibration, quantiles)


def _allowances(
    tables: list[RealTable], per_person: float, precedent: Precedent
) -> list[Allowance]:
    """A person is exposed by all tables together, so they share what declared answers leave."""
    people = np.array([table.people for table in tables])
    declared = np.array([table.declared_statistics for table in tables]) / people
    needs = np.array([table.lines.statistics for table in tables]) / people
    budgets = declared + shares_of_tables(needs, per_person) * (per_person - declared.sum())
    return [
        Allowance.of(table.people, budget, precedent).less(table.declared_statistics)
        for table, budget in zip(tables, budgets, strict=True)
    ]


def _keeps_curves(model: Model, declared: dict[str, Array]) -> bool:
    curves = [each for each in kept_analyses(model) if isinstance(each, SurvivalCurves)]
    return any(each.title in declared for each in curves)


def _leaving_to_curves(calibration: Calibration, real: RealLines, model: Model) -> Calibration:
    """Each arm's curve is kept exactly. A blur of its mean time or events would only bend it."""
    lines = list(calibration.lines)
    for position, variable in enumerate(real.variables):
        if variable.column in model.design.outcome:
            free = {"margins": 0, "free_inputs": count_true(real.lines[position].is_spared)}
            lines[position] = lines[position].model_copy(update=free)
    return calibration.model_copy(update={"lines": lines})
