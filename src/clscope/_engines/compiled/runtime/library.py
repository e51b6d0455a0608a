"""Loads the runtime's shared library, and gives access to its functions."""

from __future__ import annotations

import ctypes
import os
from ctypes import c_uint64
from typing import Any

from clscope._base.c_declarations import SharedDefinitions
from clscope._base.errors import UserError
from clscope._engines.compiled.runtime.structs import DEFINITIONS

_library = ctypes.CDLL(os.path.join(os.path.dirname(os.path.dirname(__file__)), "libruntime.so"))


def exports(name: str) -> bool:
    return hasattr(_library, name)


def address_of(name: str) -> int:
    return ctypes.cast(_library[name], ctypes.c_void_p).value or 0


def address_of_bytes(data: bytes) -> int:
    """Return where some bytes lie, for as long as they live. A zero byte follows them."""
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0


def function(name: str, argument_count: int) -> Any:
    """Return a function of the runtime. Its arguments, addresses included, and its result are all words."""
    return ctypes.CFUNCTYPE(c_uint64, *[c_uint64] * argument_count)((name, _library))


def require_built_with(definitions: SharedDefinitions) -> None:
    """Refuse a library that is older than the definitions, as it can be in a checkout."""
    symbol = f"{definitions.name}_signature"
    if not exports(symbol) or ctypes.string_at(address_of(symbol)).decode() != definitions.signature():
        raise UserError("clscope's runtime library is out of date; run `python hatch_build.py runtime`")


require_built_with(DEFINITIONS)

WORKER_RECORDS_BYTES = c_uint64.in_dll(_library, "worker_records_size").value
run_groups = function("run_groups", 2)
forget_faults = function("forget_faults", 1)
hand_offs_size = function("hand_offs_size", 2)
sort_printed = function("sort_printed", 3)
list_runs = function("list_runs", 5)
copy_rows = function("copy_rows", 2)
list_rows = function("list_rows", 2)
first_shared = function("first_shared", 5)

HELPER_BYTES = c_uint64.in_dll(_library, "helper_size").value
set_up_helper = function("set_up_helper", 1)
dismiss_helper = function("dismiss_helper", 1)
serve_shares = function("serve_shares", 1)
offer_share = function("offer_share", 2)
await_share = function("await_share", 1)
