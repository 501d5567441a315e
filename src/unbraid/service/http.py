"""The routes of `unbraid serve`."""

import ipaddress
import logging
import socket
from collections.abc import Collection
from typing import Annotated, Any

import uvicorn
from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from unbraid import __version__
from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.live import LiveThreader
from unbraid.service import schemas
from unbraid.service.guard import Guard, Json, RequestError
from unbraid.threader import Threader

MAX_BODY = 2**20
TOKEN_VARIABLE = "UNBRAID_TOKEN"

logger = logging.getLogger("unbraid")


def create_app(
    threader: Threader,
    live: LiveThreader,
    *,
    token: str | None = None,
    hosts: Collection[str] = (),
    max_body: int = MAX_BODY,
) -> FastAPI:
    """Return the ASGI application.

    Args:
        token: If given, every request but `/healthz` must bear it.
        hosts: The names that `Host` may have, besides loopback and the server's own address.
    """
    app = FastAPI(
        title="unbraid",
        version=__version__,
        description=(
            f"Threads live chat. A body may have {max_body:,} bytes. "
            "A server that has a token needs `Authorization: Bearer TOKEN`."
        ),
        # Those two pages would load scripts from elsewhere.
        docs_url=None,
        redoc_url=None,
        # Variables that were set for another service must not have requests reported to its host.
        telemetry={"auto_configure": False},
        responses={"4XX": {"model": schemas.Problem}, 503: {"model": schemas.Problem}},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={RequestValidationError: _invalid, HTTPException: _no_route},
    )
    app.add_middleware(Guard, token=token, hosts=hosts, max_body=max_body)

    def answer(message: Message) -> dict[str, Any]:
        is_for = {who: message.is_for(who) for who in live.speakers}
        return _record(message) | {"is_for": is_for, "asks": message.asks}

    # Live calls are short and take turns anyway, so handing them to a thread would only add delay.
    @app.post("/v1/messages", response_model=schemas.LiveLinked)
    async def push(record: schemas.Record) -> Response:
        """Link a message. The same id, speaker and text again get the first answer."""
        return Json(answer(live.push(record.message())))

    @app.patch("/v1/messages", response_model=schemas.LiveLinked)
    async def edit(record: schemas.Edit) -> Response:
        """Replace a message's text. Its links stay, and `is_for` and `asks` are judged again."""
        if not (edited := live.edit(record.message())):
            raise _unknown()
        return Json(answer(edited))

    @app.delete("/v1/messages", status_code=204)
    async def delete(id: str, channel: str | None = None) -> None:
        """Erase a message's text from the state. Its replies keep their thread."""
        if not live.delete(id, channel=channel):
            raise _unknown()

    @app.get("/v1/context", response_model=schemas.Context)
    def context(
        id: str, channel: str | None = None, max_chars: Annotated[int | None, Query(ge=1)] = None
    ) -> Response:
        """Return a message's thread so far, oldest first, with at most `max_chars` of text."""
        if not (messages := live.context(id, channel=channel, max_chars=max_chars)):
            raise _unknown()
        return Json({"messages": [answer(message) for message in messages]})

    @app.post("/v1/threads", response_model=schemas.Threads)
    def threads(chat: schemas.Records) -> Response:
        """Link a whole chat, with look-ahead. Nothing is kept."""
        linked = threader.link(record.message() for record in chat.messages)
        return Json({"messages": [_record(message) for message in linked]})

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    return app


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """Open the server's socket. Only loopback is allowed with no token."""
    if not token and not _is_loopback(host):
        raise UnbraidError(f"others can reach {host}, so set {TOKEN_VARIABLE} to a long secret")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UnbraidError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    # An answer goes out in two writes, and the second would otherwise wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(app: FastAPI, listener: socket.socket) -> None:
    """Answer requests until Ctrl-C or `kill`. None of them is logged."""
    host, port = listener.getsockname()[:2]
    logger.info("listening on http://%s:%s", f"[{host}]" if ":" in host else host, port)
    config = uvicorn.Config(
        app, log_level="error", access_log=False, ws="none", timeout_graceful_shutdown=5
    )
    uvicorn.Server(config).run([listener])


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _record(message: Message) -> dict[str, Any]:
    return message.to_record() | {"addressees": message.addressees}


def _unknown() -> RequestError:
    return RequestError(404, "id", "this channel has no such message, or no longer has it")


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    place = first["loc"][1:]
    # After the field, pydantic names the alternative of its type that it tried.
    depth = 3 if place[:1] == ("messages",) else 1
    field = ".".join(map(str, place[:depth])) or "body"
    return RequestError(422, field, first["msg"].removeprefix("Value error, ")).response()


async def _no_route(request: Request, error: HTTPException) -> Response:
    response = RequestError(error.status_code, None, error.detail).response()
    response.headers.update(error.headers or {})
    return response
