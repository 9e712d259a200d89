"""Everything that the checks may look at."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from causynth.analyses.censoring import status_columns
from causynth.analyses.declared import analysed_rows, regressions_of
from causynth.analyses.effects import Effect, TreatmentEffect
from causynth.analyses.regressions import RegressionResult
from causynth.checks.fidelity.marginals import ColumnTest, column_tests
from causynth.checks.privacy.pointing import Pointing
from causynth.checks.privacy.splits import Attacks
from causynth.checks.settings import GateSettings
from causynth.data.comparable import ComparedColumns
from causynth.data.dataset import Dataset, Tables
from causynth.data.nesting import OF_CLUSTER, OF_PERSON
from causynth.data.schema import Schema
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph
from causynth.graph.resolution import resolve_design
from causynth.records import Array, Name
from causynth.storage import Url
from causynth.synthesis.recipe import Recipe

MAX_COMPARED_ROWS = 200_000
MAX_COMPARED_CELLS = 4_000_000
"""Of each table's sample, which stays in memory and feeds the effects and the figures."""
MAX_LIKENESS_ROWS = 20_000
"""The likeness of columns and pairs is then known to about 0.01, well within the gate's limits."""

Table = Callable[[], Iterable[pd.DataFrame]]
"""A table that can be read several times, a part at a time. Each part is a random sample of it."""


def in_one_part(frame: pd.DataFrame) -> Table:
    return lambda: [frame]


@dataclass(frozen=True)
class Origin:
    """What is known of tables that causynth itself drew."""

    do: Collection[Name] = ()
    """The columns that were set."""
    given: Collection[Name] = ()
    """Those that the rows were chosen by."""
    plain: pd.DataFrame | None = None
    """If the tables are under `do` or `given`, rows of their model that are not."""
    plain_linked: Tables = field(default_factory=dict)


