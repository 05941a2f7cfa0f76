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
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import (
    MAX_PORT,
    SCORING,
)
from lewidi_plugin.cli.output import print_text, say
from lewidi_plugin.cli.session import environment
from lewidi_plugin.cli.source import PLANS, takes_source

if TYPE_CHECKING:
    from lewidi_plugin.outputs.pages.source_pages import Reading
    from lewidi_plugin.study.source import Source

#: Label Studio is asked at most this often whether a project has changed.
_ASKING_SECONDS = 2.0
_TOKEN_BYTES = 24


@takes_source(
    "blur_text",
    *SCORING,
    "systems",
    "ties",
    "checks",
    "pass_mark",
    "probabilities",
    "rounds",
    PLANS,
    "adaptive",
    "epsilon",
)
def view(
    source: "Source",
    port: Annotated[
        int | None, Option(min=1, max=MAX_PORT, metavar="N", help="A free one if not given.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> str:
    from lewidi_plugin.outputs.pages.source_pages import KeptPages
    from lewidi_plugin.server.listening import listen, run_app
    from lewidi_plugin.server.viewer import LOOPBACK, create_viewer

    kept = KeptPages(partial(_read, source, secrets.token_hex(_TOKEN_BYTES)))
    with listen(LOOPBACK, port or 0) as listener, ExitStack() as stack, suppress(KeyboardInterrupt):
        say(kept.current()[0].reading)
        port, token = listener.getsockname()[1], secrets.token_hex(_TOKEN_BYTES)
        address = f"http://{LOOPBACK}:{port}/?token={token}"
        print_text(f"The pages are at {address}\nCtrl-C stops them.")
        if not no_browser:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="lewidi-view-"))
            _open_in_browser(address, Path(folder))
        run_app(create_viewer(kept, token, port), listener)
    return "Stopped."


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


def _read(source: "Source", form_key: str) -> "Reading":
    from lewidi_plugin.findings import refuse_misfits
    from lewidi_plugin.outputs.pages.review_page import Desk
    from lewidi_plugin.outputs.pages.source_pages import Reading, SourcePages
    from lewidi_plugin.outputs.report import Origin
    from lewidi_plugin.study.ruling import local_user

    # A copy has not read the settings yet.
    source = replace(source)
    has_changed = _watch(source)
    study = source.load(with_quick_model=True, may_rule=True)
    study.require_named_models()
    study.require_a_control()
    if {"by", "rounds"} & source.options.keys():
        refuse_misfits(study)
    study.require_model_labels()
    origin = replace(Origin.of(source, study), read_at=datetime.now(UTC))
    desk = Desk(source.book(study), local_user(), form_key)
    if source.projects:
        desk = replace(desk, upload=source.session.studio.upload)
    pages = SourcePages(study, origin, desk)
    return Reading(pages, has_changed, pages.has_new_rulings)


def _watch(source: "Source") -> Callable[[], bool]:
    """Tells whether a file, the settings or a project's tasks have changed since this call."""
    from lewidi_plugin.settings import SETTINGS_FILE, settings_file
    from lewidi_plugin.study.snapshot import changed_at

    def stamps() -> list[int | None]:
        settings = settings_file(environment()) or SETTINGS_FILE
        paths = [one for one in (*source.input_files, settings) if one != source.settings.rulings]
        return list(map(changed_at, paths))

    @lru_cache(1)
    def projects(_moment: int) -> list[object]:
        return [source.session.studio.latest_change(project) for project in source.projects]

    def state() -> object:
        return stamps(), projects(int(time.monotonic() / _ASKING_SECONDS))

    before = state()
    return lambda: state() != before
