"""Finding TabPFN's weights: in a folder, in tabpfn's cache, or on the model hub."""

from pathlib import Path
from typing import Literal

from huggingface_hub import constants, hf_hub_download
from tabpfn.model_loading import ModelSource, get_cache_dir

from causynth.errors import InputError

constants.HF_HUB_DISABLE_TELEMETRY = True

Head = Literal["regressor", "classifier"]

VERSIONS = {
    "v2": (ModelSource.get_regressor_v2, ModelSource.get_classifier_v2),
    "v2.5": (ModelSource.get_regressor_v2_5, ModelSource.get_classifier_v2_5),
    "v2.6": (ModelSource.get_regressor_v2_6, ModelSource.get_classifier_v2_6),
    "v3": (ModelSource.get_regressor_v3, ModelSource.get_classifier_v3),
    "v3.5": (ModelSource.get_v3_5, ModelSource.get_v3_5),
}


def find_weights(weights: str, head: Head) -> Path:
    """`weights` is a version or a folder. Given a path that does not exist, tabpfn would start a download."""
    if weights not in VERSIONS:
        files = sorted(
            path
            for path in Path(weights).expanduser().glob("*")
            if path.suffix in (".ckpt", ".safetensors")
        )
        found = [path for path in files if head in path.name] or [
            path for path in files if "v3.5" in path.name
        ]
        if len(found) != 1:
            raise InputError(
                f'engine_options.weights: "{weights}" must be one of {", ".join(VERSIONS)}, or a folder with '
                f'exactly one checkpoint that has "{head}" in its name.'
            )
        return found[0]
    source = VERSIONS[weights][head == "classifier"]()
    path = get_cache_dir() / source.default_filename
    try:
        return (
            path
            if path.exists()
            else Path(hf_hub_download(source.repo_id, path.name, local_dir=path.parent))
        )
    except OSError:
        raise InputError(
            f"TabPFN's {weights} weights are not in {path.parent}, and could not be downloaded. Fetch {path.name} from "
            f"https://huggingface.co/{source.repo_id} into that folder, or name another as engine_options.weights. "
            "Versions after v2 need a Hugging Face login that has accepted their non-commercial licence."
        ) from None
