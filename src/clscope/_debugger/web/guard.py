"""Decides who may use the page, which shows a program's source and memory.

On loopback, the danger is another site in the user's own browser: by a request across origins, or by a name
that it makes resolve to this machine. On any other address it is anybody, so a token is needed.
"""

from __future__ import annotations

import re
import secrets

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = re.compile(r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; frame-ancestors 'none'; form-action 'none'; base-uri 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-cache"),
]


class AccessControl:
    """Middleware that refuses other sites, and asks for the token if there is one.

    Without a token, only loopback names are served. The cookie is named after the port, because browsers
    share a host's cookies between its ports.
    """

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app = app
        self._token = token
        self._cookie = f"clscope-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await (self._intercept(HTTPConnection(scope)) or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        host = request.headers.get("host", "")
        origin = request.headers.get("origin")
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            return PlainTextResponse("The debugger answers only its own page.", 403)
        if not self._token:
            return (
                None
                if _LOOPBACK.fullmatch(host)
                else PlainTextResponse("Open the debugger as localhost.", 403)
            )
        if self._matches(request.query_params.get("token", "")):
            response = RedirectResponse("./", 303)
            response.set_cookie(self._cookie, self._token, httponly=True, samesite="lax")
            return response
        if self._matches(request.cookies.get(self._cookie, "")):
            return None
        return PlainTextResponse("Open the address that clscope printed, with its token.", 403)

    def _matches(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self._token.encode(errors="replace"))
