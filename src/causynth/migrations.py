"""Bringing JSON files of earlier format versions up to today's. Nothing else knows an old format.

Files are converted as they are read, and never rewritten. A step works on plain JSON and imports
none of today's types, so it stays right when those change.
"""

import math
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, TypeAlias

Document: TypeAlias = dict[str, Any]

FORMAT_VERSION = 2


def migrate(document: Document, version: int, path: str) -> Document:
    """The document in today's format. Its kind is known by the end of its path."""
    for step_from in range(version, FORMAT_VERSION):
        for pattern, step in _STEPS[step_from].items():
            if PurePosixPath(path).match(pattern):
                document = step(document)
    return document


# From version 1.

_V1_CHECK_IDS = {
    "Valid table": "valid_table",
    "Real identifiers": "real_identifiers",
    "Identifying values": "identifying_values",
    "Copies in the table": "table_copies",
    "Near copies in the table": "table_near_copies",
    "Columns": "columns",
    "Dependence": "dependence",
    "Treatment effect": "treatment_effect",
    "Association": "treatment_effect",
    "Copies": "copies",
    "Near copies": "near_copies",
    "Membership inference": "membership",
    "Confident membership guesses": "confident_guesses",
    "Membership inference on outliers": "outlier_membership",
    "Confident guesses on outliers": "outlier_guesses",
    "Singling out": "singling_out",
}
_V1_MAX_TRAINING_ROWS = 200_000
"""Version 1 learned from a sample of so many rows, and did not record it."""


def _v1_schema(schema: Document) -> Document:
    """How to tell people apart becomes one field, and rules take fewer forms."""
    person = schema.pop("person", None)
    if not isinstance(person, list):
        person = [] if person is None else [person]
    people = {
        "columns": person,
        "links": schema.pop("links", []),
        "fills_down": schema.pop("fills_down", False),
    }
    rules = [_v1_rule(rule) for rule in schema.get("rules", [])]
    return schema | {"people": people, "rules": [rule for group in rules for rule in group]}


def _v1_rule(rule: Document) -> list[Document]:
    """An order is a bound on a difference, and a pattern of gaps is two conditions."""
    if rule["form"] == "ordered":
        return [rule | {"form": "within", "weights": [-1, 1], "low": 0}]
    if rule["form"] != "empty":
        return [rule]

    def among(name: Any, keys: list[float], negated: bool) -> Document:
        places = [[place] for place in range(len(keys))]
        fields = {
            "columns": [name],
            "levels": [sorted(keys, key=_last_if_nan)],
            "combinations": places,
            "negated": negated,
        }
        return {"form": "among", **fields}

    name, source = rule["columns"]
    return [
        {
            "form": "if_then",
            "when": [among(source, rule["keys"], negated)],
            "then": among(name, [math.nan], negated),
        }
        for negated in (False, True)
    ]


def _last_if_nan(number: float) -> float:
    return math.inf if math.isnan(number) else number


def _v1_step(step: Document) -> Document:
    """A step may cover several columns."""
    column = step.pop("column")
    return {"columns": [column], **step}


def _v1_structure(structure: Document) -> Document:
    """There is one plan. Version 1 kept it in a list, with a weight."""
    (plan,) = structure.pop("plans")
    return structure | {"plan": {"steps": [_v1_step(step) for step in plan["steps"]]}}


def _v1_model(model: Document) -> Document:
    nodes = model.pop("nodes")
    mechanisms = [
        {
            "step": _v1_step(node["step"]),
            "models": [{"state": node["state"], "number": node["number"]}],
        }
        for node in nodes
    ]
    learned_rows = [model["people"], _V1_MAX_TRAINING_ROWS, *_v1_context_rows(nodes)]
    renamed = {"user_graph": model.pop("given"), "table_schema": _v1_schema(model.pop("table"))}
    return {
        **model,
        **renamed,
        "structure": _v1_structure(model["structure"]),
        "engine_reason": "",
        "learned_people": min(learned_rows),
        "mechanisms": mechanisms,
    }


def _v1_context_rows(nodes: list[Document]) -> list[int]:
    """The length of TabPFN's longest context, if that is the engine."""
    holders = []
    for node in nodes:
        number = node["number"] or {}
        state = node["state"] or {}
        holders += [number, *state.get("choices", [])]
    lengths = [len(holder["context"]["y"]) for holder in holders if "context" in holder]
    return [max(lengths)] if lengths else []


def _v1_attack_name(title: str) -> str:
    column = title.removeprefix("Inference of ")
    return title if column == title else f"inference:{column}"


def _v1_with_ids(findings: list[Document]) -> list[Document]:
    """A finding was known only by its title."""
    return [
        {"id": _V1_CHECK_IDS.get(finding["check"]) or _v1_attack_name(finding["check"]), **finding}
        for finding in findings
    ]


def _v1_with_tolerances(effects: list[Document]) -> list[Document]:
    """An effect was always held to its real interval."""
    return [
        effect | {"tolerance": effect["real"]["high"] - effect["real"]["value"]}
        for effect in effects
    ]


def _v1_checks(checks: Document) -> Document:
    findings = _v1_with_ids(checks["findings"])
    return checks | {"findings": findings, "effects": _v1_with_tolerances(checks["effects"])}


def _v1_manifest(manifest: Document) -> Document:
    findings = _v1_with_ids(manifest["checks"])
    return manifest | {"checks": findings, "effects": _v1_with_tolerances(manifest["effects"])}


def _v1_refit(refit: Document) -> Document:
    if attacked := refit["attacked"]:
        scores = attacked["scores"]
        attacked["scores"] = {_v1_attack_name(name): values for name, values in scores.items()}
    return refit


_STEPS: dict[int, dict[str, Callable[[Document], Document]]] = {
    1: {
        "model.json": _v1_model,
        "schema.json": _v1_schema,
        "*structure.json": _v1_structure,
        "checks.json": _v1_checks,
        "manifest.json": _v1_manifest,
        "refits/*.json": _v1_refit,
    },
}
