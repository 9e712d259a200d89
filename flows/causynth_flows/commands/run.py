"""`causynth run`: the main flow, from a terminal."""

from causynth.storage import read_json
from causynth_flows.job import Job, preflight
from causynth_flows.server import prefect_server
from causynth_flows.terminal import say


def run_job(job: Job) -> None:
    preflight(job)
    with prefect_server():
        # The flow takes seconds to import, which a wrong job should not wait for.
        from causynth_flows.synthesis import synthesize

        release = synthesize(job)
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
