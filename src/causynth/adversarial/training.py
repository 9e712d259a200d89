"""The training loop, the augmented Lagrangian around it, and checkpoints between its rounds."""

import hashlib
import logging
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import safetensors.torch
import torch
from pydantic import Field
from torch import Generator, Tensor, nn

from causynth.adversarial.critic import PACK, Critic
from causynth.errors import CausynthError
from causynth.settings import Settings
from causynth.storage import FORMAT_VERSION, exists, read_bytes, write_bytes

progress = logging.getLogger("causynth.progress")


WINDOW = 100
CRITIC_EVERY = 4
FLAT = 1e-3
"""A round ends when two windows of steps lower the loss by less than this for each column."""
FREE_ROUNDS = 4
MAX_ROUNDS = 16
ACYCLIC = 1e-8


class TrainingOptions(Settings):
    learning_rate: float = Field(1e-2, gt=0)
    batch_rows: int = Field(250, ge=PACK)
    steps: int = Field(
        600,
        ge=1,
        description="The most steps in a round. A round ends early once its loss is flat.",
    )
    adversarial: float = Field(
        0.1, ge=0, description="The weight of the critic's loss; 0 turns the critic off."
    )
    dropout: float = Field(0.5, ge=0, lt=1, description="In the critic.")
    device: Literal["auto", "cpu", "cuda"] = "auto"


class Learner(nn.Module):
    """What the loop trains."""

    features: int
    """The width of the rows that the critic sees."""

    @abstractmethod
    def losses(self, batch: Tensor, generate: bool) -> tuple[Tensor, tuple[Tensor, Tensor] | None]:
        """Its own loss and, if asked to `generate`, real and generated rows for the critic."""


class GraphLearner(Learner):
    allowed: Tensor
    """Causes × effects: 1 where an edge may be."""

    def __init__(self, allowed: Tensor) -> None:
        super().__init__()
        self.register_buffer("allowed", allowed.clone())

    def sorted_edges(self, threshold: float) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
        """The edges over `threshold` that form a DAG, the strongest first, and those that would close a cycle."""
        strengths = self.strengths().detach().cpu().numpy()
        reaches, kept, closing = np.eye(len(strengths), dtype=bool), [], []
        for a, b in sorted(
            np.argwhere(strengths > threshold).tolist(), key=lambda pair: -strengths[tuple(pair)]
        ):
            if reaches[b, a]:
                closing.append((a, b))
            else:
                kept.append((a, b))
                reaches[reaches[:, a]] |= reaches[b]
        return kept, closing

    @abstractmethod
    def strengths(self) -> Tensor:
        """Causes × effects, none negative."""

    @abstractmethod
    def cycles(self) -> Tensor:
        """0 exactly when the strengths form a DAG."""


@dataclass
class Trainer:
    learner: Learner
    data: Tensor
    options: TrainingOptions
    rng: Generator
    name: str

    def __post_init__(self) -> None:
        self.critic = Critic(self.learner.features, self.options.dropout, self.rng)

    def round(
        self,
        steps: int,
        rate: float,
        penalty: Callable[[], Tensor] | None = None,
        critic_every: int = CRITIC_EVERY,
        patient: bool = False,
    ) -> None:
        """Train until the loss is flat, or if `patient` for all the steps. The rate falls to a tenth."""
        own = torch.optim.Adam(
            [p for p in self.learner.parameters() if p.requires_grad],
            rate,
            betas=(0.9, 0.99),
            fused=True,
        )
        critics = torch.optim.Adam(
            self.critic.parameters(), 3e-4, betas=(0.5, 0.9), weight_decay=1e-6, fused=True
        )
        totals = [0.0]
        for step in range(steps):
            own.param_groups[0]["lr"] = rate * (1 - 0.9 * step / steps)
            rows = torch.randint(
                len(self.data),
                (self.options.batch_rows,),
                generator=self.rng,
                device=self.rng.device,
            )
            loss, pair = self.learner.losses(
                self.data[rows], bool(self.options.adversarial) and step % critic_every == 0
            )
            loss = loss + (penalty() if penalty else 0)
            if not torch.isfinite(loss):
                raise CausynthError(
                    f'{self.name} diverged. Lower its "learning_rate", or let it standardize the columns.'
                )
            totals[-1] += loss.item() / WINDOW
            if pair:
                _descend(critics, self.critic.own_loss(*pair))
                loss = loss + self.options.adversarial * critic_every * self.critic.generator_loss(
                    pair[1]
                )
            _descend(own, loss)
            if (step + 1) % WINDOW == 0:
                if (
                    not patient
                    and len(totals) > 2
                    and totals[-3] - totals[-1] < FLAT * self.learner.features
                ):
                    return
                totals.append(0.0)


