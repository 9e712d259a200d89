"""Whole runs of the command line: their seconds, and the peak memory of all their processes."""

import shutil
import time

import numpy as np
import pandas as pd
from common import RESULTS, arguments, timed_command

OUT = RESULTS / "out"
TRIALS = {"actg175": ["treat", "cd420"], "lalonde_nsw": ["treat", "re78"]}


def mixed_table(rows: int, columns: int) -> pd.DataFrame:
    """Each column depends on two earlier ones. They are decimals with gaps, counts, categories, flags and dates."""
    rng, latent, table = np.random.default_rng(0), [], {"patient_id": np.arange(rows)}
    for j in range(columns - 1):
        causes = [latent[i] for i in rng.choice(j, min(j, 2), replace=False)] if j else []
        latent.append(
            z := (sum(np.tanh(cause) for cause in causes) + rng.normal(size=rows)).astype(
                np.float32
            )
        )
        table[f"c{j}"] = [
            lambda z=z: np.where(
                rng.random(rows) < 0.1, np.nan, (50 + 10 * z.astype(float)).round(2)
            ),
            lambda z=z: np.exp(1 + z / 2).astype(int),
            lambda z=z: np.array(list("abcdef"))[np.searchsorted([-2, -1, 0, 1, 2], z)],
            lambda z=z: z > 0.5,
            lambda z=z: np.datetime64("2020-01-01") + (200 * z).astype(int),
        ][j % 5]()
    return pd.DataFrame(table)


def demo_without_orchestration() -> float:
    """The seconds that the demo's work takes as plain library calls, their imports included."""
    started = time.monotonic()
    from causynth.checks.fidelity.validation import unmet_schema

    from causynth import Synthesizer
    from causynth.checks.gate import Comparison
    from causynth.checks.privacy.rehearsal import Rehearsal, refitter
    from causynth.discovery.stability import RESAMPLES, SECONDS, resample_graphs
    from causynth.report.page import ReportContext, render_report
    from causynth.studies.trial import COVARIATES, simulate_trial
    from causynth_flows.job import Job

    real = simulate_trial(1_000, np.random.default_rng(0))
    job = Job(
        input="",
        out="",
        treatment="treated",
        outcome="sbp_12_weeks",
        covariates=COVARIATES,
        randomized=True,
    )
    model = Synthesizer.of(job).fit(real)
    schema, synthetic = model.model.table_schema, model.sample(len(real))
    resample_graphs(
        model.problem(real, schema), model.model.structure.graph, range(RESAMPLES), 0, SECONDS
    )
    (
        unmet_schema([real], schema, within_ranges=False),
        unmet_schema([synthetic], schema, within_ranges=True),
    )
    comparison = Comparison(real, lambda: [synthetic], schema, declared=job)
    assessment = comparison.assess(
        Rehearsal(real, schema, job.gate).run(refitter(model)), job.gate, job
    )
    render_report(comparison, assessment, ReportContext({}, graph=model.graph_))
    return time.monotonic() - started


def measure(name: str, *args: object) -> None:
    shutil.rmtree(OUT / name, ignore_errors=True)
    status, seconds, memory = timed_command(*args, "--out", OUT / name)
    print(f"RESULT {name}: exit {status}, {seconds:.0f} s, {memory:.2f} GB", flush=True)


def generated(name: str, rows: int, columns: int) -> object:
    if not (path := RESULTS / f"{name}.csv").exists():
        mixed_table(rows, columns).to_csv(path, index=False)
    return path


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument(
        "parts", nargs="+", choices=["demo", "tables", "long", "wide", "sampling", "study"]
    )
    options = parser.parse_args()
    if "demo" in options.parts:
        measure("demo", "demo")
        print(
            f"RESULT the same work without Prefect and Dask: {demo_without_orchestration():.0f} s"
        )
    for path in (
        sorted((options.data / "tables").glob("*.csv")) if "tables" in options.parts else ()
    ):
        treatment, outcome = TRIALS.get(path.stem, (None, None))
        trial = (
            ["--treatment", treatment, "--outcome", outcome, "--randomized"] if treatment else []
        )
        measure(path.stem, "run", path, *trial)
    if "long" in options.parts:
        measure("long", "run", generated("long", 1_000_000, 20))
    if "wide" in options.parts:
        measure("wide", "run", generated("wide", 5_000, 200))
    for rows in (1_000_000, 10_000_000) if "sampling" in options.parts else ():
        measure(f"sample-{rows}", "run", generated("narrow", 5_000, 6), "--rows", rows)
    for workers in (1, 2) if "study" in options.parts else ():
        (config := RESULTS / "study.yaml").write_text(
            f"{{datasets: [collider], repetitions: 60, compute: {{workers: {workers}}}}}"
        )
        measure(f"study-{workers}", "study", "spurious", "--config", config)
