"""How the command line talks: stages as they finish, one message for an error, and the exit status."""

import logging
import os
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.status import Status
from rich.text import Text

from causynth.errors import CausynthError, HeldError, InputError
from causynth.text import printable

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
errors = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


class _StageLines(logging.Handler):
    def __init__(self, status: Status) -> None:
        super().__init__()
        self.status = status

    def emit(self, record: logging.LogRecord) -> None:
        if (seconds := getattr(record, "seconds", None)) is None:
            self.status.update(Text(record.getMessage()))
        else:
            console.print(
                Text.assemble(
                    ("✓ ", "green"), f"{record.getMessage():<16}", (f"{seconds:6.1f} s", "dim")
                )
            )


@contextmanager
def session(starting: str = "Starting") -> Iterator[None]:
    """Show progress instead of library noise, and turn an error into a message and an exit status."""
    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
    os.environ["PREFECT_LOGGING_INTERNAL_LEVEL"] = "CRITICAL"
    # Being terminated then unwinds like Ctrl-C, which stops any server that the command started.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    warnings.simplefilter("ignore")
    logging.getLogger("distributed").disabled = True
    status = console.status(starting)
    handler, loggers = (
        _StageLines(status),
        [logging.getLogger(name) for name in ("causynth_flows.progress", "causynth.progress")],
    )
    for logger in loggers:
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False
    try:
        with status:
            yield
    except CausynthError as error:
        say_error(str(error))
        raise typer.Exit(
            2 if isinstance(error, InputError) else 3 if isinstance(error, HeldError) else 1
        ) from None
    except typer.Exit:
        raise
    except Exception as error:
        # Outside a stage there is no private folder for the details, and they may quote a cell.
        say_error(
            f"causynth failed with {type(error).__name__}. Set CAUSYNTH_DEBUG=1 to see details, which may quote data."
        )
        if os.environ.get("CAUSYNTH_DEBUG"):
            raise
        raise typer.Exit(1) from None
    finally:
        for logger in loggers:
            logger.removeHandler(handler)


def say(text: str, style: str = "") -> None:
    console.print(_lines(text), style=style)


def say_error(text: str) -> None:
    errors.print(_lines(text), style="red")


def _lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
