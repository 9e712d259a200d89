"""Writes what a release of causynth stores, as fixtures that every later release must open.

Run it with the released code and its tests on the path:

    python tests/stored/write.py tests/stored/vN
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import tiny_tabpfn

from causynth import Synthesizer
from causynth.studies.trial import simulate_trial

QUESTION = {"treatment": "treated", "outcome": "sbp_12_weeks", "randomized": True}
ENGINES = {
    "smooth": {},
    "boosted": {},
    "dagaf": {"steps": 50},
    "tabpfn": {"weights": "weights", "estimators": 1, "permutations": 1, "context_rows": 40},
}
JOB = """\
input: trial.csv
out: out
treatment: treated
outcome: sbp_12_weeks
randomized: true
stability_seconds: 0
gate: {refits: 2, max_membership_auc: 0.7}
"""


def visits():
    """Two rows for each person.

    They hold an id, text, dates, gaps, a spike, a recoding, a sum and a rare level.
    """
    rng = np.random.default_rng(0)
    table = simulate_trial(240, rng)[["age", "sex", "treated", "sbp_12_weeks"]]
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 240), "D")
    drugs = np.where(rng.random(240) < 0.3, 0, rng.gamma(2, 40, 240).round(2))
    care = rng.poisson(300, 240)
    end = start + pd.to_timedelta(rng.integers(0, 20, 240), "D")
    return table.assign(
        patient_id=np.arange(240) // 2,
        note=[f"note {i}, unsigned" for i in range(240)],
        start=start,
        end=end.where(rng.random(240) < 0.8),
        ward=["Z", *rng.choice(["A", "B", "C"], 239)],
        arm=table["treated"].map({0: "placebo", 1: "drug"}),
        total=(drugs + care).round(2),
        drugs=drugs,
        care=care,
    )


def write_models(target):
    """A saved model of each engine, with a sample that it must always give."""
    Path("weights").mkdir()
    tiny_tabpfn.write_checkpoints(Path("weights"))
    for engine, options in ENGINES.items():
        model = Synthesizer(engine=engine, engine_options=options, **QUESTION).fit(visits())
        model.save(target / engine)
        model.sample(30, seed=1).to_parquet(target / engine / "sample.parquet")


def write_store(target):
    """The folder that one run leaves, with the run's input and job file."""
    simulate_trial(300, np.random.default_rng(0)).to_csv("trial.csv", index=False)
    Path("job.yaml").write_text(JOB)
    causynth = Path(sys.executable).with_name("causynth")
    subprocess.run([causynth, "run", "--config", "job.yaml"], check=True)
    shutil.copytree("out", target / "store", dirs_exist_ok=True)
    for name in ("trial.csv", "job.yaml"):
        shutil.copy(name, target)


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_models(target)
        write_store(target)
