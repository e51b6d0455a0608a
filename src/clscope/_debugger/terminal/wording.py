"""What the terminal says of a launch, as lines of text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

import numpy as np

from clscope._base.errors import UserError
from clscope._base.words import coordinates, counted, dimensions
from clscope._debugger.breakpoints import Breakpoint
from clscope._debugger.expressions import types
from clscope._debugger.expressions.evaluate import evaluate
from clscope._debugger.expressions.show import fetch, show, spread
from clscope._debugger.expressions.syntax import parse
from clscope._debugger.expressions.values import Lvalue
from clscope._debugger.paths import PathTracker
from clscope._debugger.replay import Replay
from clscope._debugger.scope import ItemScope, address_of, name_of, shared_objects, split_pointer
from clscope._engines.compiled.stepping.state import TrackStatus
from clscope._ir.types import Space

_BYTES_PER_ROW = 16
_DEFAULT_SIZE = 8
_LONGEST_WAIT = 5.0  # seconds


def launch(replay: Replay) -> list[str]:
    extent = replay.launch.range
    used = dimensions(extent.global_size)
    offset = f", offset {coordinates(extent.offset, used)}" if any(extent.offset) else ""
    sizes = f"global size {_size(extent.global_size, used)}, local size {_size(extent.local_size, used)}"
    return [f"Launch {replay.number} of kernel `{replay.launch.kernel}`: {sizes}{offset}"]


def _size(size: tuple[int, ...], used: int) -> str:
    return f"({', '.join(map(str, size[:used]))})"


def work_item(replay: Replay) -> str:
    extent = replay.launch.range
    global_id = extent.global_id(replay.stepper.group, replay.stop.item)
    used = dimensions(extent.global_size)
    local_id, group = (coordinates(each(global_id), used) for each in (extent.local_id, extent.group_id))
    return f"{replay.name_item(replay.stop.item)}: local id {local_id} of group {group}"


def position(replay: Replay) -> str:
    status = replay.stepper.tracks["status"][replay.stop.item]
    at = replay.scope().at
    if status == TrackStatus.ENDED:
        return "Work-item has finished."
    line = source(replay, at.file, range(at.line, at.line + 1)) or [f"{at.line}\tin {at.file}"]
    return "Work-item is at a barrier.\n" * bool(status == TrackStatus.WAITING) + line[0]


def source(replay: Replay, file: str, numbers: range) -> list[str]:
    lines = replay.stepper.sources.get(file, "").removesuffix("\n").split("\n")
    return [
        f"{number}\t{lines[number - 1].rstrip()}"
        for number in numbers
        if 0 < number <= len(lines) and any(lines)
    ]


def values(replay: Replay, text: str) -> Iterator[str]:
    """Show one expression or, as Oclgrind does, several with spaces between them."""
    words = [word.removesuffix(",") for word in text.split()]
    for each in words if words and not _parses(text) and all(map(_parses, words)) else [text]:
        try:
            yield f"{each} = {_value(each, replay.scope())}"
        except UserError as error:
            yield str(error)


def _parses(text: str) -> bool:
    try:
        parse(text)
    except UserError:
        return False
    return True


def _value(text: str, scope: ItemScope) -> str:
    return show(fetch(evaluate(text, scope), scope), 0, scope)


def backtrace(replay: Replay) -> list[str]:
    lines = []
    for number, scope in enumerate(replay.frames()):
        at = scope.at
        names = scope.parameters()
        arguments = ", ".join(f"{name}={_value(name, scope)}" for name in names)
        lines.append(f"#{number} {at.function}({arguments}) at {at.file}:{at.line}")
    return lines


def breakpoint(replay: Replay, each: Breakpoint) -> str:
    replay.breakpoints.placed_in(replay.launch)
    condition = f" if {each.condition}" if each.condition else ""
    waits = (
        "" if each.number in replay.breakpoints.statements else ", which waits for a program with that line"
    )
    return f"Breakpoint {each.number}: {each.file}:{each.line}{condition}{waits}"


def _breakpoints(replay: Replay) -> list[str]:
    lines = (breakpoint(replay, each) for each in replay.breakpoints.lines)
    watches = (
        f"Watchpoint {each.number}: {each.text}" for each in replay.breakpoints.of_launch(replay.number)
    )
    return [*lines, *watches] or ["There are no breakpoints."]


def _locals(replay: Replay) -> list[str]:
    """Show each variable, with how it varies over the work-items on the same path."""
    path = next(each for each in PathTracker().update(replay.stepper) if replay.stop.item in each.items)
    own = replay.scope()
    together = replay.scope(path.items)
    lines = []
    for name in own.variables:
        words = ": ".join(filter(None, spread(fetch(evaluate(name, together), together), together)))
        lines.append(f"{name} = {_value(name, own)}" + (f"  ({words})" if len(together) > 1 else ""))
    return lines or ["There are no variables here."]


def _paths(replay: Replay) -> list[str]:
    doing = {
        TrackStatus.READY: "at line {}",
        TrackStatus.WAITING: "at the barrier on line {}",
        TrackStatus.ENDED: "ended",
    }
    return [
        f"{counted(len(path.items), 'work-item')} {doing[path.status].format(path.point.at.line)}, "
        f"from {replay.name_item(int(path.items[0]))}"
        for path in PathTracker().update(replay.stepper)
    ]


def _findings(replay: Replay) -> list[str]:
    replay.reference_run.done.wait(_LONGEST_WAIT)
    found = [each.finding for each in replay.reference_run.findings()]
    lines = [f"{number}: [{each.check}] {each.message}" for number, each in enumerate(found, 1)]
    return (lines or ["There are no findings."]) + ["The launch is still being checked."] * (
        not replay.reference_run.done.is_set()
    )


TOPICS: dict[str, Callable[[Replay], list[str]]] = {
    "kernel": lambda replay: [*launch(replay), f"[{work_item(replay)}]", position(replay)],
    "breakpoints": _breakpoints,
    "locals": _locals,
    "paths": _paths,
    "findings": _findings,
}


def memory(replay: Replay, space: Space, text: str) -> Iterator[str]:
    """Dump bytes from an address, which is hexadecimal or a pointer, or else every object of the space."""
    stepper = replay.stepper
    scope = replay.scope()
    spaces = (space, Space.CONSTANT) if space is Space.GLOBAL else (space,)
    live = stepper.point_of(replay.stop.item).live  # bit N is set while object N is in scope
    named = (n for n, each in enumerate(stepper.kernel.objects, 1) if each.name and live >> n & 1)
    numbers = [n for n in (*shared_objects(stepper), *named) if stepper.kernel.objects[n - 1].space in spaces]
    if not text:
        for number in numbers:
            yield f"{name_of(stepper, number)}:"
            yield from _rows(scope, address_of(number), stepper.planes(number).data.shape[1])
        yield from [] if numbers else [f"There is no {space} memory here."]
        return
    match = re.fullmatch(r"(.*?[\w\])])(?:\s+([0-9]{1,12}))?|(.*)", text)
    assert match is not None
    address = _address(match[1] or match[3], scope)
    size = int(match[2] or _DEFAULT_SIZE)
    number, offset = split_pointer(address)
    if number not in numbers or not 0 <= offset < (extent := stepper.planes(number).data.shape[1]):
        raise UserError(f"{address:#x} is not an address in {space} memory.")
    yield from _rows(scope, address, min(size, extent - offset))


def _address(text: str, scope: ItemScope) -> int:
    if re.fullmatch("0x[0-9a-f]+|[0-9][0-9a-f]*", text, re.IGNORECASE):
        return int(text, 16)
    result = evaluate(text, scope)
    if result.type.kind == "pointer":
        return int(fetch(result, scope).numbers[0, 0])
    if not isinstance(result, Lvalue):
        raise UserError(f"`{text}` is not an address.")
    return int(result.address[0])


def _rows(scope: ItemScope, address: int, size: int) -> Iterator[str]:
    """Yield a hexadecimal dump, in which undefined bytes show as `??`."""
    for start in range(address, address + size, _BYTES_PER_ROW):
        row = types.array_of(types.UCHAR, min(_BYTES_PER_ROW, address + size - start))
        value = scope.load(Lvalue(row, np.array([start])))
        pairs = zip(value.data[0].tolist(), value.known[0].tolist(), strict=True)
        yield f"{start:16X}: " + " ".join(f"{byte:02X}" if known == 0xFF else "??" for byte, known in pairs)
