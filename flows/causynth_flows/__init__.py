"""causynth's Prefect flows."""

from typing import TYPE_CHECKING

import causynth_tasks  # noqa: F401  (turns telemetry off before Prefect loads)
from causynth.lazy import lazy_exports

if TYPE_CHECKING:
    from causynth_flows.job import Job
    from causynth_flows.synthesis import discover_graph, synthesize
    from causynth_tasks.release import Release

__all__ = ["Job", "Release", "discover_graph", "synthesize"]

__getattr__ = lazy_exports(
    __name__,
    {
        "Job": "causynth_flows.job",
        "Release": "causynth_tasks.release",
        "discover_graph": "causynth_flows.synthesis",
        "synthesize": "causynth_flows.synthesis",
    },
)
