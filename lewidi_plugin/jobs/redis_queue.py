"""The job runner for `REDIS_URL`: an RQ queue and its worker."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from redis import Redis, RedisError
from rq import Queue, SimpleWorker
from rq.serializers import JSONSerializer

from lewidi_plugin.errors import InputError, LewidiError
from lewidi_plugin.settings import Environment

QUEUE = "lewidi"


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
                    "lewidi_plugin.jobs.job.run",
                    project,
                    job_id=prefix + secrets.token_hex(4),
                    job_timeout=-1,
                    result_ttl=0,
                    failure_ttl=24 * 3600,
                )

    def work(self) -> None:
        """Run jobs in this process, which keeps models loaded between them."""
        with _reaching_redis():
            worker = SimpleWorker([self._queue], connection=self._redis, serializer=JSONSerializer)
            worker.work(logging_level="WARNING")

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
