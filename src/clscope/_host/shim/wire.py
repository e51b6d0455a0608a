"""The numbers and the layouts that the shim's C shares with Python. `c_header` writes the C side of them.

protocol.py says what the messages mean, and `_tools/trace/journal.py` does the same for the journal.
The build runs this file before the package is installed, so it imports nothing of the package's.
"""

from __future__ import annotations

import struct
from enum import IntEnum, IntFlag

DEVICE_ADDRESS_VARIABLE = "CLSCOPE_DEVICE_SOCKET"
TRACER_ADDRESS_VARIABLE = "CLSCOPE_TRACE_SOCKET"
MAX_ARGS = 14  # clEnqueueReadBufferRect has that many
SEND_BUFFER_BYTES = 4 << 20
TEXT_REPLY_BYTES = 4096
JOURNAL_RECORDS = 4096
JOURNAL_SLOTS = 256  # room for every entry point
ATTACHED_BYTES = 312  # what is left of a record of 512 bytes
SCRATCH_BYTES = 2048

# The tracing layer forwards no call as such. It sends two messages of one word, in the slots of these calls.
INTRODUCTION_CALL = "clFlush"
WAKE_TRACER_CALL = "clFinish"


class ConnectionRole(IntEnum):
    """What a connection from the shim is for."""

    PROCESS = 0  # it carries no calls, and lasts as long as the process, whose end it shows
    CALLER = 1
    SERVICE = 2  # the thread that runs events' callbacks


class ShimMessage(IntEnum):
    """What the shim sends."""

    HELLO = 0
    CALL = 1
    REPLY = 2
    FAULT = 3  # something that was posted could not be written
    GOODBYE = 4


class ShimRequest(IntEnum):
    """What the server asks of a host thread. Each is explained at its method of `protocol.HostThread`."""

    RETURN = 0
    READ = 1
    WRITE = 2
    CONFIRM = 3
    ALLOCATE = 4
    FREE = 5
    HANDLES = 6
    INVOKE = 7
    PRINT = 8
    SERVICE = 9
    CALLER = 10
    DIRECTORY = 11


class RecordKind(IntEnum):
    """What a record of the journal tells of."""

    ENTER = 0
    LEAVE = 1
    TIME_STAMPS = 2  # of a command that has finished
    DRIVER_MESSAGE = 3  # to a context's callback


class LayerMode(IntFlag):
    """What the tracing layer does about a function. With none of these, it only passes the call on."""

    WATCH = 1  # write records of the call
    WAIT = 2  # and wait for the tracer to act on each
    TIME = 4  # hold the command's event, and report its time stamps
    SWEEP = 8  # afterwards, look at every event that is held
    CONDITIONAL = 16  # time it only while the program has set CLI_ENABLE_PERFORMANCE_TIMING


class LayerOrder(IntEnum):
    """What the tracer tells a waiting thread to do. Each is a bit, as several can be given at once."""

    SKIP = 1  # do not make the call
    TRAP = 2
    EXIT = 4


_SCALARS = {
    "int8_t": "b",
    "uint8_t": "B",
    "uint16_t": "H",
    "uint32_t": "I",
    "int64_t": "q",
    "word": "Q",
    "_Atomic word": "Q",
}
_STRUCTS: dict[str, WireStruct] = {}


class WireStruct:
    """A C struct with no padding. Each field is a type, or a type and a count for an array."""

    def __init__(self, name: str, **fields: str | tuple[str, int]) -> None:
        self.name, self.size = name, 0
        self.offsets: dict[str, int] = {}
        self._fields = {key: (each, 1) if isinstance(each, str) else each for key, each in fields.items()}
        for field, (c_type, count) in self._fields.items():
            self.offsets[field] = self.size
            inner = _STRUCTS.get(c_type)
            self.size += count * (inner.size if inner else struct.calcsize(f"={_SCALARS[c_type]}"))
        _STRUCTS[f"struct {name}"] = self

    def packer(self, *, before: str = "") -> struct.Struct:
        """Return the format of all the fields, or of those `before` one. They must be scalars or arrays."""
        end = self.offsets[before] if before else self.size
        fields = (each for field, each in self._fields.items() if self.offsets[field] < end)
        return struct.Struct("=" + "".join(f"{count}{_SCALARS[c_type]}" for c_type, count in fields))

    def c_definition(self) -> str:
        """Return the struct in C, with a check that the compiler has added no padding."""
        fields = "".join(
            f"    {c_type} {field}{f'[{count}]' if count > 1 else ''};\n"
            for field, (c_type, count) in self._fields.items()
        )
        check = f'_Static_assert(sizeof(struct {self.name}) == {self.size}, "Python assumes no padding");'
        return f"struct {self.name} {{\n{fields}}};\n{check}"


