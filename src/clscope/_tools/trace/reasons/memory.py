"""Why buffers cannot be created, read or written."""

from __future__ import annotations

from collections.abc import Iterator

from clscope._base.constants import (
    MemFlag,
    Status,
    names_of,
)
from clscope._tools.trace.calls import TracedCall
from clscope._tools.trace.objects import TracedMemory, TracedObjects
from clscope._tools.trace.reasons.rules import explains
from clscope._tools.trace.tracking import memory_of

_EXCLUSIVE_FLAGS = (
    MemFlag.MEM_READ_WRITE | MemFlag.MEM_WRITE_ONLY | MemFlag.MEM_READ_ONLY,
    MemFlag.MEM_USE_HOST_PTR | MemFlag.MEM_ALLOC_HOST_PTR,
    MemFlag.MEM_USE_HOST_PTR | MemFlag.MEM_COPY_HOST_PTR,
    MemFlag.MEM_HOST_WRITE_ONLY | MemFlag.MEM_HOST_READ_ONLY | MemFlag.MEM_HOST_NO_ACCESS,
)


@explains(Status.INVALID_VALUE)
def _outside_buffer(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    for side in ("", "src_", "dst_") if "size" in call else ():
        buffer, start = objects.find(call.get(f"{side}buffer"), TracedMemory), call.get(f"{side}offset")
        if buffer and start + call["size"] > buffer.size:
            yield f"{call['size']} bytes at offset {start} do not fit in {buffer}"
    region, parent = call.words("buffer_create_info"), objects.find(call.get("buffer"), TracedMemory)
    if parent and sum(region) > parent.size:
        yield f"{region[1]} bytes at offset {region[0]} do not fit in {parent}"


@explains(Status.INVALID_VALUE, Status.INVALID_HOST_PTR)
def _memory_flags(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    if "host_ptr" in call:
        for group in _EXCLUSIVE_FLAGS:
            if (call["flags"] & group).bit_count() > 1:
                yield f"{names_of(call['flags'] & group, MemFlag)} exclude each other"
        uses_pointer = call["flags"] & (MemFlag.MEM_USE_HOST_PTR | MemFlag.MEM_COPY_HOST_PTR)
        if uses_pointer and not call["host_ptr"]:
            yield f"{names_of(uses_pointer, MemFlag)} needs a host_ptr"
        if call["host_ptr"] and not uses_pointer:
            yield "a host_ptr needs CL_MEM_COPY_HOST_PTR or CL_MEM_USE_HOST_PTR"


@explains(Status.INVALID_BUFFER_SIZE)
def _buffer_size(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    if "size" in call:
        yield (
            f"{call['size']} bytes is past CL_DEVICE_MAX_MEM_ALLOC_SIZE" if call["size"] else "the size is 0"
        )


@explains(Status.INVALID_OPERATION)
def _host_access(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    memory = objects.find(memory_of(call), TracedMemory)
    if memory and (limit := memory.flags & _EXCLUSIVE_FLAGS[-1]):
        yield f"{memory} was created with {names_of(limit, MemFlag)}"
