"""Ratios to the paper's published DAG-aware TabPFN.

Each is the geometric mean, over datasets and sizes, of our median over theirs.
"""

import json
from itertools import product

import numpy as np
import pandas as pd
from common import arguments, in_parallel

from causynth.studies.datasets import load_dataset
from causynth.studies.generation import run_generation

MEASURES = ["cmd", "kmtvd", "nnaa_gap", "ate_error"]


def repetition(
    folder: str, strategy: str, settings: dict, dataset: str, size: int, seed: int
) -> dict:
    results = {"dataset": dataset, "train_size": size}
    has_trial = dataset != "simglucose"
    designs = [True, False] if has_trial else [False]
    for as_trial in designs:
        data = load_dataset(dataset, folder, as_trial)
        results |= run_generation(data, size, strategy, seed, **settings)
    return results


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--strategy", default="dag")
    parser.add_argument("--against", default="dag", help="the published strategy")
    parser.add_argument(
        "--datasets", nargs="+", help="by default, the colliders and the CSuite sets in the folder"
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 100, 500])
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument(
        "--first-seed", type=int, default=0, help="the engine was tuned on seeds from 1000"
    )
    parser.add_argument(
        "--settings",
        type=json.loads,
        default={},
        help='for the Synthesizer, such as {"balanced": false}',
    )
    options = parser.parse_args()
    folder = options.data / "synthesis"
    datasets = options.datasets or sorted(path.name for path in folder.glob("c*"))
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    cases = [
        (str(folder), options.strategy, options.settings, *cell)
        for cell in product(datasets, options.sizes, seeds)
    ]
    results = pd.DataFrame(in_parallel(repetition, cases, options.workers))
    medians = results.groupby(["dataset", "train_size"]).median()
    keys = ["strategy", "dataset", "train_size"]
    published = pd.read_csv(folder / "published.csv", index_col=keys).loc[options.against]
    measures = [name for name in MEASURES if name in medians]
    ratios = medians[measures] / published.loc[medians.index, measures]
    shown = medians[[*measures, "nnaa", "seconds"]].join(ratios.add_suffix(" ratio"))
    print(shown.round(3).to_string())
    print("Geometric mean ratio:", np.exp(np.log(ratios).mean()).round(3).to_dict())


if __name__ == "__main__":
    main()