# `slot` is a call's place in the dispatch table, or a greeting's role. `size` is that of the body.
MESSAGE_HEADER = WireStruct("message_header", kind="uint16_t", slot="uint16_t", size="uint32_t")
GREETING = WireStruct("greeting", process_key="word", pid="word", platform="word", device="word")
REQUEST = WireStruct("request", kind="word", address="word", size="word")
# An array that a call reads is sent with the call, as one of these and then its bytes.
ATTACHMENT = WireStruct("attachment", address="word", size="word")

# The addresses in the tracing layer that the tracer needs.
INTRODUCTION = WireStruct(
    "introduction", map_journal="word", path_buffer="word", context_callback="word", next_table="word"
)
RECORD = WireStruct(
    "record",
    kind="word",
    slot="word",
    thread="word",
    frame="word",  # where the thread's own copy is, if the thread waits for the tracer; otherwise 0
    timed="word",
    start="word",
    end="word",
    event="word",
    result="word",  # the tracer may change this, `status` and `args` in a frame
    status="int64_t",
    args=("word", MAX_ARGS),
    attached_size="word",
    attached=("uint8_t", ATTACHED_BYTES),
)
# What a waiting thread has on its stack. `scratch` is for the tracer's own arguments to the driver.
FRAME = WireStruct("frame", record="struct record", scratch=("uint8_t", SCRATCH_BYTES))
JOURNAL = WireStruct(
    "journal",
    begun="_Atomic word",  # these three count records
    written="_Atomic word",
    read="_Atomic word",
    modes=("uint8_t", JOURNAL_SLOTS),
    event_parameters=("int8_t", JOURNAL_SLOTS),  # the position of each function's `event`, or -1
    records=("struct record", JOURNAL_RECORDS),
)

_ATTACHMENT = ATTACHMENT.packer()


def read_attachments(content: bytes, start: int = 0) -> dict[int, bytes]:
    """Return the arrays that came with a call, by address. Of two at one address, the longer is kept."""
    arrays: dict[int, bytes] = {}
    while start < len(content):
        address, size = _ATTACHMENT.unpack_from(content, start)
        start += ATTACHMENT.size + size
        if size > len(arrays.get(address, b"")):
            arrays[address] = content[start - size : start]
    return arrays


def c_header() -> str:
    """Return wire.h. It needs the type `word`, and slots.h."""
    lines = [
        f'#define DEVICE_ADDRESS_VARIABLE "{DEVICE_ADDRESS_VARIABLE}"',
        f'#define TRACER_ADDRESS_VARIABLE "{TRACER_ADDRESS_VARIABLE}"',
        f"enum {{ MAX_ARGS = {MAX_ARGS}, SEND_BUFFER_BYTES = {SEND_BUFFER_BYTES} }};",
        f"enum {{ TEXT_REPLY_BYTES = {TEXT_REPLY_BYTES}, ATTACHED_BYTES = {ATTACHED_BYTES} }};",
        f"enum {{ JOURNAL_RECORDS = {JOURNAL_RECORDS} }};",
        f"enum {{ INTRODUCTION_SLOT = SLOT_{INTRODUCTION_CALL} }};",
        f"enum {{ WAKE_TRACER_SLOT = SLOT_{WAKE_TRACER_CALL} }};",
        f'_Static_assert(SLOT_COUNT <= {JOURNAL_SLOTS}, "the journal has room for every entry point");',
    ]
    for prefix, enumeration in (
        ("ROLE", ConnectionRole),
        ("MESSAGE", ShimMessage),
        ("REQUEST", ShimRequest),
        ("RECORD", RecordKind),
        ("MODE", LayerMode),
        ("ORDER", LayerOrder),
    ):
        members = ", ".join(f"{prefix}_{each.name} = {each.value}" for each in enumeration)
        lines.append(f"enum {prefix.lower()}_kind {{ {members} }};")
    return "\n".join([*lines, *(each.c_definition() for each in _STRUCTS.values()), ""])
