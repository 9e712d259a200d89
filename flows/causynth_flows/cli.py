"""The command line. Each command imports what it needs, so that help is quick."""

from importlib.metadata import version
from typing import TYPE_CHECKING, Annotated

import typer

from causynth_flows.commands.run import run_job
from causynth_flows.server import connected, temporary_server
from causynth_flows.terminal import say, session, stopping_promptly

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
    str | None,
    typer.Argument(
        metavar="INPUT",
        help="A table's file, such as CSV, Parquet, Excel or Stata, or a database URL.",
    ),
]
Config = Annotated[str | None, typer.Option(help="A job file. Options given here override it.")]
Rows = Annotated[
    int | None, typer.Option(help="Rows to make. By default, as many people as the input has.")
]
People = Annotated[int | None, typer.Option(help="Whole people to make, in place of --rows.")]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same result.")]
Treatment = Annotated[str | None, typer.Option(help="The column whose effect is studied.")]
Outcome = Annotated[str | None, typer.Option(help="The column that it may affect.")]
Event = Annotated[
    str | None, typer.Option(help="If the outcome is a censored time: the column of its event.")
]
Control = Annotated[str | None, typer.Option(help="The arm that the others are compared with.")]
Randomized = Annotated[
    bool, typer.Option("--randomized", help="The treatment was assigned at random.")
]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"causynth {version('causynth')}")
        raise typer.Exit


@app.callback()
def options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    input: Input = None,
    out: Annotated[
        str | None, typer.Option(help="The folder or s3:// prefix to write under.")
    ] = None,
    config: Config = None,
    graph: Annotated[str | None, typer.Option(help="A graph file: source,target lines.")] = None,
    rows: Rows = None,
    people: People = None,
    seed: Seed = None,
    engine: Annotated[
        str | None, typer.Option(help="auto, smooth, boosted, tabpfn or dagaf.")
    ] = None,
    treatment: Treatment = None,
    outcome: Outcome = None,
    event: Event = None,
    control: Control = None,
    covariate: Annotated[
        list[str] | None, typer.Option(help="A column measured before the treatment. Repeatable.")
    ] = None,
    randomized: Randomized = False,
    person: Annotated[
        str | None, typer.Option(help="The column that tells whose a row is.")
    ] = None,
    time: Annotated[
        str | None, typer.Option(help="The column that orders a person's rows.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(help="The column of the groups that people are in.")
    ] = None,
    format: Annotated[
        str | None, typer.Option(help="parquet, csv, feather, jsonl, xlsx, dta, sav or xpt.")
    ] = None,
) -> None:
    """Synthesize a table, check it, and publish it if it passes."""

    def make_job() -> "Job":
        from causynth_flows.job import read_job

        return read_job(
            config,
            input=input,
            out=out,
            graph=graph,
            rows=rows,
            people=people,
            seed=seed,
            engine=engine,
            treatment=treatment,
            outcome=outcome,
            event=event,
            control=control,
            covariates=covariate or None,
            randomized=randomized or None,
            person=person,
            time=time,
            cluster=cluster,
            format=format,
        )

    with session():
        run_job(make_job)


@app.command()
def demo(out: Annotated[str, typer.Option(help="The folder to write under.")] = "out/demo") -> None:
    """Run the whole job on a simulated trial whose true effect is known."""

    def make_job() -> "Job":
        from causynth_flows.commands.demo import INTRODUCTION, demo_job

        job = demo_job(out)
        say(INTRODUCTION)
        return job

    with session():
        run_job(make_job)


@app.command()
def init(
    input: Annotated[str, typer.Argument(metavar="INPUT", help="A table's file.")],
    job: Annotated[
        str, typer.Option(help="The job file to write. It is never overwritten.")
    ] = "job.yaml",
    config: Annotated[
        str | None, typer.Option(help='A job file whose "read" settings the input needs.')
    ] = None,
) -> None:
    """Write a commented job file with what was inferred about the table, for you to correct."""
    with session("Reading"):
        from causynth_flows.commands.init import write_template

        for notice in write_template(input, job, config):
            say(notice)
        say(f"Wrote {job}. Correct it, then run: causynth run --config {job}")


@app.command()
def discover(
    input: Input = None,
    out: Annotated[
        str | None,
        typer.Option(help="A .csv or .dot file to write. By default the edges are printed."),
    ] = None,
    config: Config = None,
    method: Annotated[
        str | None, typer.Option(help="auto, pc, dag-wgan, dag-wgan-plus or dagaf.")
    ] = None,
    seed: Seed = None,
) -> None:
    """Find a table's causal graph, within what the job file declares."""
    with session("Searching"):
        from causynth.graph.files import to_csv, write_graph
        from causynth_flows.commands.discover import discover_file
        from causynth_flows.commands.outputs import check_output
        from causynth_flows.job import read_job

        job = read_job(config, input=input, out=".", discovery=method, seed=seed)
        if out:
            check_output(out, (".csv", ".dot", ".gv"), [job.input, job.graph])
        graph = discover_file(job)
        if out:
            write_graph(graph, out)
    if out:
        say(f"Wrote {len(graph.edges)} edges to {out}.")
    else:
        say(to_csv(graph).rstrip())


