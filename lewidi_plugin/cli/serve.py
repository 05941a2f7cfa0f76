"""`lewidi serve`."""

from contextlib import suppress
from typing import Annotated

from typer import Option

from lewidi_plugin.cli.options import MAX_PORT
from lewidi_plugin.cli.session import environment
from lewidi_plugin.logs import configure_logging


def serve(
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any address but loopback needs BASIC_AUTH_PASS.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, Option(min=1, max=MAX_PORT, metavar="N", help="PORT, or 9090, if not given.")
    ] = None,
) -> None:
    from lewidi_plugin.server.app import run_server

    configure_logging(environment().log_level)
    with suppress(KeyboardInterrupt):
        run_server(environment(), host, port or environment().port)
