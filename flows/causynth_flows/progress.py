"""A flow's progress by stage, for the Prefect UI and for whoever listens to this module's log."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.logging import get_run_logger

from causynth.errors import HeldError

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
        self._show(name)
        try:
            yield
        except BaseException as error:
            self._show(
                "Held by the gate" if isinstance(error, HeldError) else f"Stopped in: {name}"
            )
            raise
        logger.info(name, extra={"seconds": time.monotonic() - started})
        self.finished_stages += 1
        if self.finished_stages == self.stages:
            self._show("Finished")

    def notify(self, notices: list[str]) -> None:
        """In the terminal, and in the run's log."""
        for notice in notices:
            logger.warning(notice)
            get_run_logger().warning(notice)

    def finish(self, description: str) -> None:
        """End early, with nothing left to do."""
        self.finished_stages = self.stages
        self._show(description)

    def _show(self, description: str) -> None:
        percent = 100 * self.finished_stages / self.stages
        update_progress_artifact(self.artifact_id, percent, description=description)
