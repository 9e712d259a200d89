"""The networks that the DAGAF engine trains."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Generator, Tensor, nn

from causynth.adversarial.layers import normal, one_hot_draw, xavier, zeros
from causynth.adversarial.losses import mmd
from causynth.adversarial.training import Learner
from causynth.data.encoding import Encoder
from causynth.records import Array, Name
from causynth.synthesis.engines.base import FitRequest, Variable
from causynth.synthesis.engines.shapes import SCORES, noise_shape

MAX_LEVELS = 16
JUDGED_ROWS = 4_000

Key = tuple[Name, bool]
"""A column, and whether this is its state."""


class NodeGenerator(nn.Module):
    """Sigmoid and linear units of the parents give a category's logits, or a number's mean and log scale."""

    HIDDEN, LINEAR = 10, 2
    LOG_SCALES = (-7.0, 2.0)

    def __init__(self, request: FitRequest, inputs: dict[Key, Encoder], rng: Generator) -> None:
        super().__init__()
        self.request, self.key, self.parents = (
            request,
            _key(request.target),
            [_key(parent) for parent in request.parents],
        )
        self.inputs, self.target = [inputs[key] for key in self.parents], inputs[self.key]
        features, units = (
            sum(max(len(each.levels), 1) for each in self.inputs),
            self.HIDDEN + self.LINEAR,
        )
        self.first, self.bias = (
            xavier(features, units, rng=rng),
            nn.Parameter(0.5 * normal((units,), rng)),
        )
        self.second = zeros(units, request.target.levels or 2, rng=rng)
        start = (
            np.log(np.bincount(request.y.astype(int), minlength=request.target.levels) + 1e-6)
            if request.target.levels
            else np.zeros(2)
        )
        self.last_bias = nn.Parameter(torch.tensor(start, dtype=torch.float32, device=rng.device))
        self.register_buffer("shape", torch.tensor(SCORES, dtype=torch.float32, device=rng.device))
        self.stretch = zeros(1, rng=rng)

    def forward(self, features: dict[Key, Tensor], rows: int) -> Tensor:
        if not self.parents:
            return self.last_bias.expand(rows, -1)
        layer = torch.addmm(
            self.bias, torch.cat([features[key] for key in self.parents], 1), self.first
        )
        units = torch.cat(
            [torch.sigmoid(layer[:, : self.HIDDEN]) - 0.5, layer[:, self.HIDDEN :]], 1
        )
        return torch.addmm(self.last_bias, units, self.second)

    def residuals(self) -> Tensor:
        return self.get_buffer("shape") * self.stretch.exp()

    def draw(self, out: Tensor, rng: Generator) -> Tensor:
        if self.request.target.levels:
            return one_hot_draw(out, rng)
        place = (
            ((normal((len(out),), rng) - SCORES[0]) / (SCORES[1] - SCORES[0]))
            .round()
            .clamp(0, len(SCORES) - 1)
        )
        return (
            out[:, 0] + out[:, 1].clamp(*self.LOG_SCALES).exp() * self.residuals()[place.long()]
        )[:, None]


class Generators(Learner):
    """`data` holds row numbers. Before `transfer` each node learns from real parents, and after it from drawn ones."""

    def __init__(self, requests: Sequence[FitRequest], rng: Generator) -> None:
        super().__init__()
        self.rng, self.is_transferred = rng, False
        variables = {
            _key(each): each
            for each in (
                *(request.target for request in requests),
                *(p for request in requests for p in request.parents),
            )
        }
        inputs = {
            key: Encoder.fit(each.values, MAX_LEVELS if each.levels else 0)
            for key, each in variables.items()
        }
        total = len(requests[0].target.values)
        self.real = {
            key: self._tensor(np.nan_to_num(inputs[key].encode(each.values)))
            for key, each in variables.items()
        }
        self.targets = [
            self._tensor(t.target.values if t.target.levels else self.real[_key(t.target)][:, 0])
            for t in requests
        ]
        self.present = [
            self._tensor(np.isin(np.arange(total), request.rows)) for request in requests
        ]
        self.nodes = [NodeGenerator(request, inputs, rng) for request in requests]
        self.networks = nn.ModuleList(self.nodes)
        self.data = torch.arange(total, device=rng.device)
        self.features = sum(values.shape[1] for values in self.real.values())
        # In a state other than the span a number has one value, and in the span it is drawn.
        self.by_state = {}
        for node, present in zip(self.nodes, self.present, strict=True):
            if not node.key[1] and (state := variables.get((node.key[0], True))):
                codes, columns = (
                    self._tensor(state.values).long(),
                    torch.stack([present, self.real[node.key][:, 0] * (1 - present)], 1),
                )
                sums = torch.zeros(state.levels, 2, device=rng.device).index_add(0, codes, columns)
                self.by_state[node.key] = (
                    sums / codes.bincount(minlength=state.levels).clamp(min=1)[:, None]
                )

    def losses(self, batch: Tensor, generate: bool) -> tuple[Tensor, tuple[Tensor, Tensor] | None]:
        real = {key: values[batch] for key, values in self.real.items()}
        if self.is_transferred:
            pair = torch.cat(list(real.values()), 1), self._generate(real)
            return mmd(*pair), pair
        loss = torch.zeros((), device=batch.device)
        for node, target, present in zip(self.nodes, self.targets, self.present, strict=True):
            out, y = node(real, len(batch)), target[batch]
            if node.request.target.levels:
                errors = nn.functional.cross_entropy(out, y.long(), reduction="none")
            else:
                log_scale = out[:, 1].clamp(*node.LOG_SCALES)
                errors = ((y - out[:, 0]) / log_scale.exp()).square() / 2 + log_scale
            decay = (
                (node.first.square().sum() + node.second.square().sum()) / len(self.data)
                if node.parents
                else 0
            )
            loss = loss + (errors * present[batch]).mean() + decay
        return loss, None

    @torch.no_grad()
    def transfer(self) -> None:
        """Freeze the first layers, and give each number the mean and the shape of its residuals."""
        self.is_transferred = True
        for node, target, present in zip(self.nodes, self.targets, self.present, strict=True):
            node.first.requires_grad_(False), node.bias.requires_grad_(False)
            node.second.requires_grad_(bool(node.parents))
            out = node(self.real, len(self.data))[present > 0]
            if node.request.target.levels:
                node.last_bias.copy_(node.last_bias + _share_gap(out, target.long()))
                continue
            rest = target[present > 0] - out[:, 0]
            scaled = ((rest - rest.mean()) / out[:, 1].clamp(*node.LOG_SCALES).exp()).cpu().numpy()
            node.last_bias[0] += rest.mean()
            node.get_buffer("shape").copy_(
                self._tensor(noise_shape(scaled.astype(float)) * scaled.std())
            )

    @torch.no_grad()
    def distance(self) -> float:
        """Between the means and covariances of real and drawn rows. Each call draws the same noise."""
        rows, rng = (
            self.data[torch.arange(JUDGED_ROWS, device=self.data.device) % len(self.data)],
            self.rng,
        )
        self.rng = Generator(rng.device).manual_seed(0)
        real = {key: values[rows] for key, values in self.real.items()}
        tables = [
            nn.functional.pad(table, (1, 0), value=1.0)
            for table in (torch.cat(list(real.values()), 1), self._generate(real))
        ]
        self.rng = rng
        return float((tables[0].T @ tables[0] - tables[1].T @ tables[1]).norm()) / JUDGED_ROWS

    def snapshot(self) -> dict[str, Tensor]:
        return {name: values.clone() for name, values in self.state_dict().items()}

    def _generate(self, real: dict[Key, Tensor]) -> Tensor:
        features, states, rows = dict(real), {}, len(next(iter(real.values())))
        for node in self.nodes:
            drawn = node.draw(node(features, rows), self.rng)
            if node.key[1]:
                states[node.key[0]], drawn = drawn, drawn[:, node.target.levels.astype(int)]
            elif node.key[0] in states:
                in_span, elsewhere = (states[node.key[0]] @ self.by_state[node.key]).chunk(2, 1)
                drawn = in_span * drawn + elsewhere
            features[node.key] = drawn
        return torch.cat(list(features.values()), 1)

    def _tensor(self, values: Array | Tensor) -> Tensor:
        return torch.as_tensor(
            values.copy() if isinstance(values, np.ndarray) else values,
            dtype=torch.float32,
            device=self.rng.device,
        )


def _key(variable: Variable) -> Key:
    return variable.column, bool(variable.levels)


def _share_gap(logits: Tensor, codes: Tensor) -> Tensor:
    """The shift that makes the mean chances the real shares, which minibatches leave noisy for rare levels."""
    return (
        (codes.bincount(minlength=logits.shape[1]) + 1e-6) / (logits.softmax(1).sum(0) + 1e-6)
    ).log()
