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
    target = truth
    if (dataset, scale, method) == ("linear", "standardized", "auto"):
        # No method can orient more of a linear Gaussian graph from standardised data.
        target = cpdag(truth)
    result = run_recovery(frame, target, *METHODS[method], scale != "raw", seed)
    return result | {"empty": len(truth.edges), "columns": frame.shape[1]}


def results_of(cells: list[tuple], folder: str, workers: int) -> pd.DataFrame:
    """A row for each cell. Those in the log are not run again."""
    log = RESULTS / "discovery.jsonl"
    log.touch()
    done = {}
    for line in log.read_text().splitlines():
        row = json.loads(line)
        done[tuple(row[key] for key in CELL)] = row
    pending = [cell for cell in cells if cell not in done]
    with ProcessPoolExecutor(workers) as pool, log.open("a") as file:
        cell_of = {pool.submit(run, folder, *cell): cell for cell in pending}
        for future in as_completed(cell_of):
            cell = cell_of[future]
            done[cell] = dict(zip(CELL, cell, strict=True)) | future.result()
            print(json.dumps(done[cell]), file=file, flush=True)
    return pd.DataFrame([done[cell] for cell in cells])


def main() -> None:
    parser = arguments(__doc__)
    networks = ["sachs", "child", "alarm", "ecoli70"]
    parser.add_argument("--methods", nargs="+", default=["auto"], choices=METHODS)
    parser.add_argument("--scale", default="standardized", choices=["raw", "standardized"])
    parser.add_argument("--datasets", nargs="+", default=[*SIMULATIONS, *networks])
    parser.add_argument("--nodes", type=int, nargs="+", default=[10, 20, 50, 100])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    cells = []
    for method, dataset in product(options.methods, options.datasets):
        shapes = [(0, 0)]  # A network is one table, of its own size.
        if dataset in SIMULATIONS:
            shapes = list(product(options.nodes, range(options.seeds)))
        cells += [(method, options.scale, dataset, nodes, seed) for nodes, seed in shapes]

    results = results_of(cells, str(options.data / "graphs"), options.workers)
    results["nodes"] = results["columns"]
    means = results.groupby(CELL[:-1], sort=False).agg(
        shd=("shd", "mean"), empty=("empty", "mean"), longest=("seconds", "max")
    )
    published = published_shd().query("width == 1")
    thesis = published.pivot(index=["dataset", "nodes"], columns="method", values="shd")
    print(means.join(thesis[["dagaf", "notears-mlp"]].add_prefix("thesis's ")).round(1).to_string())


if __name__ == "__main__":
    main()
