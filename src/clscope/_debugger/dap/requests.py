"""What an editor can ask of a session: one table of the requests that move, and one of the rest."""

from __future__ import annotations

from collections.abc import Callable

from clscope._base.errors import UserError
from clscope._debugger.dap.breakpoints import EditorBreakpoints
from clscope._debugger.dap.inspection import Inspection
from clscope._debugger.dap.sources import EditorSources
from clscope._debugger.dap.wire import Body, Fields
from clscope._debugger.session import DebugSession
from clscope._debugger.steps import StepKind
from clscope._debugger.terminal.commands import run_command
from clscope._debugger.terminal.console import Console

CAPABILITIES = {
    "supportsConfigurationDoneRequest": True,
    "supportsConditionalBreakpoints": True,
    "supportsDataBreakpoints": True,
    "supportsEvaluateForHovers": True,
    "supportsExceptionInfoRequest": True,
    "supportsStepBack": True,
    "supportsTerminateRequest": True,
    "exceptionBreakpointFilters": [
        {"filter": "findings", "label": "Findings", "default": True},
        {"filter": "launches", "label": "Each launch", "default": False},
    ],
}
ALLOWED_DURING_MOVES = frozenset({"threads", "source", "setBreakpoints", "setExceptionBreakpoints"})
_COMMAND_PREFIX = ":"  # in the debug console, since a command such as `n` could also be a variable


class EditorRequests:
    """Carries out requests. Each of `moves` is answered before it is made, and `answers` return their bodies.

    `is_stopped` says whether the editor has been told of a stop, and not yet of a move.
    """

    def __init__(self, session: DebugSession, say: Callable[[str], None]) -> None:
        self._session = session
        self.is_stopped = False
        self.sources = sources = EditorSources()
        self.breakpoints = EditorBreakpoints(session, sources)
        self.inspection = inspection = Inspection(session, sources)
        self.console = Console(session, lambda _: "yes", say)
        self.moves: dict[str, Callable[[Fields], None]] = {
            "continue": lambda _: session.resume(),
            "reverseContinue": lambda _: session.run_back(),
            "next": lambda arguments: self._step(arguments, "over"),
            "stepIn": lambda arguments: self._step(arguments, "into"),
            "stepOut": lambda arguments: self._step(arguments, "out"),
            "stepBack": self._step_back,
        }
        self.answers: dict[str, Callable[[Fields], Body | None]] = {
            "setBreakpoints": self.breakpoints.set_lines,
            "setDataBreakpoints": self.breakpoints.set_data,
            "setExceptionBreakpoints": self._set_options,
            "dataBreakpointInfo": self._offer_data,
            "threads": self._threads,
            "stackTrace": inspection.stack_trace,
            "scopes": inspection.scopes,
            "variables": inspection.variables,
            "exceptionInfo": lambda _: inspection.finding(),
            "evaluate": self._evaluate,
            "source": lambda arguments: {"content": sources.named_by(arguments)[1]},
        }

    def _step(self, arguments: Fields, kind: StepKind) -> None:
        """Step or, at the end of a launch, go on to the start of the next."""
        replay = self.inspection.replay
        if replay.finished:
            self._session.go_to_launch(str(replay.number + 1))
        else:
            replay.choose_item(self.inspection.item_of(arguments))
            replay.choose_frame(0)
            self._session.step(kind)

    def _step_back(self, arguments: Fields) -> None:
        self.inspection.replay.choose_item(self.inspection.item_of(arguments))
        self._session.step_back()

    def _threads(self, _: Fields) -> Body:
        # An editor offers to pause only if there is a thread.
        return self.inspection.threads() if self.is_stopped else {"threads": [{"id": 1, "name": "kernels"}]}

    def _set_options(self, arguments: Fields) -> None:
        filters = arguments.strings("filters")
        self._session.options.stops_at_findings = "findings" in filters
        self._session.options.stops_at_launches = "launches" in filters

    def _offer_data(self, arguments: Fields) -> Body:
        """The editor names a row among some values, or else gives an expression."""
        number = arguments.get("variablesReference", int, 0) or arguments.get("frameId", int, 0)
        handle, name = self.inspection.handle(number), arguments.get("name", str)
        text = next((row.expression for row in handle.rows if row.name == name and not row.indices), name)
        return self.breakpoints.offer_data(text, self.inspection.scope_of(handle))

    def _evaluate(self, arguments: Fields) -> Body:
        text = arguments.get("expression", str).strip()
        frame = self.inspection.handle(arguments.get("frameId", int, 0))
        if not text.startswith(_COMMAND_PREFIX):
            return self.inspection.evaluate(text, frame)
        if arguments.get("context", str, "repl") != "repl":
            raise UserError("Commands are for the debug console.")
        self.inspection.replay.choose_item(frame.item)
        self.inspection.replay.choose_frame(frame.frame)
        run_command(self.console, text.removeprefix(_COMMAND_PREFIX))
        return {"result": "", "variablesReference": 0}
