"""Reading what a job names. A password is fetched here, so that no parameter, log or manifest holds it."""

import os
from collections.abc import Iterable
from typing import Any

from causynth.errors import InputError
from causynth.graph.files import read_graph
from causynth.graph.graph import CausalGraph
from causynth.reading.ingestion import Ingested, ingest
from causynth.records import Name
from causynth_tasks.settings import RunSettings, Source


def read_input(settings: RunSettings) -> Ingested:
    return ingest(settings.input, settings.read, settings, _database_password(settings))


def read_given_graph(settings: RunSettings, columns: Iterable[Name]) -> CausalGraph | None:
    return read_graph(settings.graph, list(columns)) if settings.graph else None


def _database_password(source: Source) -> str | None:
    if source.password_block:
        from prefect.blocks.system import Secret

        try:
            block: Any = Secret.load(source.password_block, _sync=True)  # type: ignore[call-arg]
        except ValueError:
            raise InputError("password_block: Prefect has no Secret block of that name.") from None
        return str(block.get())
    if source.password_env and source.password_env not in os.environ:
        raise InputError("password_env: no environment variable of that name is set.")
    return os.environ[source.password_env] if source.password_env else None
