"""The discovery methods and options that the thesis's studies compare, by their labels."""

from itertools import product
from typing import Any, NamedTuple

from causynth.discovery import TORCH_METHODS

BASELINES = ("empty", "variance-sorting")
"""A method has learned something only if it beats these."""


class Variant(NamedTuple):
    method: str
    options: dict[str, Any]


def discovery_variants() -> dict[str, Variant]:
    """Every method with its defaults, and DAGAF's post-non-linear model."""
    methods = (*BASELINES, "pc", "auto", *TORCH_METHODS)
    variants = {method: Variant(method, {}) for method in methods}
    variants["dagaf, PNL"] = Variant("dagaf", {"model": "pnl"})
    return variants


def ablation_variants() -> dict[str, Variant]:
    """Tables 4.23 and 5.9, and DAGAF without its critic."""
    variants = {
        "empty": Variant("empty", {}),
        "dag-wgan-plus": Variant("dag-wgan-plus", {}),
        "dag-wgan-plus, no critic": Variant("dag-wgan-plus", {"adversarial": 0}),
        "dag-wgan-plus, no autoencoder": Variant("dag-wgan-plus", {"autoencoder": False}),
        "dag-wgan-plus, 6 steps": Variant("dag-wgan-plus", {"final_projection": True}),
        "dag-wgan-plus, no MMD": Variant("dag-wgan-plus", {"mmd": 0}),
        "dagaf": Variant("dagaf", {}),
        "dagaf, no critic": Variant("dagaf", {"adversarial": 0}),
        "dagaf, critic alone": Variant("dagaf", {"reconstruction": "none", "kl": 0, "mmd": 0}),
    }
    for loss, kl, mmd in product(("mse", "nll"), (0, 1), (0, 1)):
        label = f"dagaf, {loss.upper()}"
        if kl:
            label += " + KL"
        if mmd:
            label += " + MMD"
        # Least squares turns no edges, so for a fair comparison neither does the likelihood.
        options = {"reconstruction": loss, "kl": kl, "mmd": mmd, "turns": 0}
        variants[label] = Variant("dagaf", options)
    return variants


def sensitivity_variants() -> dict[str, Variant]:
    """Table 5.10: the thesis's settings for DAGAF, with one changed at a time."""
    baseline = {"learning_rate": 3e-3, "dropout": 0.5, "noise_size": 1, "batch_rows": 100}
    changes: dict[str, list[float]] = {
        "dropout": [0.0],
        "noise_size": [2, 5],
        "batch_rows": [500, 1_000],
        "learning_rate": [2e-4, 1e-3],
    }
    variants = {"empty": Variant("empty", {}), "dagaf, baseline": Variant("dagaf", baseline)}
    for option, values in changes.items():
        for value in values:
            changed = baseline | {option: value}
            variants[f"dagaf, {option} {value}"] = Variant("dagaf", changed)
    return variants
