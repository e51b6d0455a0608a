"""The table of the terminal's commands."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._debugger.terminal import telling
from clscope._debugger.terminal.console import Console
from clscope._engines.compiled.stepping.state import Touch
from clscope._ir.types import Space


class Command(NamedTuple):
    name: str
    alias: str
    arguments: str
    help: str
    action: Callable[[Console, str], None]


def _step(kind: str) -> Callable[[Console, str], None]:
    return lambda console, count: console.repeat(console.replay.step, count, kind)


def _step_back(*, over: bool) -> Callable[[Console, str], None]:
    return lambda console, count: console.repeat(console.replay.step_back, count, over=over)


def _dump(space: Space) -> Callable[[Console, str], None]:
    return lambda console, text: console.say(*telling.memory(console.replay, space, text))


def _help(console: Console, text: str) -> None:
    for command in [_command(text)] if text else COMMANDS:
        names = ", ".join(filter(None, (command.name, command.alias)))
        console.say(f"  {f'{names} {command.arguments}':<40} {command.help}")


COMMANDS = (
    Command("continue", "c", "", "run to the next breakpoint, finding or launch", Console.resume),
    Command("step", "s", "[N]", "run one line, into calls", _step("into")),
    Command("next", "n", "[N]", "run one line, over calls", _step("over")),
    Command("finish", "fin", "", "run until this function returns", _step("out")),
    Command("reverse-step", "rs", "[N]", "go back one line", _step_back(over=False)),
    Command("reverse-next", "rn", "[N]", "go back one line, over calls", _step_back(over=True)),
    Command("reverse-continue", "rc", "", "go back to the last breakpoint or finding", Console.run_back),
    Command("lockstep", "", "[on|off]", "step the whole group, or one work-item", Console.lockstep),
    Command("workitem", "wi", "X [Y [Z]]", "follow the work-item with this global id", Console.work_item),
    Command("finding", "", "N", "go to a finding", Console.finding),
    Command("other", "o", "", "at a race, go to its other access", Console.other),
    Command("lastwrite", "lw", "EXPR", "go to the write that put a value there", Console.last_write),
    Command("break", "b", "[[FILE:]LINE] [if EXPR]", "stop at a line", Console.set_breakpoint),
    Command("condition", "", "N [EXPR]", "set or clear a breakpoint's condition", Console.condition),
    Command("watch", "w", "EXPR", "stop when this is written", lambda c, text: c.watch(text, Touch.WRITE)),
    Command("rwatch", "", "EXPR", "stop when this memory is read", lambda c, text: c.watch(text, Touch.READ)),
    Command("delete", "d", "[N]", "delete a breakpoint or watchpoint, or all of them", Console.delete),
    Command(
        "print", "p", "EXPR...", "show C expressions", lambda c, text: c.say(*telling.values(c.replay, text))
    ),
    Command(
        "backtrace",
        "bt",
        "",
        "show the calls that led here",
        lambda c, _: c.say(*telling.backtrace(c.replay)),
    ),
    Command("frame", "f", "[N]", "choose one of those calls", Console.frame),
    Command("up", "", "", "choose the caller", lambda console, _: console.frame("", 1)),
    Command("down", "", "", "choose the callee", lambda console, _: console.frame("", -1)),
    Command("list", "l", "[LINE|-]", "show ten lines: onward, around one, or backward", Console.list),
    Command("info", "i", "[TOPIC]", f"show one of: {', '.join(telling.TOPICS)}", Console.info),
    Command("gmem", "gm", "[ADDRESS [SIZE]]", "show bytes of global memory", _dump(Space.GLOBAL)),
    Command("lmem", "lm", "[ADDRESS [SIZE]]", "show bytes of local memory", _dump(Space.LOCAL)),
    Command("pmem", "pm", "[ADDRESS [SIZE]]", "show bytes of private memory", _dump(Space.PRIVATE)),
    Command("help", "h", "[COMMAND]", "show this", _help),
    Command("quit", "q", "", "leave the debugger, and let the program run on", Console.quit),
)


def _command(word: str) -> Command:
    for command in COMMANDS:
        if word in (command.name, command.alias):
            return command
    raise UserError(f"There is no command `{word}`. `help` lists them.")


def obey(console: Console, line: str) -> None:
    if words := line.removeprefix("\ufeff").split(maxsplit=1):
        _command(words[0]).action(console, "".join(words[1:]).strip())
