"""The default engine's speed beside TabPFN's at v2's size, and the DAGAF engine's fidelity and time."""

import time

import numpy as np
from common import RESULTS, arguments
from tiny_tabpfn import write_checkpoints

from causynth import Synthesizer
from causynth.checks.fidelity.measures import cmd
from causynth.studies.datasets import load_dataset
from causynth.studies.simulations import SIMULATIONS, simulate


def speed() -> None:
    """Untrained weights cost as much as the published ones."""
    weights, data = (
        write_checkpoints(RESULTS / "v2-size", size={}, buckets=5_000, steps=0),
        load_dataset("collider", None, False),
    )
    Synthesizer(data.graph, "dag").fit(data.training_rows(20, 1))  # Loads the libraries.
    for engine, options in (("auto", {}), ("tabpfn", {"weights": str(weights), "device": "cpu"})):
        model = Synthesizer(data.graph, "dag", engine, engine_options=options)
        model.describe(rows := data.training_rows(500, 0))
        started = time.monotonic()
        model.fit(rows).sample(2_000)
        print(f"{engine}: {time.monotonic() - started:.3f} s")


def dagaf() -> None:
    for name in SIMULATIONS:
        rng, numbers = np.random.default_rng(0), np.zeros(10, dtype=bool)
        frame, started = simulate(name, 10, 10_000, rng)[0], time.monotonic()
        model = Synthesizer(discovery="dagaf", strategy="dag", engine="dagaf").fit(frame[:5_000])
        synthetic, seconds, test = (
            model.sample(5_000),
            time.monotonic() - started,
            frame[5_000:].to_numpy(),
        )
        spread = synthetic.std() / frame[:5_000].std()
        shuffled = cmd(test, rng.permuted(frame[:5_000].to_numpy(), axis=0), numbers)
        print(
            f"{name}: both steps {seconds:.0f} s, CMD {cmd(test, synthetic.to_numpy(), numbers):.2f} "
            f"(shuffled {shuffled:.2f}), spread {spread.min():.2f} to {spread.max():.2f} of the real one"
        )


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("part", choices=["speed", "dagaf"])
    {"speed": speed, "dagaf": dagaf}[parser.parse_args().part]()
