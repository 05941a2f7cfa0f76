"""The routes of `lewidi serve`."""

import socket
from contextlib import closing
from http import HTTPStatus

import uvicorn
from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.requests import ClientDisconnect

from lewidi_plugin.errors import InputError, LewidiError
from lewidi_plugin.logs import log
from lewidi_plugin.server.access import check_address, refusal
from lewidi_plugin.server.backend import REPORT_HEADERS, BackendService, Result, check_setup
from lewidi_plugin.server.payloads import MAX_BODY_BYTES, TOO_LARGE, Predict, Setup, parse_payload
from lewidi_plugin.settings import Environment
from lewidi_plugin.studio.registration import MODEL_VERSION, SECRET_HEADER

PREDICTIONS_AT_ONCE = 8


def create_app(backend: BackendService) -> FastAPI:
    app = FastAPI(openapi_url=None)
    # Predictions have threads of their own, so that the quick routes never queue behind them.
    predicting = CapacityLimiter(PREDICTIONS_AT_ONCE)
    reporting = CapacityLimiter(1)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "UP"}

    @app.get("/")
    async def start(request: Request) -> dict[str, str]:
        backend.access.require_password(request.headers.get("authorization"))
        return await health()

    @app.get("/report/{project}")
    async def report(request: Request, project: str, by: str | None = None) -> HTMLResponse:
        backend.access.require_set_password(request.headers.get("authorization"))
        page = await to_thread.run_sync(backend.report, project, by, limiter=reporting)
        return HTMLResponse(page, headers=REPORT_HEADERS)

    @app.post("/setup")
    async def setup(request: Request) -> dict[str, str]:
        backend.access.require_password(request.headers.get("authorization"))
        call = await to_thread.run_sync(parse_payload, Setup, await _body(request))
        await to_thread.run_sync(backend.setup, call)
        return {"model_version": MODEL_VERSION}

    def answer(body: bytes) -> list[Result]:
        call = parse_payload(Predict, body)
        return backend.predict(call, call.tasks)

    @app.post("/predict")
    async def predict(request: Request) -> JSONResponse:
        backend.access.require_password(request.headers.get("authorization"))
        results = await to_thread.run_sync(answer, await _body(request), limiter=predicting)
        return JSONResponse({"results": results, "model_version": MODEL_VERSION})

    @app.post("/webhook")
    async def webhook(request: Request) -> dict[str, str]:
        authorization = request.headers.get("authorization")
        secret = request.headers.get(SECRET_HEADER)
        scope = await to_thread.run_sync(backend.access.webhook_scope, authorization, secret)
        await to_thread.run_sync(backend.webhook, await _body(request), scope)
        return {"status": "queued"}

    app.exception_handler(LewidiError)(_refuse)
    return app


async def _refuse(_: Request, error: LewidiError) -> JSONResponse:
    return JSONResponse(*refusal(error))


async def _body(request: Request) -> bytes:
    too_large = HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, TOO_LARGE)
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async for part in request.stream():
            body += part
            if len(body) > MAX_BODY_BYTES:
                raise too_large
    except ClientDisconnect:
        raise InputError("The request was cut off.") from None
    return bytes(body)


def run_server(environment: Environment, host: str, port: int) -> None:
    check_address(host, environment)
    check_setup(environment)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
        # asyncio does not set this on a socket that it is handed, and each answer would wait 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    with listener, closing(BackendService(environment)) as backend:
        log.info(
            "Listening on http://%s:%d. Connect a project with `lewidi connect ID`.", host, port
        )
        config = uvicorn.Config(
            create_app(backend), log_config=None, access_log=False, timeout_graceful_shutdown=5
        )
        uvicorn.Server(config).run([listener])
