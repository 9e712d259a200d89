"""An engine is a module with `Options`, the mechanisms `Number` and `Category`, and `fit`.

It may also have `prepare`, to fail early if something that it needs is absent.
"""

from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

from causynth.errors import check_choice, settings_errors

ENGINES = ("smooth", "boosted", "tabpfn", "dagaf")
TORCH_ENGINES = ("tabpfn", "dagaf")
"""Those that a flow sends to a worker with a GPU, if there is one."""


def load_engine(name: str) -> ModuleType:
    return import_module(f"{__name__}.{check_choice(name, ENGINES, 'engine')}")


def engine_options(name: str, options: Mapping[str, Any]) -> Any:
    engine = load_engine(name)
    with settings_errors(f'Options of the engine "{name}"'):
        return engine.Options(**options)


def prepare_engine(name: str, options: Mapping[str, Any]) -> None:
    """Only where it is to run, since another machine may lack its device or its weights."""
    engine = load_engine(name)
    if hasattr(engine, "prepare"):
        engine.prepare(engine_options(name, options))
