"""What the thesis's methods share: their input as tensors, and the way from strengths to a DAG."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations, product
from typing import Self

import numpy as np
import torch
from pydantic import Field
from torch import Generator, Tensor

from causynth.adversarial.learners import dag_edges
from causynth.adversarial.noise import NoiseVariances
from causynth.adversarial.training import TrainingOptions
from causynth.arrays import frequent_codes
from causynth.data.dataset import Dataset
from causynth.data.encoding import Encoder
from causynth.devices import torch_device
from causynth.discovery.node_sets import EMPTY, members, set_of
from causynth.discovery.nodes import node_matrix
from causynth.discovery.orders import MAX_SEARCHED_ROWS
from causynth.discovery.score import GraphScore
from causynth.discovery.table import NodeTable
from causynth.errors import InputError, find_column
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph, Edge
from causynth.records import Array, Name

MAX_ROWS_ON_DEVICE = 50_000
"""All of them are held on the device, padded to the widest node. A longer table gives a sample."""
MAX_SLOTS_PER_CATEGORY = 12
"""Rarer levels share the last slot. More would slow every node, as all are padded alike."""
MAX_NODES = 300
"""Each step computes h(A), whose time is cubic in the nodes."""
UNUSED_SLOT_LOGIT = -1e6
"""Gives padding no chance in a softmax. −∞ would make 0 × log 0 undefined."""


class GraphOptions(TrainingOptions):
    standardize: bool = Field(
        True, description="False is the thesis's least squares, in which units decide directions."
    )
    threshold: float = Field(
        0.1,
        ge=0,
        description="Weaker edges are dropped. It is in deviations of the effect's noise.",
    )
    prune: bool = Field(
        True, description="Also drop edges that do not improve a non-linear likelihood score."
    )
    sparsity: float = Field(0.01, ge=0, description="The weight of the penalty on edges.")
    checkpoint: str | None = Field(
        None, description="A file or URL to save each round to, and to resume from."
    )


@dataclass(frozen=True)
class Nodes:
    """The table as the networks see it. A node is a column, or a declared group of columns.

    A number takes one slot, a group one for each column, and a category one for each level.
    """

    dataset: Dataset
    design: CausalDesign
    columns: list[list[Name]]
    """Of each node."""
    data: Tensor
    """Rows × nodes × slots: standard scores and indicators, padded with zeros."""
    raw_variances: Tensor
    """Of each node of numbers, in its own units."""
    is_used: Tensor
    """Nodes × slots: False for padding."""
    is_category: Tensor
    """Of each node."""
    allowed: Tensor
    """Causes × effects: 1 where the declarations allow an edge."""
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
        dataset = dataset.sample(MAX_ROWS_ON_DEVICE, rng)
        device = torch_device(options.device)
        matrix, levels = node_matrix(dataset)
        values = dict(zip(design.nodes, matrix.T, strict=True))
        categories = {name for name, count in zip(values, levels, strict=True) if count}

        columns = _columns_by_node(list(values), groups, categories)
        encoded = {name: _slots(values[name], name in categories) for name in values}
        blocks = [np.hstack([encoded[name] for name in node]) for node in columns]
        data, is_used = _padded(blocks)
        variances = [np.mean([values[name].var() or 1.0 for name in node]) for node in columns]
        is_category = [node[0] in categories for node in columns]
        allowed = _allowed_edges(columns, design)
        seed = int(rng.integers(2**31))
        return cls(
            dataset=dataset,
            design=design,
            columns=columns,
            data=torch.tensor(data, dtype=torch.float32, device=device),
            raw_variances=torch.tensor(variances, dtype=torch.float32, device=device),
            is_used=torch.tensor(is_used, device=device),
            is_category=torch.tensor(is_category, device=device),
            allowed=torch.tensor(allowed, dtype=torch.float32, device=device),
            rng=Generator(device).manual_seed(seed),
        )

    @cached_property
    def has_categories(self) -> bool:
        return bool(self.is_category.any())

    def noise_variances(self, is_shared: bool) -> NoiseVariances:
        return NoiseVariances(~self.is_category, self.raw_variances if is_shared else None)

    def by_kind(self, categories: Tensor | float, numbers: Tensor) -> Tensor:
        """Each node's slots from one or the other. The last two dimensions are nodes × slots."""
        return torch.where(self.is_category[:, None], categories, numbers)

    def level_logits(self, scores: Tensor) -> Tensor:
        """A score for each slot, as logits under which padding is never drawn."""
        return torch.where(self.is_used, scores, UNUSED_SLOT_LOGIT)


