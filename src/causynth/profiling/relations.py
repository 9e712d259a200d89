"""The search of a table for columns that are computed from others, and for rules that rows keep.

`encoded` has every column as the engines see it. `numbers` has the numeric ones as they really are,
before rare codes are pooled and extremes pulled in.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import chain

from causynth.data.columns import Column
from causynth.data.relations import Arithmetic, Bands, Calculation, Relation, Values
from causynth.data.rules import Rule
from causynth.data.schema import Schema
from causynth.logic.cells import settled_by_pairs
from causynth.logic.date_parts import find_date_parts
from causynth.logic.elapsed import find_elapsed
from causynth.logic.evidence import Evidence
from causynth.logic.extremes import find_extremes
from causynth.logic.formulas import (
    closes_circle,
    computed_ranges,
    in_computing_order,
    may_be_computed,
)
from causynth.logic.fractions import find_fractions
from causynth.logic.paired_bands import find_paired_bands
from causynth.logic.recodings import find_bands, find_lookups, find_lookups_by_number
from causynth.logic.scores import find_scores
from causynth.logic.search import find_rules
from causynth.logic.skipped_gaps import despite_gaps
from causynth.logic.sums import find_sums, rounding_slack
from causynth.logic.transforms import find_transforms
from causynth.logic.usual_formulas import find_usual_formulas
from causynth.records import Name

STUDIED_RANK = -1
UNORDERED_RANK = 0
"""Of the columns in a relation, that of highest rank is derived. The causal order counts from 1."""


def find_relations(
    columns: Mapping[Name, Column],
    encoded: Values,
    numbers: Values,
    formulas: Sequence[Arithmetic],
    studied: Collection[Name],
    causal_order: Sequence[Name],
    turns: Mapping[Name, tuple[int, ...]],
) -> list[Relation]:
    """The relations, with the declared `formulas`, in the order in which they are computed.

    Each search leaves alone the columns that an earlier one has derived. Where the choice is open,
    a column of a later turn is the derived one. The first of the `studied` is the treatment.
    """
    rank = _ranks(columns, studied, causal_order)
    sources_first = sorted(columns.values(), key=lambda each: (turns[each.name], rank[each.name]))
    slack = {name: rounding_slack(columns[name], numbers[name]) for name in numbers}
    derived = _results(formulas)

    lookups = find_lookups(sources_first, encoded, derived)
    derived |= _results(lookups)

    rank_in_sums = {name: (*turns[name], rank[name]) for name in numbers}
    sums = find_sums(columns, numbers, slack, rank_in_sums, derived)
    derived |= _results(sums)

    relations: list[Relation] = [*sums, *lookups, *formulas]
    relations += _in_causal_order(find_elapsed(sources_first, numbers, relations), rank)
    # A count of drugs or a worst grade is itself what a user would set by `do`.
    treatment = list(studied)[:1]
    scores = find_scores(sources_first, encoded, numbers, {*_results(relations), *treatment})
    relations += [each for each in scores if may_be_computed(each.column, each.sources, rank)]
    for relation in find_extremes(sources_first, numbers, rank, {*_results(relations), *treatment}):
        if not closes_circle(relation, relations):
            relations.append(relation)
    relations += find_transforms(sources_first, numbers, slack, rank, relations)
    relations += find_fractions(sources_first, numbers, slack, rank, relations)
    relations = [despite_gaps(each, numbers, slack.get(each.column, 0)) for each in relations]
    derived |= _results(relations)

    date_parts = _in_causal_order(find_date_parts(sources_first, encoded, derived), rank)
    derived |= _results(date_parts)

    bands = find_bands(sources_first, encoded, derived)
    bands += find_paired_bands(sources_first, encoded, derived | _results(bands))
    bands = _causal_bands(bands, rank, studied)
    # A date gives its parts, though they may add up to it.
    relations = _without_circles([*bands, *date_parts, *relations], formulas, preferred=date_parts)
    by_number = find_lookups_by_number(sources_first, encoded, relations)
    by_number = [each for each in by_number if each.column not in studied]
    return in_computing_order([*relations, *_in_causal_order(by_number, rank)])


def rules_of(
    schema: Schema,
    real: Evidence,
    numbers: Values,
    struck_out: Collection[frozenset[Name]],
    settled: Collection[Name],
) -> list[Rule]:
    """The rules that the rows show, beyond the schema's own, and the ranges of computed numbers.

    None is sought among columns that are all `settled`, as those of a table's parent are.
    """
    # A number that a category settles keeps whatever rules that category keeps.
    of_groups = {
        name
        for name, relation in schema.derivations.items()
        if relation.form == "lookup" and schema.named[name].span
    }

    def is_sought(names: Sequence[Name]) -> bool:
        """If each column shares a source with another, what holds follows from their relations."""
        sources = [schema.sources[name] for name in names]
        uses = Counter(chain.from_iterable(sources))
        has_own = any(all(uses[node] == 1 for node in nodes) for nodes in sources)
        is_open = frozenset(names) not in struck_out and of_groups.isdisjoint(names)
        return is_open and has_own and not set(names).issubset(settled)

    rules = find_rules(real, is_sought)
    if schema.nesting.is_flat:
        rules += settled_by_pairs(real, is_sought)
    for relation in schema.relations:
        if isinstance(relation, Calculation):
            name = relation.column
            rules += computed_ranges(relation, schema.named[name], numbers[name])
    return rules


def usual_formulas_of(
    schema: Schema,
    real: Evidence,
    struck_out: Collection[frozenset[Name]],
    settled: Collection[Name],
    studied: Collection[Name],
    causal_order: Sequence[Name],
) -> list[Arithmetic]:
    """Among the columns that stay as they are drawn. The `settled` ones are a parent's."""
    nesting = schema.nesting
    overwritten = {each.column for each in (*schema.relations, *schema.computed_in_units)}
    names = set(schema.nodes) - overwritten
    rank = _ranks(schema.named, studied, causal_order)

    def may_give(formula: Arithmetic) -> bool:
        result = formula.column
        is_free = result not in {*settled, nesting.time}
        is_deepest = nesting.depth(result) == max(map(nesting.depth, formula.columns))
        is_in_order = result in studied or may_be_computed(result, formula.sources, rank)
        is_sought = frozenset(formula.columns) not in struck_out
        return is_free and is_deepest and is_in_order and is_sought

    return find_usual_formulas(real, names, may_give)


