"""What each study varies unless told otherwise: the whole grid of the paper or the thesis."""

from collections.abc import Sequence
from dataclasses import dataclass

from causynth.studies.datasets import COLLIDER_NOISE, DATASETS
from causynth.studies.generation import STRATEGIES
from causynth.studies.recovery import NETWORKS, VARIANTS
from causynth.studies.simulations import SIMULATIONS


@dataclass(frozen=True)
class Grid:
    datasets: Sequence[str]
    sizes: Sequence[int]
    """Numbers of training rows."""
    methods: Sequence[str]
    repetitions: int


_ORDERS = [name for name in STRATEGIES if name.startswith("sequential")]
_PAPER_STRATEGIES = [*_ORDERS, "dag", "cpdag_minimal", "cpdag_discovered"]
_PAPER_SIZES = [20, 50, 100, 200, 500]
_PAPER_REPETITIONS = 100
_DATASETS_WITH_TRIALS = [name for name in DATASETS if name != "simglucose"]
_THESIS_SIZES = [5_000]

DEFAULT_GRIDS = {
    "quality": Grid(
        datasets=DATASETS,
        sizes=_PAPER_SIZES,
        methods=_PAPER_STRATEGIES,
        repetitions=_PAPER_REPETITIONS,
    ),
    "effects": Grid(
        datasets=_DATASETS_WITH_TRIALS,
        sizes=[*_PAPER_SIZES, 1_000],
        methods=_PAPER_STRATEGIES,
        repetitions=_PAPER_REPETITIONS,
    ),
    "order": Grid(
        datasets=DATASETS,
        sizes=_PAPER_SIZES,
        methods=_ORDERS,
        repetitions=_PAPER_REPETITIONS,
    ),
    "spurious": Grid(
        datasets=list(COLLIDER_NOISE),
        sizes=[20, 100, 500],
        methods=_PAPER_STRATEGIES,
        repetitions=_PAPER_REPETITIONS,
    ),
    "discovery": Grid(
        datasets=[*SIMULATIONS, *NETWORKS],
        sizes=_THESIS_SIZES,
        methods=list(VARIANTS["discovery"]),
        repetitions=5,
    ),
    "ablation": Grid(
        datasets=["sachs_discrete", "ecoli70", "magic-irri", "arth150"],
        sizes=_THESIS_SIZES,
        methods=list(VARIANTS["ablation"]),
        repetitions=1,
    ),
    "sensitivity": Grid(
        datasets=["sachs_discrete"],
        sizes=_THESIS_SIZES,
        methods=list(VARIANTS["sensitivity"]),
        repetitions=1,
    ),
}