@dataclass(frozen=True)
class Comparison:
    """Copies and ids are sought in all rows, and the rest is judged on samples."""

    real: Dataset
    tables: Sequence[Table]
    """The synthetic tables, which are judged together."""
    design: CausalDesign
    declared: Recipe
    """What the user said of the table, as against what its schema inferred."""
    gate: GateSettings
    attacks: Attacks
    graph: CausalGraph | None = None
    """The graph that the tables claim to follow."""
    expectations: Url | None = None
    origin: Origin | None = None
    """None if any tool may have made the tables."""
    linked: Sequence[Mapping[str, Table]] = ()
    """For each of the `tables`, its linked ones, in the same parts."""
    inherited: Collection[Name] = ()
    """If these are a linked table's rows, the columns that are their parents'."""

    @property
    def schema(self) -> Schema:
        return self.real.schema

    @property
    def compared(self) -> ComparedColumns:
        return self.real.compared

    def parts(self) -> Iterator[pd.DataFrame]:
        """All synthetic rows."""
        for table in self.tables:
            yield from table()

    def linked_parts(self) -> Iterator[tuple[pd.DataFrame, Tables]]:
        """All synthetic rows, each part with its linked rows."""
        for place in range(len(self.tables)):
            yield from self._parts_of(place)

    def descendants(self) -> Iterator[tuple[str, "Comparison"]]:
        """Each linked table is judged as a table too, with its parent's columns beside its own."""
        for name in self.real.linked:
            child = self._of_child(name)
            yield name, child
            yield from child.descendants()

    @cached_property
    def real_sample(self) -> Dataset:
        return self.real.sample_whole(self._sample_rows, np.random.default_rng(0))

    @cached_property
    def released_sample(self) -> Dataset:
        """Rows as they would be released, from each of the tables alike."""
        rows_of_each = math.ceil(self._sample_rows / len(self.tables))
        samples = [
            self._sample_of(self._parts_of(place), rows_of_each)
            for place in range(len(self.tables))
        ]
        return Dataset.concatenated(samples)

    @cached_property
    def synthetic_sample(self) -> Dataset:
        """Rows that should be like the real ones. Those under `do` or `given` differ on purpose."""
        if self.origin is None or self.origin.plain is None:
            return self.released_sample
        return self._sample_of([(self.origin.plain, self.origin.plain_linked)], self._sample_rows)

    @property
    def sample_as_observed(self) -> Dataset:
        """`do` may break what merely held in the real rows, and `given` may not."""
        return self.synthetic_sample if self.origin and self.origin.do else self.released_sample

    @property
    def sample_of_whole_units(self) -> Dataset:
        """The same, unless a condition has left only parts of clusters or of people."""
        nesting = self.schema.nesting
        outermost = OF_PERSON if nesting.cluster is None else OF_CLUSTER
        given = self.origin.given if self.origin else ()
        is_parted = any(nesting.depth(name) > outermost for name in given)
        return self.synthetic_sample if is_parted else self.sample_as_observed

    @cached_property
    def likeness_samples(self) -> tuple[Dataset, Dataset]:
        """Real and synthetic rows, few enough for the measures of likeness."""
        rng = np.random.default_rng(0)
        real = self.real_sample.sample_whole(MAX_LIKENESS_ROWS, rng)
        synthetic = self.synthetic_sample.sample_whole(MAX_LIKENESS_ROWS, rng)
        return real, synthetic

    @property
    def likeness_matrices(self) -> tuple[Array, Array]:
        real, synthetic = self.likeness_samples
        return real.matrix, synthetic.matrix

    @cached_property
    def treatment_effect(self) -> TreatmentEffect | None:
        return TreatmentEffect.of(self.schema, self.design)

    @cached_property
    def effects(self) -> list[Effect]:
        analysis = self.treatment_effect
        if analysis is None:
            return []
        return analysis.compare(self.real_sample, self.synthetic_sample, self.gate.subgroups)

    @cached_property
    def undeclared_events(self) -> list[Name]:
        """If the outcome looks like a censored time and has no `event`, the likely columns."""
        analysis = self.treatment_effect
        if analysis is None or analysis.event is not None:
            return []
        likely = status_columns(self.schema, analysis.outcome)
        return [
            name
            for name in likely
            if name not in (analysis.treatment.name, *self.design.covariates)
        ]

    @cached_property
    def regressions(self) -> list[RegressionResult]:
        declared = regressions_of(self.declared.analyses, self.schema, self.design)
        synthetic = self.synthetic_sample
        return [
            each.compare(analysed_rows(self.real, each.table), synthetic.table(each.table))
            for each in declared
        ]

    @cached_property
    def column_tests(self) -> list[ColumnTest]:
        real, synthetic = self.likeness_matrices
        units = self.likeness_samples[0].units
        compared = self.compared
        rng = np.random.default_rng(0)
        return column_tests(real, synthetic, compared.names, compared.categorical, units, rng)

    @cached_property
    def pointing(self) -> Pointing:
        """The real values that may point at somebody. The report is searched for them too."""
        own = [column for column in self.schema.columns if column.name not in self.inherited]
        return Pointing.of(self.real.frame.drop(columns=list(self.inherited)), own, self.declared)

    @property
    def _sample_rows(self) -> int:
        return min(MAX_COMPARED_ROWS, MAX_COMPARED_CELLS // max(len(self.compared.columns), 1))

    def _parts_of(self, place: int) -> Iterator[tuple[pd.DataFrame, Tables]]:
        linked = self.linked[place] if self.linked else {}
        readers = [table() for table in (self.tables[place], *linked.values())]
        for frame, *children in zip(*readers, strict=True):
            yield frame, dict(zip(linked, children, strict=True))

    def _sample_of(self, parts: Iterable[tuple[pd.DataFrame, Tables]], rows: int) -> Dataset:
        first_parts = []
        for frame, linked in parts:
            first_parts.append(Dataset.of_synthetic(frame, self.schema, linked))
            if sum(part.n_rows for part in first_parts) >= rows:
                break
        return Dataset.concatenated(first_parts).sample_whole(rows, np.random.default_rng(0))

    def _of_child(self, name: str) -> "Comparison":
        def with_parents(frame: pd.DataFrame, linked: Tables) -> pd.DataFrame:
            return Dataset.of_synthetic(frame, self.schema, {name: linked[name]}).linked[name].frame

        def parts(place: int) -> Iterator[pd.DataFrame]:
            return (with_parents(*part) for part in self._parts_of(place))

        real = self.real.linked[name]
        declared = Recipe(**dict(self.declared.of_linked(name)) | {"linked": self.declared.linked})
        origin = self.origin
        if origin and origin.plain is not None:
            plain = with_parents(origin.plain, origin.plain_linked)
            origin = replace(origin, plain=plain, given=())  # A parent has all its children.
        return Comparison(
            real=real,
            tables=[partial(parts, place) for place in range(len(self.tables))],
            design=resolve_design(declared, None, real.schema.sources),
            declared=declared,
            gate=self.gate,
            attacks=Attacks(self.gate, splits=[]),
            origin=origin,
            linked=self.linked,
            inherited=list(self.schema.linked[name].renamed.values()),
        )
