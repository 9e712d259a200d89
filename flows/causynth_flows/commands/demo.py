"""`causynth demo`: a job on a simulated trial."""

import numpy as np

from causynth.errors import InputError
from causynth.reading.files import csv_bytes
from causynth.storage import exists, read_bytes, write_bytes
from causynth.studies.trial import COVARIATES, TRUE_EFFECT, simulate_trial
from causynth_flows.job import Job

INTRODUCTION = f"A simulated trial of 1,000 patients. The drug's true effect on blood pressure is {TRUE_EFFECT:g} mmHg."


def demo_job(out: str) -> Job:
    table, content = f"{out}/trial.csv", csv_bytes(simulate_trial(1_000, np.random.default_rng(0)))
    if exists(table) and read_bytes(table) != content:
        raise InputError(
            f"{table} is not the demo's table, and would be overwritten. Move it, or change --out."
        )
    write_bytes(table, content)
    return Job(
        input=table,
        out=out,
        treatment="treated",
        outcome="sbp_12_weeks",
        covariates=COVARIATES,
        randomized=True,
    )
