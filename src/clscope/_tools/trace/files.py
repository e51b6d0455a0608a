"""Where a traced process's log, report and dumps go."""

from __future__ import annotations

import contextlib
import itertools
import os
import sys
import threading
from pathlib import Path

from clscope._tools.trace.controls import Controls

LOG = "clintercept_log.txt"
REPORT = "clintercept_report.txt"
TRACE = "clintercept_trace.json"
_CAPTURE_FILES = (
    *("Pre/Enqueue_*", "Post/Enqueue_*", "Argument[0-9]*.bin", "Local[0-9]*.txt", "Sampler[0-9]*.txt"),
    *("Image_MetaData_*.txt", "SVM_Arg_Offset_*.txt", "Pre/SVM_*.bin", "Post/SVM_*.bin"),
)


def encode(text: str) -> bytes:
    """Return the bytes that `decode` was given: a program's strings need not be UTF-8."""
    return text.encode(errors="surrogateescape")


def decode(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def print_error(text: str) -> None:
    """Write lines to standard error in one piece, so that threads do not interleave."""
    _write(sys.stderr.fileno(), encode(text + "\n"))


class TraceFiles:
    """The dump folder and the log. A file that cannot be written is named in a warning; the program goes on.

    `claimed` holds the files that this run has begun. Processes of one name share a folder, and must not
    overwrite each other's files.
    """

    def __init__(self, controls: Controls, name: str, pid: int, claimed: set[Path]) -> None:
        self._controls, self._claimed = controls, claimed
        shared = Path(controls.DumpDir or Path.home() / "CLIntercept_Dump" / name).absolute()
        self.inject = shared / "Inject"
        self.folder = Path(f"{shared}.{pid}") if controls.AppendPid else shared
        self._lock = threading.Lock()
        self._opened: dict[str, int | None] = {}
        self._unwritten: dict[str, list[str]] = {}

    def log(self, text: str) -> None:
        if not self._controls.SuppressLogging:
            self.append(LOG, text + "\n")

    def warn(self, text: str) -> None:
        self.log(f"warning: {text}")

    def append(self, name: str, text: str) -> None:
        """Add to the log, the report or the trace, as of the next `flush`."""
        with self._lock:
            self._unwritten.setdefault(name, []).append(text)

    def flush(self) -> None:
        with self._lock:
            for name, texts in self._unwritten.items():
                content = encode("".join(texts))
                if name == LOG and not self._controls.LogToFile:
                    _write(sys.stderr.fileno(), content)
                    continue
                if name not in self._opened:
                    self._opened[name] = self._begin(name)
                descriptor = self._opened[name]
                if descriptor is not None and (error := _write(descriptor, content)):
                    _cannot_write(self.folder / name, error)
                    os.close(descriptor)
                    self._opened[name] = None
            self._unwritten.clear()

    def save(self, name: str | Path, content: bytes | bytearray, announcement: str = "") -> None:
        """Write a file in the dump folder, and log the announcement followed by its path."""
        path = self.folder / name
        if announcement:
            self.log(f"{announcement}: {path}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except OSError as error:
            _cannot_write(path, error)

    def load(self, name: str) -> bytes | None:
        """Return a file of the Inject folder, or None if there is none."""
        try:
            return (self.inject / name).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            print_error(f"warning: cannot read {self.inject / name}: {error.strerror}")
            return None

    def claim(self, name: str, *, keep_earlier: bool = False) -> Path:
        """Return a path that nothing else in this run has, numbering the name if need be."""
        wanted = self.folder / name
        numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count())
        paths = itertools.chain([wanted], numbered)
        path = next(p for p in paths if p not in self._claimed and not (keep_earlier and os.path.exists(p)))
        self._claimed.add(path)
        return path

    def clear(self, capture: Path) -> None:
        """Remove what an earlier run saved in a capture's folder, or it would pass for part of this one."""
        for pattern in _CAPTURE_FILES:
            for path in capture.glob(pattern):
                with contextlib.suppress(OSError):  # saving is about to fail too, and says so
                    path.unlink()

    def close(self) -> None:
        self.flush()
        with self._lock:
            for name, descriptor in self._opened.items():
                if descriptor is not None:
                    os.close(descriptor)
                    self._opened[name] = None

    def _begin(self, name: str) -> int | None:
        path, flags = self.folder / name, os.O_WRONLY | os.O_CREAT | os.O_APPEND
        if self._controls.UniqueFiles or name == TRACE:  # two JSON arrays cannot share a file
            path = self.claim(name, keep_earlier=self._controls.UniqueFiles)
            flags |= os.O_TRUNC
        elif path not in self._claimed and not self._controls.AppendFiles:
            self._claimed.add(path)
            flags |= os.O_TRUNC
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            return os.open(path, flags, 0o666)
        except OSError as error:
            _cannot_write(path, error)
            return None


def _write(descriptor: int, content: bytes) -> OSError | None:
    try:
        while content:
            content = content[os.write(descriptor, content) :]
    except OSError as error:
        return error
    return None


def _cannot_write(path: Path, error: OSError) -> None:
    print_error(f"warning: cannot write {path}: {error.strerror}")
