"""The search of a table for columns that are computed from others, and for rules that rows keep.

`encoded` has every column as the engines see it. `numbers` has the numeric ones as they really are,
before rare codes are pooled and extremes pulled in.
"""

from collections.abc import Collection, Mapping, Sequence

from causynth.data.columns import Column
from causynth.data.relations import Arithmetic, Bands, Relation, Rule, Values
from causynth.logic.recodings import find_bands, find_date_orders, find_gap_patterns, find_lookups
from causynth.logic.rules import computed_ranges
from causynth.logic.sums import find_sums, rounding_slack
from causynth.logic.transforms import find_transforms
from causynth.records import Name

STUDIED_RANK = -1
UNORDERED_RANK = 0
"""Of the columns in a relation, that of highest rank is derived. The causal order counts from 1."""
SPIKELESS_RANK = 0.5
"""Added for a column without spikes, which a sum of drawn terms would lose. It only breaks ties."""


def find_relations(
    columns: Mapping[Name, Column],
    encoded: Values,
    numbers: Values,
    formulas: Sequence[Arithmetic],
    studied: Collection[Name],
    causal_order: Sequence[Name],
) -> list[Relation]:
    """The relations, with the declared `formulas`, in the order in which they are computed.

    Each search leaves alone the columns that an earlier one has derived.
    """
    rank = _ranks(columns, studied, causal_order)
    sources_first = sorted(columns.values(), key=lambda column: rank[column.name])
    slack = {name: rounding_slack(columns[name], numbers[name]) for name in numbers}
    derived = _results(formulas)

    lookups = find_lookups(sources_first, encoded, derived)
    derived |= _results(lookups)

    free = [column for column in sources_first if column.name not in derived]
    transforms = find_transforms(free, numbers, slack, rank)
    derived |= _results(transforms)

    rank_in_sums = {name: _rank_in_sums(columns[name], rank[name]) for name in numbers}
    sums = find_sums(numbers, slack, rank_in_sums, derived)
    derived |= _results(sums)

    bands = find_bands(sources_first, encoded, derived)
    bands = _causal_bands(bands, rank, studied)
    return [*bands, *sums, *transforms, *lookups, *formulas]


def find_rules(
    columns: Mapping[Name, Column], encoded: Values, numbers: Values, relations: Sequence[Relation]
) -> list[Rule]:
    """Where cells are empty, which dates come first, and the ranges of computed numbers."""
    computed = {relation.column for relation in relations if relation.total}
    drawn = [column for column in columns.values() if column.name not in computed]
    rules: list[Rule] = [*find_gap_patterns(drawn, encoded), *find_date_orders(drawn, numbers)]
    for relation in relations:
        if isinstance(relation, Arithmetic):
            name = relation.column
            rules += computed_ranges(relation, columns[name], numbers[name])
    return rules


def with_inherited_gaps(
    columns: Mapping[Name, Column], relations: Sequence[Relation]
) -> dict[Name, Column]:
    """A term's rare codes are left empty, and then so is the result, even if no real one is."""
    columns = dict(columns)
    for relation in relations:
        is_computed = isinstance(relation, Arithmetic) and relation.total
        if is_computed and any(columns[name].gaps for name in relation.sources):
            result = columns[relation.column]
            dtype = result.dtype.with_gaps()
            columns[relation.column] = result.model_copy(update={"gaps": True, "dtype": dtype})
    return columns


def _ranks(
    names: Collection[Name], studied: Collection[Name], causal_order: Sequence[Name]
) -> dict[Name, int]:
    rank = dict.fromkeys(names, UNORDERED_RANK)
    rank |= {name: place for place, name in enumerate(causal_order, start=1)}
    return rank | dict.fromkeys(studied, STUDIED_RANK)


def _rank_in_sums(column: Column, rank: int) -> float:
    return rank if len(column.points) else rank + SPIKELESS_RANK


def _results(relations: Sequence[Relation]) -> set[Name]:
    return {relation.column for relation in relations}


def _causal_bands(
    bands: Sequence[Bands], rank: Mapping[Name, int], studied: Collection[Name]
) -> list[Bands]:
    """The bands that are not declared to precede the number that they are cut from."""
    kept = []
    for relation in bands:
        (source,) = relation.sources
        if UNORDERED_RANK < rank[relation.column] < rank[source]:
            continue
        # A treatment that follows from a threshold can still be set, so it keeps its mechanism.
        is_total = relation.column not in studied
        kept.append(relation.model_copy(update={"total": is_total}))
    return kept
