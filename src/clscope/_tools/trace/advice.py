"""Warns of calls that are legal, and almost never what their author wants."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from weakref import WeakKeyDictionary, WeakSet

from clscope._base.constants import MapFlag, MemFlag
from clscope._tools.trace.call_log import extents
from clscope._tools.trace.calls import ENQUEUES, LAUNCHES, TracedCall
from clscope._tools.trace.hooks import Feature, after
from clscope._tools.trace.objects import TracedKernel, TracedMemory
from clscope._tools.trace.process import TracedProcess
from clscope._tools.trace.tracking import MAPS, memory_of, writes

_USUAL_GROUP = 256
_TINY_GROUP = 8
_LARGE_LAUNCH = 4096
_HOST_DATA = MemFlag.MEM_USE_HOST_PTR | MemFlag.MEM_COPY_HOST_PTR | MemFlag.MEM_READ_ONLY
_TRANSFERS = tuple(name for name in ENQUEUES if name not in (*LAUNCHES, "clEnqueueMigrateMemObjects"))


class Advice(Feature):
    """Warns of tiny groups, and of a map that discards a kernel's output.

    A kernel's argument is taken for its output if it is write-only, or if the host has never filled it.
    """

    def __init__(self, process: TracedProcess) -> None:
        super().__init__(process)
        self._said: set[tuple[str, str]] = set()
        self._filled: WeakSet[TracedMemory] = WeakSet()
        self._unread: WeakKeyDictionary[TracedMemory, tuple[str, int, int]] = WeakKeyDictionary()

    @after(*LAUNCHES, when="Advice", passive=True)
    def launch(self, call: TracedCall) -> None:
        if kernel := self.objects.find(call["kernel"], TracedKernel):
            self._check_groups(kernel, call.words("global_work_size"), call.words("local_work_size"))
            for index, memory in kernel.memory():
                if memory.flags & MemFlag.MEM_WRITE_ONLY:
                    self._unread[memory] = kernel.title, index, call.enqueue
                elif memory.root.flags & _HOST_DATA or memory.root in self._filled:
                    continue
                elif self._unread.get(memory, (kernel.title, index))[:2] == (kernel.title, index):
                    self._unread[memory] = kernel.title, index, call.enqueue
                else:  # one kernel's output is another's input
                    del self._unread[memory]
                    self._filled.add(memory.root)

    @after(*_TRANSFERS, when="Advice", passive=True)
    def transfer(self, call: TracedCall) -> None:
        handles = memory_of(call), *map(call.get, ("src_buffer", "src_image", "dst_buffer", "dst_image"))
        for memory in (self.objects.find(handle, TracedMemory) for handle in handles if handle):
            if memory is None:
                continue
            discards = call.name in MAPS and call["map_flags"] & MapFlag.MAP_WRITE_INVALIDATE_REGION
            if discards and memory in self._unread:
                title, index, enqueue = self._unread[memory]
                self._warn_once(
                    ("discarded", title),
                    f"{call.name} with CL_MAP_WRITE_INVALIDATE_REGION discards what kernel `{title}` left in "
                    f"argument {index} (enqueue {enqueue}), which nothing has read; "
                    "to read it, use CL_MAP_READ",
                )
            for relative in [each for each in self._unread if each.root is memory.root]:
                del self._unread[relative]
            if writes(call, memory):
                self._filled.add(memory.root)

    def _check_groups(self, kernel: TracedKernel, whole: tuple[int, ...], group: Sequence[int]) -> None:
        if prod(whole) >= _LARGE_LAUNCH and prod(group) < _TINY_GROUP and _largest_group(whole) < _TINY_GROUP:
            step = 64 if len(whole) == 1 else 16 if len(whole) == 2 else 8
            rounded = [size + -size % step if size > step else size for size in whole]
            self._warn_once(
                ("tiny groups", kernel.title),
                f"{kernel} has the global size {extents(whole)}, which forces tiny groups: the largest that "
                f"divides it, within the {_USUAL_GROUP} work-items that many GPUs allow, "
                f"has {_largest_group(whole)}; round it up, to {extents(rounded)} say, "
                "and let the extra work-items return",
            )

    def _warn_once(self, topic: tuple[str, str], text: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            self.files.warn(text)


@lru_cache(maxsize=1024)
def _largest_group(whole: tuple[int, ...]) -> int:
    """Return the most work-items, up to a usual group's, in a group whose sides divide the global size."""
    sizes = {1}
    for total in whole:
        sides = [side for side in range(1, _USUAL_GROUP + 1) if total % side == 0]
        sizes = {size * side for size in sizes for side in sides if size * side <= _USUAL_GROUP}
    return max(sizes)
