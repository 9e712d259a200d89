"""Reading what a job names.

A password is fetched here, so that no parameter, log or manifest holds it.
"""

import os
from collections.abc import Iterable
from typing import Any

from causynth.errors import InputError
from causynth.graph.files import read_graph
from causynth.graph.graph import CausalGraph
from causynth.reading.ingestion import Ingested, ingest
from causynth.records import Name
from causynth_tasks.settings import RunSettings, SourceSettings


def read_input(settings: RunSettings) -> Ingested:
    password = _database_password(settings)
    return ingest(settings.input, settings.read, settings, password)


def read_linked(settings: RunSettings, main: Ingested) -> dict[str, Ingested]:
    """Tables that were sampled apart would not join, so each must be read whole."""
    password = _database_password(settings) if settings.linked else None
    tables = {
        name: ingest(source.input, source.read, settings.of_linked(name), password)
        for name, source in settings.linked.items()
    }
    if tables and any(len(each.frame) < each.total_rows for each in (main, *tables.values())):
        raise InputError(
            'linked: a table is too long to be read whole. Raise its "max_rows" under "read", or '
            "take the same people from every table first."
        )
    return tables


def read_user_graph(settings: RunSettings, columns: Iterable[Name]) -> CausalGraph | None:
    """The graph in the file that the job names, if it names one."""
    if not settings.graph:
        return None
    return read_graph(settings.graph, list(columns))


def _database_password(source: SourceSettings) -> str | None:
    if source.password_block:
        return _password_in_block(source.password_block)
    if source.password_env:
        return _password_in_environment(source.password_env)
    return None


def _password_in_block(name: str) -> str:
    from prefect.blocks.system import Secret  # Commands that run no flow start without Prefect.

    try:
        block: Any = Secret.load(name, _sync=True)  # type: ignore[call-arg]
    except ValueError:
        raise InputError("password_block: Prefect has no Secret block of that name.") from None
    return str(block.get())


def _password_in_environment(name: str) -> str:
    if name not in os.environ:
        raise InputError("password_env: no environment variable of that name is set.")
    return os.environ[name]
