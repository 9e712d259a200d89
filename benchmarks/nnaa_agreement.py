"""NNAA beside SynthEval's, on mixed tables that are more and more unlike."""

import json

import numpy as np
import pandas as pd
from common import RESULTS, arguments, run_peer

from causynth.checks.fidelity.measures import nnaa

if __name__ == "__main__":
    peers = arguments(__doc__).parse_args().peers
    for shift in (0.0, 0.8, 3.0):
        rng = np.random.default_rng(0)
        tables = [
            np.column_stack([rng.normal(m, [1, 50], (200, 2)), rng.integers(0, 3, 200)])
            for m in (0, shift)
        ]
        paths = [RESULTS / f"nnaa-{side}.parquet" for side in ("real", "synthetic")]
        for table, path in zip(tables, paths, strict=True):
            pd.DataFrame(table, columns=["x", "y", "label"]).to_parquet(path)
        ours = nnaa(*tables, np.array([False, False, True]))
        theirs = float(run_peer(peers, "nnaa", *paths, json.dumps(["label"])))
        print(f"shift {shift}: causynth {ours:.4f}, SynthEval {theirs:.4f}")
