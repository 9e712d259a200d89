"""Rounds of a graph's training: the augmented Lagrangian, and checkpoints between its rounds."""

import hashlib
import math

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from causynth.adversarial.learners import GraphLearner
from causynth.adversarial.training import Trainer, progress
from causynth.storage import exists, read_bytes, write_bytes

ACYCLICITY_TOLERANCE = 1e-8
"""An h(A) this small counts as no cycle, as in NOTEARS (Zheng et al. 2018)."""
MAX_ACYCLICITY_ROUNDS = 16
"""Bounds the time. Cycles that outlast it are cut when the graph is read off."""
FIRST_ROUND_STEP_FACTOR = 3
"""The first round starts from untrained weights, so it may take this many times the steps."""
ROUNDS_WITH_ALL_EDGES = 4
"""After these, weak edges that close cycles are forbidden. Sooner would fix directions early."""

FIRST_PENALTY_WEIGHT = 0.01
"""ρ starts low, so that the data shape the graph before cycles become dear."""
PENALTY_GROWTH = 10
MAX_VIOLATION_RATIO = 0.25
"""ρ grows tenfold unless a round cuts h(A) to a quarter. Both values are those of NOTEARS."""

CHECKPOINT_VERSION = 1
"""Of the tensors' names and meanings, which change apart from the format of JSON files."""


class Rounds:
    """Where a graph's training stands.

    With a `checkpoint` URL it is saved after each round, and resumed if the file is there.
    """

    def __init__(self, trainer: Trainer, checkpoint: str | None) -> None:
        self.trainer = trainer
        self.checkpoint = checkpoint
        self.done = 0
        self.penalty_weight = FIRST_PENALTY_WEIGHT  # ρ
        self.multiplier = 0.0  # λ
        self.violation = math.inf  # h(A) after the last round
        self._networks = nn.ModuleDict({"learner": trainer.learner, "critic": trainer.critic})
        self._key = _training_key(trainer)
        if checkpoint and exists(checkpoint):
            self._resume(checkpoint)

    def finish_round(self, violation: float) -> None:
        self.done += 1
        self.violation = violation
        method = self.trainer.name
        progress.info(f"{method}: round {self.done}, cycles {violation:.1e}")
        if self.checkpoint:
            self._save(self.checkpoint)

    def _save(self, url: str) -> None:
        weights = self._networks.state_dict()
        state = {name: tensor.cpu().contiguous() for name, tensor in weights.items()}
        standing = [self.done, self.penalty_weight, self.multiplier, self.violation]
        state["key"] = self._key
        state["rounds"] = torch.tensor(standing, dtype=torch.float64)
        state["rng"] = self.trainer.rng.get_state()
        metadata = {"format_version": str(CHECKPOINT_VERSION)}
        write_bytes(url, safetensors.torch.save(state, metadata))

    def _resume(self, url: str) -> None:
        """A checkpoint of some other training is ignored."""
        state = safetensors.torch.load(read_bytes(url))
        if not state.pop("key").equal(self._key):
            return
        done, self.penalty_weight, self.multiplier, self.violation = state.pop("rounds").tolist()
        self.done = int(done)
        self.trainer.rng.set_state(state.pop("rng"))
        self._networks.load_state_dict(state)


def augmented_lagrangian(learner: GraphLearner, rounds: Rounds, threshold: float) -> None:
    """Minimise loss + λ h(A) + ρ h(A)² / 2 in rounds, raising λ and ρ until no cycle is left.

    Adam never brings a weight to exactly 0, and at a high ρ that jitter would crush the true edges
    too. So after the first rounds, an edge under `threshold` that closes a cycle is forbidden.
    """
    trainer = rounds.trainer

    def penalty() -> Tensor:
        h = learner.acyclicity()
        return (rounds.multiplier * h + rounds.penalty_weight / 2 * h**2).float()

    while rounds.done < MAX_ACYCLICITY_ROUNDS and rounds.violation > ACYCLICITY_TOLERANCE:
        is_first = rounds.done == 0
        steps = trainer.options.steps
        if is_first:
            steps *= FIRST_ROUND_STEP_FACTOR
        trainer.train_round(steps, trainer.options.learning_rate, penalty)

        violation = learner.acyclicity().item()
        rounds.multiplier += rounds.penalty_weight * violation
        if is_first or violation > MAX_VIOLATION_RATIO * rounds.violation:
            rounds.penalty_weight *= PENALTY_GROWTH
        if rounds.done >= ROUNDS_WITH_ALL_EDGES:
            learner.forbid_weak_cycle_edges(threshold)
        rounds.finish_round(violation)


def _training_key(trainer: Trainer) -> Tensor:
    """A hash of the settings, seed, kind of device, data and forbidden edges, as bytes."""
    settings = trainer.options.model_dump_json(exclude={"checkpoint"})
    seed = trainer.rng.initial_seed()
    device = trainer.rng.device.type
    description = f"{CHECKPOINT_VERSION}{settings}{seed}{device}"

    data = trainer.data.cpu().numpy()
    allowed = trainer.learner.get_buffer("allowed").cpu().numpy()
    is_forbidden = allowed == 0
    np.fill_diagonal(is_forbidden, False)
    forbidden_edges = np.flatnonzero(is_forbidden)

    digest = hashlib.sha256(description.encode())
    digest.update(data.tobytes())
    digest.update(forbidden_edges.tobytes())
    return torch.tensor(list(digest.digest()), dtype=torch.uint8)
