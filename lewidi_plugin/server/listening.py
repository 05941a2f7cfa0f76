"""The socket and the web server under `lewidi serve` and `lewidi view`."""

import socket
from http import HTTPStatus

import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from lewidi_plugin.errors import InputError
from lewidi_plugin.outputs.pages.replies import Reply
from lewidi_plugin.server.payloads import MAX_BODY_BYTES, TOO_LARGE


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port."
        ) from None
    # asyncio does not set this on a socket that it is handed, and each answer would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_app(app: FastAPI, listener: socket.socket) -> None:
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])


def as_response(reply: Reply) -> Response:
    return Response(reply.body, reply.status, reply.headers)


async def body_of(request: Request, most: int = MAX_BODY_BYTES) -> bytes:
    too_large = HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, TOO_LARGE)
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    body = bytearray()
    try:
        async for part in request.stream():
            body += part
            if len(body) > most:
                raise too_large
    except ClientDisconnect:
        raise InputError("The request was cut off.") from None
    return bytes(body)
