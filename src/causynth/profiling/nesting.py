"""Finding which columns describe a cluster or a person, and which one orders a person's rows."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd

from causynth.arrays import codes_of, count_true
from causynth.data.columns import Column
from causynth.data.nesting import Nesting, first_rows, occasions_of
from causynth.data.relations import Values
from causynth.errors import InputError
from causynth.records import Array, Name

MIN_PEOPLE_WITH_VISITS = 5
"""However low `min_people` is. A model of fewer people's later rows would describe those people."""
MAX_SLIP_SHARE = 0.01
MAX_SLIPS_PER_UNUSUAL = 0.1
"""A column is still constant if it changes in so few units, and in so few of those that have
anything but its commonest value. The second keeps a rare event from passing for slips."""
MIN_ORDERED_SHARE = 0.98
"""Of a person's consecutive rows. A few may have been entered late."""
MIN_ADVANCING_SHARE = 0.3
"""Several rows may share a moment, but a flag that is once raised is no clock."""
MAX_SCHEDULE_TIMES = 200
MIN_SCHEDULED_SHARE = 0.99
"""Of the rows, which must be at times that many people share."""
MAX_SERIES = 30
MIN_SWITCHING_SHARE = 0.3
OUTER_SHARES = (0.1, 0.9)
MIN_ROWS_OF_A_SERIES = 20
"""A category names what a number measures if it keeps changing from row to row, and if the number's
inner ranges under two of its levels, each with so many rows, do not meet."""


def find_nesting(
    columns: Mapping[Name, Column],
    frame: pd.DataFrame,
    encoded: Values,
    people: Array,
    *,
    cluster: Name | None,
    time: list[Name] | None,
    min_people: int,
    is_linked: bool = False,
) -> Nesting:
    """`time` is None unless it is declared, and empty if the rows are declared to have no order.

    In a linked table, `people` numbers each row's parent.
    """
    of_clusters = [] if cluster is None else constant_within(codes_of(frame[cluster]), frame)
    with_visits = count_true(np.bincount(people) > 1)
    if with_visits < max(min_people, MIN_PEOPLE_WITH_VISITS):
        traits = list(columns) if is_linked else []
        return Nesting(
            cluster=cluster, of_clusters=of_clusters, has_visits=is_linked, traits=traits
        )
    constant = constant_within(people, frame)
    traits = [name for name in constant if name not in of_clusters]
    varying = [each for each in columns.values() if each.varies and each.name not in constant]
    nesting = Nesting(cluster=cluster, of_clusters=of_clusters, has_visits=True, traits=traits)

    owners = people
    by_person = np.argsort(people, kind="stable")
    people = people[by_person]
    values = {column.name: encoded[column.name][by_person] for column in varying}
    if time is None:
        clock = _plain_clock(varying, values, people)
    else:
        clock = _declared_clock(columns[time[0]], values, people) if time else None
    if clock is not None:
        has_time = ~np.isnan(values[clock.name])
        schedule = _schedule(clock, values[clock.name][has_time], people[has_time])
        replaced = [name for name in frame if columns[name].is_replaced and name not in constant]
        occasions = occasions_of(owners, encoded[clock.name])
        has_shared_times = count_true(np.bincount(occasions) > 1) >= MIN_PEOPLE_WITH_VISITS
        shared = constant_within(occasions, frame[replaced]) if has_shared_times else []
        timed = {"time": clock.name, "schedule": schedule, "of_occasions": shared}
        nesting = nesting.model_copy(update=timed)
    others = [column for column in varying if column is not clock]
    return nesting.model_copy(update={"series": _series(others, values, people)})


def constant_within(units: Array, frame: pd.DataFrame) -> list[Name]:
    """The columns that do not change within a unit, a few slips aside."""
    first_of_unit = first_rows(units)[units]
    with_several_rows = count_true(np.bincount(units) > 1)
    constant = []
    for name in frame:
        codes = codes_of(frame[name])
        changing = len(np.unique(units[codes != codes[first_of_unit]]))
        unusual = len(np.unique(units[codes != np.bincount(codes).argmax()]))
        if changing <= min(MAX_SLIP_SHARE * with_several_rows, MAX_SLIPS_PER_UNUSUAL * unusual):
            constant.append(name)
    return constant


