"""`lewidi worker`."""

from contextlib import suppress

from lewidi_plugin.cli.session import environment
from lewidi_plugin.logs import configure_logging


def worker() -> None:
    from lewidi_plugin.server.backend import check_setup
    from lewidi_plugin.workers.child import yield_to_the_server
    from lewidi_plugin.workers.redis_queue import RedisRunner

    configure_logging(environment().log_level)
    runner = RedisRunner(environment())
    check_setup(environment())
    yield_to_the_server()
    with suppress(KeyboardInterrupt):
        runner.work()
