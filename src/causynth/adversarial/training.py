"""One round of training: gradient steps of a learner, taken in turn with its critic's."""

import logging
from collections.abc import Callable
from typing import Literal

import torch
from pydantic import Field
from torch import Generator, Tensor
from torch.optim import Adam

from causynth.adversarial.critic import ROWS_PER_PACK, Critic
from causynth.adversarial.learners import Learner
from causynth.errors import CausynthError
from causynth.settings import Settings

progress = logging.getLogger("causynth.progress")

STEPS_PER_CRITIC_STEP = 4
"""A step with the critic costs far more than one without. Fewer such steps are noisier."""
RATE_FALL = 0.9
"""The share of the learning rate that is shed over a round, so that the weights settle."""

LEARNER_BETAS = (0.9, 0.99)
"""Adam's memory of the gradient and of its square. The second spans a hundred steps."""
CRITIC_BETAS = (0.5, 0.9)
"""A shorter memory, since the fake rows change as the critic learns."""
CRITIC_RATE = 3e-4
"""A faster critic follows the generator more closely, but gives it a less steady gradient."""
CRITIC_WEIGHT_DECAY = 1e-6
"""As in section 5.1.4 of the thesis."""


class TrainingOptions(Settings):
    learning_rate: float = Field(1e-2, gt=0)
    batch_rows: int = Field(250, ge=ROWS_PER_PACK)
    steps: int = Field(400, ge=1, description="In each round of training.")
    adversarial: float = Field(
        0.1, ge=0, description="The weight of the critic's loss; 0 turns the critic off."
    )
    dropout: float = Field(0.5, ge=0, lt=1, description="In the critic.")
    device: Literal["auto", "cpu", "cuda"] = "auto"


class Trainer:
    """A learner and its critic. `name` is the model's, for messages."""

    def __init__(
        self, learner: Learner, options: TrainingOptions, rng: Generator, name: str
    ) -> None:
        self.learner = learner
        self.options = options
        self.rng = rng
        self.name = name
        self.critic = Critic(learner.features, options.dropout, rng)

    def train_round(
        self,
        steps: int,
        rate: float,
        penalty: Callable[[], Tensor] | None = None,
        steps_per_critic_step: int | None = STEPS_PER_CRITIC_STEP,
    ) -> None:
        """Minimise the learner's loss, plus the `penalty`, plus the critic's generator loss.

        Without `steps_per_critic_step` nothing is generated, which leaves the likelihood alone.
        """
        learner_optimiser = self._learner_optimiser(rate)
        critic_optimiser = self._critic_optimiser()
        has_critic = self.options.adversarial > 0
        critic_steps = range(0, steps, steps_per_critic_step) if steps_per_critic_step else ()

        for step in range(steps):
            loss, critic_rows = self.learner.losses(self._batch(), generate=step in critic_steps)
            if penalty:
                loss = loss + penalty()
            self._check_finite(loss)

            if critic_rows and has_critic:
                real, fake = critic_rows
                _descend(critic_optimiser, self.critic.discriminator_loss(real, fake))
                # The critic's term makes up in weight for the steps that it skips.
                critic_weight = self.options.adversarial * steps / len(critic_steps)
                loss = loss + critic_weight * self.critic.generator_loss(real, fake)
            learner_optimiser.param_groups[0]["lr"] = rate * (1 - RATE_FALL * step / steps)
            _descend(learner_optimiser, loss)

    def _learner_optimiser(self, rate: float) -> Adam:
        free = [weights for weights in self.learner.parameters() if weights.requires_grad]
        return Adam(free, rate, betas=LEARNER_BETAS, fused=True)

    def _critic_optimiser(self) -> Adam:
        return Adam(
            self.critic.parameters(),
            CRITIC_RATE,
            betas=CRITIC_BETAS,
            weight_decay=CRITIC_WEIGHT_DECAY,
            fused=True,
        )

    def _batch(self) -> Tensor:
        """Row numbers, drawn with replacement."""
        size = (self.options.batch_rows,)
        return torch.randint(self.learner.rows, size, generator=self.rng, device=self.rng.device)

    def _check_finite(self, loss: Tensor) -> None:
        if not torch.isfinite(loss):
            raise CausynthError(f'{self.name} diverged. Lower its "learning_rate".')


def _descend(optimiser: Adam, loss: Tensor) -> None:
    """One step, which computes gradients for the optimiser's own weights alone."""
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()
