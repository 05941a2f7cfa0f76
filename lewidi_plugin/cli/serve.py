"""`lewidi serve` and `lewidi worker`."""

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
    """Run the backend that keeps connected projects up to date."""
    from lewidi_plugin.server.app import run_server

    configure_logging(environment().log_level)
    with suppress(KeyboardInterrupt):
        run_server(environment(), host, port or environment().port)


def worker() -> None:
    """Run the jobs that `lewidi serve` queues on Redis."""
    from lewidi_plugin.server.backend import check_setup
    from lewidi_plugin.store.schedule import Job
    from lewidi_plugin.workers.child import yield_to_the_server
    from lewidi_plugin.workers.redis_queue import RedisRunner

    configure_logging(environment().log_level)
    runner = RedisRunner(environment())
    check_setup(environment())
    yield_to_the_server(Job.SYNC)
    with suppress(KeyboardInterrupt):
        runner.work()
