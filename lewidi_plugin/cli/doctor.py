"""`lewidi doctor`."""

from contextlib import closing
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Exit

from lewidi_plugin.cli.options import MAX_ID, Json
from lewidi_plugin.cli.output import print_json, print_text
from lewidi_plugin.cli.session import environment


def doctor(
    project: Annotated[
        int | None,
        Argument(min=1, max=MAX_ID, metavar="[ID]", help="All connected, if not given."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Check the whole chain, and say how to mend what is wrong."""
    from lewidi_plugin.project.doctor import check_up

    checks = []
    last_project = None
    for check in check_up(environment(), project, _count_workers):
        checks.append(check)
        if as_json:
            continue
        if check.project != last_project:
            print_text(f"\nProject {check.project}")
            last_project = check.project
        print_text(f"{check.status:<8}{check.name:<17}{check.message}")
    ok = all(check.status != "failed" for check in checks)
    if as_json:
        print_json({"ok": ok, "checks": [asdict(check) for check in checks]})
    raise Exit(0 if ok else 1)


def _count_workers() -> int:
    from lewidi_plugin.workers.redis_queue import RedisRunner

    with closing(RedisRunner(environment())) as runner:
        return runner.workers()
