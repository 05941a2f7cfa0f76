"""Jobs in child processes, so that none can slow the server's answers, or another kind's."""

import queue
import threading

from lewidi_plugin.errors import LewidiError
from lewidi_plugin.logs import log, warn_once
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.workers.child import NICENESS, TRAINING_NICENESS, Child, ChildEndedError


class JobProcess(Child):
    """A child for one kind of job."""

    def __init__(self, job: Job) -> None:
        niceness = TRAINING_NICENESS if job is Job.TRAINING else NICENESS
        super().__init__("lewidi_plugin.workers.jobs:run_job", niceness)
        self._job = job

    def run(self, project: int) -> None:
        """Returns when the job has ended. After a failure, the next poll asks for it again."""
        try:
            self.ask(self._job, project)
        except ChildEndedError:
            if not self.is_stopped:
                log.warning("The job process ended while on project %d. Starting another.", project)
                self.start()
        except LewidiError as error:
            warn_once(f"{self._job} {project}", f"Project {project}, {self._job}: {error}")


class ChildRunner:
    """The runner without Redis: each kind of job has a queue and a child of its own."""

    def __init__(self) -> None:
        self._processes = {job: JobProcess(job) for job in Job}
        self._queues = {job: queue.Queue[int | None]() for job in Job}
        self._waiting: set[tuple[Job, int]] = set()
        for job in Job:
            threading.Thread(target=self._work, args=[job], name="lewidi jobs", daemon=True).start()
        # The first sync is never far off, and should not wait for imports.
        self._processes[Job.SYNC].start()

    def submit(self, job: Job, project: int) -> None:
        if (job, project) not in self._waiting:
            self._waiting.add((job, project))
            self._queues[job].put(project)

    def close(self) -> None:
        for job in Job:
            self._processes[job].stop()
            self._queues[job].put(None)

    def _work(self, job: Job) -> None:
        while (project := self._queues[job].get()) is not None:
            self._waiting.discard((job, project))
            self._processes[job].run(project)
