"""Where torch computes."""

import torch

from causynth.errors import InputError


def torch_device(name: str) -> torch.device:
    """`auto` is CUDA when it is present."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError('The device "cuda" was asked for, but torch finds no GPU here.')
    return torch.device(name)
