"""The real lines of a whole table."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from causynth.data.dataset import Dataset
from causynth.data.nesting import OF_ROW
from causynth.data.schema import Schema
from causynth.graph.design import CausalDesign
from causynth.records import Array, Name
from causynth.synthesis.calibration.budget import Claim
from causynth.synthesis.calibration.lines import MARGINS, RealLine, RealVariables
from causynth.synthesis.calibration.secret import SecretNoise, square_root
from causynth.synthesis.calibration.targets import Blur, Variable, standard_scores
from causynth.synthesis.calibration.tilting import inverse_spreads
from causynth.synthesis.calibration.variables import (
    from_the_outcome_on,
    in_order_of,
    links_of,
    variables_of,
)
from causynth.synthesis.plans import Plan

INHERITED, TRAITS, TIME, CHANGES = range(4)
"""The turns of variables. The outcome is with what changes, so its line has all its relations."""

MAX_SLOPES = 900
"""Of all lines together, which is every pair of 42 variables. Each slows the choice of rows."""
MIN_PEOPLE_PER_INPUT = 4
"""With fewer, a line's residuals say too little about its errors."""
MAX_CORRELATED_PEOPLE = 10_000
"""They give each correlation to about 0.01."""
MAX_ERRORS_FROM_EQUAL = 2.5
"""Tossing a coin for each person leaves an arm further from its share in one trial of 80."""
INDEPENDENT_SHARE = 0.1
"""Of each statistic's noise. With none, a table with more statistics than people would have
combinations of them that are exact."""


