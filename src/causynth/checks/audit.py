"""The audit: attacks on synthetic rows, scored on members against people who were held out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from causynth.arrays import some_rows
from causynth.checks.fidelity.usefulness import held_out_scores
from causynth.checks.findings import Audit, GateSettings
from causynth.checks.privacy.attacks import Attacker
from causynth.checks.privacy.direct import reused_identifiers
from causynth.checks.privacy.disclosure import INFERENCE, Attacked, judge_disclosure
from causynth.checks.privacy.pointing import Pointing
from causynth.data.comparable import ComparedColumns, same_columns
from causynth.data.limits import check_shape
from causynth.data.schema import Schema
from causynth.errors import InputError, find_column, settings_errors
from causynth.profiling.schema import infer_schema
from causynth.records import Array, Name
from causynth.synthesis.recipe import Recipe
from causynth.text import quoted
from causynth.threads import one_blas_thread

MAX_ROWS = 5_000
"""Of members, and of held-out people."""


def audit(
    train: pd.DataFrame,
    synthetic: pd.DataFrame | Sequence[pd.DataFrame],
    holdout: pd.DataFrame,
    fidelity: bool = True,
    **settings: Any,
) -> Audit:
    """Measure what `synthetic` discloses about the rows of `train`, from which it was made.

    `holdout` has real rows of other people that the generator never saw. Several synthetic tables are
    audited together. `fidelity` adds scores, which do not decide the verdict.

    The other keywords are those of the job file's `gate` section, and `kinds`, `missing` and `person`.
    """
    with settings_errors("audit"):
        table = Recipe(
            **{key: settings.pop(key) for key in ("kinds", "missing", "person") if key in settings}
        )
        gate = GateSettings(**settings)
    if isinstance(synthetic, Sequence) and synthetic:
        synthetic = pd.concat(synthetic, ignore_index=True)
    check_shape(train)
    holdout = same_columns(holdout, list(train.columns), "The holdout")
    schema = infer_schema(
        pd.concat([train, holdout], ignore_index=True), table.model_copy(update={"min_people": 1})
    )
    result = audit_split(train, synthetic, holdout, schema, gate, fidelity=fidelity)
    identifying = Pointing.of(train, schema.columns, table).judge([synthetic])
    return result.model_copy(update={"findings": [identifying, *result.findings]})


def audit_split(
    train: pd.DataFrame,
    synthetic: pd.DataFrame,
    holdout: pd.DataFrame,
    schema: Schema,
    gate: GateSettings,
    target: Name | None = None,
    fidelity: bool = True,
) -> Audit:
    space, rng = ComparedColumns.of(schema), np.random.default_rng(0)
    synthetic = space.checked(synthetic, "The synthetic table")
    real = pd.concat([train, holdout], ignore_index=True)
    people, is_member = schema.people(real), np.arange(len(real)) < len(train)
    if np.intersect1d(people[is_member], people[~is_member]).size:
        raise InputError(
            f"The same {quoted(schema.person_columns)} is in the training rows and the holdout. Split by person, "
            'or set "person" to [] if no one has several rows.'
        )
    kept = np.concatenate(
        [
            some_people(people, np.flatnonzero(side), MAX_ROWS, rng)
            for side in (is_member, ~is_member)
        ]
    )
    rows, fake, is_member = space.matrix(real.iloc[kept]), space.matrix(synthetic), is_member[kept]
    with one_blas_thread():
        attacker = Attacker(
            rows, np.unique(people[kept], return_inverse=True)[1], space.categorical
        )
        attacked = attack(attacker, is_member, fake, space, gate, rng)
        scores = (
            held_out_scores(rows[is_member], fake, rows[~is_member], space, target, rng)
            if fidelity
            else []
        )
    return Audit(
        findings=[
            reused_identifiers(train, lambda: [synthetic], schema),
            *judge_disclosure([attacked], gate),
        ],
        scores=scores,
    )


def attack(
    attacker: Attacker,
    is_member: Array,
    synthetic: Array,
    space: ComparedColumns,
    gate: GateSettings,
    rng: np.random.Generator,
) -> Attacked:
    members = np.bincount(attacker.people, is_member) > 0
    scores = attacker.scores(synthetic, ~is_member, sensitive_columns(space, gate), rng)
    rows_per_person = len(is_member) / len(members)
    return Attacked(
        members=members, outliers=attacker.outliers, scores=scores, rows_per_person=rows_per_person
    )


def sensitive_columns(space: ComparedColumns, gate: GateSettings) -> dict[str, int]:
    names = [find_column(name, space.names, "gate.sensitive") for name in gate.sensitive]
    return {f"{INFERENCE}{name}": space.names.index(name) for name in names}


def some_people(people: Array, rows: Array, most_rows: int, rng: np.random.Generator) -> Array:
    """About `most_rows` of the rows, taking whole people unless that would leave only a few."""
    present = np.unique(people[rows])
    chosen = some_rows(present, max(len(present) * most_rows // len(rows), most_rows // 10), rng)
    return some_rows(rows[np.isin(people[rows], chosen)], 2 * most_rows, rng)
