"""The table of the terminal's commands."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._debugger.steps import StepKind
from clscope._debugger.terminal import wording
from clscope._debugger.terminal.console import Console
from clscope._engines.compiled.stepping.state import Touch
from clscope._ir.types import Space


class TerminalCommand(NamedTuple):
    """One row of the table. `action` is given the rest of the line."""

    name: str
    alias: str
    arguments: str
    help: str
    action: Callable[[Console, str], None]


def _step(kind: StepKind) -> Callable[[Console, str], None]:
    return lambda console, count: console.step(kind, count)


def _step_back(*, over: bool) -> Callable[[Console, str], None]:
    return lambda console, count: console.step_back(count, over=over)


def _dump(space: Space) -> Callable[[Console, str], None]:
    return lambda console, text: console.say(*wording.memory(console.replay, space, text))


def _help(console: Console, text: str) -> None:
    for command in [_command(text)] if text else COMMANDS:
        names = ", ".join(filter(None, (command.name, command.alias)))
        console.say(f"  {f'{names} {command.arguments}':<40} {command.help}")


COMMANDS = (
    TerminalCommand("continue", "c", "", "run to the next breakpoint, finding or launch", Console.resume),
    TerminalCommand("step", "s", "[N]", "run one line, into calls", _step("into")),
    TerminalCommand("next", "n", "[N]", "run one line, over calls", _step("over")),
    TerminalCommand("finish", "fin", "", "run until this function returns", _step("out")),
    TerminalCommand("reverse-step", "rs", "[N]", "go back one line", _step_back(over=False)),
    TerminalCommand("reverse-next", "rn", "[N]", "go back one line, over calls", _step_back(over=True)),
    TerminalCommand(
        "reverse-continue", "rc", "", "go back to the last breakpoint or finding", Console.run_back
    ),
    TerminalCommand("lockstep", "", "[on|off]", "step the whole group, or one work-item", Console.lockstep),
    TerminalCommand(
        "workitem", "wi", "X [Y [Z]]", "follow the work-item with this global id", Console.work_item
    ),
    TerminalCommand("launch", "", "N|KERNEL", "go to a launch, or to a kernel's next one", Console.launch),
    TerminalCommand(
        "catch", "", "launches|findings [on|off]", "stop at each of these, or not", Console.catch
    ),
    TerminalCommand("finding", "", "N", "go to a finding", Console.finding),
    TerminalCommand("other", "o", "", "at a race, go to its other access", Console.other),
    TerminalCommand("lastwrite", "lw", "EXPR", "go to the write that put a value there", Console.last_write),
    TerminalCommand("break", "b", "[[FILE:]LINE] [if EXPR]", "stop at a line", Console.set_breakpoint),
    TerminalCommand("condition", "", "N [EXPR]", "set or clear a breakpoint's condition", Console.condition),
    TerminalCommand(
        "watch", "w", "EXPR", "stop when this is written", lambda c, text: c.watch(text, Touch.WRITE)
    ),
    TerminalCommand(
        "rwatch", "", "EXPR", "stop when this memory is read", lambda c, text: c.watch(text, Touch.READ)
    ),
    TerminalCommand(
        "delete", "d", "[N]", "delete a breakpoint or watchpoint, or all of them", Console.delete
    ),
    TerminalCommand(
        "print", "p", "EXPR...", "show C expressions", lambda c, text: c.say(*wording.values(c.replay, text))
    ),
    TerminalCommand(
        "backtrace",
        "bt",
        "",
        "show the calls that led here",
        lambda c, _: c.say(*wording.backtrace(c.replay)),
    ),
    TerminalCommand("frame", "f", "[N]", "choose one of those calls", Console.frame),
    TerminalCommand("up", "", "", "choose the caller", lambda console, _: console.frame("", 1)),
    TerminalCommand("down", "", "", "choose the callee", lambda console, _: console.frame("", -1)),
    TerminalCommand("list", "l", "[LINE|-]", "show ten lines: onward, around one, or backward", Console.list),
    TerminalCommand("info", "i", "[TOPIC]", f"show one of: {', '.join(wording.TOPICS)}", Console.info),
    TerminalCommand("gmem", "gm", "[ADDRESS [SIZE]]", "show bytes of global memory", _dump(Space.GLOBAL)),
    TerminalCommand("lmem", "lm", "[ADDRESS [SIZE]]", "show bytes of local memory", _dump(Space.LOCAL)),
    TerminalCommand("pmem", "pm", "[ADDRESS [SIZE]]", "show bytes of private memory", _dump(Space.PRIVATE)),
    TerminalCommand("help", "h", "[COMMAND]", "show this", _help),
    TerminalCommand("quit", "q", "", "leave the debugger, and let the program run on", Console.quit),
)


def _command(word: str) -> TerminalCommand:
    for command in COMMANDS:
        if word in (command.name, command.alias):
            return command
    raise UserError(f"There is no command `{word}`. `help` lists them.")


def run_command(console: Console, line: str) -> None:
    if words := line.removeprefix("\ufeff").split(maxsplit=1):
        _command(words[0]).action(console, "".join(words[1:]).strip())