@app.command()
def sample(
    run: Annotated[
        str,
        typer.Argument(
            metavar="RUN", help="A run's folder, or its --out folder for the latest release."
        ),
    ],
    out: Annotated[
        str | None,
        typer.Option(help="A file, such as more.csv. By default, in the run's private folder."),
    ] = None,
    rows: Rows = None,
    people: People = None,
    seed: Annotated[
        int | None, typer.Option(help="The same seed gives the same rows. By default, a new one.")
    ] = None,
    do: Annotated[
        list[str] | None, typer.Option(help="COLUMN=VALUE: set it by intervention. Repeatable.")
    ] = None,
    given: Annotated[
        list[str] | None,
        typer.Option(
            help="COLUMN=VALUE or COLUMN=LOW..HIGH: a condition. "
            "Repeat a column for several values."
        ),
    ] = None,
    counterfactual: Annotated[
        str | None, typer.Option(help="A table whose own rows are to be changed by --do.")
    ] = None,
) -> None:
    """Draw more rows from a run's model, or ask it a causal question."""
    with session("Drawing"):
        from causynth_flows.commands.sample import sample_run

        lines = sample_run(run, out, rows, people, seed, do or [], given or [], counterfactual)
        say("\n".join(lines))
        say("These rows have not been through the gate. Keep them private.")


@app.command()
def check(
    real: Annotated[
        str, typer.Argument(metavar="REAL", help="The table that the synthetic one was made from.")
    ],
    synthetic: Annotated[
        list[str],
        typer.Argument(metavar="SYNTHETIC...", help="Tables from any tool, checked together."),
    ],
    holdout: Annotated[
        str | None, typer.Option(help="Real rows of other people, which the generator never saw.")
    ] = None,
    config: Config = None,
    treatment: Treatment = None,
    outcome: Outcome = None,
    event: Event = None,
    control: Control = None,
    randomized: Randomized = False,
    report: Annotated[str | None, typer.Option(help="An HTML file to write.")] = None,
) -> None:
    """Score a synthetic table's privacy and fidelity, whoever made it."""
    with session("Checking"):
        from causynth_flows.commands.check import check_files, result_lines
        from causynth_flows.job import read_job

        job = read_job(
            config,
            input=real,
            out=".",
            treatment=treatment,
            outcome=outcome,
            event=event,
            control=control,
            randomized=randomized or None,
        )
        assessment = check_files(job, synthetic, holdout, report)
    for line in result_lines(assessment):
        say(line)
    closing = f"Verdict: {assessment.verdict}."
    if report:
        closing += f" The report is {report}"
    say(closing, "bold")
    raise typer.Exit(0 if assessment.may_release else 3)


@app.command()
def study(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="quality, effects, order, spurious, discovery, ablation or sensitivity.",
        ),
    ],
    out: Annotated[
        str | None,
        typer.Option(help="The folder or s3:// prefix to write under. By default, out/studies."),
    ] = None,
    config: Annotated[
        str | None,
        typer.Option(help="A YAML file of study settings. Options given here override it."),
    ] = None,
    data: Annotated[str | None, typer.Option(help="A folder with the datasets.")] = None,
    dataset: Annotated[list[str] | None, typer.Option(help="Repeatable. By default, all.")] = None,
    size: Annotated[list[int] | None, typer.Option(help="Training rows. Repeatable.")] = None,
    method: Annotated[
        list[str] | None, typer.Option(help="A strategy or a discovery method. Repeatable.")
    ] = None,
    engine: Annotated[list[str] | None, typer.Option(help="Repeatable.")] = None,
    nodes: Annotated[
        list[int] | None, typer.Option(help="The size of simulated graphs. Repeatable.")
    ] = None,
    repetitions: int | None = None,
) -> None:
    """Run the experiments of the paper or the thesis on Dask. An interrupted study resumes."""
    with session(), stopping_promptly(), temporary_server() as server:
        from causynth_flows.job import read_settings
        from causynth_flows.study import StudyJob
        from causynth_flows.study import study as study_flow

        lists = {
            "datasets": dataset,
            "sizes": size,
            "methods": method,
            "engines": engine,
            "nodes": nodes,
        }
        job = read_settings(
            StudyJob,
            config,
            name=name,
            out=out,
            data=data,
            repetitions=repetitions,
            **{setting: values or None for setting, values in lists.items()},
        )
        with connected(server):
            result = study_flow(job)
        say(f"\n{result.headline}\n\n  Results  {result.results}\n  Report   {result.report}")


@app.command()
def serve(
    config: Annotated[
        str | None, typer.Option(help="A job file to deploy. Each run reads it anew.")
    ] = None,
    cron: Annotated[
        str | None, typer.Option(help='When to run that job, such as "0 2 * * *".')
    ] = None,
    timezone: Annotated[
        str, typer.Option(help="The zone of --cron, such as Europe/Paris.")
    ] = "UTC",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 4200,
) -> None:
    """Start the Prefect server and UI here, and run a job on a schedule. Ctrl-C stops it."""
    with session("Serving"):
        from causynth_flows.commands.serve import serve_flows

        serve_flows(port, config, cron, timezone, say)


@app.command()
def prune(
    out: Annotated[
        str, typer.Argument(metavar="OUT", help="The folder or s3:// prefix that runs wrote under.")
    ],
    keep_days: Annotated[
        float, typer.Option(min=1, help="Younger runs stay; one may still be going.")
    ] = 30,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list what would be deleted.")
    ] = False,
) -> None:
    """Delete old private artifacts. Releases, and the latest release's model, stay."""
    with session("Pruning"):
        from causynth_tasks.pruning import prune as prune_store

        folders = prune_store(out, keep_days, dry_run)
        for folder in folders:
            say(folder)
        verb = "Would delete" if dry_run else "Deleted"
        say(f"{verb} {len(folders)} private folder(s).")
