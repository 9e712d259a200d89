"""Privacy checks on a table that was fitted on all real rows, so that no one is held out.

Chance is what the real rows do to each other: each person in turn is held out from the rest.
"""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from causynth.arrays import some_rows
from causynth.checks.distances import Gower
from causynth.checks.findings import Finding, GateSettings, passes
from causynth.checks.privacy.attacks import NEAR, row_hashes
from causynth.checks.privacy.contrast import count_exceeds
from causynth.checks.privacy.disclosure import SIMPLER
from causynth.data.comparable import ComparedColumns
from causynth.data.schema import Schema
from causynth.records import Array
from causynth.text import quoted

CHANCE_FACTOR = 1.5
MAX_NEAR_ROWS = 5_000

Parts = Callable[[], Iterable[pd.DataFrame]]
"""A table that can be read several times, a part at a time."""


def reused_identifiers(real: pd.DataFrame, parts: Parts, schema: Schema) -> Finding:
    """Any real id fails. Text that only one person has fails if it recurs more than text does by chance."""
    people, holders = schema.people(real), {}
    for name in (column.name for column in schema.columns if column.is_replaced):
        cells = pd.DataFrame({"cell": _spelled(real[name]), "person": people}).dropna()
        holders[name] = cells.drop_duplicates()["cell"].value_counts()
    recurring, rows = dict.fromkeys(holders, 0), 0
    for part in parts() if holders else ():
        rows += len(part)
        for name in filter(part.__contains__, holders):
            found = holders[name].index.get_indexer(_spelled(part[name]))
            counts = holders[name].to_numpy()[found[found >= 0]]
            recurring[name] += (
                len(counts) if schema.named[name].kind == "id" else int(np.sum(counts == 1))
            )
    reused = []
    for name in filter(recurring.get, recurring):
        chance = 0 if schema.named[name].kind == "id" else 2 * (holders[name] == 2).sum()
        if not chance or count_exceeds(
            recurring[name], rows, chance, len(real), CHANCE_FACTOR, 0.01
        ):
            reused.append(name)
    return Finding(
        check="Real identifiers",
        verdict=passes(not reused),
        detail=f"Real values recur in {quoted(reused)}."
        if reused
        else "No real value recurs in the columns that are read as ids or text.",
        advice="Replace these columns with fresh values.",
    )


def copied_rows(
    real: pd.DataFrame, parts: Parts, schema: Schema, settings: GateSettings
) -> Finding:
    """Exact copies of unique rows, among all rows. A held-out person would match a unique row of the others
    just when two people share a row (the Good–Turing estimate)."""
    space = ComparedColumns.of(schema)
    rows = pd.DataFrame({"hash": row_hashes(space.matrix(real)), "person": schema.people(real)})
    holders = rows.drop_duplicates()["hash"].value_counts()
    unique, chance = holders.index[holders == 1], int((rows["hash"].map(holders) == 2).sum())
    copies = total = 0
    for part in parts():
        copies += int(np.sum(unique.get_indexer(row_hashes(space.matrix(part))) >= 0))
        total += len(part)
    return _finding("Copies in the table", "equal", copies, total, chance, len(real), settings)


def near_copies(
    real: Array, people: Array, synthetic: Array, categorical: Array, settings: GateSettings
) -> Finding:
    rng = np.random.default_rng(0)
    kept = some_rows(np.arange(len(real)), MAX_NEAR_ROWS, rng)
    real, people, synthetic = real[kept], people[kept], some_rows(synthetic, MAX_NEAR_ROWS, rng)
    gower = Gower.by_spread(real, categorical)
    neighbour, first, second = (
        np.empty(len(real), dtype=int),
        np.empty(len(real)),
        np.empty(len(real)),
    )
    for rows, distances in gower.blocks(real, real):
        distances[people[rows, None] == people] = np.inf
        neighbour[rows], first[rows] = distances.argmin(axis=1), distances.min(axis=1)
        second[rows] = np.where(people[neighbour[rows], None] == people, np.inf, distances).min(
            axis=1
        )
    # Without the held-out person, their neighbour's own nearest may be its second nearest.
    room = np.where(people[neighbour[neighbour]] == people, second[neighbour], first[neighbour])
    chance = int(np.sum(first < NEAR * room))
    near = sum(
        int(np.sum(d.min(axis=1) < NEAR * first[d.argmin(axis=1)]))
        for _, d in gower.blocks(synthetic, real)
    )
    return _finding(
        "Near copies in the table",
        "nearly equal",
        near,
        len(synthetic),
        chance,
        len(real),
        settings,
    )


def _finding(
    check: str,
    verb: str,
    count: int,
    size: int,
    chance: int,
    real_size: int,
    settings: GateSettings,
) -> Finding:
    return Finding(
        check=check,
        verdict=passes(
            not count_exceeds(
                count, size, chance, real_size, CHANCE_FACTOR, settings.false_alarm / 4
            )
        ),
        detail=f"{count:,} of {size:,} synthetic rows {verb} a unique real row. "
        f"Held-out real rows would give about {chance / real_size * size:,.0f}.",
        advice=f"The table reproduces real rows. {SIMPLER}",
    )


def _spelled(series: pd.Series) -> Array:
    """Ids as text, so that 17, 17.0 and "17" are one."""
    return series.astype(str).str.replace(r"\.0$", "", regex=True).to_numpy()