@dataclass(frozen=True)
class RealLines:
    variables: list[Variable]
    links: Array
    values: RealVariables
    lines: list[RealLine]
    turns: Array
    """Of each line. They rise, so that what changes is given all the traits."""
    is_own: Array
    """For each line. The other variables are only inputs, and cost none of the budget."""
    equal_arms: dict[int, float]
    """For the lines of randomized arms that look equal by design, the mean that makes them so."""

    @classmethod
    def of(
        cls,
        real: Dataset,
        plan: Plan,
        design: CausalDesign,
        treatment: Collection[Name],
        inherited: Collection[Name] = (),
    ) -> Self:
        """Without the variables that are sums of others, and so need no line.

        A linked table's `inherited` columns are only inputs. The `treatment` is then among them.
        """
        schema = real.schema
        # The rounding errors of a sum are not worth any of the budget.
        sums = [name for name, each in schema.derivations.items() if each.form == "sum"]
        columns = [column for column in real.compared.columns if column.name not in sums]
        columns = in_order_of(plan, schema, columns)
        late = from_the_outcome_on(plan, design)
        turn_of = {name: _turn(name, schema, late) for name in schema.named}
        turn_of |= dict.fromkeys(inherited, INHERITED)
        variables = variables_of(real, sorted(columns, key=lambda column: turn_of[column.name]))
        while True:
            turns = np.array([turn_of[variable.column] for variable in variables], dtype=int)
            links = links_of(variables, plan, schema, design)
            links[turns == INHERITED] = False
            sources = [schema.sources[variable.column] for variable in variables]
            values = RealVariables(
                z=standard_scores(variables, real.values, real.n_rows),
                people=real.units,
                is_treatment=np.array([each == list(treatment) for each in sources], bool),
                most_inputs=_most_inputs(links, real.n_people),
            )
            lines = [
                RealLine.of(position, np.flatnonzero(candidates), values)
                for position, candidates in enumerate(links)
            ]
            is_needed = [not line.is_identity for line in lines]
            if all(is_needed):
                equal_arms = _equal_arms(variables, lines, schema, design)
                return cls(variables, links, values, lines, turns, turns != INHERITED, equal_arms)
            variables = list(compress(variables, is_needed))

    def leaving_out(self, columns: Collection[Name]) -> Self:
        is_left = np.array([variable.column in columns for variable in self.variables], dtype=bool)
        return replace(self, is_own=self.is_own & ~is_left)

    @property
    def is_favoured(self) -> Array:
        """For each line, whether it is of the outcome or of what changes within people."""
        return self.turns > TRAITS

    @property
    def statistics(self) -> int:
        return sum(line.statistics for line in compress(self.lines, self.is_own))

    @property
    def other_effects(self) -> int:
        """How many slopes on the treatment the ordinary lines have. These are favoured too."""
        ordinary = compress(self.lines, self.is_own & ~self.is_favoured)
        return sum(line.effects for line in ordinary)

    def claims(self) -> tuple[Claim, Claim]:
        """Of the ordinary statistics, and of the favoured ones."""

        def claim(is_wanted: Array, further: int) -> Claim:
            lines = list(compress(self.lines, is_wanted & self.is_own))
            slopes = np.hstack([[], *(line.scores[line.may_be_dropped] for line in lines)])
            statistics = sum(line.statistics for line in lines) + further
            return Claim(slopes, always_kept=statistics - len(slopes))

        moved = self.other_effects
        favoured = replace(claim(self.is_favoured, moved), effects=moved)
        return claim(~self.is_favoured, -moved), favoured

    @property
    def is_cut_short(self) -> bool:
        return bool(self.links.sum(axis=1).max() > self.values.most_inputs)

    def noise_from(self, key: str, ordinary: Blur, favoured: Blur) -> list[Array]:
        """Each line's noise, correlated as its statistics are from one real sample to the next.

        A skewed column's mean and variance rise together. Only odd rows could move them apart.
        """
        masks = [
            np.append(np.zeros(MARGINS, dtype=bool), line.is_spared) | is_favoured
            for line, is_favoured in zip(self.lines, self.is_favoured, strict=True)
        ]
        counts = [len(mask) for mask in masks]
        ends = np.cumsum(counts)

        def under(blur: Blur) -> Array:
            """Each statistic's noise, and the standard deviation of that."""
            secret = SecretNoise.of(key, self.variables, self.values.covariance, blur)
            sizes = np.full(ends[-1], blur.noise)
            sizes[ends - counts] = blur.noise_of_means
            return np.array([np.hstack([line.noise_from(secret) for line in self.lines]), sizes])

        noises, sizes = np.where(np.hstack(masks), under(favoured), under(ordinary))
        if ordinary.noise:
            standard = noises / np.where(sizes, sizes, 1)
            noises = sizes * (square_root(self._correlations()) @ standard)
        return np.split(noises, ends[:-1])

    def _correlations(self) -> Array:
        people = self.values.people
        rows = np.flatnonzero(people < MAX_CORRELATED_PEOPLE)
        influences = np.hstack([line.influences(self.values.z[rows]) for line in self.lines])
        sums = pd.DataFrame(influences - influences.mean(axis=0)).groupby(people[rows]).sum()
        standard = sums.to_numpy() * inverse_spreads(sums.to_numpy())
        correlations = (1 - INDEPENDENT_SHARE) * standard.T @ standard / len(standard)
        np.fill_diagonal(correlations, 1)
        return correlations

    def unrelated(self, position: int) -> list[int]:
        column = self.variables[position].column
        return [
            earlier
            for earlier in range(position)
            if not self.links[position, earlier] and self.variables[earlier].column != column
        ]


def _equal_arms(
    variables: list[Variable], lines: list[RealLine], schema: Schema, design: CausalDesign
) -> dict[int, float]:
    means = {}
    for position, (variable, line) in enumerate(zip(variables, lines, strict=True)):
        is_arm = design.randomized and [variable.column] == design.treatment
        if not is_arm or variable.reads != "level" or line.inputs:
            continue
        share = 1 / schema.named[variable.column].n_states
        means[position] = (share - variable.mean) / variable.spread
        if abs(means[position]) > MAX_ERRORS_FROM_EQUAL * line.mean_error:
            return {}
    return means


def _turn(column: Name, schema: Schema, late: set[Name]) -> int:
    nesting = schema.nesting
    if column == nesting.time:
        return TIME
    is_late = not late.isdisjoint(schema.sources[column])
    return CHANGES if is_late or nesting.depth(column) == OF_ROW else TRAITS


def _most_inputs(links: Array, people: int) -> int:
    candidates = links.sum(axis=1)
    most = min(candidates.max(initial=0), people // MIN_PEOPLE_PER_INPUT)
    while candidates.clip(max=most).sum() > MAX_SLOPES:
        most -= 1
    return int(most)
