"""The routes of `lewidi serve`."""

from contextlib import closing
from http import HTTPStatus

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from lewidi_plugin.errors import InputError, LewidiError
from lewidi_plugin.logs import log
from lewidi_plugin.server.access import check_address, refusal
from lewidi_plugin.server.backend import BackendService, Result, check_setup, is_browser
from lewidi_plugin.server.listening import as_response, listen, run_app
from lewidi_plugin.server.payloads import MAX_BODY_BYTES, TOO_LARGE, Predict, Setup, parse_payload
from lewidi_plugin.settings import Environment
from lewidi_plugin.studio.registration import MODEL_VERSION, SECRET_HEADER

PREDICTIONS_AT_ONCE = 8


def create_app(backend: BackendService) -> FastAPI:
    app = FastAPI(openapi_url=None)
    # Predictions have threads of their own, so that the quick routes never queue behind them.
    predicting = CapacityLimiter(PREDICTIONS_AT_ONCE)

    _add_reading_routes(app, backend)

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


def _add_reading_routes(app: FastAPI, backend: BackendService) -> None:
    showing = CapacityLimiter(1)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "UP"}

    @app.get("/", response_model=None)
    async def start(request: Request) -> Response | dict[str, str]:
        if is_browser(request.headers.get("accept")):
            return await page(request)
        backend.access.require_password(request.headers.get("authorization"))
        return await health()

    @app.get("/report/{project}")
    @app.get("/projects")
    @app.get("/projects/{rest:path}")
    async def page(request: Request) -> Response:
        headers = request.headers
        asked = (request.scope["path"], dict(request.query_params))
        sender = (headers.get("authorization"), headers.get("accept"))
        return as_response(await to_thread.run_sync(backend.page, *asked, *sender, limiter=showing))

    @app.exception_handler(HTTPStatus.NOT_FOUND)
    async def elsewhere(request: Request, _: Exception) -> Response:
        if is_browser(request.headers.get("accept")):
            return await page(request)
        return JSONResponse({"detail": "Not Found"}, HTTPStatus.NOT_FOUND)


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
    with listen(host, port) as listener, closing(BackendService(environment)) as backend:
        log.info(
            "Listening on http://%s:%d. Connect a project with `lewidi connect ID`.", host, port
        )
        run_app(create_app(backend), listener)
