"""`lewidi demo`."""

from typing import Annotated

from typer import Option

from lewidi_plugin.cli.options import MAX_PORT
from lewidi_plugin.cli.output import say


def demo(
    port: Annotated[
        int | None,
        Option(min=1, max=MAX_PORT, metavar="N", help="Label Studio's; a free one if not given."),
    ] = None,
) -> None:
    from lewidi_plugin.demo.session import run_demo

    try:
        run_demo(port)
    except KeyboardInterrupt:
        say("Stopped.")
