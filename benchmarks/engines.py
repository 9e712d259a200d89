"""The default engine's speed beside TabPFN's, and the DAGAF engine's fidelity and time."""

import time

import numpy as np
from common import RESULTS, arguments
from tiny_tabpfn import write_checkpoints

from causynth import Synthesizer
from causynth.checks.fidelity.measures import cmd
from causynth.studies.datasets import load_dataset
from causynth.studies.simulations import SIMULATIONS, simulate


def speed() -> None:
    """Untrained weights of v2's size cost as much as the published ones."""
    weights = write_checkpoints(RESULTS / "v2-size", size={}, buckets=5_000, steps=0)
    data = load_dataset("collider", None, False)
    rows = data.training_rows(500, 0)
    Synthesizer(data.graph, "dag").fit(data.training_rows(20, 1))  # Loads the libraries.
    for engine, options in (("auto", {}), ("tabpfn", {"weights": str(weights), "device": "cpu"})):
        model = Synthesizer(data.graph, "dag", engine, engine_options=options)
        model.describe(rows)
        started = time.monotonic()
        model.fit(rows).sample(2_000)
        print(f"{engine}: {time.monotonic() - started:.3f} s")


def dagaf() -> None:
    for name in SIMULATIONS:
        rng = np.random.default_rng(0)
        frame, _ = simulate(name, 10, 10_000, rng)
        train = frame[:5_000]
        started = time.monotonic()
        model = Synthesizer(discovery="dagaf", strategy="dag", engine="dagaf").fit(train)
        synthetic = model.sample(5_000)
        seconds = time.monotonic() - started

        test = frame[5_000:].to_numpy()
        is_category = np.zeros(10, dtype=bool)
        of_synthetic = cmd(test, synthetic.to_numpy(), is_category)
        of_shuffled = cmd(test, rng.permuted(train.to_numpy(), axis=0), is_category)
        spread = synthetic.std() / train.std()
        print(
            f"{name}: both steps {seconds:.0f} s, CMD {of_synthetic:.2f} "
            f"(shuffled {of_shuffled:.2f}), spread {spread.min():.2f} to {spread.max():.2f}"
        )


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("part", choices=["speed", "dagaf"])
    {"speed": speed, "dagaf": dagaf}[parser.parse_args().part]()
