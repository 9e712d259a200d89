"""The private record of who was in each release under an `out`. Pruning leaves it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from causynth.analyses.declared import regressions_of
from causynth.checks.privacy.differencing import Roster, people_apart, people_behind
from causynth.data.columns import Column, without_marks
from causynth.data.dataset import Dataset
from causynth.data.schema import Schema
from causynth.reading.files import read_frame, write_frame
from causynth.records import Array, Record
from causynth.storage import children, exists, read_json, remove, write_json
from causynth.synthesis.calibration.budget import people_to_hide
from causynth.synthesis.calibration.targets import Precedent
from causynth_tasks.ingestion import INPUTS, RunInputs
from causynth_tasks.store import REAL, SCHEMA, Run


class Entry(Record):
    """A real table from which something was released.

    A Parquet file beside it has a hash of each row, and a number for its person.
    """

    digest: str
    run: str
    """The last run that released it."""
    columns: list[str]
    rows: int
    most_rows_of_a_person: int
    key: str | None = None
    """The secret of its blur, which every later release of the same people must use again."""


@dataclass(frozen=True)
class Rosters:
    """The record under a run's `out`, as it bears on that run's real rows."""

    run: Run

    def digests(self) -> list[str]:
        names = children(self._url(""))
        return [name.removesuffix(".json") for name in names if name.endswith(".json")]

    def too_close(self, skipped: Collection[str] = ()) -> Run | None:
        """The newest release from which these rows differ, but by too few people to hide among."""
        digests = [digest for digest in self.digests() if digest not in skipped]
        if self._inputs.input_sha256 in digests:
            return None
        enough = self.enough_people
        close_runs = []
        for entry in map(self._entry, digests):
            people = self._people_apart(entry, enough)
            if people == 0 and set(self._roster.cells) <= set(entry.columns):
                return None  # The same records in another order disclose no one anew.
            if 0 < people < enough:
                close_runs.append(entry.run)
        return Run(out=self.run.out, id=max(close_runs)) if close_runs else None

    def precedent(self) -> Precedent:
        """By how few people these rows differ from an earlier release's, if by any."""
        everyone = int(self._roster.people.max()) + 1
        fewest = everyone
        key = None
        entries = sorted(map(self._entry, self.digests()), key=lambda entry: entry.run)
        for entry in reversed(entries):  # The newest is likely the nearest, which saves work.
            is_same = entry.digest == self._inputs.input_sha256
            people = 0 if is_same else self._people_apart(entry, enough=fewest)
            if people:
                fewest = min(people, fewest)
            else:
                key = entry.key or key
        return Precedent(changed_people=fewest if fewest < everyone else None, key=key)

    @cached_property
    def enough_people(self) -> int:
        """To hide among. Declared analyses are exact in both releases, and need more."""
        schema = self.run.read(SCHEMA, Schema)
        synthesizer = self._inputs.synthesizer()
        regressions = regressions_of(
            synthesizer.recipe.analyses, schema, synthesizer.design(schema)
        )
        weights = sum(regression.size for regression in regressions)
        for_analyses = people_to_hide(weights, synthesizer.recipe.disclosure_budget)
        return max(self._inputs.settings.gate.min_changed_people, for_analyses)

    def enter(self, key: str | None = None) -> None:
        roster = self._roster
        digest = self._inputs.input_sha256
        columns = list(roster.cells)
        hashes = pd.DataFrame({"row": roster.rows(columns), "person": roster.people})
        write_frame(self._url(f"{digest}.parquet"), hashes)
        entry = Entry(
            digest=digest,
            run=self.run.id,
            columns=columns,
            rows=len(roster.people),
            most_rows_of_a_person=np.bincount(roster.people).max(),
            key=key,
        )
        write_json(self._url(f"{digest}.json"), entry.model_dump())

    def withdraw(self) -> None:
        for suffix in ("json", "parquet"):
            remove(self._url(f"{self._inputs.input_sha256}.{suffix}"))

    def enter_earlier_releases(self) -> None:
        """If the latest release is not in the record, enter all whose real rows are still there."""
        latest = Run.latest(self.run.out)
        if latest is None or not has_rows(latest):
            return
        if RunInputs.of(latest).input_sha256 in self.digests():
            return
        earlier = [name for name in children(f"{self.run.out}/release") if name != latest.id]
        for name in [*earlier, latest.id]:
            run = Run(out=self.run.out, id=name)
            if has_rows(run):
                Rosters(run).enter()

    def _entry(self, digest: str) -> Entry:
        return Entry.model_validate(read_json(self._url(f"{digest}.json")))

    def _people_apart(self, entry: Entry, enough: int) -> int:
        """Any number from `enough` up is as good as another."""
        new = self._roster
        rows_apart = abs(entry.rows - len(new.people))
        most_rows_of_a_person = max(entry.most_rows_of_a_person, np.bincount(new.people).max())
        if rows_apart >= enough * most_rows_of_a_person:
            return enough
        earlier = Run(out=self.run.out, id=entry.run)
        if has_rows(earlier):
            return self._people_apart_by_cells(earlier)
        if not set(entry.columns) <= set(new.cells):
            # The rows cannot be matched, so only their number is left to go by.
            return rows_apart or self.enough_people
        old = read_frame(self._url(f"{entry.digest}.parquet"))
        old_rows = old["row"].to_numpy()
        old_people = old["person"].to_numpy()
        return people_behind(old_rows, old_people, new.rows(entry.columns), new.people)

    def _people_apart_by_cells(self, earlier: Run) -> int:
        """A cell that only one of the two jobs reads as missing has not changed."""
        schemas = [run.read(SCHEMA, Schema) for run in (earlier, self.run)]
        marked = [column for schema in schemas for column in schema.columns if column.marks]
        new = _roster_of(self.run, marked) if marked else self._roster
        return people_apart(_roster_of(earlier, marked), new)

    @cached_property
    def _inputs(self) -> RunInputs:
        return RunInputs.of(self.run)

    @cached_property
    def _roster(self) -> Roster:
        return _roster_of(self.run)

    def _url(self, name: str) -> str:
        return f"{self.run.out}/private/rosters/{name}".rstrip("/")


def _roster_of(run: Run, marked: Sequence[Column] = ()) -> Roster:
    dataset = run.read_dataset()
    cells = dataset.frame.copy(deep=False)
    for column in marked:
        if column.name in cells:
            cells[column.name] = without_marks(cells[column.name], column.marks)
    for name, hashes in _linked_hashes(dataset):
        cells[f"linked {name}"] = hashes
    return Roster.of(cells, dataset.people)


def _linked_hashes(parent: Dataset) -> Iterator[tuple[str, Array]]:
    """For each row, a hash of its rows in each linked table. A new lab value changes a person."""
    for name, child in parent.linked.items():
        own = child.frame.drop(columns=list(parent.schema.linked[name].renamed.values()))
        own = own.astype(dict.fromkeys(own.select_dtypes("number", exclude="timedelta"), float))
        of_rows = pd.util.hash_pandas_object(own, index=False).to_numpy()
        for table, hashes in ((name, of_rows), *_linked_hashes(child)):
            sums = np.zeros(parent.n_rows, dtype=np.uint32)
            np.add.at(sums, child.parent_rows, hashes.astype(np.uint32))
            yield table, sums


def has_rows(run: Run) -> bool:
    """Whether the run's private folder has not been pruned."""
    return all(exists(run.private(name)) for name in (REAL, INPUTS, SCHEMA))
