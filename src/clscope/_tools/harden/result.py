"""What hardening gives back, and the host's side of a hardened launch."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from clscope._base.words import counted
from clscope._tools.harden.runtime import RECORD

_RECORD = struct.Struct(f"={len(RECORD)}I")
_VERBS = {"read": "reads", "write": "writes", "atomic": "updates", "copy": "copies"}


class BadAccess(NamedTuple):
    """The first bad access at one place in the source, and how many `times` there were such.

    It touches `bytes` bytes at `offset` of `variable`, which has `size` bytes. `variable` is empty for an
    image, and for a pointer that points into no object. `kind` is named as in the device's findings.
    """

    file: str
    line: int
    function: str
    text: str
    access: str
    kind: str
    times: int
    work_item: tuple[int, int, int]
    variable: str
    address_space: str
    offset: int
    bytes: int
    size: int

    @property
    def message(self) -> str:
        if self.access.startswith("pixel"):
            return f"`{self.text}` is outside the image"
        access = f"`{self.text}` {_VERBS[self.access]} {counted(self.bytes, 'byte')}"
        where = f"at offset {self.offset:,} of `{self.variable}`"
        endings = {
            "wild-pointer": "through a pointer that points into no object",
            "null-pointer": f"through `{self.variable}`, which is null",
            "dead-pointer": f"of `{self.variable}`, which is no longer alive",
            "out-of-bounds": f"{where}, which has {counted(self.size, 'byte')}",
            "misaligned": f"{where}, which is misaligned",
            "array-index": f"in `{self.variable}`, with an index outside its array or vector",
        }
        return f"{access} {endings[self.kind]}"

    def __str__(self) -> str:
        again = f", and {self.times - 1:,} more like it" if self.times > 1 else ""
        return f"{self.file}:{self.line}: {self.message}; work-item {self.work_item}{again}"


class Hardened(NamedTuple):
    """A hardened program.

    `source` is OpenCL C that needs no headers or macros. `description` is what its opening comment
    holds: each kernel's arguments, as plain JSON data. `warnings` is the compiler's, for the original.
    """

    source: str
    description: dict[str, Any]
    warnings: str = ""

    @property
    def report_bytes(self) -> int:
        """The size of a report buffer that has room for every place in the source."""
        return int(self._report()["bytes"])

    def arguments(self, kernel: str, *given: Any, report: Any = None) -> list[Any]:
        """Return the original kernel's arguments, followed by those that hardening has added.

        A pointer's size is the `nbytes` of what is given for it or else its `size`, and 0 for None. That
        suits NumPy arrays, pyopencl's buffers and local memory, and `clscope.Local`.
        """
        import numpy as np

        if "format" not in self.description:
            raise ValueError("a WebCL kernel takes counts of elements, which `description` lists")
        if kernel not in self.description["kernels"]:
            raise ValueError(f"there is no kernel `{kernel}`, only {', '.join(self.description['kernels'])}")
        listed = self.description["kernels"][kernel]["arguments"]
        added = [entry for entry in listed if is_added(entry)]
        if len(given) != len(listed) - len(added):
            raise TypeError(
                f"`{kernel}` takes {counted(len(listed) - len(added), 'argument')}, not {len(given)}"
            )
        if report is not None:
            self._report()
        values = list(given)
        for entry in added:
            size = _size_of(values[entry["size_of"]]) if "size_of" in entry else 0
            values.append(report if "report" in entry else np.uint64(size))
        return values

    def bad_accesses(self, report: Any) -> list[BadAccess]:
        """Read the bytes of a report buffer that was zero before the launch. The earliest access is first."""
        data = memoryview(report).cast("B")
        found: dict[int, BadAccess] = {}
        for site, access in self._records(data[: len(data) - len(data) % _RECORD.size]):
            found[site] = access  # a site's own record has the count for that site alone
        return list(found.values())

    def _records(self, data: memoryview) -> Iterator[tuple[int, BadAccess]]:
        sites = self._report()["sites"]
        objects = self._report()["objects"]
        for words in _RECORD.iter_unpack(data):
            record = dict(zip(RECORD, words, strict=True))
            if not record["count"]:
                continue
            if not 0 < record["site"] <= len(sites) or record["object"] > len(objects):
                raise ValueError(
                    "this is not a report of this program; was the buffer zero before the launch?"
                )
            described_object = objects[record["object"] - 1] if record["object"] else {}
            yield record["site"], _bad_access(record, sites[record["site"] - 1], described_object)

    def _report(self) -> Any:
        if "report" not in self.description:
            raise ValueError("this program makes no reports: harden it with `report=True`")
        return self.description["report"]


def is_added(argument: dict[str, Any]) -> bool:
    """Say whether an argument in a description is one that hardening has added."""
    return not argument.keys().isdisjoint(("size_of", "offset_of", "report"))


def _size_of(value: Any) -> int:
    size = 0 if value is None else getattr(value, "nbytes", getattr(value, "size", None))
    if size is None:
        raise TypeError(f"a pointer needs a buffer, local memory or None, not {type(value).__name__}")
    return int(size)


def _bad_access(record: dict[str, int], site: dict[str, Any], described_object: dict[str, Any]) -> BadAccess:
    # A record has only `uint`s, so each 64-bit number comes in two halves.
    offset = record["offset_high"] << 32 | record["offset_low"]
    offset -= offset >> 63 << 64  # it is signed, in two's complement
    size = record["size_high"] << 32 | record["size_low"]
    if not described_object:
        kind = "out-of-bounds" if site["access"].startswith("pixel") else "wild-pointer"
    elif not size:
        kind = "dead-pointer" if described_object["address_space"] == "private" else "null-pointer"
    elif not 0 <= offset <= size - record["bytes"]:
        kind = "out-of-bounds"
    else:
        kind = "misaligned" if record["misaligned"] else "array-index"
    return BadAccess(
        **{key: site[key] for key in ("file", "line", "function", "text", "access")},
        kind=kind,
        times=record["count"],
        work_item=(record["x"], record["y"], record["z"]),
        variable=described_object.get("name", ""),
        address_space=described_object.get("address_space", ""),
        offset=offset,
        bytes=record["bytes"],
        size=size,
    )
