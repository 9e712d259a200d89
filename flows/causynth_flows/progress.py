"""A flow's progress by stage, for the Prefect UI and for whoever listens to this module's logger."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect.artifacts import create_progress_artifact, update_progress_artifact

logger = logging.getLogger(__name__)


class Progress:
    def __init__(self, stages: int) -> None:
        self.stages = stages
        self.done = 0
        self.artifact: Any = create_progress_artifact(0.0, description="Starting")

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.monotonic()
        logger.info(name)
        yield
        self.done += 1
        logger.info(name, extra={"seconds": time.monotonic() - started})
        update_progress_artifact(
            self.artifact, 100 * self.done / self.stages, description=f"Finished: {name}"
        )

    def finish(self, description: str) -> None:
        """End early, with nothing left to do."""
        update_progress_artifact(self.artifact, 100, description=description)
