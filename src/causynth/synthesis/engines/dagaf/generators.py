"""All the nodes' generators as one learner, which draws whole rows ancestrally."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Generator, Tensor, nn

from causynth.adversarial.learners import CriticRows, Learner
from causynth.adversarial.losses import mmd
from causynth.data.encoding import Encoder
from causynth.records import Name
from causynth.synthesis.engines.base import FitRequest, Variable
from causynth.synthesis.engines.dagaf.node import ColumnPart, Features, NodeGenerator, float_tensor

MAX_INDICATORS = 16
"""A category's commonest levels, as its children and the critic see it. More widen both."""
JUDGED_ROWS = 4_000
"""Drawn to compare rounds. With fewer, luck would have more say in which round is kept."""
JUDGING_SEED = 0
"""Every round is judged on the same noise, so that only the weights differ."""


class NumberByState(NamedTuple):
    """How a column's drawn state decides its number. Both fields are states × 1.

    A cell's *state* is the span, where its number is drawn, a spike such as an exact 0, or a gap.
    """

    is_span: Tensor
    """1 where the drawn number stands, and otherwise 0."""
    fixed_scores: Tensor
    """The standard score that a spike or a gap has in the real rows. It is 0 for the span."""

    def number(self, states: Tensor, drawn: Tensor) -> Tensor:
        """`states` is one-hot. Products, unlike indexing, pass a gradient back to it."""
        in_span = states @ self.is_span
        fixed_scores = states @ self.fixed_scores
        return in_span * drawn + fixed_scores


class Generators(Learner):
    """Before `transfer` each node learns from real parents, and after it from drawn ones."""

    def __init__(self, requests: Sequence[FitRequest], rng: Generator) -> None:
        super().__init__()
        self.rng = rng
        self.is_transferred = False
        self.rows = len(requests[0].target.values)

        variables = _variables(requests)
        encoders = {part: _encoder(variable) for part, variable in variables.items()}
        self.real: Features = {}
        for part, variable in variables.items():
            encoded = encoders[part].encode(variable.values)
            self.real[part] = float_tensor(np.nan_to_num(encoded), rng.device)
        self.features = sum(encoder.width for encoder in encoders.values())

        self.nodes = [NodeGenerator(request, encoders, rng) for request in requests]
        self.networks = nn.ModuleList(self.nodes)  # Registers their weights with torch.

        self.number_by_state: dict[Name, NumberByState] = {}
        for node in self.nodes:
            state = variables.get(ColumnPart(node.part.column, is_state=True))
            if state and not node.part.is_state:
                scores = self.real[node.part][:, 0]
                self.number_by_state[node.part.column] = _number_by_state(node, scores, state)

    def losses(self, batch: Tensor, generate: bool) -> tuple[Tensor, CriticRows | None]:
        """Step 1's loss is the nodes' likelihoods. Step 2's is the MMD of whole rows.

        `generate` is ignored. It lets a learner skip drawing rows that no critic will see, but
        step 1 has no critic, and step 2 must draw them for its own loss anyway.
        """
        real = self._real_features(batch)
        if self.is_transferred:
            rows = CriticRows(_side_by_side(real), self._generate(real, self.rng))
            return mmd(rows.real, rows.fake), rows
        node_losses = [node.likelihood_loss(real, batch) for node in self.nodes]
        return torch.stack(node_losses).sum(), None

    def transfer(self) -> None:
        """From step 1 to step 2."""
        self.is_transferred = True
        for node in self.nodes:
            node.transfer(self.real)

    @torch.no_grad()
    def moment_distance(self) -> float:
        """How far the means and second moments of drawn rows are from the real ones."""
        device = self.rng.device
        rows = torch.arange(JUDGED_ROWS, device=device) % self.rows
        real = self._real_features(rows)
        fake = self._generate(real, Generator(device).manual_seed(JUDGING_SEED))
        gaps = _cross_products(_side_by_side(real)) - _cross_products(fake)
        return float(gaps.norm()) / JUDGED_ROWS

    def snapshot(self) -> dict[str, Tensor]:
        return {name: weights.clone() for name, weights in self.state_dict().items()}

    def _real_features(self, rows: Tensor) -> Features:
        return {part: values[rows] for part, values in self.real.items()}

    def _generate(self, real: Features, rng: Generator) -> Tensor:
        """Draw each node from its drawn parents. A parent without a generator stays real."""
        features = dict(real)
        states = {}
        for node in self.nodes:
            column = node.part.column
            drawn = node.draw(features, rng)
            if node.part.is_state:
                states[column] = drawn
                drawn = drawn[:, node.encoder.levels.astype(int)]
            elif column in states:
                drawn = self.number_by_state[column].number(states[column], drawn)
            features[node.part] = drawn
        return _side_by_side(features)


def _variables(requests: Sequence[FitRequest]) -> dict[ColumnPart, Variable]:
    """Every target and parent. One that is both keeps a parent's values, which have no gaps."""
    variables = [request.target for request in requests]
    for request in requests:
        variables += request.parents
    return {ColumnPart.of(variable): variable for variable in variables}


def _encoder(variable: Variable) -> Encoder:
    if variable.levels:
        return Encoder.fit(variable.values, MAX_INDICATORS)
    return Encoder.fit(variable.values)


def _number_by_state(number: NodeGenerator, scores: Tensor, state: Variable) -> NumberByState:
    """Read off the real rows of one column, whose standard scores and state these are."""
    device = number.target.device
    state_of_row = float_tensor(state.values, device).long()

    # The number is learned only from rows in the span, but if it is constant within people, not
    # from all of them. So a state is the span if any of its rows is learned from.
    learned_rows = state_of_row[number.is_learned].bincount(minlength=state.levels)
    is_span = learned_rows > 0

    # All rows of a spike, or of the gaps, have one score, which is therefore their mean.
    rows = state_of_row.bincount(minlength=state.levels)
    sums = torch.zeros(state.levels, device=device)
    sums.index_add_(0, state_of_row, scores)
    mean_scores = sums / rows.clamp(min=1)
    fixed_scores = torch.where(is_span, 0.0, mean_scores)
    return NumberByState(is_span=is_span.float()[:, None], fixed_scores=fixed_scores[:, None])


def _side_by_side(features: Features) -> Tensor:
    return torch.cat(list(features.values()), 1)


def _cross_products(table: Tensor) -> Tensor:
    """XᵀX, where X has a column of ones, so that it also holds the columns' sums."""
    with_ones = nn.functional.pad(table, (1, 0), value=1.0)
    return with_ones.T @ with_ones