def with_inherited_gaps(
    columns: Mapping[Name, Column], relations: Sequence[Relation]
) -> dict[Name, Column]:
    """A term's rare codes are left empty, and then so is the result, even if no real one is."""
    columns = dict(columns)
    for relation in relations:
        is_computed = isinstance(relation, Calculation) and relation.total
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


def _results(relations: Sequence[Relation]) -> set[Name]:
    return {relation.column for relation in relations}


def _without_circles(
    relations: Sequence[Relation], declared: Sequence[Relation], preferred: Sequence[Relation]
) -> list[Relation]:
    """Where found relations define each other, the least preferred one goes."""
    kept = list(declared)
    for relation in (*preferred, *relations):
        if relation.column not in _results(kept) and not closes_circle(relation, kept):
            kept.append(relation)
    derived = _results(kept)
    return [relation for relation in relations if relation.column in derived]


def _in_causal_order(recodings: Sequence[Relation], rank: Mapping[Name, int]) -> list[Relation]:
    """Those that do not run against the declared order."""
    return [
        each for each in recodings if not UNORDERED_RANK < rank[each.column] < rank[each.sources[0]]
    ]


def _causal_bands(
    bands: Sequence[Bands], rank: Mapping[Name, int], studied: Collection[Name]
) -> list[Bands]:
    """The bands that are not declared to precede the number that they are cut from."""
    kept = []
    for relation in bands:
        if UNORDERED_RANK < rank[relation.column] < max(rank[each] for each in relation.sources):
            continue
        # A treatment that follows from a threshold can still be set, so it keeps its mechanism.
        is_total = relation.total and relation.column not in studied
        kept.append(relation.model_copy(update={"total": is_total}))
    return kept
