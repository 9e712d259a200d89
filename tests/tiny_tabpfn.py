"""Checkpoints of the real TabPFN v2 architecture: tiny ones trained here on linear tasks, or untrained at any size."""

import dataclasses
import os
from pathlib import Path

import torch
from tabpfn.architectures.shared.bar_distribution import FullSupportBarDistribution
from tabpfn.architectures.tabpfn_v2 import TabPFNV2Config, get_architecture

TINY = {"emsize": 32, "nlayers": 2, "nhead": 2}
STEPS = 1_200


def write_checkpoints(folder: Path, size=TINY, buckets=64, steps=STEPS):
    folder.mkdir(parents=True, exist_ok=True)
    for head, classes in (("regressor", 0), ("classifier", 10)):
        if not (path := folder / f"{head}.ckpt").exists():
            torch.manual_seed(0)
            config = TabPFNV2Config(max_num_classes=classes, num_buckets=buckets, **size)
            model, bars = (
                get_architecture(config),
                FullSupportBarDistribution(torch.linspace(-4, 4, buckets + 1)),
            )
            _train(model, bars, classes, steps)
            state = model.state_dict() | {
                f"criterion.{key}": x for key, x in bars.state_dict().items() if not classes
            }
            saved = {
                "state_dict": state,
                "config": dataclasses.asdict(config),
                "architecture_name": "tabpfn_v2",
            }
            torch.save(saved, path.with_suffix(f".{os.getpid()}"))
            path.with_suffix(f".{os.getpid()}").rename(path)
    return folder


def _train(model, bars, classes, steps, rows=64, context=40, batch=12):
    for parameter in model.parameters():
        if parameter.ndim == 2:
            torch.nn.init.xavier_uniform_(parameter)
    optimiser = torch.optim.Adam(model.parameters(), 4e-3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 6e-3, total_steps=steps + 1, pct_start=0.1
    )
    for step in range(steps):
        x, y = _tasks(rows, batch, 2 + step % 3, classes)
        logits = model(x, y[:context])
        loss = (
            torch.nn.functional.cross_entropy(logits.flatten(0, 1), y[context:].flatten().long())
            if classes
            else bars(logits, y[context:]).mean()
        )
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()


def _tasks(rows, batch, features, classes):
    x = torch.randn(rows, batch, features)
    weights = torch.randn(batch, features) * (torch.rand(batch, features) < 0.6)
    y = (
        (x * weights).sum(-1)
        + torch.rand(batch) * 0.6 * torch.randn(rows, batch)
        + 0.05 * torch.randn(rows, batch)
    )
    y = (y - y.mean(0)) / y.std(0)
    if not classes:
        return x, y
    cuts = (torch.randn(batch, 3) * 1.1).where(
        torch.rand(batch, 3) < torch.tensor([1, 0.3, 0.15]), torch.inf
    )
    return x, (y[..., None] > cuts).sum(-1).float()
