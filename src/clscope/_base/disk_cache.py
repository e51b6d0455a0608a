"""Build products kept on disk between runs.

The cache is only ever a shortcut. An entry appears by one rename and carries its checksum, so a reader sees
all of it or nothing, whatever other runs, a crash or a full disk do. Entries are spread over a fixed number
of folders, each with its share of the size limit, so that a store only has to look through one of them.
"""

from __future__ import annotations

import hashlib
import os
import sys
import threading
from contextlib import suppress
from functools import cache

from clscope._base import PACKAGE_FOLDER

MOST_BYTES = 1 << 30
_FOLDERS = 32
_CHECKSUM_SIZE = hashlib.sha256().digest_size


def directory() -> str:
    """Return the cache's folder, which need not exist."""
    if chosen := os.environ.get("CLSCOPE_CACHE_DIR"):
        return chosen
    if sys.platform == "linux" and "XDG_CACHE_HOME" not in os.environ:  # the library is slow to import
        return os.path.expanduser("~/.cache/clscope")
    import platformdirs

    return platformdirs.user_cache_dir("clscope")


def load(kind: str, key: str) -> bytes | None:
    """Return what was stored under a key, unless it is gone or damaged."""
    path = _path(kind, key)
    try:
        with open(path, "rb") as file:
            checksum, data = file.read(_CHECKSUM_SIZE), file.read()
    except OSError:
        return None
    if checksum != _checksum(path, data):
        return None
    with suppress(OSError):
        os.utime(path)  # the entries that were used longest ago leave first
    return data


def store(kind: str, key: str, data: bytes) -> None:
    """Keep data under a key, if the disk allows."""
    path = _path(kind, key)
    folder = os.path.dirname(path)
    unfinished = f"{path}.{os.getpid()}.{threading.get_ident()}"
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        with open(unfinished, "wb") as file:
            file.write(_checksum(path, data))
            file.write(data)
        os.replace(unfinished, path)
        _trim(folder)
    except OSError:
        with suppress(OSError):
            os.unlink(unfinished)


@cache
def fingerprint(*packages: str) -> str:
    """Return a hash of the source of some of clscope's packages, for the keys of what they produce."""
    folders = (os.path.join(PACKAGE_FOLDER, package) for package in packages)
    return hashlib.sha256(b"".join(map(_hash_of_sources, folders))).hexdigest()


@cache
def _hash_of_sources(folder: str) -> bytes:
    total = hashlib.sha256()
    for name in sorted(os.listdir(folder)):
        path = f"{folder}/{name}"
        if name.endswith((".py", ".h", ".c")):
            with open(path, "rb", buffering=0) as file:
                total.update(file.read())
        elif name != "__pycache__" and os.path.isdir(path):
            total.update(_hash_of_sources(path))
    return total.digest()


def _path(kind: str, key: str) -> str:
    name = hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()
    return os.path.join(directory(), f"entries-{int(name[:4], 16) % _FOLDERS}", f"{kind}-{name}")


def _checksum(path: str, data: bytes) -> bytes:
    checksum = hashlib.sha256(os.path.basename(path).encode())
    checksum.update(data)
    return checksum.digest()


def _trim(folder: str) -> None:
    """Remove the oldest entries of a folder that has outgrown its share. The newest always stays."""
    with os.scandir(folder) as found:
        entries = sorted((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path) for entry in found)
    excess = sum(size for _, size, _ in entries) - MOST_BYTES // _FOLDERS
    for _, size, path in entries[:-1]:
        if excess <= 0:
            break
        os.unlink(path)
        excess -= size