@dataclass
class Rounds:
    """Where a graph's training stands. With a `checkpoint` URL it is saved after each round, and resumed."""

    trainer: Trainer
    checkpoint: str | None
    done: int = 0
    weight: float = 0.01
    multiplier: float = 0.0
    cycles: float = float("inf")

    def __post_init__(self) -> None:
        settings = self.trainer.options.model_dump_json(exclude={"checkpoint"}) + str(
            self.trainer.rng.initial_seed()
        )
        content = (
            f"{FORMAT_VERSION}{settings}{self.trainer.rng.device.type}".encode()
            + self.trainer.data.cpu().numpy().tobytes()
        )
        self.key = torch.tensor(list(hashlib.sha256(content).digest()), dtype=torch.uint8)
        if self.checkpoint and exists(self.checkpoint):
            saved = safetensors.torch.load(read_bytes(self.checkpoint))
            if saved.pop("key").equal(self.key):
                done, self.weight, self.multiplier, self.cycles = saved.pop("rounds").tolist()
                self.done = int(done)
                self.trainer.rng.set_state(saved.pop("rng"))
                self._networks.load_state_dict(saved)

    def finish_round(self, cycles: float) -> None:
        self.done, self.cycles = self.done + 1, cycles
        progress.info(f"{self.trainer.name}: round {self.done}, cycles {cycles:.1e}")
        if self.checkpoint:
            rounds = torch.tensor(
                [self.done, self.weight, self.multiplier, cycles], dtype=torch.float64
            )
            state = {
                name: tensor.cpu().contiguous()
                for name, tensor in self._networks.state_dict().items()
            }
            state |= {"key": self.key, "rounds": rounds, "rng": self.trainer.rng.get_state()}
            write_bytes(
                self.checkpoint,
                safetensors.torch.save(state, {"format_version": str(FORMAT_VERSION)}),
            )

    @property
    def _networks(self) -> nn.Module:
        return nn.ModuleDict({"learner": self.trainer.learner, "critic": self.trainer.critic})


def augmented_lagrangian(learner: GraphLearner, rounds: Rounds, threshold: float) -> None:
    """Rounds under a rising price for cycles, until there are none.

    Adam never brings a weight to exactly 0, and at a high price that jitter would crush the true edges
    too. So after the first rounds, an edge under `threshold` that closes a cycle is forbidden for good.
    """
    options = rounds.trainer.options

    def penalty() -> Tensor:
        cycles = learner.cycles()
        return (rounds.multiplier * cycles + rounds.weight / 2 * cycles**2).float()

    while rounds.done < MAX_ROUNDS and rounds.cycles > ACYCLIC:
        rounds.trainer.round(
            options.steps * (1 if rounds.done else 3), options.learning_rate, penalty
        )
        cycles = learner.cycles().item()
        rounds.multiplier += rounds.weight * cycles
        rounds.weight *= 10 if cycles > rounds.cycles / 4 or not rounds.done else 1
        if rounds.done >= FREE_ROUNDS:
            strengths = learner.strengths().detach()
            for pair in learner.sorted_edges(0)[1]:
                learner.allowed[pair] = strengths[pair] > threshold
        rounds.finish_round(cycles)


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()
