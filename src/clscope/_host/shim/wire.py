"""The numbers and the layouts that the shim's C shares with Python. The build writes wire.h from them.

protocol.py says what the messages mean, and `_tools/trace/journal.py` does the same for the journal.
"""

from __future__ import annotations

from enum import IntEnum, IntFlag

from clscope._base.c_declarations import CFields, SharedDefinitions, SharedStruct, packer
from clscope._host.shim.signatures import BY_NAME

DEVICE_ADDRESS_VARIABLE = "CLSCOPE_DEVICE_SOCKET"
TRACER_ADDRESS_VARIABLE = "CLSCOPE_TRACE_SOCKET"
MAX_ARGS = 14  # clEnqueueReadBufferRect has that many
SEND_BUFFER_BYTES = 4 << 20
TEXT_REPLY_BYTES = 4096
SPIN_NANOSECONDS = 30_000  # how long either side looks for a message: about what it costs to sleep and wake
MOST_SLEEPS = 255  # how often in a row it may then sleep without looking
PROMISED_ARGS = 4
MOST_BRIEF_PROMISES = 4
CALLER_ADDRESS = 0  # of the attachment that says where the call was made
JOURNAL_RECORDS = 4096
JOURNAL_SLOTS = 256  # room for every entry point
ATTACHED_BYTES = 312  # what is left of a record of 512 bytes
SCRATCH_BYTES = 2048
MOST_GUARDED = 8192  # stretches of protected pages; each takes three of the 65,530 mappings that Linux allows

# The tracing layer forwards no call as such. It sends two messages of one word, in the slots of these calls.
INTRODUCTION_CALL = "clFlush"
WAKE_TRACER_CALL = "clFinish"


class ConnectionRole(IntEnum):
    """What a connection from the shim is for."""

    PROCESS = 0  # it carries no calls, and lasts as long as the process, whose end it shows
    CALLER = 1
    SERVICE = 2  # a thread that the driver has started, for events' callbacks or a native kernel


class ShimMessage(IntEnum):
    """What the shim sends."""

    HELLO = 0
    CALL = 1
    REPLY = 2
    FAULT = 3  # something that was posted could not be written
    GOODBYE = 4
    TRAP = 5  # the host has touched protected pages
    HELD_CALL = 6  # one that was promised, and from which the host has long returned
    BATCH = 7  # its body is held calls, and then any call that awaits an answer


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
    PEEK = 12
    GUARD = 13
    PROTECT = 14
    MARK = 15
    REVOKE = 16


class PromisedArray(IntEnum):
    """What a promised call's array must be."""

    NONE = 0  # the call has none, or is given NULL
    ONE_WORD = 1  # the word that the promise has in the place of its address
    ANY_BYTES = 2


class PromiseTerm(IntEnum):
    """How long a promise holds."""

    LASTING = 0  # until it is revoked
    BRIEF = 1  # until the next call that needs an answer
    FINAL = 2  # likewise, but for one call, which also ends the brief promises that came before it


class PageAccess(IntEnum):
    """What the host may do with protected pages."""

    NONE = 0
    READ = 1
    WRITE = 2  # and read
    DISCARD = 3  # nothing, and their contents are dropped


class MemoryState(IntEnum):
    """What a sanitizer in the host is told of some bytes."""

    OFF_LIMITS = 0
    DEFINED = 1
    UNDEFINED = 2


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


class MessageHeader(SharedStruct):
    """The start of a message. `slot` is a call's place in the dispatch table, or a greeting's role."""

    _fields_ = CFields("u16 kind, slot", "u32 size")


class Greeting(SharedStruct):
    """What a host process says of itself as it connects. `platform` and `device` are their handles in it.

    Unlike the process's id, its key changes at exec and is never used again.
    """

    _fields_ = CFields("u64 process_key, pid, platform, device", "u64 thread_id, has_sanitizer")


class RequestHeader(SharedStruct):
    """The start of a request, which any data follows."""

    _fields_ = CFields("u64 kind, address, size")


class AttachmentHeader(SharedStruct):
    """An array that a call reads is sent with the call, as one of these and then its bytes."""

    _fields_ = CFields("u64 address, size")


