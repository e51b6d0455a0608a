"""Where the driver library is, and how a program is pointed at it."""

from __future__ import annotations

import os
import sys

from clscope._base import PACKAGE_FOLDER
from clscope._base.errors import UserError
from clscope._host.shim.wire import DEVICE_ADDRESS_VARIABLE


def library_path(name: str = "clscope") -> str:
    """Return the path of one of the libraries that are made of the shim."""
    suffix = "dylib" if sys.platform == "darwin" else "so"
    path = os.path.join(PACKAGE_FOLDER, "_shim", f"lib{name}.{suffix}")
    if not os.path.exists(path):
        raise UserError(
            f"{path} is missing: install clscope again, or in a checkout run `python hatch_build.py`"
        )
    return path


def loader_variables() -> dict[str, str]:
    """Return the variables that make clscope an ICD loader's only platform.

    Others that name a platform are replaced only if they are set. Khronos's loader needs OCL_ICD_FILENAMES,
    but with both that and OCL_ICD_VENDORS, ocl-icd shows the platform twice.
    """
    others = {"OCL_ICD_FILENAMES": library_path(), "PYOPENCL_CTX": "0", "PYOPENCL_TEST": "0"}
    return {"OCL_ICD_VENDORS": library_path()} | {
        n: value for n, value in others.items() if os.environ.get(n)
    }


def device_variables(address: str) -> dict[str, str]:
    """Return the variables that make a program use the device that is served at `address`."""
    return {**loader_variables(), DEVICE_ADDRESS_VARIABLE: address}
