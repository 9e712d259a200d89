"""Running a flow from a process that ends right after it."""

from collections.abc import Iterator
from contextlib import contextmanager

from causynth.errors import CausynthError
from causynth.graph.files import read_graph
from causynth.table.reading import column_names
from causynth_flows.job import Job


def preflight(job: Job) -> None:
    """Refuse what the header already shows to be wrong, before waiting for a server to start."""
    if not job.read.query:
        columns = column_names(job.input, job.read)
        job.on_columns(columns)
        if job.graph:
            read_graph(job.graph, columns)


@contextmanager
def prefect_server() -> Iterator[None]:
    """Reach the configured server or start a temporary one, and let it record everything before leaving."""
    from prefect.client.orchestration import get_client
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    with get_client(sync_client=True) as client:
        if client.api_healthcheck() is not None:
            raise CausynthError(f"No Prefect server answers at {client.api_url}. Start it, or unset PREFECT_API_URL.")
        try:
            yield
        finally:
            EventsWorker.drain_all()
            APILogWorker.drain_all()
