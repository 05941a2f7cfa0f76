"""A project's report from the stored copy, built in a process that cannot slow the server."""

import json
import subprocess
import sys
from contextlib import closing

from lewidi_plugin.errors import InputError, LewidiError
from lewidi_plugin.logs import log
from lewidi_plugin.settings import Environment, load_settings

_REFUSED = 2


def live_report(project: int, by: str | None) -> bytes:
    command, request = [sys.executable, "-P", "-m", __name__], json.dumps([project, by])
    done = subprocess.run(command, input=request.encode(), capture_output=True)
    if done.returncode == _REFUSED:
        raise InputError(done.stdout.decode())
    if done.returncode:
        log.error("The report of project %d failed. %s", project, done.stderr.decode()[-2000:])
        raise LewidiError("The report failed. See the backend's log.")
    return done.stdout


def _build(project: int, by: str | None) -> bytes:
    from lewidi_plugin.findings.gathering import History, analyse_control, gather
    from lewidi_plugin.findings.snapshot import Snapshot
    from lewidi_plugin.outputs.report.page import Origin, report_page
    from lewidi_plugin.store.store import Store

    environment = Environment.read()
    settings = load_settings(environment, project).overridden(by=by)
    with closing(Store(environment)) as store:
        state, snapshot = store.projects.find(project), Snapshot.stored(store, project, settings)
        if state is None or snapshot is None:
            why = state.failure if state and state.failure else f"Run `lewidi doctor {project}`."
            raise InputError(f"Project {project} has not been synced. {why}")
        history = History.of(store, snapshot)
        analyses = [
            analyse_control(v, settings, cache=store.vectors) for v in snapshot.votes.values()
        ]
    findings = [gather(analysis, settings, history, with_model=True) for analysis in analyses]
    title, left_out = snapshot.project.title, snapshot.answers.left_out
    origin = Origin(
        title, project, environment.studio_url, state.pulled_at, state.failure, left_out
    )
    return report_page(findings, origin)


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(_build(*json.load(sys.stdin)))
    except LewidiError as error:
        sys.stdout.buffer.write(error.anonymous.encode(errors="replace"))
        sys.exit(_REFUSED)
