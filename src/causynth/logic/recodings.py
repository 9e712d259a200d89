"""Finding recodings, patterns of gaps and orders of dates that hold in every row, too exactly to be chance."""

from collections.abc import Collection, Iterator, Sequence
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp

from causynth.data.columns import OTHER, Column
from causynth.data.relations import Bands, EmptyWhen, Lookup, Ordered, Values
from causynth.records import Array, Name

LOG_CHANCE = np.log(1e-5)
SCREENED_ROWS = 500
MIN_BANDED_ROWS = 50


def find_lookups(
    columns: Sequence[Column], values: Values, taken: Collection[Name]
) -> list[Lookup]:
    """`columns` come in the order in which they should be kept as sources."""
    targets = {
        c.name: _codes(values[c.name]) for c in columns if not (c.is_constant or c.is_replaced)
    }
    sources = [c for c in columns if c.span is None and c.name in targets and c.name not in taken]
    for name in taken:
        targets.pop(name, None)
    found: dict[Name, Lookup] = {}
    for source in sorted(sources, key=lambda column: -column.n_states):
        if source.name in found:
            continue
        del targets[source.name]
        keys = values[source.name]
        # Pooled and missing cells stand for many labels, so they need not agree with each other.
        known = ~np.isnan(keys)
        if source.pooled and source.labels:
            known &= keys != source.labels.index(OTHER)
        for name in list(_determined(_codes(keys), targets, known)):
            total = _is_function(_codes(keys), targets[name])
            rows = np.ones_like(known) if total else known
            levels, first = np.unique(keys[rows], return_index=True)
            results = values[name][rows][first]
            found[name] = Lookup(
                column=name, sources=[source.name], keys=levels, results=results, total=total
            )
            del targets[name]
    return list(found.values())


def find_bands(columns: Sequence[Column], values: Values, taken: Collection[Name]) -> list[Bands]:
    free = [column for column in columns if column.name not in taken]
    targets = {
        c.name: _codes(values[c.name])
        for c in free
        if not (c.span or c.is_constant or c.is_replaced)
    }
    found = []
    for source in (column.name for column in free if column.span):
        present = np.count_nonzero(~np.isnan(values[source]))
        if not targets or present < MIN_BANDED_ROWS:
            continue
        order = np.argsort(values[source])
        ranked, screened = (
            values[source][order],
            order[: present : max(present // SCREENED_ROWS, 1)],
        )
        for name, codes in list(targets.items()):
            if np.count_nonzero(np.diff(codes[screened])) > codes.max():
                continue
            changes = np.flatnonzero(np.diff(codes[order[:present]]))
            sizes = np.diff([-1, *changes, present - 1])
            log_chance = gammaln(len(sizes) + 1) + gammaln(sizes + 1).sum() - gammaln(present + 1)
            separate = (ranked[changes] < ranked[changes + 1]).all() and len(
                set(codes[order[present:]])
            ) <= 1
            if separate and len(changes) <= codes.max() and log_chance < 2 * LOG_CHANCE:
                # Clusters far apart are made by the category, not cut from the number.
                widths = ranked[[*changes, present - 1]] - ranked[[0, *(changes + 1)]]
                narrower = np.minimum(widths[1:], widths[:-1])
                if ((ranked[changes + 1] - ranked[changes] > narrower) & (narrower > 0)).any():
                    continue
                results = values[name][order[np.r_[changes, present - 1, -1]]]
                cuts = (ranked[changes] + ranked[changes + 1]) / 2
                found.append(Bands(column=name, sources=[source], cuts=cuts, results=results))
                del targets[name]
    return found


def find_gap_patterns(columns: Sequence[Column], values: Values) -> list[EmptyWhen]:
    """For each column with gaps, a category or another column's gaps that say where they are."""
    targets = {
        c.name: np.isnan(values[c.name]).astype(int)
        for c in columns
        if c.gaps and not c.is_constant
    }
    found = []
    for source in sorted(columns, key=lambda column: column.name in targets):
        targets.pop(source.name, None)
        if source.n_states < 2 or not targets:
            continue
        states = source.states(values[source.name])
        for name in list(_determined(states, targets, np.ones(len(states), dtype=bool))):
            empty = np.unique(states[targets[name] == 1])
            if not source.in_span(empty).any():
                found.append(EmptyWhen(columns=(name, source.name), keys=source.from_states(empty)))
                del targets[name]
    return found


def find_date_orders(columns: Sequence[Column], numbers: Values) -> list[Ordered]:
    """Pairs of dates of which the first is never the later, though it often would be if they were shuffled."""
    found = []
    for a, b in permutations(
        [column.name for column in columns if column.span and column.dtype.is_time], 2
    ):
        both = ~np.isnan(numbers[a] + numbers[b])
        first, second = numbers[a][both], numbers[b][both]
        if (first <= second).all() and (first < second).any():
            later_by_chance = np.searchsorted(np.sort(second), first).sum() / len(first)
            if later_by_chance > -LOG_CHANCE:
                found.append(Ordered(columns=(a, b), strict=False))
    return found


def _codes(values: Array) -> Array:
    return pd.factorize(values, use_na_sentinel=False)[0].astype(np.int32)


def _is_function(keys: Array, results: Array) -> bool:
    table = np.zeros(keys.max(initial=0) + 1, dtype=results.dtype)
    table[keys] = results
    return bool((table[keys] == results).all())


def _determined(keys: Array, targets: dict[Name, Array], rows: Array) -> Iterator[Name]:
    """The targets that are constant within each key, where shuffled targets would hardly be."""
    index = np.flatnonzero(rows)
    for name, target in targets.items():
        if all(_is_function(keys[part], target[part]) for part in (index[:SCREENED_ROWS], index)):
            sizes, counts = np.bincount(keys[index]), np.bincount(target[index])
            shares = np.log(counts[counts > 0] / len(index))
            if logsumexp(np.outer(sizes[sizes > 0], shares), axis=1).sum() < LOG_CHANCE:
                yield name
