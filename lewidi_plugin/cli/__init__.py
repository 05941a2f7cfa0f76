"""The command line. Commands import what they need when they run, so that it starts at once."""

import atexit
import gc
import io
import os
import signal
import sys
from typing import Annotated

import typer

from lewidi_plugin.cli.help import CommandsByStep
from lewidi_plugin.cli.output import chosen_command, say
from lewidi_plugin.errors import AmbiguousError, InputError, LewidiError
from lewidi_plugin.logs import configure_logging

BAD_INPUT_STATUS = 2
FAILURE_STATUS = 1

_OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(
    cls=CommandsByStep,
    help="Measure how annotators disagree in Label Studio, and keep every group's voice in the "
    "labels. For a command's options, run `lewidi COMMAND --help`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"lewidi {version('lewidi')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    if "--help" not in sys.argv:
        from lewidi_plugin.environment import Environment

        configure_logging(Environment.read().log_level, "%(message)s")


def main() -> None:
    # Imports make objects by the hundred thousand, and looking for cycles among them finds none.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Nor is a last search on the way out of any use.
    atexit.register(gc.freeze)
    for setting in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS"):
        os.environ.setdefault(setting, "1")
    # Arrow's own allocator would keep what reading a table has freed from the analysis.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Being told to stop is treated as Ctrl-C, so that child processes and partial files go too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run_until_all_is_clear()
    except MemoryError:
        say("lewidi: There is not enough memory. Split the source, or choose one --control.")
        sys.exit(FAILURE_STATUS)
    except LewidiError as error:
        say(f"lewidi: {error}")
        sys.exit(BAD_INPUT_STATUS if isinstance(error, InputError) else FAILURE_STATUS)


def _run_until_all_is_clear() -> None:
    while True:
        try:
            app()
        except AmbiguousError as error:
            sys.argv[1:] = chosen_command(error, sys.argv[1:])
