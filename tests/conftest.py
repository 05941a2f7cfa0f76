import gc
import logging
import os
import ssl
import sys
from dataclasses import dataclass
from functools import cache
from json import loads
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from lewidi_plugin import cli
from lewidi_plugin.environment import Environment
from lewidi_plugin.logs import repeat_filter
from tests.support import services
from tests.support.chat import fake_chat

pytest_plugins = ["tests.support.live_fixtures"]

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
#: A test that uses one of these is left out of the quick run.
SLOW_FIXTURES = {"server", "browser", "postgres", "tiny_bert", "viewer"}


def pytest_configure():
    # Tests run side by side, and so do the servers that they start.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # Jobs lower their own priority. With all at the lowest, the tests cannot starve them.
    os.nice(19)
    # With torch and the rest loaded, each full collection takes a large part of a second.
    gc.set_threshold(50_000, 20, 100)
    # Each of thousands of HTTP clients would read all certificates anew, and none needs them.
    ssl.create_default_context = cache(ssl.create_default_context)


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder, with none of the developer's settings."""
    for name in Environment.model_fields:
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("LEWIDI_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    repeat_filter.last_messages.clear()


@pytest.fixture
def unrendered_plots(monkeypatch):
    """For tests that read only words. Plots are still drawn, but not laid out, which is slow."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


@pytest.fixture(scope="session")
def shared():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    from tests.support.tiny_bert import build

    return build(tmp_path_factory.mktemp("tiny-bert"))


@pytest.fixture(scope="session")
def word_model(tmp_path_factory):
    from tests.support.word_model import build

    return build(tmp_path_factory.mktemp("word-model") / "words.lewidi")


@pytest.fixture
def chat():
    with fake_chat() as server:
        yield server


@pytest.fixture(scope="module")
def postgres():
    with services.postgres() as url:
        yield url


@pytest.fixture
def patched_processes(tmp_path):
    """Gives the variables under which lewidi's processes run a statement after each call of a
    method."""

    def variables(module, method, statement):
        folder = tmp_path / "patch"
        folder.mkdir(exist_ok=True)
        call = f"patch({module!r}, {method!r}, lambda: {statement})"
        source = Path(services.__file__).with_name("process_patch.py").read_text()
        (folder / "sitecustomize.py").write_text(f"{source}\n{call}\n")
        return {"PYTHONPATH": str(folder)}

    return variables


@pytest.fixture(scope="module")
def browser():
    chromium = services.program(
        "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
    )
    offline = [
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return loads(self.out)

    def refusal(self, status=2):
        """The one line that a refused command prints."""
        assert (self.status, self.out) == (status, ""), self.err
        (line,) = self.err.splitlines()
        return line


@pytest.fixture
def lewidi(capsys, monkeypatch):
    """Runs a command in this process."""

    def run(*arguments, answer="", stdin=None):
        read, write = os.pipe()
        os.write(write, answer.encode())
        os.close(write)
        capsys.readouterr()
        with os.fdopen(read) as typed, monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["lewidi", *map(str, arguments)])
            patch.setattr(sys, "stdin", stdin or typed)
            patch.setattr(logging.root, "handlers", [])
            with pytest.raises(SystemExit) as stopped:
                cli.main()
        return Run(stopped.value.code or 0, *capsys.readouterr())

    return run


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", [])
    if lacking := sum("shared" in str(report.longrepr) for report in skipped):
        message = f"{lacking} tests did not run, as ../shared is missing."
        terminalreporter.write_line(f"\n{message}", red=True, bold=True)
