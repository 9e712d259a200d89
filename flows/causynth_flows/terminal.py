"""How the command line talks: stages as they finish, one message for an error, an exit status."""

import logging
import os
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.status import Status
from rich.text import Text

from causynth.errors import CausynthError, HeldError, InputError, full_disk
from causynth.text import printable

EXIT_FAILED = 1
EXIT_BAD_INPUT = 2
EXIT_HELD = 3
EXIT_INTERRUPTED = 130
MAX_STOP_SECONDS = 5

PROGRESS_LOGGERS = ("causynth_flows.progress", "causynth.progress")

# Text is shown as it is, since a column's name may look like markup.
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
error_console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


@contextmanager
def session(starting: str = "Starting") -> Iterator[None]:
    """Show progress instead of library noise. Turn an error into a message and an exit status."""
    _silence_libraries()
    # It is only ever used on one thread, and its idle ones would spin beside the work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Being terminated then unwinds like Ctrl-C, which stops any server that the command started.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _showing_progress(starting):
            yield
    except CausynthError as error:
        say_error(str(error))
        raise typer.Exit(_exit_status(error)) from None
    except typer.Exit:
        raise
    except Exception as error:
        if cause := full_disk(error):
            say_error(str(cause))
            raise typer.Exit(EXIT_FAILED) from None
        # Outside a stage there is no private folder for the details, and they may quote a cell.
        say_error(
            f"causynth failed with {type(error).__name__}. "
            "Set CAUSYNTH_DEBUG=1 to see details, which may quote data."
        )
        if os.environ.get("CAUSYNTH_DEBUG"):
            raise
        raise typer.Exit(EXIT_FAILED) from None


@contextmanager
def stopping_promptly() -> Iterator[None]:
    """On Ctrl-C the run gets a few seconds to tell its server, whatever its threads are doing."""
    interrupted = threading.Event()

    def leave() -> None:
        console.show_cursor()
        say_error("Stopped. The same command takes up the work that was finished.")
        os._exit(EXIT_INTERRUPTED)

    def interrupt(number: int, frame: object) -> None:
        interrupted.set()
        timer = threading.Timer(MAX_STOP_SECONDS, leave)
        timer.daemon = True
        timer.start()
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    try:
        yield
    except BaseException as error:
        # The library in which the interrupt lands may wrap it in an error of its own.
        if interrupted.is_set() or isinstance(error, KeyboardInterrupt):
            leave()
        raise


def say(text: str, style: str = "") -> None:
    console.print(_printable_lines(text), style=style)


def say_error(text: str) -> None:
    error_console.print(_printable_lines(text), style="red")


class _ProgressHandler(logging.Handler):
    """A finished stage, whose record has `seconds`, gets a line, and so does a warning."""

    def __init__(self, spinner: Status) -> None:
        super().__init__()
        self.spinner = spinner

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        seconds = getattr(record, "seconds", None)
        if record.levelno > logging.INFO:
            say(f"  {message}", "yellow")
            return
        if seconds is None:
            self.spinner.update(Text(message))
            return
        tick = ("✓ ", "green")
        duration = (f"{seconds:6.1f} s", "dim")
        console.print(Text.assemble(tick, f"{message:<16}", duration))


@contextmanager
def _showing_progress(starting: str) -> Iterator[None]:
    spinner = console.status(starting)
    handler = _ProgressHandler(spinner)
    loggers = [logging.getLogger(name) for name in PROGRESS_LOGGERS]
    for logger in loggers:
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False
    try:
        with spinner:
            yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)


def _silence_libraries() -> None:
    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
    os.environ["PREFECT_LOGGING_INTERNAL_LEVEL"] = "CRITICAL"
    warnings.simplefilter("ignore")
    logging.getLogger("distributed").disabled = True
    # After a failure, abandoned tasks log while the process ends, and Prefect cannot send that.
    logging.raiseExceptions = False


def _exit_status(error: CausynthError) -> int:
    if isinstance(error, InputError):
        return EXIT_BAD_INPUT
    if isinstance(error, HeldError):
        return EXIT_HELD
    return EXIT_FAILED


def _printable_lines(text: str) -> str:
    lines = [printable(line) for line in text.split("\n")]
    return "\n".join(lines)
