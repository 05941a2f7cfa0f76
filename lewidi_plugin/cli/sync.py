"""The commands that run the plugin: `serve`, `worker`, `sync` and `demo`."""

from contextlib import suppress
from typing import Annotated

from typer import Option

from lewidi_plugin.cli.options import Json, ProjectId
from lewidi_plugin.cli.output import say, show
from lewidi_plugin.cli.session import environment, studio_and_store
from lewidi_plugin.errors import counted
from lewidi_plugin.logs import configure_logging, log


def serve(
    host: Annotated[
        str, Option(help="Any address but loopback needs BASIC_AUTH_PASS.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, Option(min=1, max=65535, help="PORT, or 9090, if not given.")
    ] = None,
) -> None:
    """Run the ML backend, and keep every connected project in sync."""
    from lewidi_plugin.server import app

    configure_logging(environment().log_level)
    with suppress(KeyboardInterrupt):
        app.serve(environment(), host, port or environment().port)


def worker() -> None:
    """Run the jobs that `lewidi serve` queues on Redis."""
    from lewidi_plugin.server.backend import check_setup
    from lewidi_plugin.store.schedule import Job
    from lewidi_plugin.workers import redis_queue
    from lewidi_plugin.workers.child import yield_to_the_server

    configure_logging(environment().log_level)
    runner = redis_queue.RedisRunner(environment())
    check_setup(environment())
    yield_to_the_server(Job.SYNC)
    log.info("Waiting for jobs.")
    with suppress(KeyboardInterrupt):
        runner.work()


def sync(
    project: ProjectId,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what it would write.")] = False,
    as_json: Json = False,
) -> None:
    """Pull, analyse, train and write back once, to the end, without a server."""
    from lewidi_plugin.findings.project_settings import sync_settings
    from lewidi_plugin.project.sync.rounds import sync_to_end

    if dry_run:
        return _preview(project, as_json)
    with studio_and_store() as (studio, store):
        synced = sync_to_end(studio, store, project, sync_settings(environment(), store, project))
    if synced is None:
        running = f"A sync of project {project} is already running."
        return show(running, {"project": project, "already_running": True}, as_json)
    rounds, trained = synced
    last, written = rounds[-1].written, sum(one.written.written for one in rounds)
    unwritten = last.pending + last.waiting + last.refused
    return show(
        f"Project {project}: {last.finished:,} of {counted(rounds[-1].tasks, 'task')} finished, "
        f"{written:,} written{f', {unwritten:,} left for the next sync' if unwritten else ''}. "
        f"{last.summary}",
        {
            "project": project,
            "already_running": False,
            "tasks": rounds[-1].tasks,
            "finished": last.finished,
            "pulled": sum(one.pulled for one in rounds),
            "written": written,
            "unwritten": unwritten,
            "trained": sorted(trained),
            "summary": last.summary,
        },
        as_json,
    )


def _preview(project: int, as_json: bool) -> None:
    from lewidi_plugin.findings.project_settings import check_settings_file
    from lewidi_plugin.project.sync.dry_run import preview
    from lewidi_plugin.settings import load_settings

    with studio_and_store() as (studio, store):
        check_settings_file(environment(), store.projects.find(project))
        found = preview(studio, store, project, load_settings(environment(), project))
    lines = [f"A sync of project {project} would write {counted(len(found.tasks), 'task')}."]
    for task in found.tasks[:10]:
        labels = [
            f"{name}: {result['hard']['votes']} by majority"
            + " (tied)" * ("votes" in result["tied"])
            for name, result in task["results"].items()
        ]
        columns = ", with columns" if task["columns"] else ""
        lines.append(f"  Task {task['id']}: {'; '.join(labels) or 'results withdrawn'}{columns}")
    lines += ["  --json shows all."] if found.tasks[10:] else []
    for title, tasks in found.tabs.items():
        change = "is removed" if tasks is None else f"lists {counted(len(tasks), 'task')}"
        lines.append(f"The tab {title} {change}.")
    lines += [f"The summary becomes: {found.summary}"] if found.summary else []
    show("\n".join(lines), {"project": project, "dry_run": True} | vars(found), as_json)


def demo(
    port: Annotated[
        int | None, Option(min=1, max=65535, help="Label Studio's; a free one if not given.")
    ] = None,
) -> None:
    """Start a Label Studio with a project of simulated votes, and the plugin connected."""
    from lewidi_plugin.demo.session import run_demo

    try:
        run_demo(port)
    except KeyboardInterrupt:
        say("Stopped.")
