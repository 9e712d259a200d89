"""Drawing rows by walking a model's plan."""

from collections.abc import Sequence

import numpy as np

from causynth.errors import InputError
from causynth.records import Array, Name
from causynth.synthesis.conditions import Condition, meets_all
from causynth.synthesis.mechanism import Intervention
from causynth.synthesis.model import Model
from causynth.synthesis.rows import Rows
from causynth.synthesis.walking import walked
from causynth.text import quoted

MAX_PART_ROWS = 100_000
MAX_PART_CELLS = 2_000_000
"""These two bound the memory that drawing takes, however many rows are asked for."""
PILOT_ROWS = 20_000
"""Enough to tell how rare a condition is, down to about one row in a thousand."""
SPARE_SHARE = 0.2
SPARE_ROWS = 100
"""Drawn beyond what a condition should need, so that a further round is seldom due."""
MAX_REJECTION_CELLS = 200_000_000
"""A condition that needs more draws than this, for one part, would take many minutes."""


def part_rows(model: Model) -> int:
    """Rows are drawn in parts of this size, each from its own seed, and so on any machine."""
    return min(MAX_PART_ROWS, MAX_PART_CELLS // len(model.table_schema.columns))


def sample_values(
    model: Model,
    count: int,
    rng: np.random.Generator,
    do: Intervention,
    conditions: Sequence[Condition] = (),
    asked_rows: int | None = None,
) -> dict[Name, Array]:
    """Encoded rows that keep every rule and meet the conditions.

    Conditions are met by rejection, which is exact wherever their columns stand in the plan.
    If these rows are only a step towards a sample, `asked_rows` is that sample's length.
    """
    if not conditions:
        return _draw(model, count, rng, do)
    pilot_rows = min(PILOT_ROWS, part_rows(model))
    batches = [_draw_meeting(model, pilot_rows, rng, do, conditions)]
    drawn = pilot_rows
    kept = _length(batches[0])
    refuse_rare(model, conditions, kept / drawn, asked_rows or count)
    while kept < count:
        needed = int((1 + SPARE_SHARE) * (count - kept) * drawn / kept) + SPARE_ROWS
        batch_rows = min(needed, part_rows(model))
        batches.append(_draw_meeting(model, batch_rows, rng, do, conditions))
        drawn += batch_rows
        kept += _length(batches[-1])
    return {name: np.concatenate([batch[name] for batch in batches])[:count] for name in batches[0]}


def _draw_meeting(
    model: Model,
    count: int,
    rng: np.random.Generator,
    do: Intervention,
    conditions: Sequence[Condition],
) -> dict[Name, Array]:
    values = _draw(model, count, rng, do)
    meets = meets_all(conditions, values, count)
    return {name: column[meets] for name, column in values.items()}


def _draw(
    model: Model, count: int, rng: np.random.Generator, do: Intervention
) -> dict[Name, Array]:
    # A stored model and a seed must always give the same rows, and those begin at the second draw.
    rng.random()
    rows = Rows.empty(model.table_schema, model.structure.plan.order, count)
    walked(rows, model.mechanisms, rng, do, affected_by(do, model), model.recipe.balanced)
    shuffled = rows.take(rng.permutation(count))
    return model.table_schema.complete(shuffled.values, count, do)


def affected_by(do: Intervention, model: Model) -> set[Name]:
    """The nodes that may leave the real range."""
    return model.structure.plan.downstream(name for name in do if not _picks_an_arm(name, model))


def _picks_an_arm(name: Name, model: Model) -> bool:
    """Whether setting the column gives rows like a trial's own, which stay in the real range."""
    return name in model.design.roots and model.table_schema.named[name].span is None


def refuse_rare(model: Model, conditions: Sequence[Condition], share: float, count: int) -> None:
    names = quoted(condition.column for condition in conditions)
    min_people = model.recipe.min_people
    if share * model.people < min_people:
        raise InputError(
            f"given: the condition on {names} is too rare: it describes fewer than {min_people} "
            "real people, or almost no drawn row. Widen it; a number takes a range, such as "
            '{"min": 60, "max": 70}.'
        )
    cells_to_draw = count / share * len(model.table_schema.nodes)
    if cells_to_draw > MAX_REJECTION_CELLS:
        raise InputError(
            f"given: only {share:.2%} of rows meet the condition on {names}. Ask for fewer rows."
        )


def _length(values: dict[Name, Array]) -> int:
    return len(next(iter(values.values())))
