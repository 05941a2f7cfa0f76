"""`lewidi doctor`."""

from contextlib import closing
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Exit, Option

from lewidi_plugin.cli.options import MAX_ID, Json
from lewidi_plugin.cli.output import print_json, print_text, say
from lewidi_plugin.cli.session import environment
from lewidi_plugin.errors import InputError


def doctor(
    project: Annotated[
        int | None,
        Argument(min=1, max=MAX_ID, metavar="[ID]", help="All connected, if not given."),
    ] = None,
    new_database: Annotated[
        bool, Option("--new-database", help="Set a damaged SQLite file aside, and start afresh.")
    ] = False,
    as_json: Json = False,
) -> None:
    from lewidi_plugin.project.doctor import check_up, replace_damaged_database

    if new_database:
        aside = replace_damaged_database(environment())
        if aside is None:
            raise InputError("The database is sound, so it stays. Drop --new-database.")
        say(f"The damaged file is now {aside}. Run `lewidi sync ID` for each project.")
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
