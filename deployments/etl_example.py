"""causynth as a subflow of your own ETL. Pass URLs, never DataFrames: Prefect stores a flow's
parameters.
"""

import pandas as pd
from prefect import flow, task

from causynth_flows import Job, synthesize


@task
def load_into_warehouse(url: str) -> int:
    return len(pd.read_parquet(url))


@flow(name="nightly-extract")
def nightly(extract: str, out: str) -> int:
    job = Job(input=extract, out=out, treatment="treated", outcome="sbp_12_weeks", randomized=True)
    release = synthesize(job)  # Raises HeldError if the gate holds the table.
    return load_into_warehouse(release.table)
