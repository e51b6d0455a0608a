"""Serves the page: its files, a stream of views, source text, and one address for commands."""

from __future__ import annotations

import asyncio
import errno
import ipaddress
import json
import secrets
import socket
import threading
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from urllib.parse import quote

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from clscope._base.errors import UserError
from clscope._debugger.web.guard import AccessControl
from clscope._debugger.web.session import DebugSession
from clscope._debugger.web.source import tokens_by_line

_LONGEST_COMMAND = 1 << 16  # bytes


def listen(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), int(port)), family=family)
    except OSError as error:
        reason = (
            "the port is in use"
            if error.errno == errno.EADDRINUSE
            else str(error.strerror).partition(" (")[0]
        )
        raise UserError(
            f"cannot serve the debugger at {address}: {reason}. Choose another with --debug-address HOST:PORT"
        ) from None


class PageServer:
    """The HTTP server, on a thread of its own. `submit` queues a command and returns its ticket."""

    def __init__(
        self,
        listener: socket.socket,
        token: str,
        session: DebugSession,
        submit: Callable[[object, object], int],
    ) -> None:
        self._session = session
        self._submit = submit
        self._closing = False
        host, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(host)
        token = token or ("" if address.is_loopback else secrets.token_urlsafe(16))
        name = (
            socket.gethostname() if address.is_unspecified else f"[{host}]" if address.version == 6 else host
        )
        self.url = f"http://{name}:{port}/" + (f"?token={quote(token, safe='')}" if token else "")
        routes = [
            Route("/views", self._views),
            Route("/source", self._source),
            Route("/command", self._command, methods=["POST"]),
            Mount("/", StaticFiles(directory=Path(__file__).parent / "page", html=True)),
        ]
        app = AccessControl(Starlette(routes=routes), token, port)
        config = uvicorn.Config(
            app, lifespan="off", ws="none", log_config=None, log_level="critical", timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)
        self._loop = asyncio.new_event_loop()
        self._changed = asyncio.Event()
        session.on_publish = lambda: self._loop.call_soon_threadsafe(self._wake)
        serve = self._server.serve([listener])
        self._thread = threading.Thread(
            target=self._loop.run_until_complete, args=(serve,), name="clscope page", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        self._closing = self._server.should_exit = True
        self._loop.call_soon_threadsafe(self._wake)
        self._thread.join()
        self._loop.close()

    def _wake(self) -> None:
        self._changed, changed = asyncio.Event(), self._changed
        changed.set()

    async def _views(self, _: Request) -> Response:
        async def stream() -> AsyncIterator[str]:
            while True:
                is_last = self._closing
                changed = self._changed
                yield f"retry: 500\ndata: {self._session.view}\n\n"
                if is_last:
                    return
                await changed.wait()

        return StreamingResponse(stream(), media_type="text/event-stream")

    def _source(self, request: Request) -> Response:
        tabs = {str(number): tab for number, tab in list(self._session.tabs.items())}
        if not (tab := tabs.get(request.query_params.get("launch", ""))):
            return PlainTextResponse("There is no such launch.", 404)
        text = tab.source(request.query_params.get("file", ""))
        return Response(json.dumps(tokens_by_line(text) if text else []), media_type="application/json")

    async def _command(self, request: Request) -> Response:
        if int(request.headers.get("content-length", _LONGEST_COMMAND)) >= _LONGEST_COMMAND:
            return PlainTextResponse(f"A command has fewer than {_LONGEST_COMMAND:,} bytes.", 413)
        try:
            name, *arguments = await request.json()
            return JSONResponse(self._submit(name, arguments))
        except (ValueError, TypeError, RecursionError) as error:
            return PlainTextResponse(f"Bad command: {error}.", 400)
