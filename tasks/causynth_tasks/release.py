"""What the main flow returns."""

from typing import Self

from causynth.checks.findings import Verdict
from causynth.data.links import MAIN_TABLE
from causynth.records import Record
from causynth.storage import read_json
from causynth_tasks.store import Run


class Release(Record):
    """Where a published run's files are."""

    run: str
    verdict: Verdict
    rows: int
    table: str
    tables: list[str]
    """`table`, and the further ones if several datasets were asked for."""
    linked: dict[str, str] = {}
    """The tables that go with `table`, by name."""
    report: str
    manifest: str
    graph: str
    private: str
    kept: bool = False
    """Whether an earlier run's release stands, because too few people have changed."""
    note: str = ""
    """Why it was kept, or why it was not made from the rows as they are now."""

    @classmethod
    def of(cls, run: Run) -> Self:
        manifest = read_json(run.release("manifest.json"))
        # A table of several parts is a folder, whose files the manifest lists one by one.
        entries = dict.fromkeys(path.split("/")[0] for path in manifest["sha256"])
        stems = {name: name.partition(".")[0] for name in entries}
        tables = [run.release(name) for name in entries if stems[name].split("-")[0] == MAIN_TABLE]
        linked = [name for name in entries if stems[name] in manifest.get("linked", {})]
        return cls(
            run=run.id,
            verdict=manifest["verdict"],
            rows=manifest["rows"],
            table=tables[0],
            tables=tables,
            linked={stems[name]: run.release(name) for name in linked},
            report=run.release("report.html"),
            manifest=run.release("manifest.json"),
            graph=run.release("graph.csv"),
            private=run.private(),
        )
