"""Fixtures for the tests that need a real Label Studio."""

import json
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from lewidi_plugin.demo.servers import local_studio
from lewidi_plugin.demo.session import BULK_WRITES
from tests.support.studio import PASSWORD, Server

#: Label Studio spends much of its time on looking for cycles, and on waiting for the disk.
HASTE = """
import gc
from django.db.backends.signals import connection_created

def without_waiting(connection, **_):
    connection.connection.execute("PRAGMA synchronous=OFF")

gc.set_threshold(100_000)
connection_created.connect(without_waiting)
"""


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio") / "data"
    folder.with_name("sitecustomize.py").write_text(HASTE)
    variables = BULK_WRITES | {"PYTHONPATH": str(folder.parent)}
    with local_studio(folder, None, variables) as local, Server(local) as running:
        running.database = folder / "label_studio.sqlite3"
        yield running


@pytest.fixture
def studio(server, own_folder, monkeypatch, settings):
    """The Label Studio, with the environment pointing at it."""
    monkeypatch.setenv("LABEL_STUDIO_URL", server.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", server.owner.token)
    settings()
    return server


@pytest.fixture
def settings(own_folder):
    """Writes lewidi.toml. Unless told otherwise, nothing waits and no model is fetched."""

    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f'"{key}" = {toml(part)}' for key, part in value.items()) + "}"
        return json.dumps(value, default=str)

    def write(**values):
        values = {"quiet_seconds": 0, "drift_seconds": 0, "pretrained": "none"} | values
        lines = [f"{key} = {toml(value)}\n" for key, value in values.items() if value is not None]
        Path("new.toml").write_text("".join(lines))
        Path("new.toml").replace("lewidi.toml")

    return write


class Traffic(list):
    """The requests of this process's SDK client. `before` can act, or fail, ahead of each."""

    def before(self, request):
        pass

    @property
    def writes(self):
        return [(r.method, r.url.path) for r in self if r.method != "GET"]

    @property
    def written_tasks(self):
        return [
            int(path.split("/")[3]) for _, path in self.writes if path.startswith("/api/tasks/")
        ]


@pytest.fixture
def traffic(monkeypatch):
    seen, send = Traffic(), httpx.Client.send

    def watched(client, request, **options):
        if request.headers.get("user-agent", "").startswith(("label_studio_sdk", "lewidi")):
            if response := seen.before(request):
                return response
            seen.append(request)
        return send(client, request, **options)

    monkeypatch.setattr(httpx.Client, "send", watched)
    return seen


@pytest.fixture(scope="module")
def window(server, browser):
    """Ann3 is logged in. Its pages share a cache, as Label Studio's script is slow to load."""
    window = browser.new_context(base_url=server.url)
    window.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)
    cookies = server.log_in(server.people[2].email, PASSWORD).cookies
    window.add_cookies(
        [{"name": name, "value": value, "url": server.url} for name, value in cookies.items()]
    )
    return window


@pytest.fixture
def page(studio, window):
    page = window.new_page()
    # This request would make the server call GitHub. `page.route` would turn the cache off.
    devtools = window.new_cdp_session(page)
    devtools.send("Network.enable")
    devtools.send("Network.setBlockedURLs", {"urls": ["*/heidi-tips*"]})
    yield page
    page.screenshot(path="last.png")
    page.close()
