"""The job runner for `REDIS_URL`, and the worker at its other end.

A worker runs syncs itself, from an RQ queue. It hands training to a child process, so that even
a single worker never lets a slow model delay results.
"""

import secrets
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import rq
from redis import Redis, RedisError
from rq import worker_registration
from rq.serializers import JSONSerializer

from lewidi_plugin.errors import InputError, LewidiError
from lewidi_plugin.logs import log, warn_once
from lewidi_plugin.settings import Environment
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.workers.child import JobProcess

SYNC_QUEUE = "lewidi"
#: What a sync is called in Redis. Queued jobs outlive an upgrade, so this is no module's path.
SYNC_FUNCTION = "lewidi_plugin.jobs.job.run"
#: A sorted set of the projects that wait for training, by the time at which they began to.
TRAINING_QUEUE = "lewidi:training"

#: How often an idle worker shows that it is alive.
HEARTBEAT_SECONDS = 30
RECONNECT_SECONDS = 2
KEEP_FAILED_JOB_SECONDS = 24 * 3600


class _SyncJob(rq.job.Job):
    @property
    def func(self) -> Callable[[int], None]:
        from lewidi_plugin.workers.jobs import run_job

        if self.func_name != SYNC_FUNCTION:
            raise LewidiError(f"The job {self.func_name} is a newer lewidi's. Upgrade this worker.")
        return partial(run_job, Job.SYNC)


class _Worker(rq.SimpleWorker):
    """It runs jobs in its own process, which keeps models loaded between them."""

    told_to_stop = False
    max_connection_wait_time = 5.0

    def handle_warm_shutdown_request(self) -> None:
        self.told_to_stop = True

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        super().heartbeat(timeout, pipeline)
        # RQ lists a worker once, and a Redis that restarts empty forgets it.
        worker_registration.register(self, pipeline)


class RedisRunner:
    def __init__(self, environment: Environment) -> None:
        self._redis = _connect(environment)
        self._syncs = rq.Queue(SYNC_QUEUE, connection=self._redis, serializer=JSONSerializer)

    def submit(self, job: Job, project: int) -> None:
        with _reaching_redis():
            if job is Job.SYNC:
                self._submit_sync(project)
            else:
                self._redis.zadd(TRAINING_QUEUE, {str(project): time.time()}, nx=True)

    def work(self) -> None:
        """Run jobs until told to stop."""
        trainer = JobProcess(Job.TRAINING)
        threading.Thread(target=self._run_trainings, args=[trainer], daemon=True).start()
        log.info("Waiting for jobs from `lewidi serve`.")
        try:
            while True:
                with suppress(RedisError):
                    self._run_syncs()
                # RQ's worker ends when Redis goes away at the wrong moment.
                warn_once("worker", "The worker lost Redis, and keeps trying to reach it.")
                time.sleep(RECONNECT_SECONDS)
        finally:
            trainer.stop()

    def workers(self) -> int:
        with _reaching_redis():
            return len(rq.SimpleWorker.all(queue=self._syncs, serializer=JSONSerializer))

    def close(self) -> None:
        self._redis.close()

    def _submit_sync(self, project: int) -> None:
        # Not RQ's unique ids: a killed worker's would stay taken. The project's lock keeps two
        # running jobs apart, so it is enough to look at those that wait.
        prefix = f"sync-{project}-"
        if any(waiting.startswith(prefix) for waiting in self._syncs.job_ids):
            return
        self._syncs.enqueue(
            SYNC_FUNCTION,
            project,
            job_id=prefix + secrets.token_hex(4),
            job_timeout=-1,
            result_ttl=0,
            failure_ttl=KEEP_FAILED_JOB_SECONDS,
        )

    def _run_syncs(self) -> None:
        worker = _Worker(
            [self._syncs],
            connection=self._redis,
            serializer=JSONSerializer,
            job_class=_SyncJob,
            worker_ttl=HEARTBEAT_SECONDS,
        )
        try:
            worker.work(logging_level="WARNING")
        finally:
            # RQ leaves its handlers behind, and they only work while it does.
            for stop_signal in (signal.SIGINT, signal.SIGTERM):
                signal.signal(stop_signal, signal.default_int_handler)
            if worker.told_to_stop:
                raise KeyboardInterrupt

    def _run_trainings(self, trainer: JobProcess) -> None:
        while not trainer.is_stopped:
            try:
                taken: Any = self._redis.bzpopmin(TRAINING_QUEUE, timeout=RECONNECT_SECONDS)
            except RedisError:
                time.sleep(RECONNECT_SECONDS)
                continue
            if taken:
                _, project, _ = taken
                trainer.run(int(project))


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
