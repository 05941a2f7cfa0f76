"""Starts the demo, and stops it again. All its data lives in a temporary folder."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from importlib.resources import files
from pathlib import Path
from typing import Any, NoReturn

import httpx

from lewidi_plugin.demo.servers import (
    EMAIL,
    LocalStudio,
    free_port,
    local_studio,
    running,
    wait_until_healthy,
)
from lewidi_plugin.demo.simulation import (
    ADJUDICATOR,
    ANNOTATORS,
    BLIND_FRACTION,
    COMMUNITY,
    DEMOGRAPHICS,
    NOTICE,
    simulated_prelabels,
    simulated_rulings,
    simulated_tasks,
)
from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import LewidiError, ModelError
from lewidi_plugin.logs import log
from lewidi_plugin.models.pretrained import REGARD_MODEL, load_pretrained
from lewidi_plugin.project.connect import connect_project, plan_connection
from lewidi_plugin.project.sync.rounds import sync_to_end
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.study.project_settings import settings_here

SENTIMENT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

#: With this, Label Studio takes lewidi's columns in bulk.
BULK_WRITES = {"EXPERIMENTAL_FEATURES": "true"}

_WATCH_SECONDS = 0.5


def run_demo(port: int | None) -> None:
    # A closed terminal stops it too, and so does Ctrl-C where a shell has turned that off.
    for name in ("SIGHUP", "SIGINT", "SIGTERM"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), _stop)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lewidi-demo-")))
        log.info("Starting Label Studio.")
        server = stack.enter_context(local_studio(folder / "label-studio", port, BULK_WRITES))
        project = _load_project(server)
        _write_settings(folder / "lewidi.toml", _pretrained_model())
        variables = _variables(server, folder)
        os.environ.update(variables)
        environment = Environment.read()
        serve = [sys.executable, "-m", "lewidi_plugin", "serve"]
        backend = stack.enter_context(running(serve, os.environ, folder))
        _sync_and_connect(environment, project, backend)
        _write_shell_script(folder / "demo.sh", variables)
        print(_welcome(server, project, folder, environment.local_backend_url), flush=True)
        while server.process.poll() is None and backend.poll() is None:
            time.sleep(_WATCH_SECONDS)
        raise LewidiError("A server of the demo has stopped. Start the demo again.")


def _stop(*_: object) -> NoReturn:
    # A wrapper may pass the same Ctrl-C on, which must not cut the tidying up short.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def _load_project(server: LocalStudio) -> int:
    """The one place where lewidi creates annotations."""
    login = {"Authorization": f"Token {server.token}"}
    with httpx.Client(base_url=server.url, headers=login, timeout=120, trust_env=False) as api:

        def post(path: str, body: object) -> Any:
            return api.post(f"/api/{path}", json=body).raise_for_status().json()

        user_ids = {}
        for email in ANNOTATORS:
            user = post("users/", {"email": email, "username": email, "first_name": "Simulated"})
            user_ids[email] = user["id"]
        fields = {
            "title": "Regard (simulated votes)",
            "description": "Demo: votes are simulated.",
            "label_config": files(__package__).joinpath("regard.xml").read_text("utf-8"),
            "maximum_annotations": len(ANNOTATORS),
        }
        project = int(post("projects/", fields)["id"])
        tasks = simulated_tasks(user_ids)
        post(f"projects/{project}/import", tasks)

        rulings = simulated_rulings(tasks)
        adjudicator = _sign_up(server, ADJUDICATOR)
        for task, ruling in rulings.items():
            post(f"tasks/{task}/annotations/", ruling | {"completed_by": adjudicator})
        # A vote that comes after it makes a task's ruling stale.
        votes = api.get(f"/api/tasks/{max(rulings)}/annotations/").raise_for_status().json()
        vote = min(votes, key=lambda annotation: annotation["id"])
        api.delete(f"/api/annotations/{vote['id']}/").raise_for_status()
        kept = ("completed_by", "result", "lead_time")
        post(f"tasks/{max(rulings)}/annotations/", {key: vote[key] for key in kept})
        return project


def _sign_up(server: LocalStudio, email: str) -> int:
    """Returns the user's id. An account that the API makes cannot log in."""
    with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as browser:
        browser.get("/user/signup/")
        form = {"email": email, "password": server.password, "how_find_us": "Other"}
        browser.post(
            "/user/signup/", data=form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        )
        return int(browser.get("/api/current-user/whoami").raise_for_status().json()["id"])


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
    settings = f"""\
pretrained = "{pretrained}"
mask_terms = {json.dumps(DEMOGRAPHICS)}
groups = {{ community = ["{COMMUNITY}"] }}
adjudicators = ["{ADJUDICATOR}"]
by = "demographic"
scored_label = "negative"
blind_fraction = {BLIND_FRACTION}
write_balanced = true
columns = true
overruled_tab = true
"""
    path.write_text(settings, encoding="utf-8")


def _variables(server: LocalStudio, folder: Path) -> dict[str, str]:
    """All of lewidi's, so that the user's own cannot lead to their server, queue or database."""
    unset = {name.upper(): "" for name in Environment.model_fields}
    return unset | {
        "LABEL_STUDIO_URL": server.url,
        "LABEL_STUDIO_API_KEY": server.token,
        "LEWIDI_DATA_DIR": str(folder),
        "LEWIDI_CONFIG": str(folder / "lewidi.toml"),
        "PORT": str(free_port()),
        "BASIC_AUTH_USER": EMAIL,
        "BASIC_AUTH_PASS": server.password,
    }


def _sync_and_connect(
    environment: Environment, project: int, backend: "subprocess.Popen[bytes]"
) -> None:
    own = settings_here(environment, project)
    settings = own.settings
    url = environment.local_backend_url
    with Studio(environment) as studio, closing(Store(environment)) as store:
        log.info("Writing results to the finished tasks, and training.")
        own.adopt(store, project)
        sync_to_end(studio, store, project, settings)
        store.prelabels.save(project, simulated_prelabels())
        wait_until_healthy("lewidi serve", url, backend)
        plan = plan_connection(studio, store, project, url, None, settings)
        connect_project(studio, store, environment, plan, select=True)


def _write_shell_script(path: Path, variables: Mapping[str, str]) -> None:
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    exported = {**variables, "PATH": search_path}
    lines = [f"export {name}={shlex.quote(value)}\n" for name, value in exported.items()]
    path.write_text("".join(lines), encoding="utf-8")


def _welcome(server: LocalStudio, project: int, folder: Path, backend_url: str) -> str:
    return f"""
The demo is ready. {NOTICE}

  Address:   {server.url}/projects/{project}/data
  Pages:     {backend_url}/projects/{project}/
  Report:    {backend_url}/report/{project}
  E-mail:    {EMAIL}
  Password:  {server.password}

Press "Label All Tasks" to label with pre-labels, or open the tabs "Contested" and "Overruled".
The pages and the report take the same login. Under "Settle", one key rules on a contested item.
In a second terminal, try:

  source {shlex.quote(str(folder / "demo.sh"))}
  lewidi doctor

The manual's tutorial goes on from here.
The demo's settings are in {folder / "lewidi.toml"}.
Ctrl-C stops everything and deletes the demo's data."""
