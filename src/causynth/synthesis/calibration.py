"""Steering a sample to the real table's statistics. It works on rows, and so with any engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product

import numpy as np

from causynth.analyses.declared import Analysis, analyses_to_keep
from causynth.arrays import stack
from causynth.data.dataset import Dataset
from causynth.data.encoding import Encoder
from causynth.records import Array, Name
from causynth.synthesis.conditions import Condition
from causynth.synthesis.mechanism import Intervention
from causynth.synthesis.model import Model
from causynth.synthesis.sampling import part_rows, sample_values
from causynth.synthesis.tilting import Tilt, draw_by_chances, swapped_towards, whitening

POOL_MULTIPLE = 4
"""Rows drawn for each one kept. No kind of row can then become more than four times as common as
the model has it, and sampling takes about so many times as long."""
MIN_ROWS_PER_EQUATION = 5
"""A shorter sample could solve the equations only with unusual rows. It is merely tilted.
Nor are more other sums held than one for so many rows."""
MIN_PILOT_ROWS = 5_000
"""The tilt of a small table is found on this many chosen rows, and so hardly depends on luck."""
SCORE_WEIGHT = 10
"""In the swaps, a standard error of a kept statistic counts as so many of any other sum."""
REFINEMENTS = 3
"""Cox's scores and a curve's depend on the chosen rows, so they are worked out again from those."""
MAX_STEADY_LEVELS = 8
MAX_STEADY_FEATURES = 150
"""Of the sums that are held to the model's own. More would slow the swaps, and blunt them."""


def calibrated_values(
    model: Model,
    count: int,
    rng: np.random.Generator,
    do: Intervention,
    conditions: Sequence[Condition],
) -> dict[Name, Array]:
    """Encoded rows. Plain ones have the model's kept statistics.

    Rows under `do` or `given` must differ from those. They are tilted as plain rows would be, and
    so agree with them.
    """
    if not model.kept_statistics or not count:
        return sample_values(model, count, rng, do, conditions)
    pool = Pool(model, sample_values(model, POOL_MULTIPLE * count, rng, do, conditions))
    scores = pool.scores(reference=pool.dataset)
    is_plain = not (do or conditions)
    if is_plain and count >= MIN_ROWS_PER_EQUATION * scores.shape[1]:
        is_chosen = _solving_equations(pool, scores, count, rng)
    else:
        is_chosen = _tilted_as_plain_rows(pool, count, rng)
    return {name: values[is_chosen] for name, values in pool.values.items()}


@dataclass(frozen=True)
class Pool:
    """Rows of the model, from which a sample is chosen."""

    model: Model
    values: dict[Name, Array]

    @cached_property
    def dataset(self) -> Dataset:
        schema = self.model.table_schema
        return Dataset.of_independent_rows(schema.decode(self.values), schema)

    def scores(self, reference: Dataset) -> Array:
        """Rows × the equations of all kept statistics."""
        blocks = [
            analysis.scores(self.model.kept_statistics[analysis.title], self.dataset, reference)
            for analysis in self._analyses
        ]
        return np.hstack(blocks)

    def steady_features(self, count: int) -> Array:
        """The columns, and their products with the treatment, uncorrelated and of variance 1.

        Choosing rows would undo the balance of their noise, so these sums are held too. Their
        targets are the model's own, and so disclose nothing more.
        """
        compared = self.dataset.compared
        by_column = {}
        for name, is_category in zip(compared.names, compared.categorical, strict=True):
            cells = self.dataset.cells(name)
            if not np.isnan(cells).all():
                encoder = Encoder.fit(cells, MAX_STEADY_LEVELS if is_category else 0)
                by_column[name] = list(np.nan_to_num(encoder.encode(cells)).T)
        studied = self.model.recipe.studied
        of_studied = [feature for name in studied for feature in by_column.pop(name, [])]
        of_others = [feature for features in by_column.values() for feature in features]
        pairs = islice(product(of_studied + of_others, of_studied), MAX_STEADY_FEATURES)
        products = [first * second for first, second in pairs]
        features = [*(of_studied + of_others)[:MAX_STEADY_FEATURES], *products]
        matrix = stack(features[: count // MIN_ROWS_PER_EQUATION], self.dataset.n_rows)
        return matrix @ whitening(matrix)

    @cached_property
    def _analyses(self) -> list[Analysis]:
        model = self.model
        wanted = analyses_to_keep(
            model.recipe.analyses, model.table_schema, model.design, model.people
        )
        return [analysis for analysis in wanted if analysis.title in model.kept_statistics]


def _solving_equations(pool: Pool, scores: Array, count: int, rng: np.random.Generator) -> Array:
    chances = Tilt.fit(scores, count).chances(scores, count)
    is_chosen = draw_by_chances(chances, count, rng)
    steady = pool.steady_features(count)
    steady_targets = chances @ steady
    for _ in range(REFINEMENTS):
        scores = pool.scores(reference=pool.dataset.take(is_chosen))
        weighted = SCORE_WEIGHT * scores @ whitening(scores)
        features = np.hstack([weighted, steady])
        targets = np.append(np.zeros(weighted.shape[1]), steady_targets)
        is_chosen = swapped_towards(is_chosen, features, targets, rng)
    return is_chosen


def _tilted_as_plain_rows(pool: Pool, count: int, rng: np.random.Generator) -> Array:
    model = pool.model
    pilot_count = min(max(model.rows, MIN_PILOT_ROWS), part_rows(model))
    pilot = Pool(model, sample_values(model, POOL_MULTIPLE * pilot_count, rng, do={}))
    tilt = Tilt.fit(pilot.scores(reference=pilot.dataset), pilot_count)
    scores = pool.scores(reference=pilot.dataset)
    chances = tilt.chances(scores, count)
    is_chosen = draw_by_chances(chances, count, rng)
    features = pool.steady_features(count)
    if count >= MIN_ROWS_PER_EQUATION * scores.shape[1]:
        features = np.hstack([scores @ whitening(scores), features])
    return swapped_towards(is_chosen, features, chances @ features, rng)
