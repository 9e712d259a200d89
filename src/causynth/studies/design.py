"""A study: its settings, the cells that they span, and how one cell is run."""

import hashlib
from itertools import product
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from causynth.errors import check_choice
from causynth.records import Name, Record
from causynth.settings import Settings
from causynth.storage import read_bytes, reading
from causynth.studies.datasets import DATASETS, Dataset, load_dataset, user_dataset
from causynth.studies.generation import STRATEGIES, run_generation
from causynth.studies.recovery import NETWORKS, VARIANTS, graph_data, run_recovery
from causynth.studies.simulations import SIMULATIONS
from causynth.synthesis.engines import ENGINES, engine_options

TABLE = "table"
_ORDERS = [name for name in STRATEGIES if name.startswith("sequential")]
_PAPERS = [*_ORDERS, "dag", "cpdag_minimal", "cpdag_discovered"]
_WHOLE_GRAPHS = [name for name in DATASETS if name != "simglucose"]

DEFAULTS: dict[str, dict[str, Any]] = {
    "quality": {
        "datasets": list(DATASETS),
        "sizes": [20, 50, 100, 200, 500],
        "methods": _PAPERS,
        "repetitions": 100,
    },
    "effects": {
        "datasets": _WHOLE_GRAPHS,
        "sizes": [20, 50, 100, 200, 500, 1_000],
        "methods": _PAPERS,
        "repetitions": 100,
    },
    "order": {
        "datasets": list(DATASETS),
        "sizes": [20, 50, 100, 200, 500],
        "methods": _ORDERS,
        "repetitions": 100,
    },
    "spurious": {
        "datasets": ["collider", "collider_noisy"],
        "sizes": [20, 100, 500],
        "methods": _PAPERS,
        "repetitions": 100,
    },
    "discovery": {"datasets": [*SIMULATIONS, *NETWORKS], "sizes": [5_000], "repetitions": 5},
    "ablation": {
        "datasets": ["sachs_discrete", "ecoli70", "magic-irri", "arth150"],
        "sizes": [5_000],
        "repetitions": 1,
    },
    "sensitivity": {"datasets": ["sachs_discrete"], "sizes": [5_000], "repetitions": 1},
}


class Cell(Record):
    """One repetition of one method on one dataset. Cells with the same repetition are paired."""

    dataset: str
    train_size: int
    method: str
    repetition: int
    engine: str = ""
    nodes: int = 0
    width: int = 1
    standardized: bool = True

    @property
    def key(self) -> str:
        return "/".join(str(value) for _, value in self)


class Study(Settings):
    name: Literal["quality", "effects", "order", "spurious", "discovery", "ablation", "sensitivity"]
    datasets: list[str] | None = Field(
        None, description="By default, all that the paper or the thesis uses."
    )
    sizes: list[int] | None = Field(None, description="Training rows.")
    methods: list[str] | None = Field(
        None, description="Strategies, or in the thesis's studies, discovery methods."
    )
    repetitions: int | None = Field(None, ge=1)
    data: str | None = Field(
        None, description="A folder with the datasets. The paper's are otherwise downloaded."
    )
    engines: list[str] = Field(["auto"], description="For the paper's studies.")
    engine_options: dict[str, dict[str, Any]] = Field({}, description="By engine.")
    balanced: bool = Field(True, description="False draws independent noise, as the paper does.")
    min_people: int = Field(
        1, ge=1, description="1 keeps rare levels, as the paper does. A study releases no table."
    )
    table: str | None = Field(
        None, description="Your own table, to study instead of the public datasets."
    )
    graph: str | None = Field(None, description="Its true graph.")
    treatment: Name | None = Field(None, description="Its treatment, for the study of effects.")
    outcome: Name | None = None
    nodes: list[int] = Field([10, 20, 50, 100], description="Sizes of the simulated graphs.")
    widths: list[int] = Field(
        [1, 5], description="Columns for each simulated node: 1 is scalar data."
    )
    scales: list[Literal["raw", "standardized"]] = ["raw", "standardized"]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for method in self.methods or ():
            check_choice(method, VARIANTS.get(self.name) or STRATEGIES, "method")
        for engine in self.engines:
            check_choice(engine, ("auto", *ENGINES), "engine")
        if self.table and (
            self.name in VARIANTS
            or not self.graph
            or (self.name == "effects" and self.outcome is None)
        ):
            raise ValueError(
                '"table" is for the paper\'s studies. It needs "graph", and for effects "treatment" and "outcome"'
            )
        return self

    def cells(self) -> list[Cell]:
        chosen: dict[str, Any] = (
            {"methods": list(VARIANTS.get(self.name, ()))}
            | DEFAULTS[self.name]
            | {k: v for k, v in self if v is not None}
        )
        cells = []
        for dataset in chosen["datasets"] if self.datasets or not self.table else [TABLE]:
            grid = product(
                range(chosen["repetitions"]),
                chosen["sizes"],
                chosen["methods"],
                self._extras(dataset),
            )
            cells += [
                Cell(dataset=dataset, train_size=n, method=m, repetition=r, **extra)
                for r, n, m, extra in grid
            ]
        return list(dict.fromkeys(cells))

    def prepare(self) -> str:
        """Load each dataset, so that faults show early. Returns a digest of what a cell's key leaves out."""
        for cell in {cell.dataset: cell for cell in self.cells()}.values():
            self._graph_data(cell) if self.name in VARIANTS else self._dataset(cell.dataset)
        for engine in set(self.engines) - {"auto"}:
            engine_options(engine, self.engine_options.get(engine, {}))
        shaping = {"data", "engine_options", "balanced", "min_people", "treatment", "outcome"}
        digest = hashlib.sha256(self.model_dump_json(include=shaping).encode())
        for url in filter(None, (self.table, self.graph)):
            with reading(url):
                digest.update(read_bytes(url))
        return digest.hexdigest()[:12]

    def run(self, cell: Cell) -> dict[str, Any]:
        if self.name in VARIANTS:
            frame, truth = self._graph_data(cell)
            results = run_recovery(
                frame, truth, *VARIANTS[self.name][cell.method], cell.standardized, cell.repetition
            )
            results |= {"nodes": len(truth.nodes)}
        else:
            settings = {
                "engine": cell.engine,
                "engine_options": self.engine_options.get(cell.engine, {}),
            }
            results = run_generation(
                self._dataset(cell.dataset),
                cell.train_size,
                cell.method,
                cell.repetition,
                balanced=self.balanced,
                min_people=self.min_people,
                **settings,
            )
        return {"key": cell.key, **dict(cell), **results}

    def _extras(self, dataset: str) -> list[dict[str, Any]]:
        if self.name not in VARIANTS:
            return [{"engine": engine} for engine in self.engines]
        shapes = list(product(self.nodes, self.widths)) if dataset in SIMULATIONS else [(0, 1)]
        return [
            {"nodes": d, "width": w, "standardized": scale != "raw"}
            for d, w in shapes
            for scale in self.scales
        ]

    def _dataset(self, name: str) -> Dataset:
        if name == TABLE and self.table and self.graph:
            return user_dataset(
                self.table,
                self.graph,
                *((self.treatment, self.outcome) if self.name == "effects" else ()),
            )
        return load_dataset(name, self.data, self.name == "effects")

    def _graph_data(self, cell: Cell) -> Any:
        return graph_data(
            cell.dataset, self.data, cell.nodes, cell.train_size, cell.width, cell.repetition
        )
