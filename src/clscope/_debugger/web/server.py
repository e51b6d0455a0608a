"""Serves the page: its files, a stream of views, source text, pictures, and one address for commands."""

from __future__ import annotations

import asyncio
import errno
import ipaddress
import json
import secrets
import socket
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from urllib.parse import quote

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from clscope._base.errors import UserError
from clscope._debugger.web.carrying import Carried, packed
from clscope._debugger.web.guard import AccessControl
from clscope._debugger.web.picture import LONGEST_SIDE, Region
from clscope._debugger.web.source import tokens_by_line
from clscope._debugger.web.state import PageState

_LONGEST_COMMAND = 1 << 16  # bytes
_LONGEST_CARRIED = 1 << 26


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
        state: PageState,
        submit: Callable[[object, object], int],
    ) -> None:
        self._state = state
        self._restored = 0  # the ticket of the job that restores the last run's breakpoints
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
            Route("/picture", self._picture),
            Route("/carried", self._carried, methods=["GET", "POST"]),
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
        state.on_publish = lambda: self._loop.call_soon_threadsafe(self._wake)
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
                yield f"retry: 500\ndata: {self._state.view}\n\n"
                if is_last:
                    return
                await changed.wait()

        return StreamingResponse(stream(), media_type="text/event-stream")

    def _source(self, request: Request) -> Response:
        launch, file = (request.query_params.get(name, "") for name in ("launch", "file"))
        text = self._state.source(int(launch[:18]), file) if launch.isdecimal() else None
        if text is None:
            return PlainTextResponse("There is no such launch.", 404)
        return Response(json.dumps(tokens_by_line(text) if text else []), media_type="application/json")

    async def _picture(self, request: Request) -> Response:
        """Return a region of the image that the memory view is on."""
        words = [request.query_params.get(name, "") for name in Region._fields]
        if not all(word.isdecimal() and len(word) < 10 for word in words):
            return PlainTextResponse(f"A picture needs the numbers {', '.join(Region._fields)}.", 400)
        region = Region(*map(int, words))
        if not region.step or max(region.columns, region.rows) > LONGEST_SIDE:
            return PlainTextResponse(f"A picture has a step, and sides of at most {LONGEST_SIDE}.", 400)
        painted: Future[bytes] = Future()

        def paint() -> None:
            tab = self._state.tab
            pixels = b""
            try:
                pixels = tab.window.paint(region) if tab and tab.window else b""
            finally:
                painted.set_result(pixels)

        painted.set_running_or_notify_cancel()
        self._state.submit(paint, runs_during_moves=True, is_awaited=False)
        return Response(await asyncio.wrap_future(painted), media_type="application/octet-stream")

    async def _carried(self, request: Request) -> Response:
        """Give a page what it is to carry to the next run, or take what it has carried from the last."""
        if request.method != "POST":
            return Response(json.dumps(packed(self._state)), media_type="application/json")
        if int(request.headers.get("content-length", _LONGEST_CARRIED)) >= _LONGEST_CARRIED:
            return PlainTextResponse(f"A page carries fewer than {_LONGEST_CARRIED:,} bytes.", 413)
        try:
            carried = Carried(await request.json())
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            return PlainTextResponse(f"The last run's breakpoints cannot be restored: {error}.", 400)
        if not self._restored:  # every open page brings the same
            self._restored = self._state.submit(partial(carried.restore, self._state))
        return JSONResponse(self._restored)

    async def _command(self, request: Request) -> Response:
        if int(request.headers.get("content-length", _LONGEST_COMMAND)) >= _LONGEST_COMMAND:
            return PlainTextResponse(f"A command has fewer than {_LONGEST_COMMAND:,} bytes.", 413)
        try:
            name, *arguments = await request.json()
            return JSONResponse(self._submit(name, arguments))
        except (ValueError, TypeError, RecursionError) as error:
            return PlainTextResponse(f"Bad command: {error}.", 400)
