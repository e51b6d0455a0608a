"""Where the driver library is, and how a program is pointed at it."""

from __future__ import annotations

import atexit
import hashlib
import os
import sys
from contextlib import suppress

from clscope._base import PACKAGE_FOLDER, disk_cache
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


def loader_variables(*, lasting: bool = False) -> dict[str, str | None]:
    """Return the variables that make clscope an ICD loader's only platform. None means to unset one.

    With `lasting`, they must stay good after this process has ended.
    """
    # Khronos's loader adds the drivers in OCL_ICD_FILENAMES to those of the folder.
    variables = {"OCL_ICD_VENDORS": _vendors_folder(lasting), "OCL_ICD_FILENAMES": None}
    return variables | {name: "0" for name in ("PYOPENCL_CTX", "PYOPENCL_TEST") if os.environ.get(name)}


def device_variables(address: str) -> dict[str, str | None]:
    """Return the variables that make a program use the device that is served at `address`."""
    return {**loader_variables(), DEVICE_ADDRESS_VARIABLE: address}


def _vendors_folder(lasting: bool) -> str:
    """Return a folder that has only `clscope.icd`, as a folder is all that every loader accepts."""
    library = os.fsencode(library_path())
    installation = hashlib.sha256(library).hexdigest()[:12]
    with suppress(OSError):
        return _write_icd(os.path.join(disk_cache.directory(), f"vendors-{installation}"), library)
    import shutil
    import tempfile

    try:
        folder = tempfile.mkdtemp(prefix="clscope-")
        if not lasting:
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
        return _write_icd(folder, library)
    except OSError as error:
        raise UserError(
            f"cannot write clscope.icd in the cache or in a temporary folder: {error.strerror};"
            " set CLSCOPE_CACHE_DIR to a folder that can be written"
        ) from None


def _write_icd(folder: str, library: bytes) -> str:
    """Make sure that a folder names the library. Return it with the final slash that older loaders need."""
    folder = os.path.join(os.path.abspath(folder), "")
    path, content = f"{folder}clscope.icd", library + b"\n"
    with suppress(OSError), open(path, "rb") as existing:
        if existing.read() == content:
            return folder
    os.makedirs(folder, mode=0o700, exist_ok=True)
    with open(draft := f"{path}.{os.getpid()}", "wb") as file:
        file.write(content)
    os.replace(draft, path)  # another run's loader may be reading it
    return folder
