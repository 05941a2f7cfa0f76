"""The job runner for `REDIS_URL`, and the worker at its other end.

Each kind of job has an RQ queue. A worker runs syncs itself and training in a child process, so
that even a single worker never lets a slow model delay results.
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
from rq.timeouts import TimerDeathPenalty

from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import InputError, LewidiError
from lewidi_plugin.logs import log, warn_once
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.workers.job_processes import JobProcess

QUEUES = {Job.SYNC: "lewidi", Job.TRAINING: "lewidi-training"}
#: What a job is called in Redis. Queued jobs outlive an upgrade, so this is no module's path.
FUNCTION = "lewidi_plugin.jobs.job.run"
#: Where release 0.2 kept the projects that waited for training.
_TRAININGS_TO_MIGRATE = "lewidi:training"

#: How often an idle worker shows that it is alive.
HEARTBEAT_SECONDS = 30
RECONNECT_SECONDS = 2
KEEP_FAILED_JOB_SECONDS = 24 * 3600


class _Worker(rq.SimpleWorker):
    """It runs jobs in its own process, which keeps models loaded between them."""

    told_to_stop = False
    max_connection_wait_time = 5.0
    # The usual one sets signal handlers, as only the main thread can.
    death_penalty_class = TimerDeathPenalty

    def _install_signal_handlers(self) -> None:
        if threading.current_thread() is threading.main_thread():
            super()._install_signal_handlers()  # type: ignore[no-untyped-call]

    def handle_warm_shutdown_request(self) -> None:
        self.told_to_stop = True

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        super().heartbeat(timeout, pipeline)
        # RQ lists a worker once, and a Redis that restarts empty forgets it.
        worker_registration.register(self, pipeline)


class RedisRunner:
    def __init__(self, environment: Environment) -> None:
        self._redis = _connect(environment)
        self._queues = {
            job: rq.Queue(name, connection=self._redis, serializer=JSONSerializer)
            for job, name in QUEUES.items()
        }

    def submit(self, job: Job, project: int) -> None:
        # Not RQ's unique ids: a killed worker's would stay taken. The project's lock keeps two
        # running jobs apart, so it is enough to look at those that wait.
        queue, prefix = self._queues[job], f"{job}-{project}-"
        with _reaching_redis():
            if not any(waiting.startswith(prefix) for waiting in queue.job_ids):
                queue.enqueue(
                    FUNCTION,
                    project,
                    job_id=prefix + secrets.token_hex(4),
                    job_timeout=-1,
                    result_ttl=0,
                    failure_ttl=KEEP_FAILED_JOB_SECONDS,
                )

    def work(self) -> None:
        """Run jobs until told to stop."""
        from lewidi_plugin.workers.jobs import run_job

        self._migrate()
        trainer = JobProcess(Job.TRAINING)
        threading.Thread(target=self._take, args=[Job.TRAINING, trainer.run], daemon=True).start()
        log.info("Waiting for jobs from `lewidi serve`.")
        try:
            self._take(Job.SYNC, partial(run_job, Job.SYNC))
        finally:
            trainer.stop()

    def workers(self) -> int:
        with _reaching_redis():
            syncs = self._queues[Job.SYNC]
            return len(rq.SimpleWorker.all(queue=syncs, serializer=JSONSerializer))

    def close(self) -> None:
        self._redis.close()

    def _migrate(self) -> None:
        with _reaching_redis():
            waiting: Any = self._redis.zrange(_TRAININGS_TO_MIGRATE, 0, -1)
            for project in waiting:
                self.submit(Job.TRAINING, int(project))
            self._redis.delete(_TRAININGS_TO_MIGRATE)

    def _take(self, job: Job, run: Callable[[int], None]) -> None:
        """Runs each job of a kind as it comes, until the process is told to stop."""
        while True:
            with suppress(RedisError):
                worker = _Worker(
                    [self._queues[job]],
                    connection=self._redis,
                    serializer=JSONSerializer,
                    job_class=_job_that_calls(run),
                    worker_ttl=HEARTBEAT_SECONDS,
                )
                _work_until_it_ends(worker)
            # RQ's worker ends when Redis goes away at the wrong moment.
            warn_once("worker", "The worker lost Redis, and keeps trying to reach it.")
            time.sleep(RECONNECT_SECONDS)


def _job_that_calls(run: Callable[[int], None]) -> type[rq.job.Job]:
    """RQ would import and call whatever a job names."""

    class OwnJob(rq.job.Job):
        @property
        def func(self) -> Callable[[int], None]:
            if self.func_name != FUNCTION:
                raise LewidiError(f"{self.func_name} is a newer lewidi's job. Upgrade this worker.")
            return run

    return OwnJob


def _work_until_it_ends(worker: _Worker) -> None:
    try:
        worker.work(logging_level="WARNING")
    finally:
        if threading.current_thread() is threading.main_thread():
            # RQ leaves its handlers behind, and they only work while it does.
            for stop_signal in (signal.SIGINT, signal.SIGTERM):
                signal.signal(stop_signal, signal.default_int_handler)
        if worker.told_to_stop:
            raise KeyboardInterrupt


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