def graph_of(
    strengths: Array, nodes: Nodes, options: GraphOptions, rng: np.random.Generator
) -> CausalGraph:
    """The strong edges, between columns. They always form a DAG."""
    edges: list[tuple[Name, Name]] = []
    for cause, effect in dag_edges(strengths, options.threshold):
        edges += product(nodes.columns[cause], nodes.columns[effect])
    if options.prune:
        table = NodeTable.of(nodes.dataset.sample(MAX_SEARCHED_ROWS, rng))
        edges = _pruned(edges, GraphScore(table))
    for group in nodes.columns:
        edges += combinations(group, 2)
    found = [Edge(source=source, target=target, declared=False) for source, target in edges]
    return nodes.design.imposed_on(found)


def _pruned(edges: list[tuple[Name, Name]], score: GraphScore) -> list[tuple[Name, Name]]:
    """The edges that improve the score by a clear margin."""
    kept = []
    for node, name in enumerate(score.names):
        sources = [score.names.index(source) for source, target in edges if target == name]
        proposed = set_of(sources)
        best = score.best_parents(node, proposed, EMPTY)
        parents = score.shrunk(node, best, EMPTY, score.min_edge_gain)
        kept += [(score.names[parent], name) for parent in members(parents)]
    return kept


def _columns_by_node(
    names: list[Name], groups: dict[str, list[Name]], categories: set[Name]
) -> list[list[Name]]:
    """The declared groups, and then each other column alone."""
    nodes = [[find_column(name, names, "groups") for name in group] for group in groups.values()]
    grouped = [name for node in nodes for name in node]
    has_repeats = len(set(grouped)) < len(grouped)
    if has_repeats or [] in nodes or categories.intersection(grouped):
        raise InputError("groups: each must name columns of numbers, and no column may be in two.")

    nodes += [[name] for name in names if name not in grouped]
    if len(nodes) > MAX_NODES:
        raise InputError(
            f'The adversarial methods take up to {MAX_NODES} columns. Use the method "auto".'
        )
    return nodes


def _slots(values: Array, is_category: bool) -> Array:
    """One column as rows × slots: a category's indicators, or a number's standard scores."""
    if is_category:
        codes = frequent_codes(values, MAX_SLOTS_PER_CATEGORY)
        return Encoder.fit(codes, MAX_SLOTS_PER_CATEGORY).encode(codes)
    return Encoder.fit(values).encode(values)


def _padded(blocks: list[Array]) -> tuple[Array, Array]:
    """Blocks of rows × slots as one array of rows × nodes × slots, and which slots they fill."""
    widths = np.array([block.shape[1] for block in blocks])
    slots = np.arange(widths.max())
    is_used = slots < widths[:, None]
    features = np.hstack(blocks)
    data = np.zeros((len(features), *is_used.shape))
    data[:, is_used] = features
    return data, is_used


def _allowed_edges(nodes: list[list[Name]], design: CausalDesign) -> Array:
    """One node may cause another if each of its columns may cause each of the other's."""
    n_nodes = len(nodes)
    allowed = np.zeros((n_nodes, n_nodes), dtype=bool)
    for cause, effect in permutations(range(n_nodes), 2):
        column_pairs = product(nodes[cause], nodes[effect])
        allowed[cause, effect] = all(design.allows(*pair) for pair in column_pairs)
    return allowed
