"""A flow's progress by stage, for the Prefect UI and for whoever listens to this module's log."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.logging import get_run_logger

logger = logging.getLogger(__name__)


class Progress:
    def __init__(self, stages: int) -> None:
        self.stages = stages
        self.finished_stages = 0
        self.artifact_id: Any = create_progress_artifact(0.0, description="Starting")

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Log the name when the stage begins, and again with its `seconds` when it has finished."""
        started = time.monotonic()
        logger.info(name)
        yield
        logger.info(name, extra={"seconds": time.monotonic() - started})
        self.finished_stages += 1
        percent = 100 * self.finished_stages / self.stages
        update_progress_artifact(self.artifact_id, percent, description=f"Finished: {name}")

    def notify(self, notices: list[str]) -> None:
        """In the terminal, and in the run's log."""
        for notice in notices:
            logger.warning(notice)
            get_run_logger().warning(notice)

    def finish(self, description: str) -> None:
        """End early, with nothing left to do."""
        update_progress_artifact(self.artifact_id, 100, description=description)
