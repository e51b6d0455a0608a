"""One call of the traced program, as the features see it."""

from __future__ import annotations

import struct

from clscope._base.constants import Status
from clscope._host.shim.protocol import BadPointer
from clscope._host.shim.signatures import CODES, SIGNATURES, SIZES
from clscope._host.shim.wire import LayerOrder, read_attachments
from clscope._tools.trace.driver import RealDriver, pack, unpack
from clscope._tools.trace.journal import FRAME_ARGS, FRAME_RESULT, FRAME_STATUS, JournalRecord

LAUNCHES = ("clEnqueueNDRangeKernel", "clEnqueueTask")
ENQUEUES = tuple(signature.name for signature in SIGNATURES if signature.name.startswith("clEnqueue"))

_POSITIONS = [{p.name: i for i, p in enumerate(signature.parameters)} for signature in SIGNATURES]
_LONGEST_ARRAY = 1 << 24


class TracedCall:
    """A call of the traced program. Index it with a parameter's name for that argument.

    `enqueue` is the enqueue counter as the call began. The results are there once the call is left.
    """

    result = status = event = end = orders = frame = 0
    waiting: RealDriver | None = None

    def __init__(self, record: JournalRecord, enqueue: int) -> None:
        self.signature = SIGNATURES[record.slot]
        self.name, self.args = self.signature.name, list(record.args)
        self.thread, self.start, self.timed, self.enqueue = record.thread, record.start, record.timed, enqueue
        self._positions, self._given = _POSITIONS[record.slot], record.args
        self._arrays = read_attachments(record.attached)

    def __getitem__(self, name: str) -> int:
        return self.args[self._positions[name]]

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def get(self, name: str) -> int:
        """Return an argument, or 0 if the function has none of this name."""
        return self[name] if name in self._positions else 0

    def given(self, name: str) -> int:
        """Return an argument as the program gave it, whatever it has been set to."""
        return self._given[self._positions[name]]

    @property
    def driver(self) -> RealDriver:
        """The real driver. A passive hook has it only once the call has failed."""
        assert self.waiting, f"{self.name} is not waiting"
        return self.waiting

    def array(self, name: str) -> bytes:
        """Return what an array argument holds; nothing if it is null. Raises `BadPointer`."""
        parameter, address = self.signature.parameters[self._positions[name]], self[name]
        count = self[parameter.length] if isinstance(parameter.length, str) else parameter.length or 0
        size = count * SIZES[CODES[parameter.type]] if address else 0
        if parameter.direction == "out" and size:
            return self.driver.host.read(address, size)
        if len(self._arrays.get(address, b"")) < size:
            if not self.waiting or size > _LONGEST_ARRAY:
                raise BadPointer(address, "read")
            self._arrays[address] = self.waiting.host.read(address, size)
        return self._arrays.get(address, b"")[:size]

    def words(self, name: str) -> tuple[int, ...]:
        """Return an array of sizes or handles; nothing if it is null, or if the function has none."""
        return unpack(self.array(name)) if name in self._positions else ()

    def string(self, name: str) -> bytes:
        return self.driver.host.string(self[name]) if self[name] else b""

    def set(self, name: str, value: int | bytes) -> None:
        """Change an argument before the call is made. Bytes are passed by address."""
        if isinstance(value, bytes):
            content, value = value, self.driver.place(value)
            self._arrays[value] = content
        self.args[self._positions[name]] = value
        self.driver.host.post(self.frame + FRAME_ARGS + 8 * self._positions[name], pack(value))

    def answer(self, status: int = Status.SUCCESS, result: int = 0) -> None:
        """Give the call its outcome. If it has not been made yet, it is not, and no later hook sees it."""
        self.status, self.result = status, result
        self.orders |= LayerOrder.SKIP
        self.driver.host.post(self.frame + FRAME_RESULT, pack(result))
        self.driver.host.post(self.frame + FRAME_STATUS, struct.pack("=q", status))

    def answer_query(self, content: bytes) -> None:
        """Answer one of the clGet...Info functions."""
        if self["param_value"] and self["param_value_size"] < len(content):
            self.answer(Status.INVALID_VALUE)
            return
        for name, value in (("param_value", content), ("param_value_size_ret", pack(len(content)))):
            if self[name]:
                self.driver.host.write([(self[name], value)])
        self.answer()
