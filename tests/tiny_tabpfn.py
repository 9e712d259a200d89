"""Checkpoints of the real TabPFN v2 architecture.

They are tiny ones trained here on linear tasks, or untrained ones of any size. Training takes
minutes, so the tests' are kept in `weights/`. Run this file to make them again.
"""

import dataclasses
from pathlib import Path

import torch
from tabpfn.architectures.shared.bar_distribution import FullSupportBarDistribution
from tabpfn.architectures.tabpfn_v2 import TabPFNV2Config, get_architecture

# The sizes trade the time of training against how closely the tests' draws follow their parents.
TINY = {"emsize": 32, "nlayers": 2, "nhead": 2}
TRAINING_STEPS = 1_200
TASKS_PER_STEP = 12
ROWS_PER_TASK = 64
CONTEXT_ROWS = 40

# The rate climbs to its peak and falls again. With clipped gradients, that keeps training stable.
PEAK_RATE = 6e-3
WARM_UP_SHARE = 0.1
MAX_GRADIENT_NORM = 1.0

# The tasks vary, so that the model must read each one from its context.
FEATURE_COUNTS = (2, 3, 4)
RELEVANT_FEATURE_SHARE = 0.6
MAX_NOISE_SPREAD = 0.6
BASE_NOISE_SPREAD = 0.05
CUT_SPREAD = 1.1
CUT_CHANCES = (1, 0.3, 0.15)
"""The chance of a first, second and third cut between classes."""

CLASSIFIER_OUTPUTS = 10
"""As in the published weights."""
OUTER_BORDER = 4
"""The regressor's buckets span ± this, since its targets are standardised."""


def write_checkpoints(folder: Path, size=TINY, buckets=64, steps=TRAINING_STEPS):
    folder.mkdir(parents=True, exist_ok=True)
    for head in ("regressor", "classifier"):
        torch.save(_checkpoint(head, size, buckets, steps), folder / f"{head}.ckpt")
    return folder


def _checkpoint(head, size, buckets, steps):
    torch.manual_seed(0)
    classes = CLASSIFIER_OUTPUTS if head == "classifier" else 0
    config = TabPFNV2Config(max_num_classes=classes, num_buckets=buckets, **size)
    model = get_architecture(config)
    borders = torch.linspace(-OUTER_BORDER, OUTER_BORDER, buckets + 1)
    criterion = FullSupportBarDistribution(borders)
    _train(model, head, criterion, steps)

    state = model.state_dict()
    if head == "regressor":
        state.update(criterion.state_dict(prefix="criterion."))
    return {
        "state_dict": state,
        "config": dataclasses.asdict(config),
        "architecture_name": "tabpfn_v2",
    }


def _train(model, head, criterion, steps):
    for parameter in model.parameters():
        if parameter.ndim == 2:
            torch.nn.init.xavier_uniform_(parameter)
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, PEAK_RATE, total_steps=steps + 1, pct_start=WARM_UP_SHARE
    )
    for step in range(steps):
        features = FEATURE_COUNTS[step % len(FEATURE_COUNTS)]
        loss = _loss_on_new_tasks(model, head, criterion, features)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM)
        optimiser.step()
        schedule.step()


def _loss_on_new_tasks(model, head, criterion, features):
    """The model sees the first rows' targets, and predicts the others'."""
    x, y = _linear_tasks(features)
    if head == "classifier":
        y = _cut_into_classes(y)
    logits = model(x, y[:CONTEXT_ROWS])
    hidden = y[CONTEXT_ROWS:]
    if head == "classifier":
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), hidden.flatten().long())
    return criterion(logits, hidden).mean()


def _linear_tasks(features):
    """x is rows × tasks × features, and y is rows × tasks, standardised."""
    x = torch.randn(ROWS_PER_TASK, TASKS_PER_STEP, features)
    slopes = torch.randn(TASKS_PER_STEP, features)
    is_relevant = torch.rand(TASKS_PER_STEP, features) < RELEVANT_FEATURE_SHARE
    signal = (x * slopes.where(is_relevant, 0)).sum(-1)

    noise_spread = MAX_NOISE_SPREAD * torch.rand(TASKS_PER_STEP)
    y = signal + noise_spread * torch.randn(signal.shape)
    y += BASE_NOISE_SPREAD * torch.randn(signal.shape)
    return x, (y - y.mean(0)) / y.std(0)


def _cut_into_classes(y):
    """A row's class is the number of its task's cuts that lie below it."""
    shape = (TASKS_PER_STEP, len(CUT_CHANCES))
    cuts = CUT_SPREAD * torch.randn(shape)
    is_used = torch.rand(shape) < torch.tensor(CUT_CHANCES)
    cuts = cuts.where(is_used, torch.inf)
    return torch.count_nonzero(y[..., None] > cuts, dim=-1).float()


if __name__ == "__main__":
    write_checkpoints(Path(__file__).with_name("weights"))
