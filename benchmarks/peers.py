"""Runs a peer in its own environment (see docs/benchmarks.md), and prints the result last."""

import json
import sys
import tempfile
import time

import pandas as pd


def tabular_argn(train: str, out: str, categorical: str) -> float:
    from mostlyai.engine import TabularARGN

    frame = pd.read_parquet(train)
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as workspace:
        encodings = dict.fromkeys(json.loads(categorical), "TABULAR_CATEGORICAL")
        model = TabularARGN(
            tgt_encoding_types=encodings, workspace_dir=workspace, random_state=0, verbose=0
        )
        model.fit(frame)
        synthetic = model.sample(n_samples=len(frame))
    seconds = time.monotonic() - started
    synthetic.to_parquet(out)
    return seconds


def sequential_argn(train: str, out: str, person: str) -> float:
    from mostlyai.engine import TabularARGN

    frame = pd.read_parquet(train)
    people = frame[[person]].drop_duplicates()
    started = time.process_time()
    with tempfile.TemporaryDirectory() as workspace:
        model = TabularARGN(
            tgt_context_key=person, workspace_dir=workspace, random_state=0, verbose=0
        )
        model.fit(frame)
        synthetic = model.sample(n_samples=len(people))
    seconds = time.process_time() - started
    synthetic.to_parquet(out)
    return seconds


def syntheval_nnaa(real: str, synthetic: str, categorical: str) -> float:
    from syntheval.metrics.privacy.metric_nn_adversarial_accuracy import (
        NearestNeighbourAdversarialAccuracy,
    )

    frames = [pd.read_parquet(real), pd.read_parquet(synthetic)]
    labels = json.loads(categorical)
    numbers = [name for name in frames[0] if name not in labels]
    metric = NearestNeighbourAdversarialAccuracy(
        *frames, cat_cols=labels, num_cols=numbers, nn_dist="gower", verbose=False
    )
    return metric.evaluate()["avg"]


if __name__ == "__main__":
    commands = {"argn": tabular_argn, "sequences": sequential_argn, "nnaa": syntheval_nnaa}
    print(commands[sys.argv[1]](*sys.argv[2:]))
