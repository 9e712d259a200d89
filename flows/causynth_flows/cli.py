"""The command line. Each command imports what it needs, so that help is quick."""

from typing import TYPE_CHECKING, Annotated

import typer

from causynth_flows.terminal import say, session

if TYPE_CHECKING:
    from causynth_flows.job import Job

app = typer.Typer(
    help="Turn a sensitive table into a checked synthetic one that gives the same causal answers.",
    epilog="Exit status: 0 done; 2 bad input or settings; 3 held by the gate; 1 anything else.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Input = Annotated[
    str | None, typer.Argument(metavar="INPUT", help="A CSV, Parquet or Excel file, or a database URL.")
]
Config = Annotated[str | None, typer.Option(help="A job file. Options given here override it.")]
Rows = Annotated[int | None, typer.Option(help="Rows to make. By default, as many as the input has.")]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same result.")]


@app.command()
def run(
    input: Input = None,
    out: Annotated[str | None, typer.Option(help="The folder or s3:// prefix to write under.")] = None,
    config: Config = None,
    graph: Annotated[str | None, typer.Option(help="A graph file: source,target lines.")] = None,
    rows: Rows = None,
    seed: Seed = None,
    engine: Annotated[str | None, typer.Option(help="auto, smooth, boosted, tabpfn or dagaf.")] = None,
    treatment: Annotated[str | None, typer.Option(help="The column whose effect is studied.")] = None,
    outcome: Annotated[str | None, typer.Option(help="The column that it may affect.")] = None,
    covariate: Annotated[
        list[str] | None, typer.Option(help="A column measured before the treatment. Repeatable.")
    ] = None,
    randomized: Annotated[
        bool, typer.Option("--randomized", help="The treatment was assigned at random.")
    ] = False,
    format: Annotated[str | None, typer.Option(help="parquet or csv.")] = None,
) -> None:
    """Synthesize a table, check it, and publish it if it passes."""
    with session():
        from causynth_flows.job import read_job

        job = read_job(
            config,
            input=input,
            out=out,
            graph=graph,
            rows=rows,
            seed=seed,
            engine=engine,
            treatment=treatment,
            outcome=outcome,
            covariates=covariate or None,
            randomized=randomized or None,
            format=format,
        )
        _synthesize(job)


@app.command()
def demo(out: Annotated[str, typer.Option(help="The folder to write under.")] = "out/demo") -> None:
    """Run the whole job on a simulated trial whose true effect is known."""
    with session():
        import numpy as np

        from causynth.storage import write_bytes
        from causynth.studies.trial import COVARIATES, TRUE_EFFECT, simulate_trial
        from causynth.table.writing import csv_bytes
        from causynth_flows.job import Job

        table = f"{out}/trial.csv"
        write_bytes(table, csv_bytes(simulate_trial(1_000, np.random.default_rng(0))))
        say(
            f"A simulated trial of 1,000 patients. The drug's true effect on blood pressure is {TRUE_EFFECT:g} mmHg."
        )
        _synthesize(
            Job(
                input=table,
                out=out,
                treatment="treated",
                outcome="sbp_12_weeks",
                covariates=COVARIATES,
                randomized=True,
            )
        )


@app.command()
def init(
    input: Annotated[str, typer.Argument(metavar="INPUT", help="A CSV, Parquet or Excel file.")],
    job: Annotated[str, typer.Option(help="The job file to write. It is never overwritten.")] = "job.yaml",
    config: Annotated[
        str | None, typer.Option(help='A job file whose "read" settings the input needs.')
    ] = None,
) -> None:
    """Write a commented job file with what was inferred about the table, for you to correct."""
    with session("Reading"):
        from causynth_flows.template import write_template

        write_template(input, job, config)
        say(f"Wrote {job}. Correct it, then run: causynth run --config {job}")


def _synthesize(job: "Job") -> None:
    from causynth_flows.launch import prefect_server, preflight

    preflight(job)
    with prefect_server():
        from causynth.storage import read_json
        from causynth_flows.synthesis import synthesize

        release = synthesize(job)
    for check in read_json(release.manifest)["checks"]:
        if check["check"] in ("Treatment effect", "Association"):
            say(f"\n{check['check']}: {check['detail']}")
    say(f"\nVerdict: {release.verdict}. Published {release.rows:,} rows.", "bold green")
    say("\n".join([*(f"  Table    {table}" for table in release.tables), f"  Report   {release.report}"]))
    say(f"  Private  {release.private}  (real rows and the model: do not share)")
