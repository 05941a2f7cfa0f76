"""The routes of `lewidi view`: one source's pages, for whoever started it."""

import re
import secrets
from dataclasses import replace
from http import HTTPStatus

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, HTTPException, Request, Response

from lewidi_plugin.errors import InputError
from lewidi_plugin.logs import log
from lewidi_plugin.outputs.pages.replies import Form, Query, Reply, error_page
from lewidi_plugin.outputs.pages.source_pages import REVIEW, KeptPages
from lewidi_plugin.server.forms import MAX_FORM_BYTES, read_form
from lewidi_plugin.server.listening import as_response, body_of

LOOPBACK = "127.0.0.1"

#: A web page elsewhere can point a name of its own at loopback, and must not read the votes so.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?", re.IGNORECASE)


def create_viewer(kept: KeptPages, token: str, port: int) -> FastAPI:
    # A browser keeps cookies by host, and not by port.
    cookie = f"lewidi-view-{port}"
    app = FastAPI(openapi_url=None)
    one_at_a_time = CapacityLimiter(1)

    @app.api_route("/{page:path}", methods=["GET", "HEAD", "POST"], response_model=None)
    async def show(request: Request, page: str) -> Response | dict[str, str]:
        if not _OWN_HOST.fullmatch(request.headers.get("host", "")):
            message = f"Open these pages at {LOOPBACK} or localhost."
            return as_response(error_page(message, HTTPStatus.BAD_REQUEST, home=None))
        if page == "health":
            return {"status": "UP"}
        query = dict(request.query_params)
        brings_token = _is_same(query.pop("token", ""), token)
        if not brings_token and not _is_same(request.cookies.get(cookie, ""), token):
            message = "Open the whole address that `lewidi view` printed, with its token."
            return as_response(error_page(message, HTTPStatus.FORBIDDEN, home=None))
        try:
            form = await _form_in(request, page)
        except InputError as error:
            return as_response(error_page(str(error), error.status, home="/"))
        answer = await to_thread.run_sync(_reply, kept, page, query, form, limiter=one_at_a_time)
        response = as_response(answer)
        if brings_token:
            response.set_cookie(cookie, token, httponly=True, samesite="lax")
        return response

    @app.exception_handler(HTTPStatus.METHOD_NOT_ALLOWED)
    async def only_read(*_: object) -> Response:
        return as_response(
            error_page("Only the review queue takes a form.", HTTPStatus.METHOD_NOT_ALLOWED, "/")
        )

    return app


def _reply(kept: KeptPages, page: str, query: Query, form: Form | None) -> Reply:
    if "/" in page:
        return error_page("Check the address.", HTTPStatus.NOT_FOUND, home="/")
    try:
        pages, notice = kept.current(page)
        return pages.reply(page, query, replace(pages.origin, notice=notice), form)
    except Exception:
        log.exception("A page failed.")
        message = "The page failed. The terminal of `lewidi view` says why."
        return error_page(message, HTTPStatus.INTERNAL_SERVER_ERROR, home="/")


async def _form_in(request: Request, page: str) -> Form | None:
    if request.method != "POST":
        return None
    if page != REVIEW:
        raise HTTPException(HTTPStatus.METHOD_NOT_ALLOWED)
    return read_form(await body_of(request, 2 * MAX_FORM_BYTES), request.headers)


def _is_same(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode())
