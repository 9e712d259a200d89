"""A study's dataset: test rows, and the rows to train on, split as the paper's authors did."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd

from causynth.data.comparable import ComparedColumns
from causynth.data.settings import TableSettings, as_categories
from causynth.errors import InputError
from causynth.graph.declarations import Declarations
from causynth.graph.graph import CausalGraph
from causynth.profiling.people.questions import assuming_people
from causynth.profiling.schema import infer_schema
from causynth.records import Name

SPLIT_SEED = 2_000
MAX_TEST_ROWS = 2_000
"""Both are the authors', so that their test sets are reproduced row for row."""
ROWS_PER_TEST_ROW = 3
"""A smaller table keeps the authors' proportion: they test on 2,000 rows of 6,000."""


@dataclass(frozen=True)
class SplitData:
    pools: Sequence[pd.DataFrame]
    """Training rows come in equal numbers from each: one pool, or a trial's two arms."""
    test: pd.DataFrame
    graph: CausalGraph
    """The true one."""
    categorical: Sequence[Name] = ()
    declarations: Declarations = field(default_factory=Declarations)

    @classmethod
    def of_table(cls, frame: pd.DataFrame, graph: CausalGraph) -> Self:
        """A third of the rows are for testing, up to `MAX_TEST_ROWS`."""
        rng = np.random.default_rng(SPLIT_SEED)
        test_rows = min(MAX_TEST_ROWS, len(frame) // ROWS_PER_TEST_ROW)
        pool, test = _split(frame, test_rows, rng)
        return cls([pool], test, CausalGraph.of(graph.edges, frame.columns))

    @classmethod
    def of_trial(
        cls,
        arms: Sequence[pd.DataFrame],
        graph: CausalGraph,
        treatment: Name,
        outcome: Name,
        categorical: Sequence[Name] = (),
    ) -> Self:
        """Half of each of the two arms is for testing, up to `MAX_TEST_ROWS` in all."""
        rng = np.random.default_rng(SPLIT_SEED)
        pools = []
        tests = []
        for arm in arms:
            test_rows = min(MAX_TEST_ROWS, len(arm)) // 2
            pool, test = _split(arm, test_rows, rng)
            pools.append(pool)
            tests.append(test)

        # A randomised treatment has no causes.
        edges = [edge for edge in graph.edges if edge.target != treatment]
        return cls(
            pools=pools,
            test=pd.concat(tests, ignore_index=True),
            graph=CausalGraph.of(edges, arms[0].columns),
            categorical=[*categorical, treatment],
            declarations=Declarations(treatment=treatment, outcome=outcome, randomized=True),
        )

    @cached_property
    def compared(self) -> ComparedColumns:
        """The columns on which tables are scored, with every level of the test set."""
        settings = TableSettings(kinds=as_categories(self.categorical), min_people=1)
        schema, _ = assuming_people(partial(infer_schema, self.test), settings)
        return ComparedColumns.of(schema)

    def training_rows(self, size: int, seed: int) -> pd.DataFrame:
        rows_per_pool = size // len(self.pools)
        smallest_pool = min(len(pool) for pool in self.pools)
        if rows_per_pool > smallest_pool:
            raise InputError(
                f"A training size of {size} needs more rows than the {smallest_pool} left beside "
                "the test rows."
            )
        rng = np.random.default_rng(seed)
        samples = []
        for pool in self.pools:
            chosen = rng.choice(len(pool), rows_per_pool, replace=False)
            samples.append(pool.iloc[chosen])
        return pd.concat(samples, ignore_index=True)


def _split(
    frame: pd.DataFrame, test_rows: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The pool, and the test rows."""
    chosen = rng.choice(len(frame), test_rows, replace=False)
    pool = frame.drop(frame.index[chosen])
    return pool, frame.iloc[chosen]
