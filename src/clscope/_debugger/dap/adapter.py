"""The adapter: takes an editor's requests to a session, and tells the editor when that stops and goes on.

One thread reads requests and the session's thread carries them out. The main thread runs the program.
"""

from __future__ import annotations

import os
import signal
import threading
from functools import partial

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._debugger.dap.configuration import Configuration, enter_configuration
from clscope._debugger.dap.requests import ALLOWED_DURING_MOVES, CAPABILITIES, EditorRequests
from clscope._debugger.dap.wire import Body, Connection, Fields, Request
from clscope._debugger.session import DebugSession
from clscope._debugger.session_thread import Job, SessionThread, ThreadedDebugger, attempt
from clscope._debugger.stops import Stop
from clscope._device.launch import EngineOptions

_REASONS = {
    "start": "entry",
    "watchpoint": "data breakpoint",
    "finding": "exception",
    "write": "goto",
    "end": "step",
}
_INTERRUPTING = frozenset({"pause", "terminate", "disconnect"})
_LEAVING_SECONDS = 10  # once the editor has gone, a program that will not end is not waited for


class Adapter(SessionThread):
    """One editor's session. `problem` says why its input was given up on, if it was."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(DebugSession())
        self.session.options.stops_at_launches = False
        self.problem = ""
        self._connection = connection
        self._requests = EditorRequests(self.session, connection.say)
        self._requests.answers |= {
            "initialize": self._initialize,
            "launch": self._launch,
            "configurationDone": self._finish_configuring,
            "pause": lambda _: self.session.finish_pausing(),
            "terminate": self._end_program,
            "disconnect": self._end_program,
        }
        self._configuration: Configuration | None = None
        self._is_configured = False
        self._is_program_running = False
        self._told: Stop | None = None
        self._may_start = threading.Event()
        self._editor_gone = threading.Event()
        self.start()
        threading.Thread(target=self._read, name="clscope editor", daemon=True).start()

    def wait_for_configuration(self) -> Configuration | None:
        """Return what to run, once the editor has set its breakpoints, or None if it has given up."""
        self._may_start.wait()
        return self._configuration if self._is_program_running else None

    def open_debugger(self, settings: Settings, options: EngineOptions) -> EditorDebugger:
        if settings.interactive or settings.debug_address:
            raise UserError("an editor's session cannot also be debugged in the terminal or in a browser")
        return EditorDebugger(settings, options, self)

    def finish(self, status: int | None) -> None:
        """Tell the editor that the program has ended, with this status, and answer it until it leaves."""
        self._is_program_running = False
        if status is not None:
            self._connection.tell("exited", exitCode=status)
        self._connection.tell("terminated")
        self._editor_gone.wait()
        self.close()

    def finished(self, job: Job, problem: str, *, is_moving: bool) -> None:
        if problem:
            self._connection.say(problem)
        if problem := attempt(partial(self._tell_of_changes, is_moving=is_moving)):
            self._connection.say(f"{problem}\nThe launch cannot be shown, so the program runs on.")
            self.session.detach()

    def moving(self) -> None:
        self._requests.console.warn()
        self._tell_of_changes(is_moving=True)

    def idle(self) -> None:
        return None

    def _read(self) -> None:
        try:
            while request := self._connection.receive():
                if request.command in _INTERRUPTING:
                    self.session.pause.set()
                self.submit(
                    partial(self._serve, request), runs_during_moves=request.command in ALLOWED_DURING_MOVES
                )
                if request.command == "disconnect":
                    break
        except UserError as error:
            self.problem = str(error)
        self.session.pause.set()
        self.submit(self._leave)

    def _serve(self, request: Request) -> None:
        requests = self._requests
        move = requests.moves.get(request.command)
        body: Body = {}

        def answer() -> None:
            if move and not requests.is_stopped:
                raise UserError("The program is not stopped.")
            if not move and request.command not in requests.answers:
                raise UserError(f"clscope does not support the request `{request.command}`.")
            body.update({} if move else requests.answers[request.command](request.arguments) or {})

        problem = attempt(answer)
        self._connection.respond(request, body, problem=problem)
        if request.command == "initialize" and not problem:
            self._connection.tell("initialized")
        if move and not problem:
            requests.is_stopped = False
            move(request.arguments)
        if self._configuration and self._is_configured and not self._may_start.is_set():
            self._is_program_running = True
            self._may_start.set()

    def _initialize(self, arguments: Fields) -> Body:
        counts_from_1 = arguments.get("linesStartAt1", bool, True) and arguments.get(
            "columnsStartAt1", bool, True
        )
        if not counts_from_1 or arguments.get("pathFormat", str, "path") != "path":
            raise UserError(
                "clscope supports only lines and columns that start at 1, and paths that are not URIs."
            )
        return CAPABILITIES

    def _launch(self, arguments: Fields) -> None:
        if self._configuration:
            raise UserError("An adapter debugs one program. Start another for the next.")
        session = self.session
        session.options.singly = not arguments.get("lockstep", bool, True)
        session.wanted = "" if arguments.get("stopOnEntry", bool, False) else None
        if arguments.get("noDebug", bool, False):
            session.detach()
        self._configuration = chosen = enter_configuration(arguments)
        self._requests.sources.look_beside([chosen.program, *chosen.arguments])

    def _finish_configuring(self, _: Fields) -> None:
        self._is_configured = True

    def _end_program(self, _: Fields | None = None) -> None:
        self._may_start.set()
        self.session.detach()
        if self._is_program_running:
            self._is_program_running = False
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        for launch in self.session.launches.values():
            launch.reference_run.stop()

    def _leave(self) -> None:
        self._end_program()
        self._editor_gone.set()
        timer = threading.Timer(_LEAVING_SECONDS, os._exit, [1])
        timer.daemon = True
        timer.start()

    def _tell_of_changes(self, *, is_moving: bool) -> None:
        session, requests = self.session, self._requests
        for breakpoint in requests.breakpoints.changes():
            self._connection.tell("breakpoint", reason="changed", breakpoint=breakpoint)
        if is_moving or session.is_running or session.program != "running":
            if requests.is_stopped:  # a command in the debug console has moved it
                self._connection.tell("continued", threadId=1, allThreadsContinued=True)
            requests.is_stopped = False
        elif not requests.is_stopped or session.replay.stop is not self._told:
            self._tell_of_stop()

    def _tell_of_stop(self) -> None:
        replay = self.session.replay
        self._told = stop = replay.stop
        self._requests.is_stopped = True
        self._requests.inspection.forget_handles()
        self._requests.console.warn()
        body: Body = {"reason": _REASONS.get(stop.reason, stop.reason), "allThreadsStopped": True}
        if text := (stop.findings[0].finding.message if stop.findings else stop.text):
            body["text"] = text
        if stop.trigger:
            body["hitBreakpointIds"] = [stop.trigger]
        if stop.text and stop.reason in ("watchpoint", "breakpoint"):  # editors do not show `text` for these
            self._connection.say(stop.text)
        body["description"] = f"{stop.reason}, launch {replay.number}"  # short: it shares a line with a name
        self._connection.tell("stopped", threadId=stop.item + 1, **body)


class EditorDebugger(ThreadedDebugger):
    """The engine that hands launches to an adapter. The adapter outlasts it, to say how the program ended."""

    def close(self, *, crashed: bool) -> None:
        self.session.program = "ended"
