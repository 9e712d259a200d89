"""SHD of the discovery methods on the thesis's simulations and on public networks. It resumes."""

import json
from concurrent.futures import ProcessPoolExecutor, as_completed
from itertools import product

import pandas as pd
from common import RESULTS, arguments

from causynth.graph.distances import cpdag
from causynth.studies.recovery import VARIANTS, graph_data, published_shd, run_recovery
from causynth.studies.simulations import SIMULATIONS

METHODS = (
    VARIANTS["ablation"] | VARIANTS["discovery"] | {"dagaf, unpruned": ("dagaf", {"prune": False})}
)
CELL = ["method", "scale", "dataset", "nodes", "seed"]


def run(folder: str, method: str, scale: str, dataset: str, nodes: int, seed: int) -> dict:
    frame, truth = graph_data(dataset, folder, nodes, 5_000, 1, seed)
    # No method can orient more of a linear Gaussian graph from standardised data.
    target = (
        cpdag(truth) if (dataset, scale, method) == ("linear", "standardized", "auto") else truth
    )
    return run_recovery(frame, target, *METHODS[method], scale != "raw", seed) | {
        "empty": len(truth.edges),
        "columns": frame.shape[1],
    }


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--methods", nargs="+", default=["auto"], choices=METHODS)
    parser.add_argument("--scale", default="standardized", choices=["raw", "standardized"])
    parser.add_argument(
        "--datasets", nargs="+", default=[*SIMULATIONS, "sachs", "child", "alarm", "ecoli70"]
    )
    parser.add_argument("--nodes", type=int, nargs="+", default=[10, 20, 50, 100])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    cells = [
        (method, options.scale, dataset, *shape)
        for method, dataset in product(options.methods, options.datasets)
        for shape in (
            product(options.nodes, range(options.seeds)) if dataset in SIMULATIONS else [(0, 0)]
        )
    ]
    (log := RESULTS / "discovery.jsonl").touch()
    done = {
        tuple(row[key] for key in CELL): row
        for row in map(json.loads, log.read_text().splitlines())
    }
    with ProcessPoolExecutor(options.workers) as pool, log.open("a") as file:
        futures = {
            pool.submit(run, str(options.data / "graphs"), *cell): cell
            for cell in cells
            if cell not in done
        }
        for future in as_completed(futures):
            done[futures[future]] = dict(zip(CELL, futures[future], strict=True)) | future.result()
            print(json.dumps(done[futures[future]]), file=file, flush=True)
    results = pd.DataFrame([done[cell] for cell in cells]).assign(
        nodes=lambda table: table["columns"]
    )
    means = results.groupby(CELL[:-1], sort=False).agg(
        shd=("shd", "mean"), empty=("empty", "mean"), longest=("seconds", "max")
    )
    thesis = (
        published_shd()
        .query("width == 1")
        .pivot(index=["dataset", "nodes"], columns="method", values="shd")
    )
    print(means.join(thesis[["dagaf", "notears-mlp"]].add_prefix("thesis's ")).round(1).to_string())
