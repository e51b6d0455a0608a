"""Keeps the table of objects up to date. It sees a call as the features ahead of it have changed it."""

from __future__ import annotations

import ctypes
import dataclasses

from clscope._base.constants import KernelExecInfo, KernelInfo, MapFlag, MemInfo, MemType, QueueInfo
from clscope._host.shim.signatures import HANDLES, SIGNATURES
from clscope._tools.trace.calls import ENQUEUES, TracedCall
from clscope._tools.trace.driver import pack, unpack
from clscope._tools.trace.files import decode, encode
from clscope._tools.trace.hooks import Feature, Steps, after, around, before
from clscope._tools.trace.objects import (
    TracedArgument,
    TracedKernel,
    TracedMemory,
    TracedObject,
    TracedProgram,
    TracedQueue,
)


def makers(*kinds: str) -> tuple[str, ...]:
    """Return the functions whose result is a new object of one of these kinds."""
    return tuple(signature.name for signature in SIGNATURES if signature.result in kinds)


RETAINS = tuple(signature.name for signature in SIGNATURES if signature.name.startswith("clRetain"))
RELEASES = tuple(signature.name for signature in SIGNATURES if signature.name.startswith("clRelease"))
MAPS = ("clEnqueueMapBuffer", "clEnqueueMapImage")
KERNEL_MAKERS = (*makers("kernel"), "clCreateKernelsInProgram")
_SUB_DEVICE_MAKERS = ("clCreateSubDevices", "clCreateSubDevicesEXT")
MAKERS = (*makers(*HANDLES), "clCreateKernelsInProgram", *_SUB_DEVICE_MAKERS, "clSVMAlloc")

# The functions that write a list of handles: where it goes, and where its length does.
_LISTS = {
    "clGetPlatformIDs": ("platforms", "num_platforms"),
    "clGetDeviceIDs": ("devices", "num_devices"),
    "clCreateKernelsInProgram": ("kernels", "num_kernels_ret"),
    **dict.fromkeys(_SUB_DEVICE_MAKERS, ("out_devices", "num_devices_ret")),
}


def handles_made(call: TracedCall) -> tuple[int, ...]:
    """Return the handles that a successful call has given the program."""
    if call.name not in _LISTS:
        return (call.event if call.name in ENQUEUES else call.result,)
    handles, count = (call[name] for name in _LISTS[call.name])
    if not handles:
        return ()
    length = int.from_bytes(call.driver.host.read(count, 4), "little")
    return call.words(_LISTS[call.name][0])[:length]


def memory_of(call: TracedCall) -> int:
    """Return the one memory object that a command works on."""
    return call.get("buffer") or call.get("image") or call.get("memobj")


def writes(call: TracedCall, memory: TracedMemory) -> bool:
    """Return whether a transfer may change one of its memory objects."""
    if call.name in MAPS:
        return call["map_flags"] != MapFlag.MAP_READ
    if call.name.startswith(("clEnqueueWrite", "clEnqueueFill")):
        return True
    return memory.handle in (call.get("dst_buffer"), call.get("dst_image"))


