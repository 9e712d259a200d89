"""Fitting a column: which of its values may be released, and the range and grid of the others."""

import numpy as np
import pandas as pd

from causynth.data.columns import OTHER, Column, Span, nearest_point
from causynth.data.dtypes import DAY_MS, Dtype
from causynth.data.settings import Kind
from causynth.profiling.forms import EMAIL, Form, is_precise
from causynth.profiling.keys import FEW_LEVELS
from causynth.profiling.people.holders import Holders
from causynth.records import Array

SPIKE_SHARE = 0.1
MAX_DECIMALS = 8


def fit_column(
    series: pd.Series,
    kind: Kind,
    dtype: Dtype,
    holders: Holders,
    form: Form | None,
    *,
    keep_levels: bool,
) -> Column:
    """`keep_levels` releases even rare levels, as a treatment or an outcome needs."""
    gaps = bool(series.isna().any())
    blank = Column(
        name=series.name,
        kind=kind,
        dtype=dtype.with_gaps() if gaps else dtype,
        points=[],
        gaps=gaps,
    )
    if blank.is_replaced:
        return _fit_replaced(blank, series.dropna())
    keep_levels |= kind == "boolean"
    if dtype.family == "text":
        return _fit_labels(
            blank, holders.count(series.astype(str)), 1 if keep_levels else holders.minimum
        )
    values = dtype.to_numbers(series)
    people = holders.count(pd.Series(values))
    if kind not in ("category", "boolean"):
        spikes = _spikes(values, people, holders.minimum)
        rest = people.drop(spikes)
        if len(rest) > 1 and rest.sum() >= holders.minimum:
            return _fit_number(
                blank,
                values,
                spikes,
                rest,
                _shared(rest, form, dtype, holders.minimum),
                holders.minimum,
            )
    # Levels on an even scale say no more than that the scale has them. Odd ones are somebody's own numbers.
    is_flag = (
        len(people) == 2
        and np.ptp(people.index) == 1
        and (people.max() >= holders.minimum or 0 in people.index)
    )
    minimum = (
        1
        if is_flag or (keep_levels and len(people) > 2 and _is_even(people)) or kind == "boolean"
        else holders.minimum
    )
    return _fit_codes(blank, people, minimum)


def _fit_replaced(blank: Column, present: pd.Series) -> Column:
    """Fresh ids lie in a range, or under a prefix, that no real id has."""
    dtype = Dtype(name=blank.dtype.name if blank.dtype.family == "text" else "str", family="text")
    update: dict[str, object] = {"points": np.zeros(min(len(present), 1))}
    if blank.kind == "id" and blank.dtype.family == "number" and len(present):
        # Twice the largest id leaves room for ids that a sampled input did not show.
        first = 10 ** len(str(2 * int(np.abs(blank.dtype.to_numbers(present)).max()))) + 1
        wide = {"f": "float64", "F": "Float64"}.get(
            blank.dtype.name[0], "Int64" if blank.gaps else "int64"
        )
        if first < (2**52 if wide[0] in "fF" else 2**62):
            name = blank.dtype.name if blank.dtype.name in ("Int64", "uint64", "UInt64") else wide
            return blank.model_copy(
                update=update | {"first_id": first, "dtype": Dtype(name=name, family="number")}
            )
    prefix, text = "SYN-" if blank.kind == "id" else "text-", present.astype(str)
    while text.str.startswith(prefix).any():
        prefix += "X-"
    return blank.model_copy(update=update | {"prefix": prefix, "dtype": dtype})


def _fit_labels(blank: Column, people: pd.Series, minimum: int) -> Column:
    has_address = people.index.astype(str).str.contains(EMAIL)
    common = set(people.index[(people >= minimum) & ~has_address])
    pooled, dtype = len(people) - len(common), blank.dtype
    labels = [label for label in dtype.categories or people.index if label in common]
    if pooled and OTHER not in labels:
        labels.append(OTHER)
    # A level that no row uses may still be someone's name. The bins of pd.cut are not.
    if dtype.categories is not None and (pooled or not dtype.intervals):
        dtype = dtype.model_copy(update={"categories": labels, "intervals": None})
    points = np.arange(len(labels), dtype=float)
    return blank.model_copy(
        update={"labels": labels, "points": points, "pooled": pooled, "dtype": dtype}
    )


def _fit_codes(blank: Column, people: pd.Series, minimum: int) -> Column:
    levels = people.index.to_numpy(dtype=float)
    points, dtype = levels[people >= minimum], blank.dtype
    if (
        2 < len(levels) <= FEW_LEVELS
        and _is_even(people)
        and people[people < minimum].sum() > people.sum() / 5
    ):
        points = _coarsened(levels, people.to_numpy(), minimum)
    pooled = len(levels) - len(points)
    on_scale = 1 < len(points) <= FEW_LEVELS and _is_even(people)
    gaps = blank.gaps or (pooled > 0 and not on_scale)
    if dtype.categories is not None:
        dtype = dtype.model_copy(
            update={"categories": [c for c in dtype.categories if c in points]}
        )
    update = {
        "points": points,
        "pooled": pooled,
        "merge_rare": bool(on_scale and pooled),
        "gaps": bool(gaps),
    }
    return blank.model_copy(update=update | {"dtype": dtype.with_gaps() if gaps else dtype})


