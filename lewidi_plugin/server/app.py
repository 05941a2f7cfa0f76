"""The routes of `lewidi serve`."""

from contextlib import closing
from http import HTTPStatus

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import JSONResponse

from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import LewidiError
from lewidi_plugin.logs import log
from lewidi_plugin.server.access import check_address, refusal
from lewidi_plugin.server.backend import BackendService, Result, check_setup, is_browser
from lewidi_plugin.server.forms import MAX_FORM_BYTES
from lewidi_plugin.server.listening import as_response, body_of, listen, run_app
from lewidi_plugin.server.payloads import Predict, Setup, parse_payload
from lewidi_plugin.studio.registration import MODEL_VERSION, SECRET_HEADER

PREDICTIONS_AT_ONCE = 8

for_label_studio = APIRouter()
for_browsers = APIRouter()


def create_app(backend: BackendService) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.backend = backend
    # Predictions and pages have threads of their own, so that the quick routes never queue.
    app.state.predicting = CapacityLimiter(PREDICTIONS_AT_ONCE)
    app.state.showing = CapacityLimiter(1)
    app.include_router(for_label_studio)
    app.include_router(for_browsers)
    app.exception_handler(LewidiError)(_refuse)
    app.exception_handler(HTTPStatus.NOT_FOUND)(_elsewhere)
    return app


@for_label_studio.get("/health")
async def health() -> dict[str, str]:
    return {"status": "UP"}


@for_label_studio.post("/setup")
async def setup(request: Request) -> dict[str, str]:
    backend = _with_password(request)
    call = await to_thread.run_sync(parse_payload, Setup, await body_of(request))
    await to_thread.run_sync(backend.setup, call)
    return {"model_version": MODEL_VERSION}


@for_label_studio.post("/predict")
async def predict(request: Request) -> JSONResponse:
    backend = _with_password(request)

    def answer(body: bytes) -> list[Result]:
        call = parse_payload(Predict, body)
        return backend.predict(call, call.tasks)

    limiter = request.app.state.predicting
    results = await to_thread.run_sync(answer, await body_of(request), limiter=limiter)
    return JSONResponse({"results": results, "model_version": MODEL_VERSION})


@for_label_studio.post("/webhook")
async def webhook(request: Request) -> dict[str, str]:
    backend: BackendService = request.app.state.backend
    sender = request.headers.get("authorization"), request.headers.get(SECRET_HEADER)
    scope = await to_thread.run_sync(backend.access.webhook_scope, *sender)
    await to_thread.run_sync(backend.webhook, await body_of(request), scope)
    return {"status": "queued"}


@for_browsers.get("/", response_model=None)
async def start(request: Request) -> Response | dict[str, str]:
    if is_browser(request.headers.get("accept")):
        return await page(request)
    _with_password(request)
    return await health()


@for_browsers.get("/report/{project}")
@for_browsers.get("/projects")
@for_browsers.get("/projects/{rest:path}")
@for_browsers.post("/projects/{project}/review")
async def page(request: Request) -> Response:
    state = request.app.state
    asked = request.scope["path"], dict(request.query_params)
    body = await body_of(request, 2 * MAX_FORM_BYTES) if request.method == "POST" else None
    headers = dict(request.headers)
    reply = await to_thread.run_sync(
        state.backend.page, *asked, headers, body, limiter=state.showing
    )
    return as_response(reply)


def _with_password(request: Request) -> BackendService:
    """The backend, for a caller who has sent the password."""
    backend: BackendService = request.app.state.backend
    backend.access.require_password(request.headers.get("authorization"))
    return backend


async def _elsewhere(request: Request, _: Exception) -> Response:
    if request.method == "GET" and is_browser(request.headers.get("accept")):
        return await page(request)
    return JSONResponse({"detail": "Not Found"}, HTTPStatus.NOT_FOUND)


async def _refuse(_: Request, error: LewidiError) -> JSONResponse:
    return JSONResponse(*refusal(error))


def run_server(environment: Environment, host: str, port: int) -> None:
    check_address(host, environment)
    check_setup(environment)
    with listen(host, port) as listener, closing(BackendService(environment)) as backend:
        log.info(
            "Listening on http://%s:%d. Connect a project with `lewidi connect ID`.", host, port
        )
        run_app(create_app(backend), listener)