class CallPromise(SharedStruct):
    """The server's word that a call with these arguments would succeed, and give the host nothing else."""

    _fields_ = CFields("u32 slot", "u16 array, term", f"u64 args[{PROMISED_ARGS}]")


class LayerIntroduction(SharedStruct):
    """The addresses in the tracing layer that the tracer needs."""

    _fields_ = CFields("u64 map_journal, path_buffer, context_callback, next_table")


class LayerRecord(SharedStruct):
    """What the tracing layer writes as a call is entered or left."""

    _fields_ = CFields(
        "u64 kind, slot, thread",
        "u64 frame",  # where the thread's own copy is, if the thread waits for the tracer; otherwise 0
        "u64 timed, start, end, event",
        "u64 result",  # the tracer may change this, `status` and `args` in a frame
        "i64 status",
        f"u64 args[{MAX_ARGS}]",
        "u64 attached_size",
        f"u8 attached[{ATTACHED_BYTES}]",
    )


class LayerFrame(SharedStruct):
    """What a waiting thread has on its stack. `scratch` is for the tracer's own arguments to the driver."""

    _fields_ = CFields("LayerRecord record", f"u8 scratch[{SCRATCH_BYTES}]")


class SharedJournal(SharedStruct):
    """The memory that the tracing layer shares with the tracer."""

    _fields_ = CFields(
        "_Atomic u64 begun, written, read",  # counts of records
        f"u8 modes[{JOURNAL_SLOTS}]",
        f"i8 event_parameters[{JOURNAL_SLOTS}]",  # the position of each function's `event`, or -1
        f"LayerRecord records[{JOURNAL_RECORDS}]",
    )


DEFINITIONS = SharedDefinitions(
    "wire",
    constants={
        "MAX_ARGS": MAX_ARGS,
        "SPIN_NANOSECONDS": SPIN_NANOSECONDS,
        "MOST_SLEEPS": MOST_SLEEPS,
        "PROMISED_ARGS": PROMISED_ARGS,
        "MOST_BRIEF_PROMISES": MOST_BRIEF_PROMISES,
        "CALLER_ADDRESS": CALLER_ADDRESS,
        "MOST_GUARDED": MOST_GUARDED,
        "SEND_BUFFER_BYTES": SEND_BUFFER_BYTES,
        "TEXT_REPLY_BYTES": TEXT_REPLY_BYTES,
        "ATTACHED_BYTES": ATTACHED_BYTES,
        "JOURNAL_RECORDS": JOURNAL_RECORDS,
        "JOURNAL_SLOTS": JOURNAL_SLOTS,
        "INTRODUCTION_SLOT": BY_NAME[INTRODUCTION_CALL].slot,
        "WAKE_TRACER_SLOT": BY_NAME[WAKE_TRACER_CALL].slot,
    },
    enums={
        ConnectionRole: "ROLE_",
        ShimMessage: "MESSAGE_",
        ShimRequest: "REQUEST_",
        PromisedArray: "ARRAY_",
        PromiseTerm: "TERM_",
        PageAccess: "ACCESS_",
        MemoryState: "MEMORY_",
        RecordKind: "RECORD_",
        LayerMode: "MODE_",
        LayerOrder: "ORDER_",
    },
    structs=(
        MessageHeader,
        Greeting,
        RequestHeader,
        AttachmentHeader,
        CallPromise,
        LayerIntroduction,
        LayerRecord,
        LayerFrame,
        SharedJournal,
    ),
)

PROMISE = packer(CallPromise)
_ATTACHMENT = packer(AttachmentHeader)
_ATTACHMENT_BYTES = _ATTACHMENT.size


def read_attachments(content: bytes, start: int = 0) -> dict[int, bytes]:
    """Return the arrays that came with a call, by address. Of two at one address, the longer is kept."""
    arrays: dict[int, bytes] = {}
    while start < len(content):
        address, size = _ATTACHMENT.unpack_from(content, start)
        start += _ATTACHMENT_BYTES + size
        if address not in arrays or size > len(arrays[address]):
            arrays[address] = content[start - size : start]
    return arrays
