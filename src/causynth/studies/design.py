"""A study: its settings, the cells that they span, and how one cell is run.

The paper's studies generate tables, and the thesis's recover graphs.
"""

import hashlib
from dataclasses import replace
from itertools import product
from typing import Any, Literal, Self

import pandas as pd
from pydantic import Field, model_validator

from causynth.errors import check_choice
from causynth.graph.graph import CausalGraph
from causynth.records import Name, Record
from causynth.settings import Settings
from causynth.storage import read_bytes, reading
from causynth.studies.datasets import load_dataset, user_dataset
from causynth.studies.generation import STRATEGIES, run_generation
from causynth.studies.grids import DEFAULT_GRIDS, Grid
from causynth.studies.recovery import VARIANTS, graph_data, run_recovery
from causynth.studies.simulations import SIMULATIONS
from causynth.studies.splits import SplitData
from causynth.synthesis.engines import ENGINES, engine_options

USER_TABLE = "table"
"""The name of the user's own table among the datasets."""
SETTINGS_OUTSIDE_KEY = {"data", "engine_options", "balanced", "min_people", "treatment", "outcome"}
"""These change a cell's result, though its key does not show them."""
DIGEST_LENGTH = 12
"""In hexadecimal digits: short enough for a folder's name, and too long to collide."""


class Cell(Record):
    """One repetition of one method on one dataset. Cells with the same repetition are paired."""

    dataset: str
    train_size: int
    method: str
    repetition: int
    engine: str = ""
    """In the paper's studies. The fields below are for the thesis's."""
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
    def _check_choices(self) -> Self:
        known_methods = VARIANTS[self.name] if self.recovers_graphs else STRATEGIES
        for method in self.methods or []:
            check_choice(method, known_methods, "method")
        for engine in self.engines:
            check_choice(engine, ("auto", *ENGINES), "engine")

        lacks_outcome = self.name == "effects" and self.outcome is None
        if self.table and (self.recovers_graphs or not self.graph or lacks_outcome):
            raise ValueError(
                '"table" is for the paper\'s studies. It needs "graph", and for effects '
                '"treatment" and "outcome"'
            )
        return self

    @property
    def recovers_graphs(self) -> bool:
        """Whether it is one of the thesis's studies."""
        return self.name in VARIANTS

    def cells(self) -> list[Cell]:
        """Each once, even if a setting names a value twice."""
        grid = self._grid()
        repetitions = range(grid.repetitions)
        cells = []
        for dataset in grid.datasets:
            combinations = product(repetitions, grid.sizes, grid.methods, self._variations(dataset))
            for repetition, size, method, variation in combinations:
                cell = Cell(
                    dataset=dataset,
                    train_size=size,
                    method=method,
                    repetition=repetition,
                    **variation,
                )
                cells.append(cell)
        return list(dict.fromkeys(cells))

    def prepare(self) -> str:
        """Load each dataset and read the engines' options, so that faults show early.

        Returns a digest of all that changes a cell's result but is not in its key.
        """
        cell_of_dataset = {cell.dataset: cell for cell in self.cells()}
        for dataset, cell in cell_of_dataset.items():
            if self.recovers_graphs:
                self._graph_data(cell)
            else:
                self._split_data(dataset)
        for engine in set(self.engines) - {"auto"}:
            engine_options(engine, self.engine_options.get(engine, {}))
        return self._digest()

    def run(self, cell: Cell) -> dict[str, Any]:
        """The cell's row of the results."""
        results = self._recover(cell) if self.recovers_graphs else self._generate(cell)
        return {"key": cell.key, **dict(cell), **results}

    def _grid(self) -> Grid:
        """The study's default grid, under the user's choices."""
        choices: dict[str, Any] = self.model_dump(
            include={"datasets", "sizes", "methods", "repetitions"}, exclude_none=True
        )
        if self.table and not self.datasets:
            choices["datasets"] = [USER_TABLE]
        return replace(DEFAULT_GRIDS[self.name], **choices)

    def _variations(self, dataset: str) -> list[dict[str, Any]]:
        """The values that a cell's optional fields take on this dataset."""
        if not self.recovers_graphs:
            return [{"engine": engine} for engine in self.engines]
        scalings = [scale == "standardized" for scale in self.scales]
        if dataset not in SIMULATIONS:
            return [{"standardized": standardized} for standardized in scalings]
        return [
            {"nodes": nodes, "width": width, "standardized": standardized}
            for nodes, width, standardized in product(self.nodes, self.widths, scalings)
        ]

    def _digest(self) -> str:
        settings = self.model_dump_json(include=SETTINGS_OUTSIDE_KEY)
        digest = hashlib.sha256(settings.encode())
        for url in (self.table, self.graph):
            if url:
                with reading(url):
                    digest.update(read_bytes(url))
        return digest.hexdigest()[:DIGEST_LENGTH]

    def _generate(self, cell: Cell) -> dict[str, Any]:
        return run_generation(
            self._split_data(cell.dataset),
            size=cell.train_size,
            strategy=cell.method,
            seed=cell.repetition,
            engine=cell.engine,
            engine_options=self.engine_options.get(cell.engine, {}),
            balanced=self.balanced,
            min_people=self.min_people,
        )

    def _recover(self, cell: Cell) -> dict[str, Any]:
        frame, truth = self._graph_data(cell)
        method, options = VARIANTS[self.name][cell.method]
        results = run_recovery(frame, truth, method, options, cell.standardized, cell.repetition)
        return results | {"nodes": len(truth.nodes)}

    def _split_data(self, dataset: str) -> SplitData:
        as_trial = self.name == "effects"
        if dataset == USER_TABLE and self.table and self.graph:
            if as_trial:
                return user_dataset(self.table, self.graph, self.treatment, self.outcome)
            return user_dataset(self.table, self.graph)
        return load_dataset(dataset, self.data, as_trial)

    def _graph_data(self, cell: Cell) -> tuple[pd.DataFrame, CausalGraph]:
        return graph_data(
            cell.dataset, self.data, cell.nodes, cell.train_size, cell.width, seed=cell.repetition
        )
