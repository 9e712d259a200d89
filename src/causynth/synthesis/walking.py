"""Going through mechanisms in turn, to draw new rows or to replay given ones."""

from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import numpy as np

from causynth.records import Array, Name
from causynth.synthesis.foretelling import fit_to_foretold
from causynth.synthesis.mechanism import Intervention, Mechanism
from causynth.synthesis.noise import BalancedNoise, UniformNoise
from causynth.synthesis.plans import Plan
from causynth.synthesis.redrawing import ATTEMPTS_PER_REACH, keep_rules
from causynth.synthesis.rows import Rows

ATTEMPTS_WITH_OWN_NOISE = 4 * ATTEMPTS_PER_REACH
"""A row's own noise is only partly known, so another try may keep a rule. After so many failures
the row gets fresh noise."""

Mechanisms: TypeAlias = Sequence[Mechanism[Any, Any]]


def walked(
    rows: Rows,
    mechanisms: Mechanisms,
    rng: np.random.Generator,
    do: Intervention,
    affected: Collection[Name],
    is_balanced: bool,
) -> None:
    """Fill in the mechanisms' columns, so that every rule is kept."""
    mechanisms = _root_categories_first(mechanisms, rows)
    plan = _plan_of(mechanisms)

    def walk(pending: Array, first_steps: Array, attempt: int) -> Rows:
        is_first_draw = is_balanced and attempt == 0
        noise = BalancedNoise(len(pending), rng) if is_first_draw else UniformNoise(rng)
        drawn = rows.take(pending)
        for index, mechanism in enumerate(mechanisms):
            due = np.flatnonzero(first_steps <= index)
            if not len(due):
                continue
            if len(due) == drawn.count:
                mechanism.draw(drawn, noise, do, affected)
            else:
                some = drawn.take(due)
                mechanism.draw(some, noise, do, affected)
                for name in mechanism.step.columns:
                    drawn.put(name, some.values[name], due)
            fit_to_foretold(drawn, mechanism.step, plan, do, rng)
        return drawn

    keep_rules(rows, plan, do, walk)


def replayed(
    actual: Rows, start: Rows, mechanisms: Mechanisms, do: Intervention, rng: np.random.Generator
) -> Rows:
    """The `actual` rows under `do`. `start` is the same rows, with any inputs that have changed."""
    plan = _plan_of(mechanisms)

    def walk(pending: Array, first_steps: Array, attempt: int) -> Rows:
        """Every step is replayed, since one that `do` does not reach stays as it is anyway."""
        before = actual.take(pending)
        after = start.take(pending)
        keep_noise = attempt < ATTEMPTS_WITH_OWN_NOISE
        for mechanism in mechanisms:
            mechanism.replay(before, after, do, keep_noise, rng)
            fit_to_foretold(after, mechanism.step, plan, do, rng)
        return after

    rows = start.take(np.arange(start.count))
    keep_rules(rows, plan, do, walk)
    return rows


def _plan_of(mechanisms: Mechanisms) -> Plan:
    return Plan(steps=tuple(mechanism.step for mechanism in mechanisms))


def _root_categories_first(mechanisms: Mechanisms, rows: Rows) -> Mechanisms:
    """Noise balances a number across categories far better than a category across numbers."""

    def must_wait(mechanism: Mechanism[Any, Any]) -> bool:
        columns = [rows.schema.named[name] for name in mechanism.step.columns]
        return bool(mechanism.step.parents) or any(column.span for column in columns)

    return sorted(mechanisms, key=must_wait)
