"""The call log: a line as each call is entered, and one as it is left."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from clscope._base import constants
from clscope._base.constants import BIT_FIELDS, DEVICE_TYPE_ALL, ENUMERATIONS, PlatformInfo
from clscope._compiler.builtins.image_formats import DATA_TYPES, ORDERS
from clscope._host.shim.protocol import BadPointer
from clscope._host.shim.signatures import CODES, HANDLES, SIGNATURES, ApiParameter
from clscope._tools.trace.calls import TracedCall
from clscope._tools.trace.driver import status_name
from clscope._tools.trace.files import decode
from clscope._tools.trace.hooks import Feature, Steps, after, around
from clscope._tools.trace.objects import TracedMemory, TracedObjects, TracedProgram
from clscope._tools.trace.tracking import MAPS, RELEASES, RETAINS, handles_made, memory_of

# Where the Intercept Layer's lines differ from the signatures.
_LABELS = {"memobj": "mem", "arg_index": "index", "arg_size": "size", "arg_value": "value"}
_SIZE_IS_CB = ("clEnqueueReadBuffer", "clEnqueueWriteBuffer", "clEnqueueCopyBuffer", "clEnqueueMapBuffer")
_LEFT_OUT = {
    *("num_entries", "num_events_in_wait_list", "num_events", "num_devices", "device_list", "work_dim"),
    *("param_value_size", "user_data", "strings", "lengths", "binaries", "header_include_names"),
}
_LEFT_OUT_IF_NULL = ("event_wait_list", "global_work_offset", "arg_value")
_COUNTED = frozenset((*RETAINS, *RELEASES))
_MAPPING = (*MAPS, "clEnqueueUnmapMemObject")
_POINTERS = ("pointer", "callback", *HANDLES)
_IMAGE_FACTS = ("width", "height", "depth", "array_size", "row_pitch", "slice_pitch")
# The constants that stand in lists of properties, image formats and image descriptions.
_CONSTANTS: dict[int, str] = {
    **{number: each.name for number, each in ORDERS.items()},
    **{number: each.name for number, each in DATA_TYPES.items()},
    **{
        member: f"CL_{member.name}"
        for kind in ("queue_info", "sampler_info", "addressing_mode", "filter_mode", "mem_type")
        for member in (*ENUMERATIONS[kind], *constants.ContextProperty)
    },
}

_Field = Callable[[TracedCall, TracedObjects], str]
_name_of = cache(constants.name_of)


def pointer(value: int) -> str:
    return hex(value) if value else "(nil)"


def extents(sizes: Sequence[int], separator: str = " x ") -> str:
    return separator.join(map(str, sizes)) or "NULL"


def flag_names(value: int, kind: str) -> str:
    if kind == "device_type" and value == DEVICE_TYPE_ALL:
        return "CL_DEVICE_TYPE_ALL"
    return " | ".join(f"CL_{bit.name}" for bit in BIT_FIELDS[kind] if value & bit) or "<unknown>" * bool(
        value
    )


class CallLog(Feature):
    """Logs each call as it is entered and as it is left."""

    @around(when="CallLogging", passive=True)
    def log_call(self, call: TracedCall) -> Steps:
        title = self.objects.kernel_title(call.get("kernel"))
        named = f"{call.name}( {title} )" if title and call.name not in _COUNTED else call.name
        counted = self.objects.by_handle.get(call.args[0]) if call.name in _COUNTED else None
        mapped = self.objects.find(memory_of(call), TracedMemory) if call.name in _MAPPING else None

        def count() -> str:
            if counted:
                return f"[ ref count = {counted.references} ] "
            return f"[ map count = {mapped.maps} ] " if mapped else ""

        arguments = count() + ", ".join(filter(None, self._arguments(call)))
        counter = f"; EnqueueCounter: {call.enqueue}" if self.controls.CallLoggingEnqueueCounter else ""
        self.log(f">>>> {self._prefix(call, call.start)}{named}{': ' * bool(arguments)}{arguments}{counter}")
        yield
        event = f" created event = {call.event:#x}" if call.event and call.get("event") else ""
        results = (count() + self._result(call)).rstrip()
        outcome = f"{': ' * bool(results)}{results} -> {status_name(call.status)}"
        self.log(f"<<<< {self._prefix(call, call.end)}{call.name}{event}{outcome}")

    @after("clGetPlatformIDs", "clGetDeviceIDs", "clCreateSubDevices", when="CallLogging")
    def learn_names(self, call: TracedCall) -> None:
        for handle in handles_made(call):
            if call.name == "clGetPlatformIDs":
                self.objects.names[handle] = call.driver.text(PlatformInfo.PLATFORM_NAME, handle)
            else:
                self.objects.device_name(call.driver, handle)

    def _prefix(self, call: TracedCall, moment: int) -> str:
        prefix = ""
        if self.controls.CallLoggingElapsedTime:
            prefix += f"Time: {max(moment - self.process.started, 0) // 1000} "
        if self.controls.CallLoggingThreadId:
            prefix += f"TID = {call.thread} "
        if self.controls.CallLoggingThreadNumber:
            prefix += f"TNum = {self.process.thread_number(call.thread)} "
        return prefix

    def _arguments(self, call: TracedCall) -> Iterator[str]:
        for name, field in _fields(call.signature.slot):
            try:
                if name not in _LEFT_OUT_IF_NULL or call[name]:
                    yield field(call, self.objects)
            except BadPointer:
                yield f"{_LABELS.get(name, name)} = <unreadable at {call[name]:#x}>"

    def _result(self, call: TracedCall) -> str:
        if call.signature.result not in _POINTERS:
            return ""
        program = (
            self.objects.find(call.result, TracedProgram) if call.signature.result == "program" else None
        )
        return f"returned {pointer(call.result)}" + (
            f", program number = {program.number:04}" if program else ""
        )


@cache
def _fields(slot: int) -> list[tuple[str, _Field]]:
    signature, fields = SIGNATURES[slot], list[tuple[str, _Field]]()
    for index, parameter in enumerate(signature.parameters):
        name = parameter.name
        if (
            parameter.direction == "out"
            or name in _LEFT_OUT
            or (signature.name, name) == ("clBuildProgram", "options")
        ):
            continue
        label = "cb" if name == "size" and signature.name in _SIZE_IS_CB else _LABELS.get(name, name)
        show = _value if parameter.direction == "value" else _array
        fields.append((name, partial(show, f"{label} = ", parameter, index)))
    return fields


def _value(label: str, parameter: ApiParameter, index: int, call: TracedCall, objects: TracedObjects) -> str:
    value, kind = call.args[index], parameter.type
    if kind in ("platform", "device"):
        return f"{label}{objects.names.get(value, 'NULL' if not value else '<unknown>')} ({pointer(value)})"
    if kind in _POINTERS:
        return label + pointer(value)
    if kind in BIT_FIELDS:
        return f"{label}{flag_names(value, kind)} ({value:X})"
    if CODES[kind] == "i":
        value = (value ^ 1 << 63) - (1 << 63)  # the record has it as an unsigned word, so restore its sign
    if kind in ENUMERATIONS:
        return f"{label}{_name_of(value, ENUMERATIONS[kind]) or '<unknown>'} ({value & 0xFFFFFFFF:08X})"
    if kind == "string":
        return label + (decode(call.string(parameter.name)) if value else "(null)")
    if parameter.name == "blocking":
        return "blocking" if value else "non-blocking"
    return f"{label}{value}"


def _named(value: int) -> str:
    return _CONSTANTS.get(value) or hex(value)


def _array(label: str, parameter: ApiParameter, index: int, call: TracedCall, objects: TracedObjects) -> str:
    name, kind = parameter.name, parameter.type
    if kind == "property":
        listed = call.driver.host.properties(call[name])
        pairs = (
            f"{_named(key)} = {_named(value)}" for key, value in zip(listed[::2], listed[1::2], strict=False)
        )
        return f"{label}[ {', '.join(pairs) if listed else 'NULL'} ]"
    if name == "image_desc" and call[name]:
        image_type, *sizes = call.words(name)
        facts = (f"{fact} = {size}" for fact, size in zip(_IMAGE_FACTS, sizes, strict=False))
        return f"{label}[ type = {_named(image_type & 0xFFFFFFFF)}, {', '.join(facts)} ]"
    if kind == "byte":
        content = call.array(name)
        if len(content) in (1, 2, 4, 8):
            value = int.from_bytes(content, "little")
            return label + (pointer(value) if len(content) == 8 else hex(value))
        return f"{label}[ {content[:32].hex(' ')}{' ...' * (len(content) > 32)} ]"
    if kind == "uint":
        numbers = memoryview(call.array(name)).cast("I")
        return f"{label}< {', '.join(map(_named if name == 'image_format' else hex, numbers))} >"
    words = call.words(name)
    if kind in _POINTERS:
        return f"{label}( size = {len(words)} )[ {', '.join(map(pointer, words))} ]"
    return f"{label}< {extents(words, ' x ' if name.endswith('work_size') else ', ')} >"
