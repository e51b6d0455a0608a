"""Finds where a value in memory came from: this launch, an earlier one, or the host."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from clscope._base.errors import UserError
from clscope._debugger import jumps
from clscope._debugger.expressions.values import Lvalue
from clscope._debugger.launches import DebuggedLaunch
from clscope._debugger.replay import Replay
from clscope._debugger.scope import address_of, split_pointer
from clscope._device.launch import BufferArgument


def go_to_origin(
    launch: DebuggedLaunch, kept: Mapping[int, DebuggedLaunch], place: Lvalue, name: str
) -> DebuggedLaunch:
    """Go to the last write to some memory, and return the launch that makes it.

    If no kernel has made one, go forwards to this launch's first. Raises UserError if there is neither.
    """
    replay = launch.replay
    if jumps.to_last_write(replay, place, f"The last write to `{name}` is about to be made"):
        return launch
    value = _bytes_at(replay, place)
    has_all = all(number in kept for number in range(1, launch.number))
    source = "the host" if has_all else "the host, or from a launch that is not kept"
    for earlier, there in _earlier_places(launch, kept, place):
        origin = earlier.replay
        jumps.to_end(origin)
        if origin.stop.reason == "pause":
            return earlier
        is_same = _bytes_at(origin, there) == value
        text = (
            f"The last write to `{name}` of launch {launch.number} is about to be made, in this earlier one"
        )
        if is_same and jumps.to_last_write(origin, there, text):
            return earlier
        origin.go_back()
        if not is_same:
            source = f"the host, after launch {earlier.number}"
            break
    so_far = f"`{name}` has its value from {source}" if any(value[1]) else f"Nothing has written `{name}` yet"
    if jumps.to_first_write(replay, place, f"{so_far}. This launch's first write to it is about to be made"):
        return launch
    raise UserError(f"{so_far}, and this launch does not write it.")


def _bytes_at(replay: Replay, place: Lvalue) -> tuple[bytes, bytes]:
    """Return the defined bits of some memory, and which they are."""
    value = replay.scope().load(place)
    return (value.data & value.known).tobytes(), value.known.tobytes()


def _earlier_places(
    launch: DebuggedLaunch, kept: Mapping[int, DebuggedLaunch], place: Lvalue
) -> Iterator[tuple[DebuggedLaunch, Lvalue]]:
    """Yield the earlier launches that could write the same bytes, latest first, each with its place."""
    stepper = launch.replay.stepper
    number, offset = split_pointer(stepper.addresses.to_pointer(int(place.address[0])))
    index = stepper.kernel.objects[number - 1].argument
    if index is None or not isinstance(own := launch.original.arguments[index], BufferArgument):
        return
    for earlier in [each for each in reversed(list(kept.values())) if each.number < launch.number]:
        for index, other in enumerate(earlier.original.arguments):
            if isinstance(other, BufferArgument) and other.allocation is own.allocation and other.writable:
                start = own.offset + offset - other.offset
                if 0 <= start <= other.size - place.type.size:
                    address = address_of(earlier.launch.object_of(index)) + start
                    yield earlier, Lvalue(place.type, np.array([address]))
                    break
