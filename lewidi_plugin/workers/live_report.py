"""A project's report from the stored copy, built in a process that cannot slow the server."""

import json
import subprocess
import sys
from contextlib import closing

from lewidi_plugin.errors import InputError, LewidiError
from lewidi_plugin.findings.findings import Findings, Resources
from lewidi_plugin.findings.history import History
from lewidi_plugin.findings.project_settings import serving_settings
from lewidi_plugin.findings.snapshot import Snapshot
from lewidi_plugin.logs import log
from lewidi_plugin.settings import Environment
from lewidi_plugin.store.store import Store

#: The exit status with which the process refuses. Its output then says why.
_REFUSED = 2
_LOGGED_CHARACTERS = 2_000


def live_report(project: int, by: str | None) -> bytes:
    command = [sys.executable, "-P", "-m", __name__]
    done = subprocess.run(command, input=json.dumps([project, by]).encode(), capture_output=True)
    if done.returncode == _REFUSED:
        raise InputError(done.stdout.decode())
    if done.returncode:
        last_words = done.stderr.decode()[-_LOGGED_CHARACTERS:]
        log.error("The report of project %d failed. %s", project, last_words)
        raise LewidiError("The report failed. See the backend's log.")
    return done.stdout


def _build(project: int, by: str | None) -> bytes:
    from lewidi_plugin.outputs.report.page import Origin, report_page

    environment = Environment.read()
    with closing(Store(environment)) as store:
        serving = serving_settings(environment, store, project)
        settings = serving.settings.overridden(by=by)
        state = store.projects.find(project)
        snapshot = Snapshot.stored(store, project, settings)
        if state is None or snapshot is None:
            why = state.failure if state and state.failure else f"Run `lewidi doctor {project}`."
            raise InputError(f"Project {project} has not been synced. {why}")
        resources = Resources(store.vectors, History.of(store, snapshot), with_quick_model=True)
        origin = Origin(
            title=snapshot.project.title,
            project=project,
            url=environment.studio_url,
            read_at=state.pulled_at,
            failure=serving.fault or state.failure,
        )
        return report_page(Findings(snapshot.answers, settings, resources), origin)


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(_build(*json.load(sys.stdin)))
    except LewidiError as error:
        sys.stdout.buffer.write(error.anonymous.encode(errors="replace"))
        sys.exit(_REFUSED)
