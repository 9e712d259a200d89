"""The real lines of a whole table."""

from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from causynth.data.dataset import Dataset
from causynth.records import Array
from causynth.synthesis.calibration.lines import RealLine, RealVariables
from causynth.synthesis.calibration.secret import SecretNoise, square_root
from causynth.synthesis.calibration.targets import Blur, Variable, standard_scores
from causynth.synthesis.calibration.tilting import inverse_spreads
from causynth.synthesis.calibration.variables import in_order_of, links_of, variables_of
from causynth.synthesis.model import Model

MAX_SLOPES = 900
"""Of all lines together, which is every pair of 42 variables. Each slows the choice of rows."""
MIN_PEOPLE_PER_INPUT = 4
"""With fewer, a line's residuals say too little about its errors."""
MAX_CORRELATED_PEOPLE = 10_000
"""They give each correlation to about 0.01."""
INDEPENDENT_SHARE = 0.1
"""Of each statistic's noise. With none, a table with more statistics than people would have
combinations of them that are exact."""


@dataclass(frozen=True)
class RealLines:
    variables: list[Variable]
    links: Array
    values: RealVariables
    lines: list[RealLine]

    @classmethod
    def of(cls, real: Dataset, model: Model) -> Self:
        """Without the variables that are sums of others, and so need no line."""
        plan = model.structure.plan
        # The rounding errors of a sum are not worth any of the budget.
        sums = [name for name, each in real.schema.derivations.items() if each.form == "sum"]
        columns = [column for column in real.compared.columns if column.name not in sums]
        variables = variables_of(real, in_order_of(plan, real.schema, columns))
        while True:
            links = links_of(variables, plan, real.schema, model.design)
            sources = [real.schema.sources[variable.column] for variable in variables]
            values = RealVariables(
                z=standard_scores(variables, real.values, real.n_rows),
                people=real.units,
                is_treatment=np.array([each == model.design.treatment for each in sources], bool),
                most_inputs=_most_inputs(links, real.n_people),
            )
            lines = [
                RealLine.of(position, np.flatnonzero(candidates), values)
                for position, candidates in enumerate(links)
            ]
            is_needed = [not line.is_identity for line in lines]
            if all(is_needed):
                return cls(variables, links, values, lines)
            variables = list(compress(variables, is_needed))

    @property
    def statistics(self) -> int:
        return sum(line.margins + len(line.inputs) for line in self.lines)

    @property
    def is_cut_short(self) -> bool:
        return bool(self.links.sum(axis=1).max() > self.values.most_inputs)

    def noise_from(self, secret: SecretNoise, blur: Blur) -> list[Array]:
        """Each line's noise, correlated as its statistics are from one real sample to the next.

        A skewed column's mean and variance rise together. Only odd rows could move them apart.
        """
        noises = [line.noise_from(secret) for line in self.lines]
        if not blur.noise:
            return noises
        ends = np.cumsum([len(noise) for noise in noises])
        sizes = np.full(ends[-1], blur.noise)
        sizes[np.append(0, ends[:-1])] = blur.noise_of_means
        correlated = square_root(self._correlations()) @ (np.concatenate(noises) / sizes)
        return np.split(sizes * correlated, ends[:-1])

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


def _most_inputs(links: Array, people: int) -> int:
    candidates = links.sum(axis=1)
    most = min(candidates.max(initial=0), people // MIN_PEOPLE_PER_INPUT)
    while candidates.clip(max=most).sum() > MAX_SLOPES:
        most -= 1
    return int(most)
