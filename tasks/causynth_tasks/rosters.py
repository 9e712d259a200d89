"""The private record of who was in each release under an `out`. Pruning leaves it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from causynth.checks.privacy.differencing import Roster, people_apart, people_behind
from causynth.data.columns import Column, without_marks
from causynth.data.schema import Schema
from causynth.reading.files import read_frame, write_frame
from causynth.records import Record
from causynth.storage import children, exists, read_json, remove, write_json
from causynth_tasks.ingestion import RunInputs
from causynth_tasks.store import Run


class Entry(Record):
    """One real table from which something was released. A Parquet file beside it has a hash of each row."""

    digest: str
    run: str
    """The last run that released it."""
    columns: list[str]
    rows: int
    most_rows_of_a_person: int


@dataclass(frozen=True)
class Rosters:
    """The record under a run's `out`, as it bears on that run's real rows."""

    run: Run

    def digests(self) -> list[str]:
        return [
            name.removesuffix(".json") for name in children(self._url("")) if name.endswith(".json")
        ]

    def too_close(self, skipped: Collection[str] = ()) -> Run | None:
        """The newest release from which these rows differ, but by too few people to hide among."""
        digests = [digest for digest in self.digests() if digest not in skipped]
        if self._inputs.input_sha256 in digests:
            return None
        entries = [
            Entry.model_validate(read_json(self._url(f"{digest}.json"))) for digest in digests
        ]
        least = self._inputs.settings.gate.min_changed_people
        apart = [(entry, self._people_apart(entry, least)) for entry in entries]
        # The same records in another order disclose no one anew.
        if any(
            people == 0 and set(self._roster.cells) <= set(entry.columns) for entry, people in apart
        ):
            return None
        close = [entry.run for entry, people in apart if 0 < people < least]
        return Run(out=self.run.out, id=max(close)) if close else None

    def enter(self) -> None:
        roster, digest = self._roster, self._inputs.input_sha256
        columns = list(roster.cells)
        hashes = pd.DataFrame({"row": roster.rows(columns), "person": roster.people})
        write_frame(self._url(f"{digest}.parquet"), hashes)
        entry = Entry(
            digest=digest,
            run=self.run.id,
            columns=columns,
            rows=len(roster.people),
            most_rows_of_a_person=np.bincount(roster.people).max(),
        )
        write_json(self._url(f"{digest}.json"), entry.model_dump())

    def withdraw(self) -> None:
        for suffix in ("json", "parquet"):
            remove(self._url(f"{self._inputs.input_sha256}.{suffix}"))

    def enter_earlier_releases(self) -> None:
        """Start the record from the releases whose real rows are still there, if the latest is not in it."""
        latest = Run.latest(self.run.out)
        if (
            latest is None
            or not has_rows(latest)
            or RunInputs.of(latest).input_sha256 in self.digests()
        ):
            return
        earlier = [
            Run(out=self.run.out, id=name)
            for name in children(f"{self.run.out}/release")
            if name != latest.id
        ]
        for run in filter(has_rows, [*earlier, latest]):
            Rosters(run).enter()

    def _people_apart(self, entry: Entry, enough: int) -> int:
        """Any number from `enough` up is as good as another."""
        new = self._roster
        most_rows = max(entry.most_rows_of_a_person, np.bincount(new.people).max())
        if abs(entry.rows - len(new.people)) >= enough * most_rows:
            return enough
        if has_rows(earlier := Run(out=self.run.out, id=entry.run)):
            # A cell that only one of the two jobs reads as missing has not changed.
            runs = (earlier, self.run)
            marks = [
                column
                for run in runs
                for column in run.read("schema.json", Schema).columns
                if column.marks
            ]
            return people_apart(
                _roster_of(earlier, marks), _roster_of(self.run, marks) if marks else new
            )
        if not set(entry.columns) <= set(new.cells):
            # The rows cannot be matched, so only their number is left to go by.
            return abs(entry.rows - len(new.people)) or enough
        old = read_frame(self._url(f"{entry.digest}.parquet"))
        return people_behind(
            old["row"].to_numpy(), old["person"].to_numpy(), new.rows(entry.columns), new.people
        )

    @cached_property
    def _inputs(self) -> RunInputs:
        return RunInputs.of(self.run)

    @cached_property
    def _roster(self) -> Roster:
        return _roster_of(self.run)

    def _url(self, name: str) -> str:
        return f"{self.run.out}/private/rosters/{name}".rstrip("/")


def _roster_of(run: Run, marked: Sequence[Column] = ()) -> Roster:
    real = run.read_frame("real.parquet")
    people = run.read("schema.json", Schema).people(real)
    for column in marked:
        if column.name in real:
            real[column.name] = without_marks(real[column.name], column.marks)
    return Roster.of(real, people)


def has_rows(run: Run) -> bool:
    """Whether the run's private folder has not been pruned."""
    return all(exists(run.private(name)) for name in ("real.parquet", "inputs.json", "schema.json"))