def orders_all_visits(times: Array, people: Array) -> bool:
    """Only a person's single row may lack a time. A join leaves one for those with no event."""
    has_others = np.bincount(people)[people] > 1
    return not np.isnan(times[has_others]).any()


def _declared_clock(column: Column, values: Values, people: Array) -> Column:
    if column.name not in values:
        raise InputError(
            f'time: "{column.name}" is an id, or the same in all of a person\'s rows, so it '
            "cannot order them. Name the visit's date or number."
        )
    if not orders_all_visits(values[column.name], people):
        raise InputError(
            f'time: "{column.name}" is empty in some rows of people who have several, or has too '
            'rare a level, so they have no place in the order. Fill or drop them, or set "time" '
            "to []."
        )
    return column


def _plain_clock(varying: list[Column], values: Values, owners: Array) -> Column | None:
    """Of the columns that may order the visits, a date is best, and a mere counter is worst."""
    preferences = {}
    for column in varying:
        if not orders_all_visits(values[column.name], owners):
            continue
        has_time = ~np.isnan(values[column.name])
        times = values[column.name][has_time]
        people = owners[has_time]
        is_same_person = np.diff(people) == 0
        order = _order_of_levels(column, times, people) if column.labels else None
        steps = np.diff(Nesting(schedule=order).moments(times))[is_same_person]
        is_rising = np.mean(steps >= 0) >= MIN_ORDERED_SHARE
        is_rising &= np.mean(steps > 0) >= MIN_ADVANCING_SHARE
        if is_rising or column.dtype.is_time or _is_a_round_of_visits(column, times, people):
            is_counter = bool((steps == 1).all())
            common_start = np.unique(times[first_rows(people)], return_counts=True)[1].max()
            preferences[column.name] = (
                column.dtype.is_time,
                is_rising,
                np.mean(steps != 0).round(1),
                not is_counter,
                common_start,
            )
    best = max(preferences, key=preferences.__getitem__, default=None)
    return next((column for column in varying if column.name == best), None)


def _is_a_round_of_visits(column: Column, times: Array, people: Array) -> bool:
    """In shuffled rows: nobody has a number twice, and the numbers are as few as the visits."""
    is_repeated = pd.MultiIndex.from_arrays([people, times]).duplicated()
    are_few = len(np.unique(times)) <= np.bincount(people).max()
    return column.is_numeric and are_few and not is_repeated.any()


def _schedule(column: Column, times: Array, people: Array) -> Array | None:
    if column.labels:
        return _order_of_levels(column, times, people)
    if column.span is None:
        return column.points
    shared = np.union1d(column.points, column.span.shared)
    is_scheduled = np.isin(times, shared).mean() >= MIN_SCHEDULED_SHARE
    return shared if is_scheduled and len(shared) <= MAX_SCHEDULE_TIMES else None


def _order_of_levels(column: Column, times: Array, people: Array) -> Array:
    """As the type orders them, or as people's rows do, or else by the number in each label."""
    if column.dtype.ordered:
        return column.points
    places = pd.Series(times).groupby(people).cumcount().groupby(times).mean()
    as_written = places.reindex(column.points).sort_values().index.to_numpy()
    steps = np.diff(Nesting(schedule=as_written).moments(times))[np.diff(people) == 0]
    if np.mean(steps >= 0) >= MIN_ORDERED_SHARE:
        return as_written
    numbers = pd.Series(column.labels).str.extract(r"(\d+\.?\d*)")[0].astype(float)
    return column.points[np.argsort(numbers.fillna(-1).to_numpy(), kind="stable")]


def _series(varying: list[Column], values: Values, people: Array) -> dict[Name, Name]:
    is_same_person = np.diff(people) == 0
    keys = [
        column.name
        for column in varying
        if column.labels
        and len(column.labels) <= MAX_SERIES
        and np.mean(np.diff(values[column.name])[is_same_person] != 0) >= MIN_SWITCHING_SHARE
    ]
    series: dict[Name, Name] = {}
    numbers = [column.name for column in varying if column.span and not column.dtype.is_time]
    for number, key in product(numbers, keys):
        by_level = pd.Series(values[number]).groupby(values[key])
        is_common = by_level.count() >= MIN_ROWS_OF_A_SERIES
        lows, highs = (by_level.quantile(share)[is_common] for share in OUTER_SHARES)
        if highs.min() < lows.max():
            series.setdefault(number, key)
    return series
