"""The job runner for `REDIS_URL`: an RQ queue and its worker."""

import secrets
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import Redis, RedisError
from rq import Queue, SimpleWorker
from rq.job import Job
from rq.serializers import JSONSerializer

from lewidi_plugin.errors import InputError, LewidiError
from lewidi_plugin.logs import warn_once
from lewidi_plugin.settings import Environment

QUEUE = "lewidi"
#: What a sync is called in Redis. Queued jobs outlive an upgrade, so this is no module's path.
SYNC_FUNCTION = "lewidi_plugin.jobs.job.run"
#: How often an idle worker shows that it is alive.
HEARTBEAT_SECONDS = 30


class _Job(Job):
    @property
    def func(self) -> object:
        from lewidi_plugin.workers.jobs import run

        return {SYNC_FUNCTION: run}[self.func_name or ""]


class _Worker(SimpleWorker):
    told_to_stop = False
    max_connection_wait_time = 5.0

    def handle_warm_shutdown_request(self) -> None:
        self.told_to_stop = True


class RedisRunner:
    def __init__(self, environment: Environment) -> None:
        self._redis = _connect(environment)
        self._queue = Queue(QUEUE, connection=self._redis, serializer=JSONSerializer)

    def submit(self, project: int) -> None:
        # Not RQ's unique ids: a killed worker's would stay taken. The project's lock keeps two
        # running jobs apart, so it is enough to look at those that wait.
        prefix = f"sync-{project}-"
        with _reaching_redis():
            if not any(job.startswith(prefix) for job in self._queue.job_ids):
                self._queue.enqueue(
                    SYNC_FUNCTION,
                    project,
                    job_id=prefix + secrets.token_hex(4),
                    job_timeout=-1,
                    result_ttl=0,
                    failure_ttl=24 * 3600,
                )

    def work(self) -> None:
        """Run jobs in this process, which keeps models loaded between them, until told to stop."""
        while True:
            with suppress(RedisError):
                worker = _Worker(
                    [self._queue],
                    connection=self._redis,
                    serializer=JSONSerializer,
                    job_class=_Job,
                    worker_ttl=HEARTBEAT_SECONDS,
                )
                try:
                    worker.work(logging_level="WARNING")
                finally:
                    # RQ leaves its handlers behind, and they only work while it does.
                    for number in (signal.SIGINT, signal.SIGTERM):
                        signal.signal(number, signal.default_int_handler)
                    if worker.told_to_stop:
                        raise KeyboardInterrupt
            # RQ's worker ends when Redis goes away at the wrong moment.
            warn_once("worker", "The worker lost Redis, and keeps trying to reach it.")
            time.sleep(2)

    def workers(self) -> int:
        with _reaching_redis():
            return len(SimpleWorker.all(queue=self._queue, serializer=JSONSerializer))

    def close(self) -> None:
        self._redis.close()


def _connect(environment: Environment) -> Redis:
    if environment.redis_url is None:
        raise InputError("Set REDIS_URL. Without Redis, `lewidi serve` runs the jobs itself.")
    try:
        redis = Redis.from_url(environment.redis_url.get_secret_value(), socket_connect_timeout=5)
    except ValueError:
        raise InputError("Set REDIS_URL to an address such as redis://localhost:6379.") from None
    with _reaching_redis():
        redis.ping()
    return redis


@contextmanager
def _reaching_redis() -> Iterator[None]:
    try:
        yield
    except RedisError as error:
        raise LewidiError(
            f"Cannot use Redis ({type(error).__name__}). Start it, or correct REDIS_URL."
        ) from None
