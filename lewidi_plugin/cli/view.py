"""`lewidi view`."""

import secrets
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from lewidi_plugin.cli.options import (
    MAX_PORT,
    By,
    Checks,
    Epsilon,
    PlanFiles,
    RoundsBy,
    Ties,
    WasAdaptive,
)
from lewidi_plugin.cli.output import print_text, say
from lewidi_plugin.cli.session import environment
from lewidi_plugin.cli.source import Source, takes_source

if TYPE_CHECKING:
    from lewidi_plugin.outputs.pages.kept_pages import Reading

#: Label Studio is asked at most this often whether a project has changed.
_ASKING_SECONDS = 2.0
_TOKEN_BYTES = 24


@takes_source
def view(
    source: Source,
    port: Annotated[
        int | None, Option(min=1, max=MAX_PORT, metavar="N", help="A free one if not given.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    blur: Annotated[bool, Option("--blur", help="Blur each text until it is asked for.")] = False,
    by: By = None,
    ties: Ties = None,
    checks: Checks = None,
    rounds: RoundsBy = None,
    plan: PlanFiles = None,
    adaptive: WasAdaptive = None,
    epsilon: Epsilon = None,
) -> None:
    """Look into items, annotators and groups in a browser."""
    from lewidi_plugin.outputs.pages.kept_pages import KeptPages
    from lewidi_plugin.server.listening import listen, run_app
    from lewidi_plugin.server.viewer import LOOPBACK, create_viewer

    options: dict[str, Any] = {"by": by, "ties": ties, "checks": checks, "blur_text": blur or None}
    options |= {"rounds": rounds, "adaptive": adaptive, "epsilon": epsilon}
    kept = KeptPages(partial(_read, source, options, plan))
    with listen(LOOPBACK, port or 0) as listener, ExitStack() as stack, suppress(KeyboardInterrupt):
        kept.current()
        say(source.session.closing_note)
        port, token = listener.getsockname()[1], secrets.token_hex(_TOKEN_BYTES)
        address = f"http://{LOOPBACK}:{port}/?token={token}"
        print_text(f"The pages are at {address}\nCtrl-C stops them.")
        if not no_browser:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="lewidi-view-"))
            _open_in_browser(address, Path(folder))
        run_app(create_viewer(kept, token, port), listener)
    source.session.closing_note = "Stopped."


def _open_in_browser(address: str, private_folder: Path) -> None:
    """By way of a file, as every user of the computer can read a browser's command line."""
    import webbrowser

    page = private_folder / "open.html"
    page.write_text(
        f'<!doctype html><title>lewidi</title><meta http-equiv="refresh" content="0;url={address}">'
        f'<a href="{address}">Open the pages</a>',
        encoding="utf-8",
    )
    # A browser that runs in the terminal returns only when it is closed.
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()


def _read(source: Source, options: dict[str, Any], plan_files: list[Path] | None) -> "Reading":
    from lewidi_plugin.findings import refuse_misfits
    from lewidi_plugin.outputs.pages.kept_pages import Reading
    from lewidi_plugin.outputs.pages.source_pages import SourcePages

    has_changed = _watch(source, plan_files or [])
    settings = source.settings(**options)
    contents = source.read(settings)
    study = source.study(contents, plan_files=plan_files, with_quick_model=True)
    study.require_named_models()
    study.require_a_control()
    if options["by"] or options["rounds"]:
        refuse_misfits(study)
    study.require_model_labels()
    origin = replace(source.origin(contents), read_at=datetime.now(UTC))
    return Reading(SourcePages(study, origin), has_changed)


def _watch(source: Source, plan_files: list[Path]) -> Callable[[], bool]:
    """Tells whether a file, the settings or a project's tasks have changed since this call."""
    from lewidi_plugin.settings import SETTINGS_FILE, settings_file

    def stamps() -> list[int]:
        settings = settings_file(environment()) or SETTINGS_FILE
        paths = [*source.input_files, *plan_files, settings]
        return [path.stat().st_mtime_ns if path.exists() else 0 for path in paths]

    @lru_cache(1)
    def projects(_moment: int) -> list[object]:
        return [source.session.studio.latest_change(project) for project in source.project or ()]

    def state() -> object:
        return stamps(), projects(int(time.monotonic() / _ASKING_SECONDS))

    before = state()
    return lambda: state() != before
