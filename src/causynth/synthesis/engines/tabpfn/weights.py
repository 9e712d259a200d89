"""Finding TabPFN's weights: in a folder, in tabpfn's cache, or on the model hub."""

import os
from functools import cache
from pathlib import Path
from typing import Literal

import torch
from huggingface_hub import constants
from tabpfn import ModelSpecs
from tabpfn.base import initialize_tabpfn_model
from tabpfn.constants import ModelVersion
from tabpfn.model_loading import ModelSource, download_model, get_cache_dir

from causynth.errors import InputError

constants.HF_HUB_DISABLE_TELEMETRY = True
os.environ.setdefault("TABPFN_NO_BROWSER", "1")  # A worker has nobody to log in.

Head = Literal["regressor", "classifier"]

VERSIONS = {
    "v2": {
        "regressor": ModelSource.get_regressor_v2,
        "classifier": ModelSource.get_classifier_v2,
    },
    "v2.5": {
        "regressor": ModelSource.get_regressor_v2_5,
        "classifier": ModelSource.get_classifier_v2_5,
    },
    "v2.6": {
        "regressor": ModelSource.get_regressor_v2_6,
        "classifier": ModelSource.get_classifier_v2_6,
    },
    "v3": {
        "regressor": ModelSource.get_regressor_v3,
        "classifier": ModelSource.get_classifier_v3,
    },
    "v3.5": {
        "regressor": ModelSource.get_v3_5,
        "classifier": ModelSource.get_v3_5,
    },
}
"""Where each version's heads are published."""
CHECKPOINT_SUFFIXES = (".ckpt", ".safetensors")


def find_weights(weights: str, head: Head) -> Path:
    """The checkpoint of one head. `weights` is a version or a folder.

    The path always exists. Given one that does not, tabpfn would start a download of its own.
    """
    if weights in VERSIONS:
        return _published_checkpoint(weights, head)
    return _checkpoint_in_folder(weights, head)


@cache
def shared_network(checkpoint: Path, head: Head, device: torch.device) -> ModelSpecs:
    """One copy for all estimators. Given the path, each would load its own."""
    (model,), (config,), criterion, inference = initialize_tabpfn_model(
        checkpoint, head, devices=[device]
    )
    return ModelSpecs(model, config, inference, criterion)


def _published_checkpoint(version: str, head: Head) -> Path:
    """From tabpfn's cache, into which it is downloaded if need be."""
    source = VERSIONS[version][head]()
    path = get_cache_dir() / source.default_filename
    if path.exists():
        return path
    # This route asks for the licence, where a version has one to accept.
    if (
        download_model(path, version=ModelVersion(version), which=head, model_name=path.name)
        == "ok"
    ):
        return path
    raise InputError(
        f"TabPFN's {version} weights are not in {path.parent}, and could not be downloaded. "
        f"Fetch {path.name} from https://huggingface.co/{source.repo_id} into that folder, "
        "or name another as engine_options.weights. For versions after v2, accept Prior Labs' "
        "non-commercial licence, and set TABPFN_TOKEN."
    )


def _checkpoint_in_folder(folder: str, head: Head) -> Path:
    files = Path(folder).expanduser().glob("*")
    checkpoints = [path for path in files if path.suffix in CHECKPOINT_SUFFIXES]
    found = [path for path in checkpoints if head in path.name]
    if not found:
        # In this version one checkpoint holds both heads.
        found = [path for path in checkpoints if "v3.5" in path.name]
    if len(found) != 1:
        raise InputError(
            f'engine_options.weights: "{folder}" must be one of {", ".join(VERSIONS)}, '
            f'or a folder with exactly one checkpoint that has "{head}" in its name.'
        )
    return found[0]
