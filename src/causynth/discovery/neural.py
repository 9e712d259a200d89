"""What the thesis's methods share as discovery methods: their input, and the way from strengths to a DAG."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import Self

import numpy as np
import torch
from pydantic import Field
from torch import Generator, Tensor

from causynth.adversarial.training import GraphLearner, TrainingOptions
from causynth.arrays import frequent_codes
from causynth.data.dataset import Dataset
from causynth.devices import torch_device
from causynth.discovery.nodes import node_matrix
from causynth.discovery.orders import MAX_ROWS as SCORED_ROWS
from causynth.discovery.score import GraphScore, members
from causynth.errors import InputError, find_column
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph, Edge
from causynth.records import Array, Name

MAX_ROWS = 50_000
MAX_LEVELS = 12
MAX_NODES = 300


class GraphOptions(TrainingOptions):
    standardize: bool = Field(
        True, description="False is the thesis's setting, in which units decide directions."
    )
    threshold: float = Field(0.3, ge=0, description="Weaker edges are dropped.")
    prune: bool = Field(
        True, description="Also drop edges that do not improve a non-linear likelihood score."
    )
    sparsity: float = Field(0.004, ge=0, description="The weight of the L1 penalty on edges.")
    checkpoint: str | None = Field(
        None, description="A file or URL to save each round to, and to resume from."
    )


@dataclass(frozen=True)
class Nodes:
    """Rows × nodes × slots. A number takes one slot, a group one for each member, and a category one for each level."""

    dataset: Dataset
    design: CausalDesign
    members: list[list[Name]]
    data: Tensor
    slots: Tensor
    """Nodes × slots: 1 where a slot is in use."""
    categorical: Tensor
    allowed: Tensor
    rng: Generator

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        design: CausalDesign,
        options: GraphOptions,
        groups: dict[str, list[Name]],
        rng: np.random.Generator,
    ) -> Self:
        dataset, device = dataset.sample(MAX_ROWS, rng), torch_device(options.device)
        matrix, levels = node_matrix(dataset)
        grouped = [
            [find_column(name, design.nodes, "groups") for name in names]
            for names in groups.values()
        ]
        taken = [name for names in grouped for name in names]
        if (
            len(set(taken)) < len(taken)
            or not all(grouped)
            or any(levels[design.nodes.index(name)] for name in taken)
        ):
            raise InputError(
                "groups: each must name columns of numbers, and no column may be in two."
            )
        nodes = [*grouped, *([name] for name in design.nodes if name not in taken)]
        if len(nodes) > MAX_NODES:
            raise InputError(
                f'The adversarial methods take up to {MAX_NODES} columns. Use the method "auto".'
            )
        places = [[design.nodes.index(name) for name in names] for names in nodes]
        blocks = [
            _block(matrix[:, place], levels[place[0]] > 0, options.standardize) for place in places
        ]
        width = max(block.shape[1] for block in blocks)
        allowed = [
            [a != b and all(design.allows(*pair) for pair in product(a, b)) for b in nodes]
            for a in nodes
        ]
        return cls(
            dataset,
            design,
            nodes,
            torch.tensor(
                np.stack([np.pad(b, ((0, 0), (0, width - b.shape[1]))) for b in blocks], 1),
                dtype=torch.float32,
                device=device,
            ),
            torch.tensor(
                [[float(slot < block.shape[1]) for slot in range(width)] for block in blocks],
                device=device,
            ),
            torch.tensor([levels[place[0]] > 0 for place in places], device=device),
            torch.tensor(allowed, device=device).float(),
            Generator(device).manual_seed(int(rng.integers(2**31))),
        )

    def for_critic(self, rows: Tensor) -> Tensor:
        """The slots in use, on a common scale."""
        used = self.slots.flatten() > 0
        return (rows / self.spread).flatten(1)[:, used]

    @cached_property
    def spread(self) -> Tensor:
        return torch.where(self.categorical[:, None], 1, self.data.std(0).clamp(min=1e-6))


def graph_of(
    learner: GraphLearner, nodes: Nodes, options: GraphOptions, rng: np.random.Generator
) -> CausalGraph:
    """Always a DAG: an edge that would close a cycle among stronger ones is left out."""
    edges, _ = learner.sorted_edges(options.threshold)
    pairs = [pair for a, b in edges for pair in product(nodes.members[a], nodes.members[b])]
    if options.prune:
        pairs = _supported(pairs, nodes.dataset.sample(SCORED_ROWS, rng))
    pairs += [pair for names in nodes.members for pair in combinations(names, 2)]
    return nodes.design.imposed_on(Edge(source=a, target=b, declared=False) for a, b in pairs)


def _supported(pairs: list[tuple[Name, Name]], dataset: Dataset) -> list[tuple[Name, Name]]:
    score = GraphScore(dataset)
    kept = []
    for node, name in enumerate(score.names):
        proposed = sum(1 << score.names.index(a) for a, b in pairs if b == name)
        parents = score.shrunk(node, score.best_parents(node, proposed, 0), 0, score.least_gain)
        kept += [(score.names[parent], name) for parent in members(parents)]
    return kept


def _block(values: Array, is_category: bool, standardize: bool) -> Array:
    if is_category:
        codes = frequent_codes(values[:, 0], MAX_LEVELS)
        return np.eye(codes.max() + 1)[codes]
    centred = values - values.mean(axis=0)
    return (
        centred / np.where(centred.std(axis=0) > 0, centred.std(axis=0), 1)
        if standardize
        else centred
    )
