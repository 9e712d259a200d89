"""Whole runs of the command line: their seconds, and the peak memory of all their processes."""

import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import RESULTS, arguments, timed_command

OUT = RESULTS / "out"
TRIAL_OPTIONS = {
    "actg175": ["--treatment", "treat", "--outcome", "cd420", "--randomized"],
    "lalonde_nsw": ["--treatment", "treat", "--outcome", "re78", "--randomized"],
}
KINDS = ("decimal", "count", "category", "flag", "date")


def mixed_table(rows: int, columns: int) -> pd.DataFrame:
    """An id, and columns of each kind in turn, each of which depends on two earlier ones."""
    rng = np.random.default_rng(0)
    table = {"patient_id": np.arange(rows)}
    latents: list[np.ndarray] = []
    for index in range(columns - 1):
        causes = rng.choice(index, min(index, 2), replace=False)
        latent = sum(np.tanh(latents[cause]) for cause in causes) + rng.normal(size=rows)
        latents.append(latent.astype(np.float32))
        table[f"c{index}"] = cells_of(KINDS[index % len(KINDS)], latents[-1], rng)
    return pd.DataFrame(table)


def cells_of(kind: str, latent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if kind == "decimal":
        is_gap = rng.random(len(latent)) < 0.1
        return np.where(is_gap, np.nan, (50 + 10 * latent.astype(float)).round(2))
    if kind == "count":
        return np.exp(1 + latent / 2).astype(int)
    if kind == "category":
        return np.array(list("abcdef"))[np.searchsorted([-2, -1, 0, 1, 2], latent)]
    if kind == "flag":
        return latent > 0.5
    return np.datetime64("2020-01-01") + (200 * latent).astype(int)


def demo_without_orchestration() -> float:
    """The seconds that the demo's work takes as plain library calls, their imports included."""
    started = time.monotonic()
    from causynth import Synthesizer
    from causynth.checks.comparison import Comparison, Origin, in_one_part
    from causynth.checks.fidelity.expectations import unmet_schema
    from causynth.checks.gate import run_gate
    from causynth.checks.privacy.refitting import procedure_of
    from causynth.checks.privacy.rehearsal import Rehearsal
    from causynth.checks.settings import GateSettings
    from causynth.data.dataset import Dataset
    from causynth.discovery.stability import MAX_RESAMPLES, STABILITY_SECONDS, resample_graphs
    from causynth.report.page import ReportContext, render_report
    from causynth.studies.trial import COVARIATES, simulate_trial

    frame = simulate_trial(1_000, np.random.default_rng(0))
    synthesizer = Synthesizer(
        treatment="treated", outcome="sbp_12_weeks", covariates=COVARIATES, randomized=True
    )
    model = synthesizer.fit(frame).model
    real = Dataset.of(frame, model.table_schema)
    unmet_schema([frame], real.schema, within_ranges=False)
    resample_graphs(
        real, model.design, model.structure.graph, range(MAX_RESAMPLES), 0, STABILITY_SECONDS
    )
    comparison = Comparison(
        real=real,
        tables=[in_one_part(synthesizer.sample(real.n_rows))],
        design=model.design,
        declared=model.recipe,
        gate=GateSettings(),
        attacks=Rehearsal(real, GateSettings()).run(procedure_of(synthesizer, real)),
        graph=synthesizer.graph_,
        origin=Origin(),
    )
    render_report(comparison, run_gate(comparison), ReportContext(real.n_rows))
    return time.monotonic() - started


def measure(name: str, *args: object) -> None:
    shutil.rmtree(OUT / name, ignore_errors=True)
    status, seconds, memory = timed_command(*args, "--out", OUT / name)
    print(f"RESULT {name}: exit {status}, {seconds:.0f} s, {memory:.2f} GB", flush=True)


def generated(name: str, rows: int, columns: int) -> Path:
    path = RESULTS / f"{name}.csv"
    if not path.exists():
        mixed_table(rows, columns).to_csv(path, index=False)
    return path


def main() -> None:
    parser = arguments(__doc__)
    parts = ["demo", "tables", "long", "wide", "sampling", "study"]
    parser.add_argument("parts", nargs="+", choices=parts)
    options = parser.parse_args()
    if "demo" in options.parts:
        measure("demo", "demo")
        seconds = demo_without_orchestration()
        print(f"RESULT the same work without Prefect and Dask: {seconds:.0f} s")
    if "tables" in options.parts:
        for path in sorted((options.data / "tables").glob("*.csv")):
            measure(path.stem, "run", path, *TRIAL_OPTIONS.get(path.stem, []))
    if "long" in options.parts:
        measure("long", "run", generated("long", 1_000_000, 20))
    if "wide" in options.parts:
        measure("wide", "run", generated("wide", 5_000, 200))
    if "sampling" in options.parts:
        for rows in (1_000_000, 10_000_000):
            measure(f"sample-{rows}", "run", generated("narrow", 5_000, 6), "--rows", rows)
    if "study" in options.parts:
        config = RESULTS / "study.yaml"
        for workers in (1, 2):
            config.write_text(
                f"datasets: [collider]\nrepetitions: 60\ncompute:\n  workers: {workers}"
            )
            measure(f"study-{workers}", "study", "spurious", "--config", config)


if __name__ == "__main__":
    main()
