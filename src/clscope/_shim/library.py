"""Where the driver library is, and how a program is pointed at it."""

from __future__ import annotations

import os
import sys

from clscope._errors import UserError

ADDRESS_VARIABLE = "CLSCOPE_DEVICE_SOCKET"


def library_path(name: str = "clscope") -> str:
    """Return the path of one of the libraries that are made of the shim."""
    suffix = "dylib" if sys.platform == "darwin" else "so"
    path = os.path.join(os.path.dirname(os.path.abspath(__file__)), f"lib{name}.{suffix}")
    if not os.path.exists(path):
        raise UserError(
            f"{path} is missing: install clscope again, or in a checkout run `python hatch_build.py`"
        )
    return path


def loader_variables() -> dict[str, str]:
    """Return the variables that make clscope an ICD loader's only platform.

    Khronos's loader needs OCL_ICD_FILENAMES too, but with both ocl-icd shows the platform twice. So that is
    only replaced where it is in use.
    """
    names = ["OCL_ICD_VENDORS", *(["OCL_ICD_FILENAMES"] if os.environ.get("OCL_ICD_FILENAMES") else [])]
    return dict.fromkeys(names, library_path())