def _coarsened(levels: Array, people: Array, minimum: int) -> Array:
    """Fewer points on a thinly held scale, each standing for the nearest levels and for enough people."""
    points = levels
    while len(points):
        held = np.bincount(nearest_point(points, levels), people, len(points))
        if held.min() >= minimum:
            break
        points = np.delete(points, held.argmin())
    return points


def _is_even(people: pd.Series) -> bool:
    steps = np.diff(people.index)
    return bool(steps.max() <= 3 * steps.min())


def _spikes(values: Array, people: pd.Series, minimum: int) -> Array:
    """Values that hold a large share of the rows, and far more than the values beside them."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    large = np.flatnonzero(
        (counts >= SPIKE_SHARE * counts.sum()) & (people.to_numpy() >= max(minimum, 5))
    )
    beside = [np.r_[counts[max(i - 2, 0) : i], counts[i + 1 : i + 3], 1].max() for i in large]
    return levels[large[counts[large] > 3 * np.array(beside)]]


def _shared(people: pd.Series, form: Form | None, dtype: Dtype, minimum: int) -> Array:
    """The numbers that may be drawn as they are.

    Rows do not share a detailed value by chance. It is one record's, however many rows it stands on.
    """
    levels = people.index.to_numpy(dtype=float)
    is_common = people.to_numpy() >= max(minimum, 2)
    if form is None:
        return levels[is_common]
    return levels[:0] if dtype.is_time else levels[is_common & ~is_precise(levels)]


def _fit_number(
    blank: Column, values: Array, spikes: Array, people: pd.Series, shared: Array, minimum: int
) -> Column:
    levels, n = people.index.to_numpy(dtype=float), int(people.sum())
    least, greatest = _inner_range(levels, people.to_numpy(), minimum)
    margin = 0.0 if blank.dtype.is_time else (greatest - least) * min(6 / n, 0.3)
    low = least if least in shared else least - margin
    high = greatest if greatest in shared else greatest + margin
    step, decimals = _grid(levels, blank.dtype)
    floor, ceiling = _natural_limits(least, greatest, blank.dtype)
    if floor == 0 < levels[0]:
        floor = min(levels[0], step or levels[0] / 100)  # Its logarithm stays defined.
    span = Span(
        low=max(low, floor),
        high=min([high, ceiling, *[100.0] * (least >= 0 and greatest <= 100)]),
        floor=floor,
        ceiling=ceiling,
        least=least,
        greatest=greatest,
        centre=float(np.nanmedian(values)),
        step=step,
        origin=levels[len(levels) // 2] if step else 0.0,
        decimals=decimals,
        shared=shared,
    )
    extremes = int(people[(levels < least) | (levels > greatest)].sum())
    dtype = blank.dtype.model_copy(update={"categories": None})
    return blank.model_copy(
        update={"points": spikes, "span": span, "extremes": extremes, "dtype": dtype}
    )


def _natural_limits(least: float, greatest: float, dtype: Dtype) -> tuple[float, float]:
    """A number keeps its sign, a share stays within 1, and an integer within its type."""
    floor, ceiling = dtype.limits()
    if dtype.is_time or least < 0 < greatest:
        return floor, ceiling
    if dtype.family == "time":
        return 0.0, 1 - 1 / DAY_MS
    return (0.0, 1.0 if greatest <= 1 else ceiling) if least >= 0 else (floor, 0.0)


def _inner_range(levels: Array, people: Array, minimum: int) -> tuple[float, float]:
    """The range without lone extremes: values past a fence beyond the few outermost people.

    For 20 people this is Tukey's outer fence. It tightens as the table grows.
    """
    reached, n = np.cumsum(people), people.sum()
    few = min(minimum, -(-n // 4))
    inner_low, inner_high = levels[np.searchsorted(reached, [few, n - few + 1])]
    reach = (inner_high - inner_low) * max(0.5, 60 / max(n, 20))
    inside = levels[(levels >= inner_low - reach) & (levels <= inner_high + reach)]
    return float(inside[0]), float(inside[-1])


def _grid(levels: Array, dtype: Dtype) -> tuple[float, int | None]:
    """The step between possible values (0 if there is none), and their decimal places."""
    if dtype.is_time or dtype.family in ("duration", "time"):
        ticks = np.gcd.reduce(np.diff(np.round(levels * DAY_MS).astype(np.int64)))
        return float(ticks if len(levels) > FEW_LEVELS else np.gcd(ticks, DAY_MS)) / DAY_MS, None
    precision = np.finfo(np.float32 if "32" in dtype.name else np.float64).eps
    for decimals in range(MAX_DECIMALS + 1):
        scaled = levels * 10**decimals
        if np.abs(scaled).max() > 2**53:
            break
        if np.allclose(scaled, np.round(scaled), rtol=2 * precision, atol=0):
            ticks = (
                np.gcd.reduce(np.diff(np.round(scaled).astype(np.int64)))
                if len(levels) > FEW_LEVELS
                else 1
            )
            return float(ticks) / 10**decimals, decimals
    return 0.0, None
