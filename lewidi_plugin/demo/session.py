"""Starts the demo, and stops it again. All its data lives in a temporary folder."""

import json
import os
import shlex
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from importlib.resources import files
from pathlib import Path
from typing import Any

import httpx

from lewidi_plugin.demo.label_studio import EMAIL, LocalStudio, local_studio
from lewidi_plugin.demo.processes import free_port, running, wait_until_healthy
from lewidi_plugin.demo.simulation import (
    ANNOTATORS,
    COMMUNITY,
    GROUPS,
    NOTICE,
    simulated_prelabels,
    simulated_tasks,
)
from lewidi_plugin.errors import LewidiError, ModelError
from lewidi_plugin.logs import log
from lewidi_plugin.models.external.pretrained import REGARD_MODEL, load_pretrained
from lewidi_plugin.project.connect import connect_project, plan_connection
from lewidi_plugin.project.sync.rounds import sync_to_end
from lewidi_plugin.settings import Environment, load_settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio

SENTIMENT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

BULK_WRITES = {"EXPERIMENTAL_FEATURES": "true"}


def run_demo(port: int | None) -> None:
    # A closed terminal stops it too, and so does Ctrl-C where a shell has turned that off.
    for name in {"SIGHUP", "SIGINT"} & set(dir(signal)):
        signal.signal(getattr(signal, name), signal.default_int_handler)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lewidi-demo-")))
        log.info("Starting Label Studio.")
        server = stack.enter_context(local_studio(folder / "label-studio", port, BULK_WRITES))
        project = _load_project(server)
        _write_settings(folder / "lewidi.toml", _pretrained_model())
        # The user's own settings must not lead the demo to their server, queue or database.
        own = {name.upper(): "" for name in Environment.model_fields} | {
            "LABEL_STUDIO_URL": server.url,
            "LABEL_STUDIO_API_KEY": server.token,
            "LEWIDI_DATA_DIR": str(folder),
            "LEWIDI_CONFIG": str(folder / "lewidi.toml"),
            "PORT": str(free_port()),
            "BASIC_AUTH_USER": EMAIL,
            "BASIC_AUTH_PASS": server.password,
        }
        os.environ.update(own)
        environment = Environment.read()
        settings, url = load_settings(environment), f"http://127.0.0.1:{environment.port}"
        command = [sys.executable, "-m", "lewidi_plugin", "serve"]
        backend = stack.enter_context(running(command, os.environ, folder))
        with Studio(environment) as studio, closing(Store(environment)) as store:
            log.info("Training, and writing results to the finished tasks.")
            sync_to_end(studio, store, project, settings)
            store.prelabels.save(project, simulated_prelabels(sorted(store.tasks.load(project))))
            wait_until_healthy("lewidi serve", url, backend)
            plan = plan_connection(studio, project, url, None, settings)
            connect_project(studio, store, environment, plan, select=True)
        print(_welcome(server, project, folder, url), flush=True)
        while server.process.poll() is None and backend.poll() is None:
            time.sleep(0.5)
        raise LewidiError("A server of the demo has stopped. Start the demo again.")


def _load_project(server: LocalStudio) -> int:
    """The one place where lewidi creates annotations."""
    login = {"Authorization": f"Token {server.token}"}
    with httpx.Client(base_url=server.url, headers=login, timeout=120, trust_env=False) as api:

        def post(path: str, body: object) -> Any:
            return api.post(f"/api/{path}", json=body).raise_for_status().json()

        users = {
            email: post("users/", {"email": email, "username": email, "first_name": "Simulated"})[
                "id"
            ]
            for email in ANNOTATORS
        }
        fields = {
            "title": "Regard (simulated votes)",
            "description": "Demo: votes are simulated.",
            "label_config": files(__package__).joinpath("regard.xml").read_text("utf-8"),
            "maximum_annotations": len(ANNOTATORS),
        }
        project = int(post("projects/", fields)["id"])
        post(f"projects/{project}/import", simulated_tasks(users))
        return project


def _pretrained_model() -> str:
    for name in (REGARD_MODEL, SENTIMENT_MODEL):
        try:
            load_pretrained(name)
        except ModelError as error:
            log.warning("%s", error)
            continue
        if name != REGARD_MODEL:
            log.warning("The demo uses %s instead. It measures sentiment, not regard.", name)
        return name
    log.warning("The demo goes on without a pretrained model.")
    return "none"


def _write_settings(path: Path, pretrained: str) -> None:
    path.write_text(
        f'pretrained = "{pretrained}"\n'
        f"mask_terms = {json.dumps(GROUPS)}\n"
        f'groups = {{ community = ["{COMMUNITY}"] }}\n'
        'by = "demographic"\nblind_fraction = 0.1\ncolumns = true\noverruled_tab = true\n',
        encoding="utf-8",
    )


def _welcome(server: LocalStudio, project: int, folder: Path, backend: str) -> str:
    variables = {name: os.environ[name] for name in map(str.upper, Environment.model_fields)}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    lines = (f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
    (folder / "demo.sh").write_text("".join(lines), encoding="utf-8")
    return f"""
The demo is ready. {NOTICE}

  Address:   {server.url}/projects/{project}/data
  Report:    {backend}/report/{project}
  E-mail:    {EMAIL}
  Password:  {server.password}

Press "Label All Tasks" to label with pre-labels, or open the tabs "Contested" and "Overruled".
The report takes the same login. In a second terminal, try:

  source {shlex.quote(str(folder / "demo.sh"))}
  lewidi doctor
  lewidi reopen {project} --top 10
  lewidi export --project {project} -o dataset

The demo's settings are in {folder / "lewidi.toml"}.
Ctrl-C stops everything and deletes the demo's data."""
