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


def load_engine(name: str) -> ModuleType:
    return import_module(f"{__name__}.{check_choice(name, ENGINES, 'engine')}")


def engine_options(name: str, given: Mapping[str, Any]) -> Any:
    engine = load_engine(name)
    with settings_errors(f'Options of the engine "{name}"'):
        options = engine.Options(**given)
    if hasattr(engine, "prepare"):
        engine.prepare(options)
    return options
