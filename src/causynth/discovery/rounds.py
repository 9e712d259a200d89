"""The rounds of a graph's training, each at a higher price of cycles, and their checkpoints."""

import hashlib
from collections.abc import Sequence
from functools import partial

import safetensors.torch
import torch
from torch import Tensor, nn

from causynth.adversarial.learners import GraphLearner
from causynth.adversarial.training import Trainer, progress
from causynth.discovery.neural import GraphOptions, Nodes
from causynth.storage import exists, read_bytes, write_bytes

CYCLE_PRICES = (0.0, 0.1, 1.0, 10.0, 100.0)
"""The central path. Both directions of an edge are fitted before the better one must win.

Cycles that outlast it are cut when the graph is read off.
"""
CHECKPOINT_VERSION = 2
"""Of the tensors' names and meanings, which change apart from the format of JSON files."""


class Rounds:
    """Where a graph's training stands. `method` is for messages.

    With a `checkpoint` URL it is saved after each round, and resumed if the file is there.
    """

    def __init__(
        self, learner: GraphLearner, nodes: Nodes, options: GraphOptions, method: str
    ) -> None:
        self.learner = learner
        self.options = options
        self.trainer = Trainer(learner, options, nodes.rng, method)
        self.done = 0
        self._networks = nn.ModuleDict({"learner": learner, "critic": self.trainer.critic})
        self._key = _training_key(nodes, options, method)
        if options.checkpoint and exists(options.checkpoint):
            self._resume(options.checkpoint)

    def train_up_to(self, cycle_prices: Sequence[float]) -> None:
        """One round at each price, but for the first ones if they are done."""
        options = self.options
        for price in cycle_prices[self.done :]:
            penalty = partial(self.learner.penalty, options.sparsity, price)
            self.trainer.train_round(options.steps, options.learning_rate, penalty)
            self.finish_round()

    def finish_round(self) -> None:
        self.done += 1
        edges = (self.learner.strengths() > self.options.threshold).sum()
        progress.info(f"{self.trainer.name}: round {self.done}, {edges} edges")
        if self.options.checkpoint:
            self._save(self.options.checkpoint)

    def _save(self, url: str) -> None:
        weights = self._networks.state_dict()
        state = {name: tensor.cpu().contiguous() for name, tensor in weights.items()}
        state["key"] = self._key
        state["rounds"] = torch.tensor(self.done)
        state["rng"] = self.trainer.rng.get_state()
        metadata = {"format_version": str(CHECKPOINT_VERSION)}
        write_bytes(url, safetensors.torch.save(state, metadata))

    def _resume(self, url: str) -> None:
        """A checkpoint of some other training is ignored."""
        state = safetensors.torch.load(read_bytes(url))
        if not state.pop("key").equal(self._key):
            return
        self.done = int(state.pop("rounds"))
        self.trainer.rng.set_state(state.pop("rng"))
        self._networks.load_state_dict(state)


def _training_key(nodes: Nodes, options: GraphOptions, method: str) -> Tensor:
    """A hash of the method, settings, seed, kind of device, data and allowed edges, as bytes."""
    settings = options.model_dump_json(exclude={"checkpoint"})
    seed = nodes.rng.initial_seed()
    device = nodes.rng.device.type
    description = f"{CHECKPOINT_VERSION}{method}{settings}{seed}{device}"

    digest = hashlib.sha256(description.encode())
    for tensor in (nodes.data, nodes.raw_variances, nodes.allowed):
        digest.update(tensor.cpu().numpy().tobytes())
    return torch.tensor(list(digest.digest()), dtype=torch.uint8)
