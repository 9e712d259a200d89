"""A job: the YAML file, and the parameter that an ETL gives the flow."""

import re
from functools import partial
from itertools import product
from os import fspath
from pathlib import Path
from typing import Any, Self, TypeVar

import yaml
from pydantic import Field, model_validator

from causynth.credentials import holds_secret
from causynth.errors import InputError, settings_errors
from causynth.profiling.cells import TypedTable
from causynth.reading.ingestion import column_names
from causynth.settings import Settings
from causynth.storage import Url, absolute, is_local, read_text
from causynth_tasks.settings import RunSettings
from causynth_tasks.sources import read_input, read_user_graph

_URL_SETTINGS = ("input", "out", "graph", "expectations", "table", "data")
"""The settings of a job or a study that hold a path or a URL."""
MAX_PREREAD_BYTES = 1_000_000
"""Such a file is read in about a second."""

S = TypeVar("S", bound=Settings)


class Compute(Settings):
    dask_address: str | None = Field(
        None,
        description="The scheduler of an existing Dask cluster. "
        "By default, that in CAUSYNTH_DASK_ADDRESS.",
    )
    workers: int | None = Field(
        None, ge=1, description="Local workers. By default, one for each core, up to 8."
    )
    gpu: bool | None = Field(
        None, description="Whether torch work needs a GPU. By default it uses one if there is one."
    )


class FlowParameter(Settings):
    """Settings that Prefect stores."""

    @model_validator(mode="after")
    def _no_secrets(self) -> Self:
        urls = [(name, getattr(self, name, None)) for name in _URL_SETTINGS]
        urls += [(name, source.input) for name, source in getattr(self, "linked", {}).items()]
        for name, url in urls:
            if url and re.search(r"[\x00-\x1f]", url):
                raise ValueError(f'"{name}" has a line break or another hidden character in it')
            if url and holds_secret(url):
                raise ValueError(
                    f'the URL of "{name}" holds a password, token or key, which Prefect would '
                    'store. Use "password_env" or "password_block" for a database, and the '
                    "environment for a store"
                )
        return self


class Job(RunSettings, FlowParameter):
    out: str = Field(
        description="The folder or s3:// prefix under which release/ and private/ are written."
    )
    compute: Compute = Field(Compute(), description="Where repetitions and large samples run.")


def read_job(url: Url | None, **overrides: Any) -> Job:
    """The job in a file, overridden by the command line's options."""
    table = overrides.get("input")
    if str(table).lower().endswith((".yaml", ".yml")):
        raise InputError(f"{table} is a job file, not a table. Give it as --config.")
    if url is None and table is None:
        raise InputError("Give the table as INPUT, or a job file as --config.")
    if url is None and overrides.get("out") is None:
        raise InputError("Give the folder to write under as --out, or a job file as --config.")
    return read_settings(Job, url, **overrides)


def read_settings(kind: type[S], url: Url | None, **overrides: Any) -> S:
    """The settings in a YAML file, if one is given, under the overrides that are not None."""
    from_file = _read_yaml(url) if url else {}
    chosen = {name: value for name, value in overrides.items() if value is not None}
    with settings_errors(fspath(url) if url else "Settings"):
        return kind(**_with_chosen(from_file, chosen))


def job_of_run(kind: type[S], job: S | None, job_file: str, **form: Any) -> S:
    """A flow run's job: the file, overridden by what `job` sets, and then by the filled fields.

    So whatever a form leaves empty stays as the file has it.
    """
    job_file = job_file.strip()
    filled = _filled_fields(form)
    if job and filled:
        filled = _without_inherited(filled)
    if job and not job_file and not filled:
        return job

    if holds_secret(job_file):
        raise InputError(
            "The job file's URL holds a password, token or key. Put it in the environment."
        )
    settings = _read_yaml(job_file) if job_file else {}
    if job:
        settings = _overridden(settings, job.model_dump(exclude_unset=True))
    with settings_errors(job_file or 'This run has no "job_file"'):
        return kind(**_with_chosen(settings, filled))


def preflight(job: Job) -> None:
    """Refuse what the header or a small file shows to be wrong, without waiting for a server."""
    if job.read.query:
        return
    columns = column_names(job.input, job.read)
    faults = []
    for check in (job.on_columns, partial(read_user_graph, job)):
        try:
            check(columns)
        except InputError as fault:
            faults.append(str(fault))
    if faults:
        raise InputError("\n".join(faults))
    path = Path(absolute(job.input))
    if is_local(job.input) and path.is_file() and path.stat().st_size <= MAX_PREREAD_BYTES:
        typed = TypedTable.of(read_input(job).frame, job)
        typed.refuse_unread_measurements(job.cluster_on(typed.cells))


def _with_chosen(settings: dict[str, Any], chosen: dict[str, Any]) -> dict[str, Any]:
    """A chosen number of rows, or of people, replaces either."""
    amounts = {"rows", "people"}
    replaced = amounts if amounts.intersection(chosen) else set()
    return {name: value for name, value in settings.items() if name not in replaced} | chosen


def _filled_fields(form: dict[str, Any]) -> dict[str, Any]:
    """A field is empty if it is blank, 0 or false."""
    filled = {}
    for name, typed in form.items():
        value = typed.strip() if isinstance(typed, str) else typed
        if value:
            filled[name] = value
    return filled


def _without_inherited(filled: dict[str, Any]) -> dict[str, Any]:
    """A caller's own job comes before the fields that the run inherits from its deployment."""
    deployed = _deployed_parameters()
    if "job" in deployed:
        return filled  # The job may be inherited too.
    return {name: value for name, value in filled.items() if value != deployed.get(name)}


def _deployed_parameters() -> dict[str, Any]:
    """The defaults of this run's deployment. `prefect.runtime` gives only the run's own values."""
    from prefect.client.orchestration import get_client
    from prefect.runtime import deployment

    if deployment.id is None:
        return {}
    return get_client(sync_client=True).read_deployment(deployment.id).parameters


def _overridden(settings: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """A section, such as `gate`, keeps the settings that its override does not name."""
    merged = dict(settings)
    for name, value in overrides.items():
        earlier = settings.get(name)
        is_section = isinstance(value, dict) and isinstance(earlier, dict)
        merged[name] = earlier | value if is_section else value
    return merged


def _read_yaml(url: Url) -> dict[str, Any]:
    """The settings in a file. Relative paths in it start at its own folder."""
    try:
        settings = yaml.safe_load(read_text(url)) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{url} line {line} is not valid YAML. Check its indentation and quotes."
        ) from None
    if not isinstance(settings, dict) or not all(isinstance(key, str) for key in settings):
        raise InputError(f'{url} must hold settings, one "name: value" on each line.')

    folder, slash, _ = fspath(url).rpartition("/")
    linked = settings.get("linked")
    sections = [settings, *linked.values()] if isinstance(linked, dict) else [settings]
    for section, name in product(sections, _URL_SETTINGS):
        path = section.get(name) if isinstance(section, dict) else None
        if isinstance(path, str) and is_relative_path(path):
            section[name] = folder + slash + path
    return settings


def is_relative_path(url: str) -> bool:
    if "://" in url:
        return False
    return not Path(url).expanduser().is_absolute()
