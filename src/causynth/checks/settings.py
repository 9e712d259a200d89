"""What a table must pass to be released. docs/privacy.md explains the defaults."""

from pydantic import Field

from causynth.records import Name
from causynth.settings import Settings


class GateSettings(Settings):
    naming = ["sensitive", "subgroups"]

    sensitive: list[Name] = Field(
        [], description="Columns whose values an attacker must not be able to infer."
    )
    subgroups: list[Name] = Field(
        [], description="Categories within whose levels the effect is compared too."
    )
    max_membership_auc: float = Field(
        0.60, gt=0.5, le=1, description="Limit of the AUC's upper 95% bound."
    )
    max_advantage: float = Field(
        0.10,
        ge=0,
        le=1,
        description="Limit of an attack's success on members less that on held-out people.",
    )
    max_copy_excess: float = Field(
        0.02, ge=0, le=1, description="Limit of the share of people copied above chance."
    )
    false_alarm: float = Field(
        0.02,
        gt=0,
        lt=1,
        description="The chance that any privacy check fails a table that is within its limits.",
    )
    max_column_distance: float = Field(
        0.10,
        ge=0,
        le=1,
        description="Limit of the mean distance between real and synthetic columns, above chance.",
    )
    min_dependence_kept: float = Field(
        0.5, le=1, description="The least share of dependence between columns to keep."
    )
    min_findings_kept: float = Field(
        0.75, ge=0, le=1, description="The least share of clear undeclared findings to keep."
    )
    min_changed_people: int = Field(
        20,
        ge=1,
        description="The fewest people who must join, leave or change before the next release.",
    )
    refits: int | None = Field(
        None, ge=1, le=1_000, description="Refits in the audit. By default, by table size."
    )
    accept_inconclusive: bool = Field(
        False, description="Publish even if there are too few rows to tell."
    )
