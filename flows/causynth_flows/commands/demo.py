"""`causynth demo`: a job on a simulated trial."""

import numpy as np

from causynth.errors import InputError
from causynth.reading.files import csv_bytes
from causynth.storage import exists, read_bytes, write_bytes
from causynth.studies.trial import COVARIATES, TRUE_EFFECT, simulate_trial
from causynth_flows.job import Job

DEMO_PATIENTS = 1_000
"""A trial of a usual size. A larger one would make the demo slower."""

INTRODUCTION = (
    f"A simulated trial of {DEMO_PATIENTS:,} patients. "
    f"The drug's true effect on blood pressure is {TRUE_EFFECT:g} mmHg."
)


def demo_job(out: str) -> Job:
    """Write the trial's table under `out`, and return the job that synthesizes it."""
    trial = simulate_trial(DEMO_PATIENTS, np.random.default_rng(0))
    content = csv_bytes(trial)
    url = f"{out}/trial.csv"
    if exists(url) and read_bytes(url) != content:
        raise InputError(
            f"{url} is not the demo's table, and would be overwritten. Move it, or change --out."
        )
    write_bytes(url, content)
    return Job(
        input=url,
        out=out,
        treatment="treated",
        outcome="sbp_12_weeks",
        covariates=COVARIATES,
        randomized=True,
    )
