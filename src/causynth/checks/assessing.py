"""`assess` and `audit`: the gate on tables in memory, whichever tool made them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import pandas as pd

from causynth.checks.comparison import Comparison, in_one_part
from causynth.checks.findings import Assessment, Audit
from causynth.checks.gate import judge_attacks, run_gate
from causynth.checks.privacy.holdout import attack_holdout
from causynth.checks.privacy.splits import Attacks
from causynth.checks.registry import check_named
from causynth.checks.settings import GateSettings
from causynth.data.comparable import same_columns
from causynth.data.dataset import Dataset
from causynth.data.limits import check_shape
from causynth.data.schema import Schema
from causynth.errors import settings_errors
from causynth.profiling.schema import infer_schema
from causynth.storage import Url
from causynth.synthesis.synthesizer import Synthesizer

Frames: TypeAlias = pd.DataFrame | Sequence[pd.DataFrame]

AUDITED_IN_THE_TABLE = ("identifying_values", "real_identifiers")
"""The attacks cover copies, but do not look at ids, nor at single values."""


def assess(
    real: pd.DataFrame,
    synthetic: Frames,
    holdout: pd.DataFrame | None = None,
    **declarations: Any,
) -> Assessment:
    """Run the whole gate on a synthetic table that was made from `real`, or on several together.

    `holdout` has real rows of other people, which the generator never saw. Without it, membership
    cannot be measured, and the verdict is at best inconclusive.

    The keywords are those of `Synthesizer`, `expectations`, and the settings of the job file's
    `gate` section, each by itself or together as `gate`.
    """
    expectations = declarations.pop("expectations", None)
    with settings_errors("assess"):
        section = declarations.pop("gate", None) or {}
        beside = {key: declarations.pop(key) for key in _gate_settings(declarations)}
        gate = GateSettings(**{**dict(section), **beside})
    declared = Synthesizer(**declarations)
    return run_gate(compare(real, _named(synthetic), holdout, declared, gate, expectations))


def audit(
    train: pd.DataFrame,
    synthetic: Frames,
    holdout: pd.DataFrame,
    fidelity: bool = True,
    **settings: Any,
) -> Audit:
    """Measure what `synthetic` discloses about the rows of `train`, from which it was made.

    This is the part of `assess` that is about privacy. `fidelity` adds scores, which decide
    nothing. The other keywords are those of the job file's `gate` section, and `kinds`, `missing`
    and `person`.
    """
    of_table = {key: settings.pop(key) for key in ("kinds", "missing", "person") if key in settings}
    declared = Synthesizer(**of_table)
    with settings_errors("audit"):
        gate = GateSettings(**settings)
    # Rare levels give people away, so the attacks see them unpooled.
    unpooled = declared.recipe.model_copy(update={"min_people": 1})
    schema = infer_schema(_with_holdout(train, holdout), unpooled)
    comparison = _compare_under(schema, train, _named(synthetic), holdout, declared, gate, fidelity)
    checks = map(check_named, AUDITED_IN_THE_TABLE)
    findings = [finding for check in checks for finding in check.run(comparison)]
    attacked = judge_attacks(comparison.attacks)
    return Audit(findings=[*findings, *attacked.findings], scores=attacked.scores)


def compare(
    real: pd.DataFrame,
    synthetic: Mapping[str, pd.DataFrame],
    holdout: pd.DataFrame | None,
    declared: Synthesizer,
    gate: GateSettings,
    expectations: Url | None = None,
) -> Comparison:
    """What the gate needs. `synthetic` has each table under the name that an error is to use."""
    schema = declared.describe(_with_holdout(real, holdout))
    comparison = _compare_under(schema, real, synthetic, holdout, declared, gate, scored=True)
    return replace(comparison, expectations=expectations)


def _compare_under(
    schema: Schema,
    real: pd.DataFrame,
    synthetic: Mapping[str, pd.DataFrame],
    holdout: pd.DataFrame | None,
    declared: Synthesizer,
    gate: GateSettings,
    scored: bool,
) -> Comparison:
    dataset = Dataset.of(real, schema)
    frames = [dataset.compared.checked(frame, name) for name, frame in synthetic.items()]
    recipe, graph = declared.declarations_on(schema.named)
    if holdout is None:
        attacks = Attacks.impossible(
            gate,
            "It cannot be measured without real rows that the generator never saw.",
            "Give such rows as the holdout (--holdout).",
        )
    else:
        everyone = Dataset.of(_with_holdout(real, holdout), schema)
        attacked_rows = pd.concat(frames, ignore_index=True)
        attacks = attack_holdout(everyone, len(real), attacked_rows, gate, recipe.outcome, scored)
    tables = [in_one_part(frame) for frame in frames]
    return Comparison(dataset, tables, declared.design(schema), recipe, gate, attacks, graph)


def _named(synthetic: Frames) -> dict[str, pd.DataFrame]:
    if isinstance(synthetic, list | tuple) and synthetic:
        return {f"Synthetic table {number}": frame for number, frame in enumerate(synthetic, 1)}
    return {"The synthetic table": synthetic}


def _with_holdout(real: pd.DataFrame, holdout: pd.DataFrame | None) -> pd.DataFrame:
    check_shape(real)
    if holdout is None:
        return real
    columns = list(real.columns)
    same_columns(holdout, columns, "The holdout")
    return pd.concat([real, holdout[columns]], ignore_index=True)


def _gate_settings(keywords: dict[str, Any]) -> list[str]:
    return [key for key in keywords if key in GateSettings.model_fields]
