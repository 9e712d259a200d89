"""`causynth run`: the main flow, from a terminal."""

from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from typing import TYPE_CHECKING

from causynth_flows.loading import loading
from causynth_flows.server import connected, temporary_server
from causynth_flows.terminal import say, stopping_promptly

if TYPE_CHECKING:
    from causynth_flows.job import Job
    from causynth_tasks.release import Release

_NEEDED_LATER = ("causynth.checks.fidelity.expectations", "matplotlib.backends.backend_svg")
"""They are loaded while the server starts."""


def run_job(make_job: Callable[[], "Job"]) -> None:
    with ExitStack() as stack:
        stack.enter_context(stopping_promptly())
        server = stack.enter_context(temporary_server())
        with loading():
            from causynth_flows.job import preflight

            job = make_job()
            preflight(job)
            # The flow takes seconds to import, which a wrong job should not wait for.
            from causynth_flows.cluster import local_processes
            from causynth_flows.synthesis import synthesize

            for module in _NEEDED_LATER:
                import_module(module)
        stack.enter_context(local_processes(job))
        stack.enter_context(connected(server))
        release = synthesize(job)
    _tell_of(release)


def _tell_of(release: "Release") -> None:
    from causynth.storage import read_json

    if release.kept:
        say("\nKept the last release. Nothing new was published.", "bold green")
    else:
        for finding in read_json(release.manifest)["checks"]:
            if finding["id"] in ("treatment_effect", "analyses"):
                say(f"\n{finding['check']}: {finding['detail']}")
        say(f"\nVerdict: {release.verdict}. Published {release.rows:,} rows.", "bold green")
    if release.note:
        say(release.note)
    for table in (*release.tables, *release.linked.values()):
        say(f"  Table    {table}")
    say(f"  Report   {release.report}")
    say(f"  Private  {release.private}  (real rows and the model: do not share)")
