"""The entry point of `label-studio-ml start backend`.

label-studio-ml has no password, forks on every webhook and changes the model's version, which
stores duplicate pre-labels. The hooks here put those three right.
"""

import argparse
import inspect
import os
import sys
from contextlib import closing
from typing import Any

from flask import jsonify, request
from label_studio_ml.api import init_app
from model import LewidiModel, backend

from lewidi_plugin.errors import InputError, LewidiError
from lewidi_plugin.logs import configure_logging
from lewidi_plugin.server.access import check_address, refusal
from lewidi_plugin.server.backend import check_setup, is_browser
from lewidi_plugin.server.payloads import MAX_BODY_BYTES, TOO_LARGE, Predict, Setup, parse_payload
from lewidi_plugin.settings import Environment
from lewidi_plugin.studio.registration import MODEL_VERSION, SECRET_HEADER


def route() -> Any:
    """Answers every request, before label-studio-ml's own routes can."""
    authorization = request.headers.get("Authorization")
    if request.path == "/health":
        return jsonify(status="UP")
    if request.path == "/webhook":
        scope = backend().access.webhook_scope(authorization, request.headers.get(SECRET_HEADER))
        backend().webhook(_body(), scope)
        return jsonify(status="queued")
    accept = request.headers.get("Accept")
    is_page = request.path.startswith(("/report/", "/projects"))
    if request.method == "GET" and (is_page or is_browser(accept)):
        reply = backend().page(request.path, request.args.to_dict(), authorization, accept)
        return reply.body, int(reply.status), reply.headers
    backend().access.require_password(authorization)
    if request.path == "/":
        return jsonify(status="UP")
    if request.path == "/setup":
        setup = parse_payload(Setup, _body())
        LewidiModel.claim(setup.project)
        backend().setup(setup)
        return jsonify(model_version=MODEL_VERSION)
    if request.path == "/predict":
        call = parse_payload(Predict, _body())
        LewidiModel.claim(call.project)
        return jsonify(results=backend().predict(call, call.tasks), model_version=MODEL_VERSION)
    return jsonify(detail="Use /health, /setup, /predict, /webhook or /projects/."), 404


def _body() -> bytes:
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise InputError(TOO_LARGE)
    return bytes(request.get_data())


def create_app(environment: Environment) -> Any:
    is_version_2 = "basic_auth_user" in inspect.signature(init_app).parameters
    if is_version_2:
        app = init_app(LewidiModel)
    else:
        # Version 1 looks for its own training results here. Ours are in the database.
        app = init_app(LewidiModel, model_dir=str(environment.lewidi_data_dir / "label-studio-ml"))
    # These replace its own hooks, which read the whole of any request in order to log it.
    app.before_request_funcs[None], app.after_request_funcs[None] = [route], []
    app.register_error_handler(LewidiError, refusal)
    return app


def main() -> None:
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
    with closing(backend()):
        create_app(environment).run(options.host, options.port or environment.port)


if __name__ == "__main__":
    try:
        main()
    except (LewidiError, OSError) as error:
        sys.exit(f"lewidi: {error}")