class Tracking(Feature):
    """Notes each object that is made, retained or released, and the arguments of kernels."""

    @before(*_LISTS)
    def ask_for_length(self, call: TracedCall) -> None:
        handles, count = _LISTS[call.name]
        if call[handles] and not call[count]:
            call.set(count, pack(0))

    @after(*makers("context", "sampler", "event"))
    def plain_object(self, call: TracedCall) -> None:
        self.objects.add(TracedObject(call.signature.result, call.result, call.name, call.get("context")))

    @after("clCreateUserEvent", "clSetUserEventStatus", passive=True)
    def user_event(self, call: TracedCall) -> None:
        if call.name == "clCreateUserEvent":
            self.objects.open_user_events.add(call.result)
        else:
            self.objects.open_user_events.discard(call["event"])

    @after(*_SUB_DEVICE_MAKERS)
    def sub_devices(self, call: TracedCall) -> None:
        for handle in handles_made(call):
            self.objects.add(TracedObject("device", handle, call.name))

    @after(*makers("queue"))
    def queue(self, call: TracedCall) -> None:
        properties = call.driver.number(QueueInfo.QUEUE_PROPERTIES, call.result)
        number, device = next(self.objects.queue_numbers), call["device"]
        self.objects.add(
            TracedQueue("queue", call.result, call.name, call["context"], 1, number, device, properties)
        )

    @after(*makers("mem"))
    def memory(self, call: TracedCall) -> None:
        made = TracedMemory("mem", call.result, call.name, call.get("context"), flags=call["flags"])
        made.number, made.size = next(self.objects.memory_numbers), call.get("size")
        if not made.size:
            kind = call.driver.number(MemInfo.MEM_TYPE, made.handle)
            made.is_image = kind not in (MemType.MEM_OBJECT_BUFFER, MemType.MEM_OBJECT_PIPE)
            made.size = call.driver.number(MemInfo.MEM_SIZE, made.handle)
            parent = call.words("image_desc")[-1] if "image_desc" in call else call.get("buffer")
            made.parent = self.objects.find(parent, TracedMemory)
        if made.parent:
            made.context, made.flags = made.parent.context, call.driver.number(MemInfo.MEM_FLAGS, made.handle)
            made.origin = made.parent.origin + sum(call.words("buffer_create_info")[:1])
        self.objects.add(made)

    @after("clSVMAlloc")
    def shared_memory(self, call: TracedCall) -> None:
        if call.result:
            number = next(self.objects.memory_numbers)
            made = TracedMemory(
                "svm", call.result, call.name, call["context"], 1, number, call["size"], call["flags"]
            )
            self.objects.shared_memory[call.result] = made

    @before("clSVMFree", "clEnqueueSVMFree", passive=True)
    def free_shared_memory(self, call: TracedCall) -> None:
        for address in call.words("svm_pointers") or [call.get("svm_pointer")]:
            if freed := self.objects.shared_memory.pop(address, None):
                freed.references = 0

    @after(*KERNEL_MAKERS)
    def kernels(self, call: TracedCall) -> None:
        original = self.objects.find(call.get("kernel"), TracedKernel)
        program = self.objects.find(call.get("program"), TracedProgram)
        for handle in handles_made(call):
            if original:
                made = dataclasses.replace(original, handle=handle, made_by=call.name, references=1)
                made.arguments = dict(original.arguments)
            else:
                name = call.driver.text(KernelInfo.KERNEL_FUNCTION_NAME, handle)
                title = _demangled(name) if self.controls.DemangleKernelNames else name
                made = TracedKernel(
                    "kernel", handle, call.name, program.context if program else 0, 1, name, title
                )
                made.program = program
            self.objects.add(made)

    @after("clSetKernelArg", passive=True)
    def argument(self, call: TracedCall) -> None:
        if kernel := self.objects.find(call["kernel"], TracedKernel):
            value = call.array("arg_value") or None
            target = self.objects.by_handle.get(unpack(value)[0]) if value and len(value) == 8 else None
            live = target if target and target.references > 0 else None
            kernel.arguments[call["arg_index"]] = TracedArgument(call["arg_size"], value, live)

    @after("clSetKernelArgSVMPointer", passive=True)
    def pointer_argument(self, call: TracedCall) -> None:
        if kernel := self.objects.find(call["kernel"], TracedKernel):
            target = self.objects.svm_at(address := call["arg_value"])
            offset = address - target.handle if target else 0
            kernel.arguments[call["arg_index"]] = TracedArgument(8, pack(address), target, offset)

    @after("clSetKernelExecInfo")
    def declared_pointers(self, call: TracedCall) -> None:
        kernel = self.objects.find(call["kernel"], TracedKernel)
        if kernel and call["param_name"] == KernelExecInfo.KERNEL_EXEC_INFO_SVM_PTRS:
            addresses = call.driver.host.words(call["param_value"], call["param_value_size"] // 8)
            kernel.indirect_svm = tuple(filter(None, map(self.objects.svm_at, addresses)))
        elif kernel and call["param_name"] == KernelExecInfo.KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM:
            kernel.reaches_system_memory = any(call.array("param_value"))

    @after(*ENQUEUES, passive=True)
    def command(self, call: TracedCall) -> None:
        if call.get("event"):
            queue = self.objects.by_handle.get(call["queue"])
            self.objects.add(TracedObject("event", call.event, call.name, queue.context if queue else 0))

    @after(*MAPS, "clEnqueueUnmapMemObject", passive=True)
    def mapping(self, call: TracedCall) -> None:
        if memory := self.objects.find(memory_of(call), TracedMemory):
            memory.maps += 1 if call.name in MAPS else -1

    @around(*RETAINS, *RELEASES, passive=True)
    def reference(self, call: TracedCall) -> Steps:
        found = self.objects.by_handle.get(call.args[0])  # now, as another thread may get the handle next
        yield
        if found and not call.status:
            if call.name in RETAINS:
                found.references += 1
            else:
                self.objects.release(found)


def _demangled(name: str) -> str:
    try:
        demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    except OSError:
        return name
    demangle.restype = ctypes.c_char_p
    plain = demangle(encode(name), None, None, None) if name.startswith("_Z") else None
    return decode(plain).removeprefix("typeinfo name for ") if plain else name
