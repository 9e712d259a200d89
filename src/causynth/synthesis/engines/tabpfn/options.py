"""The settings of the TabPFN engine."""

from typing import Literal

from pydantic import Field

from causynth.devices import torch_device
from causynth.settings import Settings

GPU_CONTEXT_ROWS = 10_000
"""The largest table that TabPFN v2 is made for."""
CPU_CONTEXT_ROWS = 1_000
"""Attention's time is quadratic in the context's rows, which a CPU feels much sooner."""


class Options(Settings):
    weights: str = Field(
        "v2", description="A version on the model hub, or a folder with the two checkpoints."
    )
    estimators: int = Field(3, ge=1)
    permutations: int = Field(
        3, ge=1, description="Orders of the parents over which predictions are averaged."
    )
    temperature: float = Field(
        1.0, gt=0, description="Under 1 narrows the predicted distributions."
    )
    context_rows: int | None = Field(
        None, ge=10, le=100_000, description="By default 1,000, or 10,000 on a GPU."
    )
    batch_rows: int = Field(2_000, ge=1, description="Rows predicted at a time.")
    device: Literal["auto", "cpu", "cuda"] = "auto"

    @property
    def max_context_rows(self) -> int:
        if self.context_rows:
            return self.context_rows
        is_on_gpu = torch_device(self.device).type == "cuda"
        return GPU_CONTEXT_ROWS if is_on_gpu else CPU_CONTEXT_ROWS
