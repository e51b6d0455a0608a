"""The table of entry points, read from signatures.txt. generate.py makes the C functions from it.

A row is `RESULT NAME(PARAMETER, ...)`, and a parameter is one of:

    TYPE NAME         a value; a lone TYPE is its own name
    TYPE NAME[N]      an array that the call reads, where N is a number or a parameter, or is left out
                      for a list that ends with zero
    TYPE *NAME        a place that the call writes one value to
    TYPE *NAME[N]     an array that the call writes
"""

from __future__ import annotations

import os
import re
from typing import Literal, NamedTuple

HANDLES = ("platform", "device", "context", "queue", "mem", "sampler", "program", "kernel", "event")

# The `struct` code of each type. The enumerations and bit fields have their values in constants.py.
CODES = {
    "byte": "B",
    **dict.fromkeys(("int", "status", "execution_status"), "i"),
    **dict.fromkeys(("uint", "bool", "mem_type", "addressing_mode", "filter_mode"), "I"),
    **dict.fromkeys((f"{name}_info" for name in HANDLES), "I"),
    **dict.fromkeys(("image_info", "build_info", "argument_info", "work_group_info", "profiling_info"), "I"),
    "sub_group_info": "I",
    **dict.fromkeys(("ulong", "size", "property", "pointer", "string", "callback", *HANDLES), "Q"),
    **dict.fromkeys(("device_type", "queue_flags", "mem_flags", "map_flags", "migration_flags"), "Q"),
}
SIZES = {"B": 1, "i": 4, "I": 4, "Q": 8}

_ANSWER = "size param_value_size, byte *param_value[param_value_size], size *param_value_size_ret"
_ABBREVIATIONS = {
    "ANSWER": _ANSWER,
    "INFO": f"param_name, {_ANSWER}",
    "DEVICES": "uint num_devices, device device_list[num_devices]",
    "ERRCODE": "status *errcode_ret",
    "EVENTS": "uint num_events_in_wait_list, event event_wait_list[num_events_in_wait_list], event *event",
    "NOTIFY": "callback pfn_notify, pointer user_data",
    "OBJECTS": "uint num_mem_objects, mem mem_objects[num_mem_objects]",
    "RECT": "size buffer_origin[3], size host_origin[3], size region[3], size buffer_row_pitch, "
    "size buffer_slice_pitch, size host_row_pitch, size host_slice_pitch",
}


class ApiParameter(NamedTuple):
    """A parameter. `length` is an array's: a number, another parameter's name, or None for a list."""

    name: str
    type: str
    direction: Literal["value", "in", "out"] = "value"
    length: int | str | None = None

    @property
    def code(self) -> str:
        """The `struct` code of the argument itself."""
        return CODES[self.type] if self.direction == "value" else "Q"


class ApiSignature(NamedTuple):
    """An entry point. `slot` is its place in the dispatch table."""

    slot: int
    name: str
    result: str
    parameters: tuple[ApiParameter, ...]

    def position(self, name: str) -> int:
        """Return the place of the parameter with this name, or -1."""
        return next((i for i, parameter in enumerate(self.parameters) if parameter.name == name), -1)


def _parameter(text: str) -> ApiParameter:
    kind, _, declarator = text.strip().partition(" ")
    name, bracket, length = declarator.lstrip("*").rstrip("]").partition("[")
    count = int(length) if length.isdigit() else length or None
    if declarator.startswith("*"):
        return ApiParameter(name, kind, "out", count or 1)
    return ApiParameter(name or kind, kind, "in" if bracket else "value", count)


def _read_table() -> tuple[ApiSignature, ...]:
    with open(os.path.join(os.path.dirname(__file__), "signatures.txt"), encoding="ascii") as file:
        text = file.read()
    for short, long in _ABBREVIATIONS.items():
        text = text.replace(short, long)
    return tuple(
        ApiSignature(slot, name, result, tuple(_parameter(part) for part in parameters.split(",") if part))
        for slot, (result, name, parameters) in enumerate(re.findall(r"(?m)^(\w+) (\w+)\(([^)]*)\)", text))
    )


SIGNATURES = _read_table()
BY_NAME = {signature.name: signature for signature in SIGNATURES}
