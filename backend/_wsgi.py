"""The entry point of `label-studio-ml start backend`.

label-studio-ml knows no webhook secret and no pages, and logs whole requests. `guard` takes care
of those, and leaves /setup and /predict to label-studio-ml's routes and `LewidiModel`.
"""

import argparse
import inspect
import os
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from flask import jsonify, request

from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import InputError, LewidiError
from lewidi_plugin.logs import configure_logging
from lewidi_plugin.server.access import check_address, refusal
from lewidi_plugin.server.backend import BackendService, check_setup, is_browser
from lewidi_plugin.server.payloads import (
    MAX_BODY_BYTES,
    TOO_LARGE,
    Call,
    Predict,
    Setup,
    parse_payload,
)
from lewidi_plugin.studio.registration import SECRET_HEADER

MODEL_CALLS: dict[str, type[Call]] = {"/setup": Setup, "/predict": Predict}


def guard(backend: BackendService) -> Any:
    """Runs before each request, and answers it unless label-studio-ml's route may."""
    authorization = request.headers.get("Authorization")
    if request.path == "/health":
        return None
    if request.path == "/webhook":
        scope = backend.access.webhook_scope(authorization, request.headers.get(SECRET_HEADER))
        backend.webhook(_body(), scope)
        return jsonify(status="queued")
    accept = request.headers.get("Accept")
    is_page = request.path.startswith(("/report/", "/projects"))
    is_form = request.method == "POST" and request.path.endswith("/review")
    if is_form or (request.method == "GET" and (is_page or is_browser(accept))):
        headers = {name.lower(): value for name, value in request.headers.items()}
        reply = backend.page(
            request.path, request.args.to_dict(), headers, _body() if is_form else None
        )
        return reply.body, int(reply.status), reply.headers
    backend.access.require_password(authorization)
    if request.path in MODEL_CALLS:
        call = parse_payload(MODEL_CALLS[request.path], _body())
        # The routes read this parsed body, and fail on any other form of these two.
        request.get_json(force=True).update(
            project=f"{call.project}.{call.created or 0}", params={}
        )
    elif request.path != "/":
        return jsonify(detail="Use /health, /setup, /predict, /webhook or /projects/."), 404
    return None


def _body() -> bytes:
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise InputError(TOO_LARGE)
    return bytes(request.get_data())


def serve(environment: Environment, host: str, port: int) -> None:
    # Version 2 makes its cache there as soon as it is imported.
    os.environ.setdefault("MODEL_DIR", str(environment.lewidi_data_dir / "label-studio-ml"))
    from label_studio_ml.api import init_app
    from model import LewidiModel, backend

    app = init_app(LewidiModel)
    if "basic_auth_user" not in inspect.signature(init_app).parameters:
        _route_as_version_2(app, LewidiModel)
    app.before_request_funcs[None], app.after_request_funcs[None] = [lambda: guard(backend())], []
    app.register_error_handler(LewidiError, refusal)
    with closing(backend()):
        app.run(host, port)


def _remove_if_unused(cache: Path) -> None:
    """Version 2's `start` has left an empty cache in the working folder before it runs this."""
    with suppress(OSError, sqlite3.Error):
        with closing(sqlite3.connect(f"file:{cache}?mode=ro", uri=True)) as database:
            tables = database.execute("select name from sqlite_master where type = 'table'")
            is_unused = (
                tables.fetchall() == [("cache",)]
                and not database.execute("select project_id, key from cache limit 1").fetchall()
            )
        if is_unused:
            cache.unlink()


def _route_as_version_2(app: Any, model_class: Any) -> None:
    """Version 1 would keep one model for all projects, and make up its version."""

    def setup() -> Any:
        model = model_class(label_config=request.json["schema"])
        return jsonify(model_version=model.get("model_version"))

    def predict() -> Any:
        model = model_class(label_config=request.json["label_config"])
        return jsonify(results=model.predict(request.json["tasks"]))

    app.view_functions.update(_setup=setup, _predict=predict, health=lambda: jsonify(status="UP"))


def main() -> None:
    _remove_if_unused(Path("cache.db"))
    parser = argparse.ArgumentParser(prog="label-studio-ml start backend")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("-p", "--port", type=int, help="PORT, or 9090, if not given.")
    for flag in ("--basic-auth-user", "--basic-auth-pass"):
        parser.add_argument(flag)
    options = parser.parse_args()
    # Version 2 passes these on. As variables they reach the jobs too.
    for name in ("basic_auth_user", "basic_auth_pass"):
        if value := getattr(options, name):
            os.environ[name.upper()] = value
    environment = Environment.read()
    configure_logging(environment.log_level)
    check_address(options.host, environment)
    check_setup(environment)
    serve(environment, options.host, options.port or environment.port)


if __name__ == "__main__":
    try:
        main()
    except (LewidiError, OSError) as error:
        sys.exit(f"lewidi: {error}")
