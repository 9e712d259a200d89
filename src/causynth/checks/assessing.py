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
from causynth.data.comparable import ComparedColumns, same_columns
from causynth.data.dataset import Dataset, Tables
from causynth.data.limits import check_shape
from causynth.data.schema import Schema
from causynth.errors import InputError, settings_errors
from causynth.profiling.schema import infer_schema
from causynth.storage import Url
from causynth.synthesis.synthesizer import Synthesizer

Given: TypeAlias = pd.DataFrame | Tables
"""A table, or the main table and the linked ones by name."""
Frames: TypeAlias = Given | Sequence[Given]

AUDITED_IN_THE_TABLE = ("identifying_values", "real_identifiers")
"""The attacks cover copies, but do not look at ids, nor at single values."""


def assess(
    real: Given,
    synthetic: Frames,
    holdout: Given | None = None,
    **declarations: Any,
) -> Assessment:
    """Run the whole gate on a synthetic table that was made from `real`, or on several together.

    `holdout` has real rows of other people, which the generator never saw. Without it, membership
    cannot be measured, and the verdict is at best inconclusive.

    The keywords are those of `Synthesizer`, `expectations`, and the settings of the job file's
    `gate` section, each by itself or together as `gate`. With `linked`, each table is a dict, as
    `sample_tables` gives it.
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
    schema = infer_schema(_with_holdout(train, holdout, declared)[0], unpooled)
    comparison = _compare_under(schema, train, _named(synthetic), holdout, declared, gate, fidelity)
    checks = map(check_named, AUDITED_IN_THE_TABLE)
    findings = [finding for check in checks for finding in check.run(comparison)]
    attacked = judge_attacks(comparison.attacks)
    return Audit(findings=[*findings, *attacked.findings], scores=attacked.scores)


def compare(
    real: Given,
    synthetic: Mapping[str, Given],
    holdout: Given | None,
    declared: Synthesizer,
    gate: GateSettings,
    expectations: Url | None = None,
) -> Comparison:
    """What the gate needs. `synthetic` has each table under the name that an error is to use."""
    everyone, linked = _with_holdout(real, holdout, declared)
    schema = declared.describe(everyone, linked=linked)
    comparison = _compare_under(schema, real, synthetic, holdout, declared, gate, scored=True)
    return replace(comparison, expectations=expectations)


def _compare_under(
    schema: Schema,
    real: Given,
    synthetic: Mapping[str, Given],
    holdout: Given | None,
    declared: Synthesizer,
    gate: GateSettings,
    scored: bool,
) -> Comparison:
    main, linked = _apart(real, declared, "The real table")
    dataset = Dataset.of(main, schema, linked)
    made = [
        _checked(*_apart(each, declared, name), schema, name) for name, each in synthetic.items()
    ]
    recipe, graph = declared.declarations_on(schema.named)
    if holdout is None:
        attacks = Attacks.impossible(
            gate,
            "It cannot be measured without real rows that the generator never saw.",
            "Give such rows as the holdout (--holdout).",
        )
    else:
        all_rows, all_linked = _with_holdout(real, holdout, declared)
        everyone = Dataset.of(all_rows, schema, all_linked)
        attacked = Dataset.concatenated([Dataset.of_synthetic(f, schema, each) for f, each in made])
        attacks = attack_holdout(everyone, len(main), attacked, gate, recipe.outcome, scored)
    return Comparison(
        real=dataset,
        tables=[in_one_part(frame) for frame, _ in made],
        design=declared.design(schema),
        declared=recipe,
        gate=gate,
        attacks=attacks,
        graph=graph,
        linked=[{name: in_one_part(frame) for name, frame in each.items()} for _, each in made],
    )


def _named(synthetic: Frames) -> dict[str, Any]:
    if isinstance(synthetic, list | tuple) and synthetic:
        return {f"Synthetic table {number}": frame for number, frame in enumerate(synthetic, 1)}
    return {"The synthetic table": synthetic}


def _apart(given: Given, declared: Synthesizer, what: str) -> tuple[pd.DataFrame, Tables]:
    """The main table, which is the one that is not declared as linked, and the others."""
    names = list(declared.recipe.linked)
    if not (names or isinstance(given, Mapping)):
        return given, {}
    tables = given if isinstance(given, Mapping) else {}
    others = [name for name in tables if name not in names]
    if len(others) != 1 or len(tables) != len(names) + 1:
        raise InputError(f'{what} must be a dict of the main table and each one under "linked".')
    return tables[others[0]], {name: tables[name] for name in names}


def _checked(
    frame: pd.DataFrame, linked: Tables, schema: Schema, what: str
) -> tuple[pd.DataFrame, Tables]:
    ComparedColumns.of(schema).checked(frame, what)
    for name, link in schema.linked.items():
        same_columns(frame, [link.parent_key], what)
        if not len(linked[name]):
            continue
        same_columns(linked[name], [link.key], f'{what}, "{name}"')
        own = [each for each in link.table.columns if each.name not in link.renamed.values()]
        _checked(
            linked[name], linked, Schema(columns=own, linked=link.table.linked), f'{what}, "{name}"'
        )
    return frame, linked


def _with_holdout(
    real: Given, holdout: Given | None, declared: Synthesizer
) -> tuple[pd.DataFrame, Tables]:
    main, linked = _apart(real, declared, "The real table")
    check_shape(main)
    if holdout is None:
        return main, linked
    held_main, held_linked = _apart(holdout, declared, "The holdout")

    def both(seen: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
        columns = list(seen.columns)
        same_columns(held_out, columns, "The holdout")
        return pd.concat([seen, held_out[columns]], ignore_index=True)

    return both(main, held_main), {name: both(linked[name], held_linked[name]) for name in linked}


def _gate_settings(keywords: dict[str, Any]) -> list[str]:
    return [key for key in keywords if key in GateSettings.model_fields]
