"""One round of training: gradient steps of a learner, taken in turn with its critic's."""

import logging
from collections.abc import Callable
from typing import Literal

import numpy as np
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

STEPS_PER_WINDOW = 100
"""One batch's loss is noisy, so it is averaged over windows. Longer ones end a round later."""
MIN_GAIN_PER_FEATURE = 1e-3
"""A round ends when two windows lower the loss by less. It trades time against convergence."""

LEARNER_BETAS = (0.9, 0.99)
"""Adam's memory of the gradient and of its square. The second spans about one window."""
CRITIC_BETAS = (0.5, 0.9)
"""A shorter memory, since the fake rows change as the critic learns."""
CRITIC_RATE = 3e-4
"""A faster critic follows the generator more closely, but gives it a less steady gradient."""
CRITIC_WEIGHT_DECAY = 1e-6
"""As in section 5.1.4 of the thesis."""


class TrainingOptions(Settings):
    learning_rate: float = Field(1e-2, gt=0)
    batch_rows: int = Field(250, ge=ROWS_PER_PACK)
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


class Trainer:
    """A learner, its critic and their data. `name` is the model's, for messages."""

    def __init__(
        self, learner: Learner, data: Tensor, options: TrainingOptions, rng: Generator, name: str
    ) -> None:
        self.learner = learner
        self.data = data
        self.options = options
        self.rng = rng
        self.name = name
        self.critic = Critic(learner.features, options.dropout, rng)

    def train_round(
        self,
        steps: int,
        rate: float,
        penalty: Callable[[], Tensor] | None = None,
        steps_per_critic_step: int = STEPS_PER_CRITIC_STEP,
        stop_when_flat: bool = True,
    ) -> None:
        """Minimise the learner's loss, plus the `penalty`, plus the critic's generator loss."""
        learner_optimiser = self._learner_optimiser(rate)
        critic_optimiser = self._critic_optimiser()
        has_critic = self.options.adversarial > 0
        # The critic's term makes up in weight for the steps that it skips.
        critic_weight = self.options.adversarial * steps_per_critic_step

        history = []
        for step in range(steps):
            is_critic_step = has_critic and step % steps_per_critic_step == 0
            loss, critic_rows = self.learner.losses(self._batch(), generate=is_critic_step)
            if penalty:
                loss = loss + penalty()
            self._check_finite(loss)
            history.append(loss.item())

            if critic_rows:
                real, fake = critic_rows
                _descend(critic_optimiser, self.critic.discriminator_loss(real, fake))
                loss = loss + critic_weight * self.critic.generator_loss(fake)
            learner_optimiser.param_groups[0]["lr"] = rate * (1 - RATE_FALL * step / steps)
            _descend(learner_optimiser, loss)

            if stop_when_flat and self._is_flat(history):
                return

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
        """Rows drawn with replacement."""
        size = (self.options.batch_rows,)
        rows = torch.randint(len(self.data), size, generator=self.rng, device=self.rng.device)
        return self.data[rows]

    def _check_finite(self, loss: Tensor) -> None:
        if not torch.isfinite(loss):
            raise CausynthError(
                f'{self.name} diverged. Lower its "learning_rate", '
                "or let it standardize the columns."
            )

    def _is_flat(self, history: list[float]) -> bool:
        """Whether a window has just ended, with a loss hardly below that of two windows before."""
        windows, steps_over = divmod(len(history), STEPS_PER_WINDOW)
        if steps_over or windows <= 2:
            return False
        means = np.reshape(history, (windows, STEPS_PER_WINDOW)).mean(axis=1)
        earlier, _, latest = means[-3:]
        return earlier - latest < MIN_GAIN_PER_FEATURE * self.learner.features


def _descend(optimiser: Adam, loss: Tensor) -> None:
    """One step, which computes gradients for the optimiser's own weights alone."""
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()
