"""Synthetic rows that no real row is like: they break a rule or a formula that real rows keep.

The rules are sought afresh, among all columns, whatever the generator was told or found.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from causynth.arrays import count_true
from causynth.checks.comparison import Comparison
from causynth.checks.fidelity.breaks import Breaks
from causynth.checks.fidelity.unit_logic import breaks_of_units
from causynth.checks.fidelity.visit_logic import breaks_between_visits
from causynth.checks.findings import Result
from causynth.data.columns import Column
from causynth.data.relations import Calculation, Relation, Values
from causynth.data.span import COMPUTING_ERROR
from causynth.logic.cells import settled_by_pairs
from causynth.logic.declared import struck_out
from causynth.logic.evidence import Evidence, exact_values, most_slips
from causynth.logic.formulas_by_level import formulas_by_level
from causynth.logic.grids import GRID_REMEDY, find_grid, repeats
from causynth.logic.holes import follows_the_week, holes_between_humps, week_slots
from causynth.logic.search import find_rules
from causynth.records import Array, Name

SHARE_OF_FALSE_ALARMS = 1 / 4
"""Of the gate's budget, for all rules together."""
MAX_MISS_RATIO = 2
"""A cell may miss its formula by this many times what real cells do, typing errors aside."""
HOLE_MARGIN = 0.1
"""Of a hole's width, at each end. Where a hump ends is known only roughly."""
MAX_QUOTED_RULES = 3
"""A few show what is wrong."""


def judge(comparison: Comparison) -> Iterator[Result]:
    all_breaks = list(_breaks(comparison))
    if not all_breaks:
        yield Result("pass", "The real rows show no rule.")
        return
    alpha = SHARE_OF_FALSE_ALARMS * comparison.gate.false_alarm / len(all_breaks)
    clear = [breaks for breaks in all_breaks if breaks.are_clear(alpha)]
    is_broken = np.zeros(max(len(breaks.synthetic) for breaks in all_breaks), dtype=bool)
    for breaks in clear or all_breaks:
        is_broken[np.flatnonzero(breaks.synthetic)] = True
    detail = (
        f"The real rows keep {len(all_breaks):,} rule(s). "
        f"{count_true(is_broken):,} of {len(is_broken):,} synthetic rows break one"
    )
    if not clear:
        yield Result("pass", detail + (", as fresh real rows might." if is_broken.any() else "."))
        return
    worst_first = sorted(clear, key=lambda breaks: -count_true(breaks.synthetic))
    named = dict.fromkeys(breaks.title for breaks in worst_first)
    advice = worst_first[0].advice
    yield Result("fail", f"{detail}: {'; '.join(list(named)[:MAX_QUOTED_RULES])}.", advice)


def _breaks(comparison: Comparison) -> Iterator[Breaks]:
    schema = comparison.schema
    dataset = comparison.real
    real = Evidence.of(
        dataset.frame, schema.columns, dataset.people, comparison.declared.min_people
    )
    frame = comparison.sample_as_observed.frame
    synthetic = {name: exact_values(column, frame[name]) for name, column in real.columns.items()}
    ignored = struck_out(comparison.declared.rules, schema.named)

    def is_sought(names: Sequence[Name]) -> bool:
        return frozenset(names) not in ignored

    of_pairs = settled_by_pairs(real, is_sought) if schema.nesting.is_flat else []
    by_level = formulas_by_level(schema.usual_formulas, real)
    by_level = (rule for rule in by_level if is_sought(rule.columns))
    for rule in (*find_rules(real, is_sought), *of_pairs, *by_level):
        yield Breaks(rule.columns, rule.broken(real.values), rule.broken(synthetic))
    for name, column in real.columns.items():
        if column.span is not None and frozenset([name]) not in ignored:
            yield from _in_holes(column, real, synthetic[name])
    grid = find_grid(real, schema.nodes) if schema.nesting.is_flat else []
    if grid and frozenset(grid) not in ignored:
        yield from _repeated(grid, real, comparison)
    yield from breaks_of_units(comparison, ignored)
    yield from breaks_between_visits(comparison, ignored)
    for rule in schema.rules:
        is_computed_range = rule.observed and len(rule.columns) == 1
        if is_computed_range and rule.columns[0] in real.columns:
            yield Breaks(rule.columns, rule.broken(real.values), rule.broken(synthetic))
    for relation in schema.relations:
        names = relation.columns
        if not set(names) <= set(real.columns):
            continue
        if isinstance(relation, Calculation):
            misses = _misses(relation, real.values)
            span = schema.named[relation.column].span
            usual = np.sort(misses)[-1 - most_slips(len(misses))]
            limit = MAX_MISS_RATIO * max(usual, span.step / 2 if span else 0)
            yield Breaks(names, misses > limit, _misses(relation, synthetic) > limit)
        else:
            yield Breaks(
                names, _misses(relation, real.values) > 0, _misses(relation, synthetic) > 0
            )


def _in_holes(column: Column, real: Evidence, synthetic: Array) -> Iterator[Breaks]:
    """Between a number's humps, or on days and at hours that no real row has."""
    values = real.values[column.name]
    in_span = column.in_span(column.states(values)) & ~np.isnan(values)
    if not in_span.any():
        return
    if column.span and column.span.months:
        is_between = np.abs(column.rounded(synthetic) - synthetic) > 0
        yield Breaks((column.name,), np.zeros(len(values), dtype=bool), is_between)
    if follows_the_week(column, values[in_span], real.people[in_span]):
        slots = [week_slots(column, days) for days in (values, synthetic)]
        for of_real, of_synthetic in zip(*slots, strict=True):
            is_unseen = ~np.isin(of_synthetic, of_real) & ~np.isnan(synthetic)
            yield Breaks((column.name,), np.zeros(len(values), dtype=bool), is_unseen)
        return
    starts, ends = holes_between_humps(values[in_span], real.people[in_span]).T
    if len(starts):
        margins = (ends - starts) * HOLE_MARGIN
        in_holes = (synthetic[:, None] > starts + margins) & (synthetic[:, None] < ends - margins)
        is_inside = in_holes.any(axis=1) & ~np.isin(synthetic, column.points)
        yield Breaks((column.name,), np.zeros(len(values), dtype=bool), is_inside)


def _repeated(grid: list[Name], real: Evidence, comparison: Comparison) -> Iterator[Breaks]:
    """In one table of plain rows. A longer one than the real table has to repeat combinations."""
    origin = comparison.origin
    parts = comparison.tables[0]() if origin is None or origin.plain is None else [origin.plain]
    read = []
    for part in parts:
        read.append(part[grid])
        if sum(map(len, read)) > real.rows:
            return
    frame = pd.concat(read)
    values = {name: exact_values(real.columns[name], frame[name]) for name in grid}
    none = np.zeros(real.rows, dtype=bool)
    yield Breaks(tuple(grid), none, repeats(values, grid), GRID_REMEDY)


def _misses(relation: Relation, values: Values) -> Array:
    """How far each cell is from its formula, beyond the error of floating point."""
    cells = values[relation.column]
    size = np.nanmax(np.abs(cells), initial=0)
    misses = np.abs(relation.compute(values) - cells) - COMPUTING_ERROR * size
    return np.nan_to_num(misses).clip(0)
