"""How the layer gets into a program: through its ICD loader, or by preloading if that has no layers."""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path

from clscope._base.errors import UserError
from clscope._host.shim.library import library_path


def layer_variables(*, preload: bool) -> dict[str, str]:
    """Return the variables that load the layer. It is the one nearest to the program."""
    layer = library_path("clscope-trace")
    others = [path for path in os.environ.get("OPENCL_LAYERS", "").split(":") if path not in ("", layer)]
    variables = {"OPENCL_LAYERS": ":".join([*others, layer])}
    if preload:
        if " " in layer:
            raise UserError(f"LD_PRELOAD cannot name {layer}, as that has a space; install clscope elsewhere")
        variables["LD_PRELOAD"] = f"{layer} {os.environ.get('LD_PRELOAD', '')}".rstrip()
    return variables


def loader_lacks_layers() -> bool:
    """Return whether the system has an ICD loader, and that is one that never reads OPENCL_LAYERS."""
    if sys.platform != "linux":
        return False
    try:
        loader = ctypes.CDLL("libOpenCL.so.1")
        where = (ctypes.c_char_p * 4)()  # a Dl_info, which begins with the file's path
        ctypes.CDLL(None).dladdr(loader.clGetPlatformIDs, where)
        return b"OPENCL_LAYERS" not in Path(os.fsdecode(where[0] or b"")).read_bytes()
    except (OSError, AttributeError):
        return False
