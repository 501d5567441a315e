"""Requests to an OpenAI-compatible endpoint. No other module opens a connection to it.

OpenAI's own client is not used, as it sends the keys and headers that it finds in the environment
to whatever host is named.
"""

import os
import re
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from unbraid.errors import ModelError, needs_extra

KEY = "UNBRAID_LLM_KEY"
_TRIES = 4
_PATH = "/chat/completions"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_BAD_KEY = re.compile(r"(?:invalid|incorrect)[ _]api[ _]key|api[ _]key[ _](?:not valid|invalid)")
_NO_CREDIT = re.compile(r"insufficient[ _](?:quota|balance|credit|funds)|credit balance")
_TOO_LONG = re.compile(r"context[ _](?:length|size|window)|too long")


class NoAnswer(Exception):
    """A request came to nothing. Its text is the kind of failure, by which they are counted.

    Attributes:
        detail: The server's or the network's own words. They may quote the request.
    """

    def __init__(self, kind: str, detail: str = "") -> None:
        super().__init__(kind)
        self.detail = detail


class Rejected(NoAnswer):
    """The server did not accept this request's prompt or settings."""


class Unavailable(NoAnswer):
    """The fault lies with the server or the network, and not with this one prompt."""


class Busy(Unavailable):
    """The same request may succeed soon, after `retry_after` seconds if the server says when."""

    retry_after = 0.0


class Denied(Unavailable):
    """The key or its quota is at fault, so no further request can succeed."""


class Endpoint:
    """An address, and the key for it.

    Attributes:
        host: The host and port, as the user is told of them.
    """

    def __init__(self, url: str) -> None:
        with needs_extra("a language model", "llm"):
            import httpx
            import tenacity  # noqa: F401

        try:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError(url)
            path = parts.path.rstrip("/").removesuffix(_PATH) + _PATH
            self._url = httpx.URL(parts._replace(path=path).geturl())
        except (ValueError, httpx.InvalidURL):
            example = "http://localhost:8080/v1"
            raise ModelError(f"the language model's address must look like {example}") from None
        self.host, self._key = parts.netloc.rpartition("@")[2], os.environ.get(KEY, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError(f"{KEY} holds characters that no key has")
        self._tls = httpx.create_ssl_context()

    def post(self, request: dict[str, Any], deadline: float) -> Any:
        """Return the reply's JSON, or raise `NoAnswer`. `deadline` is on `time.monotonic`."""
        import tenacity
        from anyio.from_thread import start_blocking_portal

        def pause(state: Any) -> float:
            backoff = tenacity.wait_exponential_jitter()
            return state.outcome.exception().retry_after or backoff(state)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Busy),
            wait=pause,
            stop=tenacity.stop_after_attempt(_TRIES)
            | tenacity.stop_before_delay(deadline - time.monotonic()),
            reraise=True,
        )
        # A blocking request's time-out starts anew with each byte, and only an asynchronous one
        # can be cancelled. The portal's loop has its own thread, so a notebook's does not clash.
        with start_blocking_portal() as portal:
            return retrying(portal.call, self._post_once, request, deadline)

    async def _post_once(self, request: dict[str, Any], deadline: float) -> Any:
        import anyio
        import httpx

        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        try:
            # Redirects are not followed, and chat for this machine does not go through a proxy.
            async with httpx.AsyncClient(
                timeout=None, verify=self._tls, trust_env=self._url.host not in _LOOPBACK
            ) as client:
                with anyio.fail_after(deadline - time.monotonic()):
                    response = await client.post(self._url, json=request, headers=headers)
        except TimeoutError as error:
            raise Unavailable("timed out; see --llm-timeout") from error
        except httpx.RequestError as error:
            raise Busy("no connection", str(error)) from error
        body, status = None, response.status_code
        with suppress(ValueError):
            body = response.json()
        match status, body:
            # A gateway that has already sent 200 puts a later failure's status in the body.
            case 200, {"error": {"code": int(status)}}:
                pass
            case 200, _:
                return body
        failure = self._failure(status, response.text)
        if isinstance(failure, Busy):
            with suppress(InvalidHeader):
                wait = response.headers.get("Retry-After", "0")
                failure.retry_after = Retry().parse_retry_after(wait)
        raise failure

    def _failure(self, status: int, text: str) -> NoAnswer:
        """Name a failure. Servers differ in its status, so their words count too."""
        words = text.lower()
        detail = text.replace(self._key, "***") if self._key else text
        if status == 402 or _NO_CREDIT.search(words) or (status == 403 and "quota" in words):
            return Denied("the quota or credit is used up", detail)
        if status in (401, 403) or _BAD_KEY.search(words):
            problem = f"the key in {KEY} was turned down" if self._key else f"needs a key in {KEY}"
            # A gateway's 403 may also be for the text of this one prompt.
            return (Unavailable if status == 403 else Denied)(problem, detail)
        if status == 429:
            return Busy("over the rate limit or quota", detail)
        if status in (408, 504, 524):
            return Unavailable("timed out at the server", detail)
        if status == 503 and "loading" in words:
            return Busy("still loading the model; try again soon", detail)
        if status == 413 or _TOO_LONG.search(words):
            return Rejected("too long for the server; lower --llm-context", detail)
        if status in (400, 422):
            return Rejected(f"got HTTP {status}", detail)
        if status in (404, 405):
            return Unavailable("no such model, or a wrong address (most end in /v1)", detail)
        return (Busy if status >= 500 else Unavailable)(f"got HTTP {status}", detail)
