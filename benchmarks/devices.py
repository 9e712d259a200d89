"""The time and the results of everything that runs on torch, on one device."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from common import RESULTS, arguments
from tiny_tabpfn import write_checkpoints

from causynth import Synthesizer, discover
from causynth.discovery import TORCH_METHODS
from causynth.graph.distances import recovery
from causynth.studies.simulations import simulate

ROWS = 5_000


def discovery(method: str, nodes: int, device: str) -> str:
    frame, truth = simulate("non-linear-1", nodes, ROWS, np.random.default_rng(0))
    found = discover(frame, method, device=device)
    return f"SHD {recovery(found, truth).shd} of {len(truth.edges)} edges"


def engine(name: str, nodes: int, rows: int, **options: object) -> str:
    frame, truth = simulate("non-linear-1", nodes, rows, np.random.default_rng(0))
    model = Synthesizer(truth, "dag", name, engine_options=options).fit(frame)
    gaps = model.sample(2_000).corr() - frame.corr()
    return f"correlations off by at most {gaps.abs().max(axis=None):.2f}"


def cases(part: str, device: str) -> dict[str, Callable[[], str]]:
    if part in TORCH_METHODS:
        return {f"{nodes} nodes": partial(discovery, part, nodes, device) for nodes in (10, 100)}
    if part == "dagaf-engine":
        return {"10 columns": partial(engine, "dagaf", 10, ROWS, device=device)}
    # Untrained weights of v2's size cost as much as the published ones, and predict nothing.
    weights = write_checkpoints(RESULTS / f"v2-size-{device}", size={}, buckets=5_000, steps=0)
    options = {"weights": str(weights), "device": device}
    sizes = [500] if device == "cpu" else [500, 10_000]
    return {f"{rows:,} rows": partial(engine, "tabpfn", 5, rows, **options) for rows in sizes}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("parts", nargs="+", choices=[*TORCH_METHODS, "dagaf-engine", "tabpfn"])
    options = parser.parse_args()
    for part in options.parts:
        for size, run in cases(part, options.device).items():
            started = time.monotonic()
            result = run()
            seconds = time.monotonic() - started
            print(f"{part}, {size}, {options.device}: {seconds:.0f} s, {result}", flush=True)


if __name__ == "__main__":
    main()
